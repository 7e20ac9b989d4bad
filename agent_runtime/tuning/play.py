"""Plays a few episodes side by side, so that one pass of the policy serves them all."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from agent_runtime.contracts import AgentRuntimeError, Task, Transition, World
from agent_runtime.contracts.errors import blaming, describe
from agent_runtime.tuning import episode_files
from agent_runtime.tuning.actor import Actor
from agent_runtime.tuning.jobs import Blueprint, Lost, Played, Stage, Start
from agent_runtime.tuning.players import Player


class _RewardFaultError(AgentRuntimeError):
    """It is not the world's, so it ends the run where the world's would cost one episode."""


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
            close_quietly(self._idle.pop())


def close_quietly(env: Any) -> None:
    with suppress(Exception):  # It may be the one that has just failed.
        env.close()


class Life:
    """One episode in progress. An exception from the world ends it as lost."""

    def __init__(
        self,
        world: World,
        task: Task,
        start: Start,
        pool: EnvironmentPool,
        keep_steps: bool,
        rewards: Mapping[str, Blueprint],
    ) -> None:
        self._world, self._task, self.start, self._pool = world, task, start, pool
        self._keep_steps = keep_steps
        self._functions = {name: blueprint.build() for name, blueprint in rewards.items()}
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
            observation, self.info = self._begin()
            self.observation = np.array(observation)
        except Exception as error:
            self._lose(error)

    def note(self, features: np.ndarray | None = None) -> None:
        if self._keep_steps:
            self._observations.append(self.observation)
            if features is not None:
                self._features.append(features)

    def step(self, action: np.ndarray) -> None:
        task = self._task
        try:
            stepped = self._env.step(self._world.to_world_action(action, task.mask))
            observation, own_reward, terminated, truncated, self.info = stepped
            events = {**self.info.get("events", {}), "reward": float(own_reward)}
            after = np.array(observation)  # A copy, since a world may reuse its buffer.
            if self._functions:
                events |= self._computed(
                    Transition(self.observation, action, after, dict(events), self.info, bool(terminated))
                )
            reward, is_settled = self._judge(events, bool(terminated))
            if not math.isfinite(reward):
                raise ValueError(f"the events {events} give a reward that is not finite")
            self.observation = after
        except _RewardFaultError:
            raise
        except Exception as error:
            self._lose(error)
            return
        self._actions.append(action)
        self._rewards.append(reward)
        self._events.append(events)
        self._terminated = bool(terminated or is_settled)
        self.is_over = self._terminated or truncated or len(self._actions) >= task.horizon

    def finish(self) -> Played:
        self._pool.give_back(self._env)
        packed = features = None
        if self._keep_steps:
            packed = episode_files.pack(self._observations, self._actions, self._rewards, self._events)
            features = np.stack(self._features) if self._features else None
        score = self._task.score(math.fsum(self._rewards))
        return Played(self.start, len(self._actions), score, self._terminated, packed, features)

    def abandon(self) -> None:
        close_quietly(self._env)

    def _begin(self) -> tuple[Any, dict[str, Any]]:
        return self._env.reset(seed=self.start.seed)

    def _computed(self, step: Transition) -> dict[str, float]:
        values = {}
        for name, function in self._functions.items():
            try:
                with blaming(f"The reward function {name!r}"):
                    value = function.reward(step)
                    if np.size(value) != 1:
                        raise AgentRuntimeError(
                            f"The reward function {name!r} gave the shape {np.shape(value)}, not one number."
                        )
                    values[name] = float(np.asarray(value).item())
            except AgentRuntimeError as error:
                raise _RewardFaultError(str(error)) from error
            if not math.isfinite(values[name]):
                raise _RewardFaultError(
                    f"The reward function {name!r} gave {values[name]}, not a finite number."
                )
        return values

    def _judge(self, events: dict[str, float], terminated: bool) -> tuple[float, bool]:
        """A step's reward, and whether it settles the score."""
        reward = sum(weight * events.get(name, 0) for name, weight in self._task.reward.items())
        return reward, self._task.ends_on_reward and reward > 0

    def _lose(self, error: Exception) -> None:
        self.lost = Lost(self.start, describe(error))
        close_quietly(self._env)


def play(stage: Stage, player: Player, beginning: Iterable[Life]) -> Iterator[Played | Lost]:
    lives = []
    for life in beginning:
        lives.append(life)
        stage.heartbeat()
    with blaming(f"The backbone {stage.backbone.name!r}"):
        actor = Actor(player.policy(stage.backbone), player.latent, [life.start.stream for life in lives])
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
                stage.heartbeat()


def _only(lives: list[Life], actor: Actor, goes_on: Callable[[Life], bool]) -> tuple[list[Life], list[int]]:
    rows = [row for row, life in enumerate(lives) if goes_on(life)]
    if len(rows) < len(lives):
        actor.keep(rows)
    return [lives[row] for row in rows], rows
