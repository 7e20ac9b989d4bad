"""Episodes of one skill that start where a plan really reaches it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from agent_runtime.contracts import Episode
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.planning.execution.progress import ProgressTracker
from agent_runtime.rollouts.episode_runner import EpisodeRunner
from agent_runtime.rollouts.feature_cache import FeatureReader
from agent_runtime.rollouts.messages import EpisodeResult, EpisodeStart, LostEpisode, WorkerContext
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.rollouts.task_rollout import TaskRollout, play
from agent_runtime.runs.run import Run
from agent_runtime.runs.task_rollouts import TaskRollouts

TIME_WEIGHT = 0.5
"""What using the whole horizon costs. Doing the step earns 1, and losing a whole life's health costs 1."""


@dataclass(frozen=True, eq=False)
class StartState:
    """A moment in a surveyed episode at which the skill took over."""

    actions: Sequence[Any]
    """Those that lead to it from its world's start."""
    to_gain: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class RolloutFromState(TaskRollout):
    """The work of playing from start states."""

    by_seed: Mapping[int, StartState] = field(default_factory=dict)

    def play(
        self, worker: WorkerContext, starts: Sequence[EpisodeStart]
    ) -> Iterator[EpisodeResult | LostEpisode]:
        return play(worker, self, (_EpisodeFromState(worker, self, start) for start in starts))


class _EpisodeFromState(EpisodeRunner):
    """Its own reward, the event `reward`, is its progress with the plan's step."""

    def __init__(self, worker: WorkerContext, rollout: RolloutFromState, start: EpisodeStart) -> None:
        self._start_state = rollout.by_seed[start.seed]
        super().__init__(worker.world, worker.backbone, worker.pool, rollout, start)

    def _begin(self) -> tuple[Any, dict[str, Any]]:
        observation, info = super()._begin()
        if self._start_state.actions:
            observation, info = self._world.replay(self._session.env, self._start_state.actions)
        self._tracker = ProgressTracker(self._world, observation, info)
        to_gain = self._start_state.to_gain
        self._target = {name: self._tracker.level(name) + more for name, more in to_gain.items()}
        self._wanted = self._lacking = sum(to_gain.values())
        return observation, info

    def _judge(self, events: dict[str, float], terminated: bool) -> tuple[float, bool]:
        self._tracker.update(None, self.info)
        before = self._lacking
        self._lacking = sum(self._tracker.lacking(self._target).values())
        progress = (before - self._lacking) / (self._wanted or 1)
        harm = sum(share * events.get(name, 0) for name, share in self._world.damage_weights.items())
        is_done = self._tracker.meets(self._target)
        # Dying must not save time.
        spent = self._task.horizon - len(self._actions) if terminated and not is_done else 1
        events["reward"] = progress - harm - terminated - TIME_WEIGHT * spent / self._task.horizon
        return events["reward"], is_done


class RolloutsFromStates(TaskRollouts):
    """Gives an optimizer's rounds their episodes. Those that share a seed share a start state."""

    def __init__(
        self, run: Run, bound_task: BoundTask, start_states: Mapping[int, Sequence[StartState]], horizon: int
    ) -> None:
        """`start_states` are by their world's seed."""
        step = {
            "setup": {},
            "vary": None,
            "guard": None,
            "metric": "mean",
            "horizon": horizon,
            "reward": {"reward": 1},
        }
        entry = replace(bound_task.entry, task=bound_task.task.model_copy(update=step))
        super().__init__(run, replace(bound_task, entry=entry))
        self._start_states = start_states

    def episodes(
        self, name: str, params: PolicyParams, starts: Sequence[EpisodeStart], deployed: bool = False
    ) -> list[Episode]:
        seeds = list(self._start_states)
        drawn = list(dict.fromkeys(start.seed for start in starts))
        random = np.random.default_rng(drawn[:1])
        order = [seeds[index] for index in random.permutation(len(seeds))]
        world_of = {seed: order[index % len(order)] for index, seed in enumerate(drawn)}
        by_seed = {
            seed: self._start_states[seed][int(random.integers(len(self._start_states[seed])))]
            for seed in order[: len(drawn)]
        }
        features: dict[int, FeatureReader] = {}
        records = self.records(
            name,
            RolloutFromState(
                self.bound_task.task,
                params=params,
                keep_steps=True,
                greedy=deployed and self.bound_task.backbone.deterministic,
                by_seed=by_seed,
            ),
            [replace(start, seed=world_of[start.seed]) for start in starts],
            source="rehearsal",
            features=features,
        )
        return self.loaded(params, records, features)
