"""What every round of a run has in common: the optimizer, its schedule and its source of preferences."""

import logging
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from agent_runtime.contracts import AgentRuntimeError, Logger, Optimizer, Schedule
from agent_runtime.contracts.errors import blaming
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.registry.catalog import NamedOptimizer
from agent_runtime.registry.provenance import code_of
from agent_runtime.requests.commands import MAX_ROUNDS, TuneRequest
from agent_runtime.tuning import optimizer_guard
from agent_runtime.tuning.preference_sources import (
    DemonstrationSource,
    LabelSource,
    PreferenceSource,
    RewardModelSource,
    RewardSource,
)
from agent_runtime.tuning.stored_source import StoredSource
from latent_store import Bank

MAX_STORED = 1000
"""For an optimizer that does not say how many kept episodes it can take."""
MIN_ROUND_EPISODES = 16
SHRUNK_ROUND_EPISODES = 64

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainConfig:
    """A request, with its names resolved."""

    request: TuneRequest
    optimizer: Optimizer
    optimizer_name: str
    """As the config knows it, which may differ from the plugin's name."""
    schedule: Schedule
    source: PreferenceSource
    max_episodes: float = math.inf
    """For all the rounds together."""
    loggers: Sequence[Logger] = ()

    @classmethod
    def of(
        cls,
        request: TuneRequest,
        named: NamedOptimizer,
        bound_task: BoundTask,
        bank: Bank,
        max_episodes: float = math.inf,
    ) -> "TrainConfig":
        with blaming(f"The optimizer {named.name!r}"):
            stand_in = named.optimizer.without_rewards()
        models_reward = (
            request.source == "labels"
            and stand_in is not named.optimizer
            and not bound_task.world.unavailable_reason()
        )
        if request.source != "reward" and not models_reward:
            named = replace(named, optimizer=stand_in)
        _require_gradient(named, bound_task)
        schedule = optimizer_guard.schedule_of(named.optimizer, bound_task.task, bound_task.world)
        source = (
            RewardModelSource(bank, bound_task)
            if models_reward
            else _source(request, named.optimizer, schedule, bound_task, bank)
        )
        if schedule.first_episodes and not (
            schedule.is_fixed or request.episodes or math.isinf(max_episodes)
        ):
            schedule = replace(schedule, rounds=_rounds_within(schedule, max_episodes))
        schedule = source.adapt(schedule)
        if request.rounds is not None:
            schedule = replace(schedule, rounds=request.rounds, stops_at_plateau=False, is_fixed=True)
        if request.episodes is not None:
            schedule = replace(schedule, episodes=request.episodes, fewest_pairs=0, first_episodes=None)
        elif source.name in ("reward", "demos") and not schedule.first_episodes:
            schedule = _shrunk_to(schedule, max_episodes)
        if not bound_task.world.repeatable:
            schedule = replace(schedule, episodes_per_start=1)
        return cls(request, named.optimizer, named.name, schedule, source, max_episodes, named.loggers)

    def conditions(self) -> dict[str, Any]:
        """All that decides the updates, besides the request and the episodes. It is part of a run's key."""
        return optimizer_conditions(self.optimizer) | {
            "schedule": asdict(self.schedule),
            "source": [self.source.name, self.source.digest],
        }

    def warn_of_unused_episodes(self, bound_task: BoundTask) -> None:
        if self.request.episodes is None:
            return
        if isinstance(self.source, LabelSource):
            log.warning("Tuning from labels plays no episodes, so their number has no effect.")
        elif not optimizer_guard.schedule_of(self.optimizer, bound_task.task, bound_task.world).episodes:
            log.warning(
                "The optimizer %r plays the episodes that it needs by itself, "
                "so these %d a round may go unused.",
                self.optimizer_name,
                self.request.episodes,
            )


def optimizer_conditions(optimizer: Optimizer) -> dict[str, Any]:
    return {
        "name": optimizer.name,
        "provenance": code_of(optimizer),
        "settings": optimizer.settings.model_dump(mode="json"),
    }


def _rounds_within(schedule: Schedule, max_episodes: float) -> int:
    """The last may be cut short, to no less than half."""
    rounds = 0
    while rounds < MAX_ROUNDS and max_episodes >= schedule.episodes_in(rounds + 1) / 2:
        rounds += 1
        max_episodes -= schedule.episodes_in(rounds)
    return rounds


def _shrunk_to(schedule: Schedule, max_episodes: float) -> Schedule:
    """Where the budget does not cover one round, smaller rounds share it."""
    if not MIN_ROUND_EPISODES <= max_episodes < schedule.episodes:
        return schedule
    rounds = max(1, min(schedule.rounds, int(max_episodes) // SHRUNK_ROUND_EPISODES))
    return replace(schedule, rounds=rounds, episodes=int(max_episodes) // rounds, fewest_pairs=0)


def _require_gradient(named: NamedOptimizer, bound_task: BoundTask) -> None:
    backbone = bound_task.backbone
    if named.optimizer.needs_gradient and not (backbone.has_gradient and backbone.has_log_prob):
        lacks = "likelihood of its actions" if backbone.has_gradient else "gradient"
        raise AgentRuntimeError(
            f"The backbone {bound_task.backbone_name!r} gives no {lacks}, which the optimizer "
            f"{named.name!r} needs. Choose one that only plays: the default pgt, from rewards or labels, "
            "or --optimizer cma-es."
        )


def _source(
    request: TuneRequest, optimizer: Optimizer, schedule: Schedule, bound_task: BoundTask, bank: Bank
) -> PreferenceSource:
    if request.source == "reward":
        return RewardSource()
    if request.source == "stored" or optimizer.offline:
        limit = request.episodes or (schedule.episodes if optimizer.offline else MAX_STORED)
        return StoredSource(bank, bound_task, request.source, limit, optimizer.offline)
    if request.source == "labels":
        return LabelSource(bank, bound_task, optimizer.needs_pairs)
    return DemonstrationSource(bank, bound_task)
