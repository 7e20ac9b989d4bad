"""What an episode has come to, as far as a script may know it."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np

from agent_runtime.contracts import AgentRuntimeError, AgentState, World
from agent_runtime.contracts.errors import blaming
from agent_runtime.planning.script import conditions
from agent_runtime.planning.script.conditions import STEPS, Condition

ConditionFunctions = Mapping[str, Callable[[AgentState], Any]]


class ProgressTracker:
    """Reads items from the inventory, events from their totals, and all else from a condition's function."""

    def __init__(
        self,
        world: World,
        observation: Any,
        info: Mapping[str, Any],
        functions: ConditionFunctions = MappingProxyType({}),
    ) -> None:
        inventory = dict(info.get("inventory", {}))
        self.totals: Counter[str] = Counter()
        self.state = AgentState(observation, inventory, inventory, info.get("body", {}), self.totals)
        self._events = frozenset(world.events)
        self._items = world.items
        self._functions = functions
        self._values: dict[str, float] = {}
        self.knows_inventory = True
        """A user's own game may give no info. Nothing interrupts then, since no vital can be read."""

    def update(self, observation: Any, info: Mapping[str, Any]) -> None:
        """After each of the world's steps."""
        state = self.state
        inventory = dict(info.get("inventory", {}))
        state.observation = observation
        state.inventory_before = state.inventory if self.knows_inventory else inventory
        state.inventory = inventory
        state.body = info.get("body", {})
        state.steps += 1
        self._values.clear()
        if events := info.get("events"):
            self.totals.update(events)

    def level(self, name: str) -> float:
        if name in self._events:
            return self.totals[name]
        if name in self._functions:
            return self._value(name)
        return self.state.steps if self._is_clock(name) else self.state.inventory.get(name, 0)

    def only_grows(self, name: str) -> bool:
        return name in self._events or self._is_clock(name)

    def is_gained(self, name: str) -> bool:
        """Whether it is an item or an event."""
        return name not in self._functions and not self._is_clock(name)

    def target(self, until: Mapping[str, int]) -> dict[str, float]:
        """Levels to reach. Events count from now."""
        return {name: count + self.totals[name] * (name in self._events) for name, count in until.items()}

    def lacking(self, target: Mapping[str, float]) -> dict[str, float]:
        return {name: level - self.level(name) for name, level in target.items() if self.level(name) < level}

    def meets(self, target: Mapping[str, float]) -> bool:
        """An empty target is never met."""
        return bool(target) and all(self.level(name) >= level for name, level in target.items())

    def holds(self, condition: Condition) -> bool:
        """Events and steps count from the episode's start."""
        return conditions.holds(condition, self.level)

    def _is_clock(self, name: str) -> bool:
        return name == STEPS and name not in self._items and name not in self._events

    def _value(self, name: str) -> float:
        """A function is called at most once a step."""
        if name not in self._values:
            with blaming(f"The condition {name!r}"):
                value = self._functions[name](self.state)
            if not (isinstance(value, Real | np.bool_) and math.isfinite(value)):
                raise AgentRuntimeError(
                    f"The condition {name!r} gave {value!r:.100}. It must return true, false or a number."
                )
            self._values[name] = float(value)
        return self._values[name]


class Watch:
    """A condition whose events and steps count from the moment that this is made."""

    def __init__(self, condition: Condition, tracker: ProgressTracker) -> None:
        self.condition = condition
        self._tracker = tracker
        self._names = list(dict.fromkeys(conditions.names_in(condition)))
        self._before = {name: tracker.level(name) for name in self._names if tracker.only_grows(name)}
        is_gain = all(type(test) is int and tracker.is_gained(name) for name, test in condition.items())
        self.target = tracker.target(condition) if is_gain else {}
        """Levels to reach, if it asks only for so many items and events. Progress can then be measured."""

    def is_met(self) -> bool:
        """An empty condition is never met."""
        return bool(self.condition) and conditions.holds(self.condition, self._value)

    def status(self) -> str:
        return ", ".join(f"{name} at {self._value(name):g}" for name in self._names)

    def _value(self, name: str) -> float:
        return self._tracker.level(name) - self._before.get(name, 0)
