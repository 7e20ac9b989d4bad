"""Plays a few episodes side by side, so that one pass of the policy serves them all."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from agent_runtime.contracts.errors import blaming, describe
from agent_runtime.tuning import episode_files
from agent_runtime.tuning.actor import Actor
from agent_runtime.tuning.jobs import Job, Lost, Played, Start


class EnvironmentPool:
    """Keeps environments between episodes, since some take long to launch."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make
        self._idle: list[Any] = []

    def take(self) -> Any:
        return self._idle.pop() if self._idle else self._make()

    def give_back(self, env: Any) -> None:
        self._idle.append(env)

    def close(self) -> None:
        while self._idle:
            _close(self._idle.pop())


def _close(env: Any) -> None:
    with suppress(Exception):  # It may be the one that has just failed.
        env.close()


class Life:
    """One episode in progress. An exception from the world ends it as lost."""

    def __init__(self, job: Job, start: Start, pool: EnvironmentPool) -> None:
        self._job, self._start, self._pool = job, start, pool
        self._env: Any = None
        self._observations: list[np.ndarray] = []
        self._features: list[np.ndarray] = []
        self._actions: list[np.ndarray] = []
        self._rewards: list[float] = []
        self._events: list[dict[str, float]] = []
        self._terminated = self.is_over = False
        self.lost: Lost | None = None
        try:
            self._env = pool.take()
            observation, self.info = self._env.reset(seed=start.seed)
            self.observation = np.array(observation)
        except Exception as error:
            self._lose(error)

    def note(self, features: np.ndarray | None = None) -> None:
        if self._job.keep_steps:
            self._observations.append(self.observation)
            if features is not None:
                self._features.append(features)

    def step(self, action: np.ndarray) -> None:
        task = self._job.task
        try:
            stepped = self._env.step(self._job.world.to_world_action(action, task.mask))
            observation, own_reward, terminated, truncated, self.info = stepped
            events = {**self.info.get("events", {}), "reward": float(own_reward)}
            reward = sum(weight * events.get(name, 0) for name, weight in task.reward.items())
            if not math.isfinite(reward):
                raise ValueError(f"the events {events} give a reward that is not finite")
            self.observation = np.array(observation)  # A copy, since a world may reuse its buffer.
        except Exception as error:
            self._lose(error)
            return
        self._actions.append(action)
        self._rewards.append(reward)
        self._events.append(events)
        self._terminated = bool(terminated or (task.ends_on_reward and reward > 0))
        self.is_over = self._terminated or truncated or len(self._actions) >= task.horizon

    def finish(self) -> Played:
        self._pool.give_back(self._env)
        packed = features = None
        if self._job.keep_steps:
            packed = episode_files.pack(self._observations, self._actions, self._rewards, self._events)
            features = np.stack(self._features) if self._features else None
        score = self._job.task.score(math.fsum(self._rewards))
        return Played(self._start, len(self._actions), score, self._terminated, packed, features)

    def abandon(self) -> None:
        _close(self._env)

    def _lose(self, error: Exception) -> None:
        self.lost = Lost(self._start, describe(error))
        _close(self._env)


def play(
    job: Job, starts: Sequence[Start], pool: EnvironmentPool, heartbeat: Callable[[], None]
) -> Iterator[Played | Lost]:
    lives = []
    for start in starts:
        lives.append(Life(job, start, pool))
        heartbeat()
    with blaming(f"The backbone {job.backbone.name!r}"):
        actor = Actor(job.backbone, job.latent, [start.stream for start in starts])
        while True:
            yield from (life.lost for life in lives if life.lost)
            lives, _ = _only(lives, actor, lambda life: not life.lost)
            if not lives:
                return
            features = actor.perceive([life.observation for life in lives])
            for life, seen in zip(lives, features.numpy(), strict=True):
                life.note(seen)
            yield from (life.finish() for life in lives if life.is_over)
            lives, rows = _only(lives, actor, lambda life: not life.is_over)
            if not lives:
                return
            for life, action in zip(lives, actor.act(features[rows]), strict=True):
                life.step(action)
                heartbeat()


def _only(lives: list[Life], actor: Actor, goes_on: Callable[[Life], bool]) -> tuple[list[Life], list[int]]:
    rows = [row for row, life in enumerate(lives) if goes_on(life)]
    if len(rows) < len(lives):
        actor.keep(rows)
    return [lives[row] for row in rows], rows
