"""Arranges a new game as a set-up says."""

import numpy as np
from scipy import ndimage

from agent_runtime_plugins.worlds.crafter.game import Game
from agent_runtime_plugins.worlds.crafter.grid import Position
from agent_runtime_plugins.worlds.crafter.names import AREA, MATERIAL_IDS
from agent_runtime_plugins.worlds.crafter.setup import CREATURES, Setup

STATIONS = ("table", "furnace")
LANDMARKS = {
    # The ground to stand on, what lies within two tiles, and how many such tiles there must be.
    "forest": (("grass",), "tree", 3),
    "shore": (("grass", "sand"), "water", 5),
    "mountain": (("grass", "sand"), "stone", 8),
    "cave": (("path",), "path", 10),
    "anywhere": (("grass",), "grass", 12),
}
_WALKABLE = ("grass", "sand", "path")
_EDGE_MARGIN = 8


def stage(setup: Setup, game: Game, stream: np.random.Generator) -> None:
    game.set_clock(setup.time)
    game.player.inventory.update(setup.inventory)
    game.player._last_health = game.player.health
    if setup.start != "centre":
        game.grid.move(game.player, _start_position(game, setup.start, stream))
    # Sorted, so that the order of keys in a file does not change the world.
    for thing, count in sorted(setup.nearby.items()):
        for position in _spots(game, thing, setup.radius, stream)[:count]:
            if thing in CREATURES:
                game.spawn(thing, position)
            else:
                game.grid[position] = thing


def _made_of(game: Game, materials: tuple[str, ...]) -> np.ndarray:
    return np.isin(game.grid.materials, [MATERIAL_IDS[name] for name in materials])


def _vacant(game: Game, where: np.ndarray, stream: np.random.Generator) -> list[Position]:
    positions = stream.permutation(np.argwhere(where))[:100].tolist()
    return [(x, y) for x, y in positions if game.grid[x, y][1] is None]


def _start_position(game: Game, place: str, stream: np.random.Generator) -> Position:
    ground, landmark, enough = LANDMARKS[place]
    around = ndimage.convolve(_made_of(game, (landmark,)).astype(int), np.ones((5, 5), int), mode="constant")
    inland = np.zeros((AREA, AREA), bool)
    inland[_EDGE_MARGIN:-_EDGE_MARGIN, _EDGE_MARGIN:-_EDGE_MARGIN] = True
    # A world that lacks such a place offers its nearest likeness.
    fit = np.where(inland & _made_of(game, _WALKABLE), 1 + _made_of(game, ground) * around.clip(0, enough), 0)
    for obj in game.grid.objects:
        fit[obj.xy] = 0
    return _vacant(game, fit == fit.max(), stream)[0]


def _spots(game: Game, thing: str, radius: int, stream: np.random.Generator) -> list[Position]:
    x, y = game.player.xy
    away = np.maximum(np.abs(np.arange(AREA)[:, None] - x), np.abs(np.arange(AREA)[None, :] - y))
    if thing in STATIONS:  # Crafting reaches one tile.
        return _vacant(game, (away == 1) & ~_made_of(game, STATIONS), stream)
    hosts = _WALKABLE if thing in CREATURES else (*_WALKABLE, "stone")
    return _vacant(game, (away >= 2) & (away <= radius) & _made_of(game, hosts), stream)
