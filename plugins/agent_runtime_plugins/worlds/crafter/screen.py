"""What the player's own tile shows: the light, the way that the player faces, and the ground."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from agent_runtime.contracts import AgentRuntimeError
from agent_runtime_plugins.worlds.crafter.lighting import lit
from agent_runtime_plugins.worlds.crafter.names import (
    FRAME_PIXELS,
    MATERIAL_IDS,
    RULES,
    SPRITE_IDS,
    TILE_PIXELS,
    VIEW_COLUMNS,
    VIEW_ROWS,
)
from agent_runtime_plugins.worlds.crafter.textures import map_tiles

_LIGHTS = [percent / 100 for percent in range(101)]
_POSES = ("left", "right", "up", "down", "sleep")
_GROUNDS = (*RULES["walkable"], "lava")
_TOP = VIEW_ROWS // 2 * TILE_PIXELS
_LEFT = VIEW_COLUMNS // 2 * TILE_PIXELS


class PlayerTile(NamedTuple):
    """One way that the tile in the middle of the map can look."""

    light: float
    pose: str
    ground: str


def player_tile(frame: np.ndarray) -> PlayerTile:
    """The nearest of all. The night's noise is at the edges, and hardly touches this tile."""
    if np.shape(frame) != (FRAME_PIXELS, FRAME_PIXELS, 3):
        raise AgentRuntimeError(f"Crafter's screen has the shape (64, 64, 3), not {np.shape(frame)}.")
    looks, pixels, half_norms = _all_looks()
    seen = np.asarray(frame)[_TOP : _TOP + TILE_PIXELS, _LEFT : _LEFT + TILE_PIXELS].ravel()
    # The least squared distance. Its sums stay below 2^24, so float32 is exact in any order.
    return looks[int(np.argmin(half_norms - np.einsum("ij,j->i", pixels, seen.astype(np.float32))))]


@cache
def _all_looks() -> tuple[list[PlayerTile], np.ndarray, np.ndarray]:
    looks = [PlayerTile(*look) for look in product(_LIGHTS, _POSES, _GROUNDS)]
    tiles = [
        lit(map_tiles()[SPRITE_IDS[f"player-{pose}"], MATERIAL_IDS[ground]], light, pose == "sleep")
        for light, pose, ground in looks
    ]
    pixels = np.array(tiles, np.float32).reshape(len(looks), -1)
    return looks, pixels, (pixels**2).sum(axis=1) / 2
