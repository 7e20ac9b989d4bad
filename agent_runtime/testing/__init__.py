"""Conformance suites for plugin authors. Each takes a class or an instance, and needs no test framework."""

from agent_runtime.testing.backbones import check_backbone
from agent_runtime.testing.checking import ConformanceError
from agent_runtime.testing.optimizers import check_optimizer
from agent_runtime.testing.planners import check_planner
from agent_runtime.testing.worlds import check_world

__all__ = ["ConformanceError", "check_backbone", "check_optimizer", "check_planner", "check_world"]
