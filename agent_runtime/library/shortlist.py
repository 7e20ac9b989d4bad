"""The skills that are worth racing on a task, chosen from what is stored. Nothing is played.

No one sign is reliable, and a new task may give only one of them. So three rankings take turns to name a
skill: the reward that its recorded events would earn, how alike the two tasks are, and how near the two
latents are.
"""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from agent_runtime.contracts import Task
from agent_runtime.library.bound_task import BoundTask
from latent_store import Bank, Skill
from latent_store.skills import SkillSummary

LATENTS_READ = 128
"""For each of the first two rankings. The third orders only those."""
Ranking = list[SkillSummary]


def shortlist(bank: Bank, bound_task: BoundTask, own: Skill, count: int) -> list[Skill]:
    """Up to `count` sound skills that act unlike `own` and each other, the likeliest first."""
    task = bound_task.task
    with bank.read() as transaction:
        summaries = transaction.skills.summaries(own.fingerprint)
        own_content = {
            entry.content for entry in summaries if (entry.task, entry.version) == (own.task, own.version)
        }
        # Among equals, an active skill comes first, and then the newest.
        others = sorted(
            (entry for entry in summaries if entry.content not in own_content),
            key=lambda entry: not entry.active,
        )
        definition = task.definition()
        similarity = np.array([task_similarity(definition, entry.definition) for entry in others])
        others = _ranked(others, similarity)
        rewards = expected_rewards(task, bound_task.world.events, others)
        rankings = [_ranked(others, rewards) if np.nan_to_num(rewards).any() else [], others]
        rankings = [_varied(ranking, own.task)[:LATENTS_READ] for ranking in rankings]
        read = transaction.skills.by_id({entry.id for ranking in rankings for entry in ranking})
    pool = [entry for entry in others if entry.id in read and not read[entry.id].damaged]
    if not pool:
        return []
    rankings.append(_ranked(pool, centred_cosines(own.latent, [read[entry.id].latent for entry in pool])))
    sound = [[entry for entry in ranking if not read[entry.id].damaged] for ranking in rankings]
    return [read[entry.id] for entry in _varied(_in_turn(sound), own.task)[:count]]


def expected_rewards(
    task: Task, world_events: Collection[str], summaries: Sequence[SkillSummary]
) -> np.ndarray:
    """The task's reward a step, if each skill did what it did at its own task. NaN if that is unknown."""
    totals = np.full((len(summaries), len(task.reward)), np.nan)
    # A world's event that is not recorded never happened. A reward function's may never have been computed.
    absent = {name: 0.0 if name in world_events else np.nan for name in task.reward}
    for row, entry in enumerate(summaries):
        if entry.events and entry.definition.get("world") == task.world:
            totals[row] = [entry.events.get(name, default) for name, default in absent.items()]
    horizons = np.array([entry.definition.get("horizon", 1) for entry in summaries])
    rates = totals / horizons[:, None]
    unknown = np.isnan(rates)
    usual = np.nansum(rates, axis=0) / np.maximum(1, (~unknown).sum(axis=0))
    return np.where(unknown.all(axis=1), np.nan, np.where(unknown, usual, rates) @ list(task.reward.values()))


def task_similarity(first: dict[str, Any], second: dict[str, Any]) -> float:
    """Of two definitions, up to 4. The reward counts double, and against them if it pulls the other way."""
    if first.get("world") != second.get("world"):
        return -2.0
    return (
        2 * _cosine(first.get("reward", {}), second.get("reward", {}))
        + _likeness(first.get("setup"), second.get("setup"))
        + _shared_words(first.get("prompt"), second.get("prompt"))
    )


def centred_cosines(latent: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
    """Latents of one backbone share most of their direction, so their mean is taken off first."""
    stacked = np.stack([latent, *others]).astype(np.float64)
    stacked -= stacked.mean(axis=0)
    stacked /= np.maximum(np.linalg.norm(stacked, axis=1, keepdims=True), np.finfo(float).tiny)
    return stacked[1:] @ stacked[0]


def _cosine(first: dict[str, float], second: dict[str, float]) -> float:
    product = sum(weight * second.get(name, 0) for name, weight in first.items())
    return product and product / math.hypot(*first.values()) / math.hypot(*second.values())


def _likeness(first: Any, second: Any) -> float:
    """Of two JSON values, from 0 to 1."""
    if first == second:
        return 1.0
    if isinstance(first, dict) and isinstance(second, dict):
        shared = sum(_likeness(first[key], second[key]) for key in first if key in second)
        return shared / len(first.keys() | second.keys())
    if isinstance(first, int | float) and isinstance(second, int | float):
        return 1 - abs(first - second) / (abs(first) + abs(second))
    return 0.0


def _shared_words(first: Any, second: Any) -> float:
    if first == second or not (isinstance(first, str) and isinstance(second, str)):
        return float(first == second)
    ours = set(first.lower().split())
    theirs = set(second.lower().split())
    return len(ours & theirs) / max(1, len(ours | theirs))


def _ranked(summaries: Sequence[SkillSummary], values: np.ndarray) -> Ranking:
    """The highest first. Those whose value is NaN are left out, and ties keep their order."""
    order = np.argsort(-values, kind="stable")
    return [summaries[index] for index in order[~np.isnan(values[order])]]


def _in_turn(rankings: Sequence[Ranking]) -> Iterator[SkillSummary]:
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*rankings)))


def _varied(ranking: Iterable[SkillSummary], own_task: str) -> Ranking:
    """With no two that act alike, and with one skill of each other task before a second of any."""
    contents = set()
    tasks = {own_task}
    firsts: Ranking = []
    seconds: Ranking = []
    for entry in ranking:
        if entry.content not in contents:
            (seconds if entry.task in tasks else firsts).append(entry)
            contents.add(entry.content)
            tasks.add(entry.task)
    return firsts + seconds
