"""The suite for optimizers."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from agent_runtime.contracts import (
    AgentRuntimeError,
    Episode,
    Optimizer,
    Preferences,
    Round,
    Schedule,
    Weights,
)
from agent_runtime.contracts.weights import digest_of_weights, with_weights
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.testing import toy_task
from agent_runtime.testing.checking import checking, rebuilt, require
from agent_runtime.tuning import optimizer_guard

MAX_ROUNDS = 4
MAX_EPISODES = 64
EPISODES_SCORED = 1000


@dataclass
class _Checkpoint:
    params: PolicyParams
    state: dict[str, np.ndarray] = field(default_factory=dict)
    persistent_state: dict[str, np.ndarray] = field(default_factory=dict)

    def identity(self) -> tuple[object, ...]:
        return self.params.identity, digest_of_weights(self.state), digest_of_weights(self.persistent_state)


def check_optimizer(optimizer: Optimizer | type[Optimizer], learns: bool = True) -> None:
    """Has it tune a tiny task for a few rounds. With `learns=False`, it need not get better at it."""
    with checking(optimizer, Optimizer) as built:
        backbone = toy_task.ToyBackbone()
        asked = optimizer_guard.schedule_of(built, toy_task.TASK, toy_task.ToyWorld())
        schedule = replace(
            asked, rounds=min(asked.rounds, MAX_ROUNDS), episodes=min(asked.episodes, MAX_EPISODES)
        )
        start = PolicyParams(np.zeros(backbone.latent_size, np.float32))
        checkpoint = _Checkpoint(start)
        for number in range(1, schedule.rounds + 1):
            resumed = deepcopy(checkpoint)
            _run_round(built, backbone, schedule, number, checkpoint)
            if number <= 2:
                _run_round(rebuilt(built), backbone, schedule, number, resumed)
                require(
                    checkpoint.identity() == resumed.identity(),
                    "A resumed run would differ. Draw from `random` alone, and keep things in `state`.",
                )
        # An offline optimizer will get no other episodes, so it may refuse where another would wait.
        with suppress(*[AgentRuntimeError] * built.offline):
            _run_round(rebuilt(built), backbone, schedule, 1, _Checkpoint(start), all_tie=True)
        before, after = (
            np.mean(
                [
                    episode.score
                    for episode in toy_task.played(params.policy(backbone), params.latent, 0, EPISODES_SCORED)
                ]
            )
            for params in (start, checkpoint.params)
        )
        require(
            not learns or after > before,
            f"It did not learn an easy task: the score went from {before:.2f} to {after:.2f}.",
        )


def _run_round(
    optimizer: Optimizer,
    backbone: toy_task.ToyBackbone,
    schedule: Schedule,
    number: int,
    checkpoint: _Checkpoint,
    all_tie: bool = False,
) -> None:
    params = checkpoint.params
    first_seeds = count(number * 10**7, 10**5)

    def rollouts(
        latent: np.ndarray,
        count: int,
        weights: Weights | None = None,
        *,
        same_starts: bool = False,
        deployed: bool = False,
    ) -> list[Episode]:
        chosen = optimizer_guard.to_play(
            optimizer, backbone, latent, count, params.weights if weights is None else weights
        )
        seed = number * 1000 if same_starts else next(first_seeds)
        per_start = schedule.episodes_per_start
        episodes = (
            toy_task.played(chosen.policy(backbone), chosen.latent, seed, count, per_start) if count else []
        )
        return (
            [replace(episode, score=0.0, rewards=0 * episode.rewards) for episode in episodes]
            if all_tie
            else episodes
        )

    if optimizer.offline:  # Every round gets the same, as in `tune`.
        first_seeds = count(0, 10**5)
        episodes = rollouts(0 * params.latent, schedule.episodes, {})
    else:
        size = schedule.episodes_in(number)
        random = np.random.default_rng([number, 1])
        offsets = optimizer_guard.perturbations(optimizer, backbone, checkpoint.state, size, random)
        episodes = (
            rollouts(params.latent, size)
            if offsets is None
            else [
                replace(rollouts(params.latent + offset, 1)[0], seed=row // 2, perturbation=offset)
                for row, offset in enumerate(offsets)
            ]
        )
    this_round = Round(
        number=number,
        schedule=schedule,
        task=toy_task.TASK,
        backbone=with_weights(backbone, params.weights),
        latent=params.latent.copy(),
        episodes=episodes,
        preferences=Preferences.from_scores(episodes, schedule.pairing),
        rollouts=rollouts,
        state=checkpoint.state,
        random=np.random.default_rng(number),
        weights=deepcopy(dict(params.weights)),
        lasting=checkpoint.persistent_state,
        original=backbone,
    )
    checkpoint.params = optimizer_guard.ask(optimizer, this_round, params, optimizer_guard.Stopwatch()).params
