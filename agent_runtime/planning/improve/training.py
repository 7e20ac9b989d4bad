"""The rounds of a turn: the whole plan plays, and the optimizer updates each of its skills in turn."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from agent_runtime.contracts import Episode, Schedule
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.planning import scoring
from agent_runtime.planning.improve import segments
from agent_runtime.planning.improve.player import PlanPlayer
from agent_runtime.planning.improve.rewards import PlanReward
from agent_runtime.planning.records import Outcome
from agent_runtime.planning.skill_table import SkillTable
from agent_runtime.rollouts.messages import EpisodeStart
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.rollouts.threads import torch_threads
from agent_runtime.runs.statistics import estimate
from agent_runtime.runs.task_rollouts import TaskRollouts
from agent_runtime.tuning.preference_sources import BudgetSpentError, Play, RewardSource, TrainingData
from agent_runtime.tuning.rounds import (
    Arrays,
    RoundReport,
    RoundRunner,
    TrainState,
    prefixed,
    tell_loggers,
    within,
)
from agent_runtime.tuning.train_config import TrainConfig


@dataclass
class PlanTraining:
    """Where a turn's rounds have led."""

    by_task: dict[str, TrainState]
    """The skill that the plan fails at most comes first."""
    reports: list[RoundReport] = field(default_factory=list)
    """With the whole plan's scores, and the first skill's metrics."""
    episodes: int = 0
    steps: int = 0

    def packed(self) -> tuple[dict[str, Any], Arrays]:
        figures = []
        arrays: Arrays = {}
        for task, state in self.by_task.items():
            own_figures, own_arrays = replace(state, persistent_state={}).packed()
            figures.append([task, own_figures])
            arrays |= prefixed(task, own_arrays)
        reports = [asdict(report) for report in self.reports]
        return {
            "by_task": figures,
            "reports": reports,
            "episodes": self.episodes,
            "steps": self.steps,
        }, arrays

    @classmethod
    def unpacked(cls, figures: Mapping[str, Any], arrays: Arrays, persistent_state: Arrays) -> "PlanTraining":
        by_task = {
            task: replace(TrainState.unpacked(own, within(arrays, task)), persistent_state=persistent_state)
            for task, own in figures["by_task"]
        }
        reports = TypeAdapter(list[RoundReport]).validate_python(figures["reports"])
        return cls(by_task, reports, figures["episodes"], figures["steps"])


class PlanTrainer:
    """It moves `training` and `critic_weights` on in place."""

    def __init__(
        self,
        player: PlanPlayer,
        skill_table: SkillTable,
        reward: PlanReward,
        training: PlanTraining,
        critic_weights: Arrays,
        max_episodes: float,
    ) -> None:
        self.player = player
        self._skill_table = skill_table
        self._reward = reward
        self._training = training
        self._critic_weights = critic_weights
        self._max_episodes = max_episodes
        self._params: dict[str, PolicyParams] = {}
        """As the round began."""
        self._shared: dict[tuple[EpisodeStart, ...], dict[str, list[Episode]]] = {}
        self._outcomes: list[Outcome] = []
        self._is_spent = False

    def run(
        self,
        bound_tasks: Mapping[str, BoundTask],
        config: TrainConfig,
        entropy: list[int],
        save: Callable[[], None],
    ) -> None:
        training = self._training
        config = replace(config, source=_SegmentSource())
        with torch_threads(self.player.run.context.threads), suppress(BudgetSpentError):
            while (number := len(training.reports) + 1) <= config.schedule.rounds:
                self._params = {task: state.params for task, state in training.by_task.items()}
                self._shared = {}
                self._outcomes = []
                metrics = []
                for task, state in training.by_task.items():
                    rollouts = _SkillRollouts(self, bound_tasks[task])
                    with suppress(_NeverCalledError):
                        RoundRunner(rollouts, config, state, [*entropy, number]).run()
                        metrics.append(state.reports[-1].metrics)
                        tell_loggers(rollouts, config, state)
                if self._is_spent and not self._outcomes:
                    return
                training.reports.append(self._report(number, metrics[0] if metrics else {}))
                save()

    def episodes(
        self, task: str, name: str, params: PolicyParams, starts: Sequence[EpisodeStart], deployed: bool
    ) -> list[Episode]:
        """With the other skills as the round began. Skills that ask for the same play share it."""
        skill_table = self._skill_table.with_params(self._params | {task: params})
        if deployed:
            results = self._play(name, skill_table, starts, None)
            episodes = segments.scores_alone(results, self._reward)
            if params.perturbations is None:
                return episodes
            return [
                replace(episode, perturbation=params.perturbations[result.start.position])
                for episode, result in zip(episodes, results, strict=True)
            ]
        if params.identity != self._params[task].identity:
            return self._credited(name, skill_table, starts).get(task, [])
        if tuple(starts) not in self._shared:
            self._shared[tuple(starts)] = self._credited(name, skill_table, starts)
        return self._shared[tuple(starts)].get(task, [])

    def _credited(
        self, name: str, skill_table: SkillTable, starts: Sequence[EpisodeStart]
    ) -> dict[str, list[Episode]]:
        compiled = self.player.compiled
        results = self._play(name, skill_table, starts, self._reward.counted(compiled))
        random = np.random.default_rng([start.seed for start in starts[:1]])
        by_task, weights = segments.credited(
            results, compiled, skill_table, self._reward, self._critic_weights, random
        )
        self._critic_weights.update(weights)
        return by_task

    def _play(
        self, name: str, skill_table: SkillTable, starts: Sequence[EpisodeStart], counted: list[str] | None
    ) -> list[Any]:
        training = self._training
        if training.episodes + len(starts) > self._max_episodes:
            self._is_spent = True
            raise BudgetSpentError
        results = self.player.results(name, skill_table, starts, counted)
        training.episodes += len(results)
        training.steps += sum(result.outcome.steps for result in results)
        self._outcomes += [result.outcome for result in results]
        return results

    def _report(self, number: int, metrics: dict[str, float]) -> RoundReport:
        script = self.player.compiled.work.script
        outcomes = [replace(outcome, position=index) for index, outcome in enumerate(self._outcomes)]
        scores = [*scoring.scored(script, outcomes).scores.values()] if outcomes else []
        score = estimate(scores, scoring.metric_of(script) == "success") if scores else None
        by_task = self._training.by_task
        return RoundReport(
            number=number,
            episodes=len(outcomes),
            mean=score.mean if score else None,
            interval=score.interval if score else None,
            pairs=sum(state.reports[-1].pairs for state in by_task.values() if state.reports),
            updated=any(
                state.params.identity != self._params[task].identity for task, state in by_task.items()
            ),
            metrics=metrics,
        )


class _NeverCalledError(Exception):
    """No episode of a round got as far as this skill."""


class _SegmentSource(RewardSource):
    def gather(self, schedule: Schedule, play: Play) -> TrainingData:
        episodes, preferences = super().gather(schedule, play)
        if schedule.episodes and not episodes:
            raise _NeverCalledError
        return episodes, preferences


class _SkillRollouts(TaskRollouts):
    """Gives one skill's round its episodes, out of the whole plan's."""

    def __init__(self, trainer: PlanTrainer, bound_task: BoundTask) -> None:
        super().__init__(trainer.player.run, bound_task)
        self._trainer = trainer

    def stage(self, name: str) -> str:
        return self._trainer.player.prefix + name

    def episodes(
        self, name: str, params: PolicyParams, starts: Sequence[EpisodeStart], deployed: bool = False
    ) -> list[Episode]:
        return self._trainer.episodes(self.bound_task.task.full_name, name, params, starts, deployed)


def in_plan(bound_task: BoundTask, horizon: int) -> BoundTask:
    """The task as an optimizer sees it here, where its own set-up and reward do not apply."""
    keys = {"setup": {}, "vary": None, "guard": None, "metric": "mean", "reward": {"reward": 1}}
    task = bound_task.task.model_copy(update=keys | {"horizon": horizon})
    return replace(bound_task, entry=replace(bound_task.entry, task=task))
