"""The stock package's dusk, night and sleep, pixel for pixel."""

from functools import lru_cache

import numpy as np

from agent_runtime_plugins.worlds.crafter.compiled import jitable, kernel
from agent_runtime_plugins.worlds.crafter.names import TILE_PIXELS, VIEW_COLUMNS, VIEW_ROWS
from agent_runtime_plugins.worlds.crafter.textures import map_tiles, tile_rows

DARK_BELOW = 0.5
"""In less daylight there is noise, so that no two tiles look alike."""
_WIDTH = VIEW_COLUMNS * TILE_PIXELS
_HEIGHT = VIEW_ROWS * TILE_PIXELS
_SQUARED_RADII = np.linspace(-1, 1, _HEIGHT)[:, None] ** 2 + np.linspace(-1, 1, _WIDTH) ** 2
_VIGNETTE = 1 - np.exp(-0.5 * _SQUARED_RADII / 0.25)


@lru_cache(maxsize=256)  # More than a day has steps of light.
def lit_tiles(daylight: float) -> np.ndarray:
    """The map's tiles by day, as `tile_rows`, indexed [asleep, sprite, material]."""
    return tile_rows(np.stack([lit(map_tiles(), daylight, asleep) for asleep in (False, True)]))


def lit(tiles: np.ndarray, daylight: float, asleep: bool) -> np.ndarray:
    """A copy of tiles shaped (..., 3), in that light and without the night's noise."""
    copy = tiles.copy()
    nothing = np.zeros((1, copy.size // 3))
    _light(copy.reshape(1, -1), nothing, nothing, daylight, asleep)
    return copy


def darken(frame: np.ndarray, daylight: float, asleep: bool, stream: np.random.Generator) -> None:
    """Turns the unlit map of a frame to night, in place."""
    noise = stream.uniform(32, 127, (_WIDTH, _HEIGHT)).T.copy()
    _light(frame.reshape(len(frame), -1), noise, _VIGNETTE, daylight, asleep)


@kernel
def _light(image: np.ndarray, noise: np.ndarray, vignette: np.ndarray, daylight: float, asleep: bool) -> None:
    """As the light fails, colours mix with a faded, bluish copy, which noise hides towards the edges.

    `image` is shaped (rows, 3 * columns). As much of it is lit as `noise` covers.
    """
    gloom = 2 * (DARK_BELOW - daylight)
    for y in range(noise.shape[0]):
        row = image[y]
        for x in range(noise.shape[1]):
            at = np.uint32(3 * x)  # Unsigned indices need no check, which lets the loop be vectorised.
            hidden = gloom * vignette[y, x]
            grain = hidden * noise[y, x]
            red = np.int32((1 - hidden) * row[at] + grain)
            green = np.int32((1 - hidden) * row[at + 1] + grain)
            blue = np.int32((1 - hidden) * row[at + 2] + grain)
            grey = _grey(red, green, blue)
            red = _mixed(row[at], red, grey, 0, daylight)
            green = _mixed(row[at + 1], green, grey, 16, daylight)
            blue = _mixed(row[at + 2], blue, grey, 64, daylight)
            dim = _grey(red, green, blue) >> 1
            row[at] = dim if asleep else red
            row[at + 1] = dim if asleep else green
            row[at + 2] = dim + 8 if asleep else blue


@jitable
def _grey(red: np.int32, green: np.int32, blue: np.int32) -> np.int32:
    return np.int32(red * 19595 + green * 38470 + blue * 7471 + 0x8000) >> 16  # Pillow's rounding.


@jitable
def _mixed(by_day: int, by_night: np.int32, grey: np.int32, tint: int, daylight: float) -> np.int32:
    faded = np.int32(np.float32(grey) + np.float32(0.4) * (np.float32(by_night) - np.float32(grey)))
    return np.int32(daylight * by_day + (1 - daylight) * (0.5 * faded + 0.5 * tint))
