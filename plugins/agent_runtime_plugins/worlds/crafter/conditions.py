"""What scripts can go by beside the inventory, and why a life ended. All of it is on the screen."""

from __future__ import annotations

from types import MappingProxyType
from typing import TYPE_CHECKING

from agent_runtime.contracts import AgentState

if TYPE_CHECKING:
    from agent_runtime_plugins.worlds.crafter.screen import PlayerTile

NIGHT_BELOW = 0.5
"""The light in which the stock game begins to hide the map behind noise."""
_WANTS = {"drink": "of thirst", "food": "of hunger", "energy": "of exhaustion"}


def _player_tile(state: AgentState) -> PlayerTile:
    from agent_runtime_plugins.worlds.crafter.screen import player_tile  # It loads Numba.

    return player_tile(state.observation)


def light(state: AgentState) -> float:
    return _player_tile(state).light


def night(state: AgentState) -> bool:
    return light(state) < NIGHT_BELOW


def asleep(state: AgentState) -> bool:
    return _player_tile(state).pose == "sleep"


CONDITIONS = MappingProxyType({"light": light, "night": night, "asleep": asleep})


def cause_of_death(state: AgentState) -> str:
    """Want takes one point at a time, so it is blamed only for the loss of a last one."""
    if _player_tile(state).ground == "lava":
        return "in lava"
    wants = [words for vital, words in _WANTS.items() if state.inventory.get(vital) == 0]
    if wants and state.inventory_before.get("health") == 1:
        return wants[0]
    if asleep(state):
        return "of an attack in its sleep"
    return "of an attack at night" if night(state) else "of an attack by day"
