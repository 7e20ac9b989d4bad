"""A task's `setup`: how a life starts."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator
from scipy import ndimage

from agent_runtime.contracts import AnyCase, Settings, suggestion
from agent_runtime_plugins.worlds.crafter.game import Game
from agent_runtime_plugins.worlds.crafter.grid import Position
from agent_runtime_plugins.worlds.crafter.names import AREA, DAY_STEPS, ITEMS, MATERIAL_IDS, MATERIALS

TIMES = {"morning": 0, "noon": 60, "dusk": 130, "night": 170, "dawn": 260}
CREATURES = ("cow", "zombie", "skeleton", "plant", "ripe_plant")
PLACEABLE = (*CREATURES, *MATERIALS[1:])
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


class Setup(Settings):
    """With no keys given, a life starts exactly as in the stock game."""

    inventory: Annotated[dict[str, Annotated[int, Field(ge=0, le=9)]], AnyCase] = Field(default_factory=dict)
    start: Annotated[Literal["centre", "forest", "shore", "mountain", "cave", "anywhere"], AnyCase] = "centre"
    time: int = Field(default=0, ge=0, lt=DAY_STEPS)
    nearby: Annotated[dict[str, Annotated[int, Field(ge=0, le=30)]], AnyCase] = Field(default_factory=dict)
    radius: int = Field(default=5, ge=2, le=30)

    @field_validator("time", mode="before")
    @classmethod
    def _named_time(cls, time: object) -> object:
        if not isinstance(time, str) or time.isdigit():
            return time
        if time.lower() not in TIMES:
            raise ValueError(f"{time!r} is not a step or a time of day. {suggestion(time, TIMES)}")
        return TIMES[time.lower()]

    @field_validator("inventory")
    @classmethod
    def _known_items(cls, inventory: dict[str, int]) -> dict[str, int]:
        _check_names("item", inventory, ITEMS)
        if inventory.get("health") == 0:
            raise ValueError("health must be at least 1")
        return inventory

    @field_validator("nearby")
    @classmethod
    def _known_things(cls, nearby: dict[str, int]) -> dict[str, int]:
        _check_names("creature or material", nearby, list(PLACEABLE))
        return nearby

    def apply(self, game: Game, stream: np.random.Generator) -> None:
        game.set_clock(self.time)
        game.player.inventory.update(self.inventory)
        game.player._last_health = game.player.health
        if self.start != "centre":
            game.grid.move(game.player, _start_position(game, self.start, stream))
        # Sorted, so that the order of keys in a file does not change the world.
        for thing, count in sorted(self.nearby.items()):
            for position in _spots(game, thing, self.radius, stream)[:count]:
                if thing in CREATURES:
                    game.spawn(thing, position)
                else:
                    game.grid[position] = thing


def _check_names(kind: str, given: dict[str, int], known: list[str]) -> None:
    for name in given:
        if name not in known:
            raise ValueError(f"unknown {kind} {name!r}. {suggestion(name, known)}")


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
