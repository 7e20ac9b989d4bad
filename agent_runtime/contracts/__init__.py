"""What plugins are written against. Nothing here loads torch, apart from `distributions` and `training`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agent_runtime.contracts.backbone import ActionDistribution, Backbone, Memory
from agent_runtime.contracts.benchmark import Benchmark, Findings
from agent_runtime.contracts.episode import Episode
from agent_runtime.contracts.errors import AgentRuntimeError, UnknownNameError, suggestion
from agent_runtime.contracts.hooks import hookimpl
from agent_runtime.contracts.logger import Logger, RoundMetrics
from agent_runtime.contracts.observations import Observation
from agent_runtime.contracts.optimizer import Candidate, Optimizer, Round, Schedule
from agent_runtime.contracts.planner import Plan, Planner, PlanRequest, UnobtainableError
from agent_runtime.contracts.plans import Flaw, Step, Stock, flaw_in, trimmed
from agent_runtime.contracts.plugin import Check, Plugin, Progress, no_progress
from agent_runtime.contracts.preferences import Preferences
from agent_runtime.contracts.recipes import Recipe, RecipeBook
from agent_runtime.contracts.reward import RewardFunction, Transition
from agent_runtime.contracts.seeds import PRETRAINING_SEEDS
from agent_runtime.contracts.segments import SegmentPair
from agent_runtime.contracts.settings import AnyCase, Count, Settings, validate
from agent_runtime.contracts.task import Prompt, Split, Task
from agent_runtime.contracts.weights import Weights
from agent_runtime.contracts.world import AgentState, Control, Need, Senses, World

if TYPE_CHECKING:
    from agent_runtime.learning.batch import Batch
    from agent_runtime.learning.objective import Objective

__all__ = [
    "PRETRAINING_SEEDS",
    "ActionDistribution",
    "AgentRuntimeError",
    "AgentState",
    "AnyCase",
    "Backbone",
    "Batch",
    "Benchmark",
    "Candidate",
    "Check",
    "Control",
    "Count",
    "Episode",
    "Findings",
    "Flaw",
    "Logger",
    "Memory",
    "Need",
    "Objective",
    "Observation",
    "Optimizer",
    "Plan",
    "PlanRequest",
    "Planner",
    "Plugin",
    "Preferences",
    "Progress",
    "Prompt",
    "Recipe",
    "RecipeBook",
    "RewardFunction",
    "Round",
    "RoundMetrics",
    "Schedule",
    "SegmentPair",
    "Senses",
    "Settings",
    "Split",
    "Step",
    "Stock",
    "Task",
    "Transition",
    "UnknownNameError",
    "UnobtainableError",
    "Weights",
    "World",
    "flaw_in",
    "hookimpl",
    "no_progress",
    "suggestion",
    "trimmed",
    "validate",
]


def __getattr__(name: str) -> Any:
    # On demand, since `learning` is built on this package.
    if name in ("Batch", "Objective"):
        return getattr(import_module("agent_runtime.learning"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
