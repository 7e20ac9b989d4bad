"""The rounds of a tuning run: play, prefer, improve, and checkpoint."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from agent_runtime.contracts import (
    AgentRuntimeError,
    Episode,
    Preferences,
    Round,
    RoundMetrics,
    Weights,
)
from agent_runtime.contracts.errors import blaming
from agent_runtime.contracts.weights import with_weights
from agent_runtime.contracts.whole_policy import is_whole
from agent_runtime.rollouts import episode_files, starts
from agent_runtime.rollouts.feature_cache import FeatureCache
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.rollouts.threads import torch_threads
from agent_runtime.runs.run import Run
from agent_runtime.runs.statistics import Estimate, Interval, estimate_by_start
from agent_runtime.runs.task_rollouts import TaskRollouts
from agent_runtime.tuning import optimizer_guard
from agent_runtime.tuning.preference_sources import BudgetSpentError, RewardModelSource
from agent_runtime.tuning.train_config import TrainConfig

Arrays = dict[str, np.ndarray]
PERSISTENT = "lasting"
"""The prefix of the persistent state's arrays in a checkpoint."""
NEAR_CHANCE = 0.55
OVERSHOOT_KL = 1.0
"""In nats a step: twenty times a default round's move."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RoundReport:
    """What one round played and did."""

    number: int
    episodes: int
    mean: float | None
    """Of the episodes played before this round's update, on training seeds. None if none was scored."""
    interval: Interval | None
    pairs: int
    updated: bool
    metrics: dict[str, float]
    over_budget: bool = False
    """Whether the optimizer was refused episodes that it asked for."""
    moving_average: Estimate | None = None
    """Of the latest rounds that hold half of all the episodes so far. One round alone is mostly noise."""

    def figures(self) -> dict[str, float]:
        """The optimizer's metrics, with the scores."""
        if self.mean is None or self.moving_average is None:
            return dict(self.metrics)
        return self.metrics | {"score": self.mean, "moving_average": self.moving_average.mean}


@dataclass
class TrainState:
    """Where the rounds so far have led."""

    params: PolicyParams
    persistent_state: Arrays
    optimizer_state: Arrays = field(default_factory=dict)
    reports: list[RoundReport] = field(default_factory=list)
    seconds: float = 0
    """Spent in the optimizer, apart from the episodes that it asked for."""
    settings: dict[str, Any] | None = None
    """The optimizer's, as it used them."""
    next_number: int = 1
    """In the schedule. It runs ahead of the rounds that were played if some are skipped."""
    scores: Arrays = field(default_factory=dict)
    """By a report's number: a row of its episodes' scores, and one of their seeds."""

    @property
    def is_updated(self) -> bool:
        return any(report.updated for report in self.reports)

    @property
    def episodes(self) -> int:
        return sum(report.episodes for report in self.reports)

    def packed(self) -> tuple[dict[str, Any], Arrays]:
        """As JSON and as arrays, for a checkpoint."""
        figures = {
            "reports": [asdict(report) for report in self.reports],
            "seconds": self.seconds,
            "settings": self.settings,
            "next_number": self.next_number,
        }
        return figures, (
            packed_params(self.params)
            | prefixed("scores", self.scores)
            | prefixed("state", self.optimizer_state)
            | prefixed(PERSISTENT, self.persistent_state)
        )

    @classmethod
    def unpacked(cls, figures: Mapping[str, Any], arrays: Arrays) -> "TrainState":
        return cls(
            params=unpacked_params(arrays),
            persistent_state=within(arrays, PERSISTENT),
            optimizer_state=within(arrays, "state"),
            reports=TypeAdapter(list[RoundReport]).validate_python(figures["reports"]),
            seconds=figures["seconds"],
            settings=figures["settings"],
            next_number=figures["next_number"],
            scores=within(arrays, "scores"),
        )

    def save(self, run: Run, slot: str) -> None:
        figures, arrays = self.packed()
        run.save({"rounds": {"slot": slot, **figures}}, arrays)

    @classmethod
    def saved(cls, run: Run, slot: str) -> "TrainState | None":
        saved = run.checkpoint.get("rounds")
        return cls.unpacked(saved, run.checkpoint_arrays()) if saved and saved["slot"] == slot else None


def packed_params(params: PolicyParams) -> Arrays:
    return {"latent": params.latent} | prefixed("weights", params.weights)


def unpacked_params(arrays: Arrays) -> PolicyParams:
    return PolicyParams(arrays["latent"], None, within(arrays, "weights"))


def run_rounds(
    rollouts: TaskRollouts,
    config: TrainConfig,
    start: PolicyParams,
    entropy: list[int],
    persistent_state: Mapping[str, np.ndarray],
    slot: str = "",
) -> TrainState:
    """`slot` tells apart the trainings of a run that holds several, of which it resumes the latest."""
    require_tunable(start, config)
    run = rollouts.run
    state = TrainState.saved(run, slot) or TrainState(
        start, {name: array.copy() for name, array in persistent_state.items()}
    )
    # The optimizer gets the cores that the workers leave idle meanwhile, and no others.
    with torch_threads(run.context.threads), suppress(BudgetSpentError):
        while state.next_number <= config.schedule.rounds:
            if state.params.identity == start.identity:
                state.params = start
            RoundRunner(rollouts, config, state, [*entropy, state.next_number]).run()
            state.save(run, slot)
            tell_loggers(rollouts, config, state)
    return state


def require_tunable(start: PolicyParams, config: TrainConfig) -> None:
    if is_whole(start.weights) and not config.optimizer.offline:
        raise AgentRuntimeError(
            f"This skill is a policy of its own, which {config.optimizer_name!r} cannot tune. "
            "Start from --prompt, or promote another version."
        )


def tell_loggers(rollouts: TaskRollouts, config: TrainConfig, state: TrainState) -> None:
    report = state.reports[-1]
    run = rollouts.run
    finished = RoundMetrics(
        run=run.id,
        task=rollouts.bound_task.task.full_name,
        optimizer=config.optimizer_name,
        seed=config.request.seed,
        round=report.number,
        episodes=state.episodes,
        metrics=report.figures(),
    )
    for logger in config.loggers:
        try:
            with blaming(f"The logger {logger.name!r}"):
                logger.log(finished)
        except AgentRuntimeError as error:
            run.warn_once(str(error))


def _is_plateau(reports: Sequence[RoundReport]) -> bool:
    """Scores alone are so noisy that they would often end a run that is still gaining."""
    means = [report.mean for report in reports[-4:] if report.mean is not None and report.updated]
    if len(means) < 4:
        return False
    latest = reports[-2:]
    if all("held_out_accuracy" in report.metrics for report in latest):
        accuracy = sum(report.metrics["held_out_accuracy"] for report in latest) / 2
        return sum(means[2:]) <= sum(means[:2]) and accuracy <= NEAR_CHANCE
    highs = [
        report.interval[1] if report.interval else mean
        for report, mean in zip(latest, means[2:], strict=True)
    ]
    return sum(highs) <= sum(means[:2])


def prefixed(group: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{group}/{name}": values for name, values in arrays.items()}


def within(arrays: Mapping[str, np.ndarray], group: str) -> Arrays:
    return {name.partition("/")[2]: arrays[name] for name in sorted(arrays) if name.startswith(f"{group}/")}


class RoundRunner:
    """Plays one round's episodes, asks the optimizer for its update, and moves `state` on."""

    def __init__(
        self, rollouts: TaskRollouts, config: TrainConfig, state: TrainState, entropy: list[int]
    ) -> None:
        self._rollouts = rollouts
        self._config = config
        self._state = state
        self._number = state.next_number
        self._entropy = entropy
        skipped = self._number - len(state.reports) - 1
        self._stage = f"Round {self._number - skipped} of {config.schedule.rounds - skipped}"
        self._task = rollouts.bound_task.task
        self._backbone = rollouts.bound_task.backbone
        self._batches: list[list[Episode]] = []
        self._stopwatch = optimizer_guard.Stopwatch()
        self._is_over_budget = False

    def run(self) -> None:
        state = self._state
        config = self._config
        params = state.params
        episodes, preferences = config.source.gather(config.schedule, self._play_scheduled)
        played = [episode for batch in self._batches for episode in batch]
        is_tie = not (preferences or preferences.marks or config.optimizer.offline or not episodes)
        if is_tie and episodes[0].advantages is None:  # A plan's segments tie once it has been mastered.
            log.warning("%s: the rewards all tie, so no episode is preferred.", self._stage)
        answer = self._update(self._round(episodes, preferences, played))
        metrics = answer.metrics
        if isinstance(config.source, RewardModelSource):
            metrics["predicted_reward"] = float(np.mean([episode.score for episode in episodes]))
        if config.request.watch:
            chosen = starts.for_report(self._number, config.request.watch)
            scores = self._rollouts.outcomes(f"{self._stage}: Watching", state.params, chosen).scores
            metrics["watched_score"] = float(np.mean(list(scores.values())))
        number = len(state.reports) + 1
        is_scored = bool(played and self._task.reward)
        if is_scored:
            state.scores[str(number)] = np.array([(episode.score, episode.seed) for episode in played]).T
        score = self._estimate([state.scores[str(number)]]) if is_scored else None
        state.reports.append(
            RoundReport(
                number=number,
                episodes=sum(map(len, self._batches)),
                mean=score.mean if score else None,
                interval=score.interval if score else None,
                pairs=len(preferences) + len(preferences.segments),
                updated=state.params.identity != params.identity,
                metrics=metrics,
                over_budget=self._is_over_budget,
                moving_average=self._estimate(_latest_half(state.scores)) if is_scored else None,
            )
        )
        state.next_number = self._next_number(answer.is_final)

    def _next_number(self, is_final: bool) -> int:
        """A plateau leads to the last round and not to the end, since its small step settles the rest."""
        schedule = self._config.schedule
        if is_final and not schedule.is_fixed:
            return schedule.rounds + 1
        is_flat = schedule.stops_at_plateau and _is_plateau(self._state.reports)
        return max(self._number + 1, schedule.rounds) if is_flat else self._number + 1

    def _play_scheduled(self) -> list[Episode]:
        state = self._state
        config = self._config
        count = config.schedule.episodes_in(self._number)
        left = config.max_episodes - state.episodes
        if config.schedule.first_episodes and count / 2 <= left < count:
            count = int(left)
        random = np.random.default_rng([*self._entropy, 2**33, len(self._batches)])
        offsets = optimizer_guard.perturbations(
            config.optimizer, self._backbone, state.optimizer_state, count, random
        )
        if offsets is None:
            return self._play(state.params, count)
        return self._play(replace(state.params, version=None, perturbations=offsets), count, deployed=True)

    def _round(self, episodes: list[Episode], preferences: Preferences, played: list[Episode]) -> Round:
        params = self._state.params
        run = self._rollouts.run
        policy = with_weights(self._backbone, params.weights)
        if params.weights and not is_whole(params.weights):
            own = {episode.features for episode in played}
            feature_cache = FeatureCache(run.bank.files.folder)
            episodes = [
                episode if episode.features in own else episode_files.seen_by(policy, episode, feature_cache)
                for episode in episodes
            ]

        def progress(stage: str, done: int, total: int) -> None:
            run.context.progress(self._rollouts.stage(f"{self._stage}: {stage}"), done, total)

        return Round(
            number=self._number,
            schedule=self._config.schedule,
            task=self._task,
            backbone=policy,
            latent=params.latent.copy(),
            episodes=episodes,
            preferences=preferences,
            rollouts=self._play_for_optimizer,
            state=self._state.optimizer_state,
            random=np.random.default_rng([*self._entropy, 2**32]),
            weights={name: values.copy() for name, values in params.weights.items()},
            lasting=self._state.persistent_state,
            original=self._backbone,
            by_reward=self._config.source.name in ("reward", "stored"),
            progress=progress,
        )

    def _update(self, this_round: Round) -> optimizer_guard.Answer:
        state = self._state
        optimizer = self._config.optimizer
        if state.settings is None:
            state.settings, warnings = optimizer_guard.settings_used(optimizer, this_round)
            for warning in warnings:
                self._rollouts.run.warn_once(warning)
        answer = optimizer_guard.ask(optimizer, this_round, state.params, self._stopwatch)
        state.params = answer.params
        metrics = answer.metrics
        state.seconds += self._stopwatch.seconds
        # An offline optimizer's KL is that of all its rounds, and play has called for one that has a slope.
        if metrics.get("kl", 0) > OVERSHOOT_KL and not optimizer.offline and "slope" not in metrics:
            log.warning(
                "%s moved the policy by %.3g nats a step, so training has probably overshot or saturated. "
                "Lower `learning_rate`, `epochs` or `kl`.",
                self._stage,
                metrics["kl"],
            )
        return answer

    def _play_for_optimizer(
        self,
        latent: np.ndarray,
        count: int,
        weights: Weights | None = None,
        *,
        same_starts: bool = False,
        deployed: bool = False,
    ) -> list[Episode]:
        with self._stopwatch.paused():
            weights = self._state.params.weights if weights is None else weights
            params = optimizer_guard.to_play(self._config.optimizer, self._backbone, latent, count, weights)
            try:
                return self._play(params, count, same_starts, deployed)
            except BudgetSpentError:
                self._is_over_budget = True
                raise

    def _play(
        self, params: PolicyParams, count: int, same_starts: bool = False, deployed: bool = False
    ) -> list[Episode]:
        batches = self._batches
        if self._state.episodes + sum(map(len, batches)) + count > self._config.max_episodes:
            raise BudgetSpentError
        entropy = [*self._entropy, 2**31 if same_starts else len(batches)]
        chosen = starts.for_training(entropy, count, self._config.schedule.episodes_per_start)
        if params.perturbations is not None:
            chosen = starts.for_search(entropy, count)
        name = f"{self._stage}, batch {len(batches) + 1}" if batches else self._stage
        batches.append(self._rollouts.episodes(name, params, starts.varied(chosen, self._task), deployed))
        return batches[-1]

    def _estimate(self, rounds: Sequence[np.ndarray]) -> Estimate:
        scores, seeds = np.hstack(rounds)
        return estimate_by_start(scores, seeds, self._task.metric == "success")


def _latest_half(scores: Arrays) -> list[np.ndarray]:
    rounds = [scores[number] for number in sorted(scores, key=int, reverse=True)]
    counts = np.cumsum([played.shape[1] for played in rounds])
    return rounds[: counts.searchsorted(counts[-1] / 2) + 1]
