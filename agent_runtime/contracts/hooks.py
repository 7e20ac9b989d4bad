"""The pluggy hooks. They only announce classes and functions; behaviour lives on those.

Import heavy libraries inside the hook, so that they load only when that kind of plugin is wanted.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from agent_runtime.contracts.backbone import Backbone
    from agent_runtime.contracts.benchmark import Benchmark
    from agent_runtime.contracts.logger import Logger
    from agent_runtime.contracts.optimizer import Optimizer
    from agent_runtime.contracts.planner import Planner
    from agent_runtime.contracts.reward import RewardFunction
    from agent_runtime.contracts.world import AgentState, World

PROJECT = "agent_runtime"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def worlds() -> Iterable[type[World]]:
    """The worlds that this plugin adds."""
    return ()


@hookspec
def backbones() -> Iterable[type[Backbone]]:
    """The backbones that this plugin adds."""
    return ()


@hookspec
def optimizers() -> Iterable[type[Optimizer]]:
    """The optimizers that this plugin adds."""
    return ()


@hookspec
def planners() -> Iterable[type[Planner]]:
    """The planners that this plugin adds."""
    return ()


@hookspec
def rewards() -> Iterable[type[RewardFunction]]:
    """The reward functions that this plugin adds."""
    return ()


@hookspec
def loggers() -> Iterable[type[Logger]]:
    """The loggers that this plugin adds."""
    return ()


@hookspec
def conditions() -> Iterable[Callable[[AgentState], float]]:
    """Functions that scripts may name in conditions. Each gives a number, or true or false."""
    return ()


@hookspec
def benchmarks() -> Iterable[type[Benchmark]]:
    """The benchmarks that this plugin adds."""
    return ()
