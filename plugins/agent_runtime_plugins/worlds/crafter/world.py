"""The plugin class."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from agent_runtime.contracts import AgentState, Control, RecipeBook, World
from agent_runtime_plugins.worlds.crafter import conditions, names, needs, recipes, setup

if TYPE_CHECKING:
    import gymnasium

_NOOP = names.ACTIONS.index("noop")
_TOOLS = [f"make_{tier}_{tool}" for tool in ("pickaxe", "sword") for tier in ("wood", "stone", "iron")]
# The stock game's keys, except for sleep: a browser needs Tab.
_KEYS = {
    "move_up": ("KeyW", "ArrowUp"),
    "move_left": ("KeyA", "ArrowLeft"),
    "move_down": ("KeyS", "ArrowDown"),
    "move_right": ("KeyD", "ArrowRight"),
    "do": ("Space",),
    "noop": ("Period",),
    "sleep": ("KeyZ",),
    "place_stone": ("KeyR",),
    "place_table": ("KeyT",),
    "place_furnace": ("KeyF",),
    "place_plant": ("KeyP",),
    **{name: (f"Digit{number}",) for number, name in enumerate(_TOOLS, 1)},
}


class CrafterWorld(World):
    """Crafter, a 2D survival game with 22 achievements."""

    name = "crafter"
    Setup = setup.Setup
    events = names.EVENTS
    maskable = names.ACTIONS
    repeatable = True
    envs_per_worker = 128
    controls = tuple(Control(name, names.ACTIONS.index(name), keys) for name, keys in _KEYS.items())
    default_backbone = "crafter-small"
    demo_task = "collect_stone"
    items = names.ITEMS
    needs = needs.NEEDS
    conditions = conditions.CONDITIONS
    replays = True

    def make(self, setup: Any) -> gymnasium.Env:
        from agent_runtime_plugins.worlds.crafter.env import CrafterEnv

        return CrafterEnv(setup)

    def make_vector(self, setup: Any, count: int) -> gymnasium.vector.VectorEnv | None:
        if self._overrides("make"):
            return None
        from agent_runtime_plugins.worlds.crafter.vector_env import CrafterVectorEnv

        return CrafterVectorEnv(setup, count)

    def spaces(self, setup: Any) -> tuple[gymnasium.Space, gymnasium.Space] | None:
        from agent_runtime_plugins.worlds.crafter.env import spaces

        return None if self._overrides("make") else spaces()

    def modules_used(self, setup: Any) -> Iterable[str]:
        return ("crafter",)  # Its data and images are read without importing it.

    def builtin_tasks(self) -> Mapping[str, Path]:
        return _files_in("tasks")

    def builtin_scripts(self) -> Mapping[str, Path]:
        return _files_in("scripts")

    def recipes(self) -> RecipeBook:
        return recipes.book()

    def cause_of_death(self, state: AgentState) -> str:
        # A subclass's own environment may draw, or kill, in other ways.
        return "" if self._overrides("make") else conditions.cause_of_death(state)

    def info_reader(self, setup: Any) -> Callable[[Any, Mapping[str, Any] | None], Mapping[str, Any]]:
        from agent_runtime_plugins.worlds.crafter.stock_info import StockInfoReader

        return StockInfoReader(setup.inventory).read

    def idle_action(self) -> int:
        return _NOOP

    def replay(self, env: Any, actions: Sequence[Any]) -> tuple[Any, dict[str, Any]]:
        env.skip(actions[:-1])
        return super().replay(env, actions[-1:])

    def to_world_action(self, action: np.ndarray, mask: Sequence[str]) -> int:
        return _NOOP if names.ACTIONS[int(action)] in mask else int(action)

    def to_world_actions(self, actions: np.ndarray, mask: Sequence[str]) -> np.ndarray:
        if self._overrides("to_world_action"):
            return super().to_world_actions(actions, mask)
        is_masked = np.array([name in mask for name in names.ACTIONS])
        return np.where(is_masked[actions], _NOOP, actions)

    def picture(self, observation: np.ndarray) -> np.ndarray:
        return observation[:-1, :-1]  # The last row and column are spare.

    def _overrides(self, method: str) -> bool:
        """A subclass's changes to one copy must not be bypassed by the batch."""
        return getattr(type(self), method) is not getattr(CrafterWorld, method)


def _files_in(folder: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).with_name(folder).glob("*.yaml"))}
