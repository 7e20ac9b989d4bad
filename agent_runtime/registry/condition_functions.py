"""A condition is announced as a plain function. It is given a class here, to be listed like any plugin."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

from agent_runtime.contracts import AgentState, Plugin


class ConditionPlugin(Plugin):
    """Its module is its function's, so that provenance finds the function's source."""

    function: ClassVar[Callable[[AgentState], float]]


def as_plugin(function: Any) -> type[ConditionPlugin] | None:
    """None unless it is a function with a name."""
    if not (inspect.isfunction(function) and function.__name__.isidentifier()):
        return None
    name = function.__name__.lower()
    members = {
        "name": name,
        "function": function,
        "__doc__": function.__doc__,
        "__module__": function.__module__,
    }
    return type(name, (ConditionPlugin,), members)


def fault_in_condition(plugin: type[ConditionPlugin] | None) -> str | None:
    if plugin is None:
        return "A condition must be a function made by `def`, since scripts call it by its name."
    try:
        inspect.signature(plugin.function).bind("state")
    except TypeError:
        return f"It has the wrong signature. Write `def {plugin.name}(state)`."
    return None
