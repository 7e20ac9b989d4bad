"""Cuts whole episodes of a plan into each skill's own, with credit for what came of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from agent_runtime.contracts import Episode
from agent_runtime.learning.representations import represent
from agent_runtime.planning import replay
from agent_runtime.planning.execution.rollout import ScriptEpisodeResult
from agent_runtime.planning.execution.trajectories import Segment, Trajectory
from agent_runtime.planning.improve import critic
from agent_runtime.planning.improve.rewards import PlanReward
from agent_runtime.planning.script_compiler import CompiledScript
from agent_runtime.planning.skill_table import SkillTable
from agent_runtime.rollouts.threads import torch_threads
from agent_runtime.tuning.rounds import Arrays


def credited(
    results: Sequence[ScriptEpisodeResult],
    compiled: CompiledScript,
    skill_table: SkillTable,
    reward: PlanReward,
    critic_weights: Arrays,
    random: np.random.Generator,
) -> tuple[dict[str, list[Episode]], Arrays]:
    """Each task's segments, the longest first, and the critic's new weights.

    A segment's rewards are the critic's temporal differences, and its score is their sum with the advantage
    that follows. So the score says how much better than expected the plan went from there on.
    """
    played = [(result, result.trajectory) for result in results if result.trajectory and result.outcome.steps]
    skills = skill_table.by_task()
    located: dict[str, list[tuple[int, Segment]]] = defaultdict(list)
    for row, (_, trajectory) in enumerate(played):
        for segment in trajectory.segments:
            if segment.skill in skills and not segment.is_fixed:
                located[segment.skill].append((row, segment))
    if not located:
        return {}, critic_weights
    counted = reward.counted(compiled)
    episodes = {
        task: [_episode(*played[row], segment, compiled, counted) for row, segment in found]
        for task, found in located.items()
    }

    representations: list[torch.Tensor] = []
    for task, found in located.items():
        params = skills[task].params
        assert params is not None
        vectors = represent(params.policy(compiled.backbone), episodes[task], params.latent)
        representations = representations or [
            torch.zeros(len(trajectory.actions), vectors[0].shape[1]) for _, trajectory in played
        ]
        for (row, segment), own in zip(found, vectors, strict=True):
            representations[row][segment.start : segment.end] = own[:-1]
    inputs = [critic.inputs_of(representations.pop(0), trajectory.counts) for _, trajectory in played]
    rewards = [
        reward.by_step(counted, trajectory.counts, result.outcome.success) for result, trajectory in played
    ]
    with torch_threads(1):  # So that rounding does not depend on the machine's cores.
        advantages, weights = critic.advantages_and_weights(inputs, rewards, critic_weights, random)

    by_task = {
        task: [
            _with_credit(episode, advantages[row], segment)
            for episode, (row, segment) in zip(episodes[task], found, strict=True)
        ]
        for task, found in located.items()
    }
    return {task: sorted(_centred(own), key=len, reverse=True) for task, own in by_task.items()}, weights


def scores_alone(results: Sequence[ScriptEpisodeResult], reward: PlanReward) -> list[Episode]:
    """One for each whole episode, with no steps, for an optimizer that only plays."""
    nothing = np.empty(0)
    return [
        Episode(
            result.start.seed,
            reward.total(result.outcome),
            nothing,
            nothing,
            {},
            True,
            nothing.copy,
            nothing.copy,
        )
        for result in results
    ]


def _episode(
    result: ScriptEpisodeResult,
    trajectory: Trajectory,
    segment: Segment,
    compiled: CompiledScript,
    counted: Sequence[str],
) -> Episode:
    start, end = segment.start, segment.end
    changes = np.diff(trajectory.counts[start : end + 1], axis=0).T
    events: dict[str, Any] = {
        name: column
        for name, column in zip(counted, changes, strict=True)
        if name in compiled.world.events and column.any()
    }
    return Episode(
        seed=result.start.seed,
        score=0,
        actions=trajectory.actions[start:end],
        rewards=np.zeros(end - start),
        events=events,
        terminated=True,
        observations=cache(partial(replay.observations, compiled, result.outcome, start, end)),
        features=trajectory.features[start : end + 1].copy,
    )


def _with_credit(episode: Episode, advantages: np.ndarray, segment: Segment) -> Episode:
    """`advantages` are the whole episode's."""
    own = advantages[segment.start : segment.end]
    following = np.append(advantages, 0)[segment.start + 1 : segment.end + 1]
    differences = own - critic.DISCOUNT * critic.GAE_LAMBDA * following
    return replace(
        episode, rewards=differences, advantages=own, score=float(differences.sum() + following[-1])
    )


def _centred(episodes: list[Episode]) -> list[Episode]:
    """The mean is the critic's error, and says nothing of how the skill has changed since the last round."""
    mean = float(np.mean([episode.score for episode in episodes]))
    return [replace(episode, score=episode.score - mean) for episode in episodes]
