"""The rounds of a tuning run: play, prefer, improve, and checkpoint."""

import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

import numpy as np

from agent_runtime.contracts import (
    AgentRuntimeError,
    Candidate,
    Episode,
    Optimizer,
    Round,
    Schedule,
)
from agent_runtime.contracts.backbone import digest_of
from agent_runtime.contracts.errors import blaming
from agent_runtime.tuning import starts
from agent_runtime.tuning.feedback import BudgetSpentError, Feedback
from agent_runtime.tuning.latents import checked
from agent_runtime.tuning.run import Player, Run
from agent_runtime.tuning.statistics import Interval, estimate
from latent_store import BankError

_STATE = "state/"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RoundReport:
    number: int
    episodes: int
    mean: float | None
    """Of the episodes played before this round's update, on training seeds. None if none was scored."""
    interval: Interval | None
    pairs: int
    updated: bool
    metrics: dict[str, float]


@dataclass(frozen=True)
class Course:
    """What every round of a run has in common."""

    optimizer: Optimizer
    schedule: Schedule
    feedback: Feedback
    most_episodes: float = math.inf


def run_rounds(
    run: Run, course: Course, start: Player, entropy: list[int]
) -> tuple[np.ndarray, list[RoundReport]]:
    """The last latent and a report of each round."""
    reports = [RoundReport(**report) for report in run.checkpoint.get("rounds", [])]
    saved = run.checkpoint_arrays()
    latent = saved.pop("latent", start.latent)
    state = {name.removeprefix(_STATE): array for name, array in saved.items()}
    for number in range(len(reports) + 1, course.schedule.rounds + 1):
        player = start if np.array_equal(latent, start.latent) else Player(latent)
        left = replace(course, most_episodes=course.most_episodes - sum(one.episodes for one in reports))
        try:
            latent, report = _one_round(run, left, number, player, state, [*entropy, number])
        except BudgetSpentError:
            break
        reports.append(report)
        kept = {"latent": latent} | {_STATE + name: np.asarray(array) for name, array in state.items()}
        run.save({"rounds": [asdict(report) for report in reports]}, kept)
    return latent, reports


def _one_round(
    run: Run, course: Course, number: int, player: Player, state: dict[str, np.ndarray], entropy: list[int]
) -> tuple[np.ndarray, RoundReport]:
    task, backbone = run.workshop.assignment.task, run.workshop.assignment.backbone
    optimizer, schedule = course.optimizer, course.schedule
    culprit, stage = f"The optimizer {optimizer.name!r}", f"Round {number} of {schedule.rounds}"
    batches: list[list[Episode]] = []

    def play(who: Player, count: int) -> list[Episode]:
        if sum(map(len, batches)) + count > course.most_episodes:
            raise BudgetSpentError
        chosen = starts.for_training([*entropy, len(batches)], count, schedule.episodes_per_start)
        batches.append(run.episodes(f"{stage}, batch {len(batches) + 1}" if batches else stage, who, chosen))
        return batches[-1]

    def rollouts(latent: np.ndarray, count: int) -> list[Episode]:
        return play(Player(checked(latent, backbone, f"{culprit} asked to play a latent that")), count)

    episodes, preferences = course.feedback.gather(schedule, lambda: play(player, schedule.episodes))
    scored = [episode for batch in batches for episode in batch] if task.reward else []
    if not preferences:
        log.warning("%s: the rewards all tie, so no episode is preferred.", stage)
    random = np.random.default_rng([*entropy, 2**32])
    this_round = Round(
        number, schedule, task, backbone, player.latent.copy(), episodes, preferences, rollouts, state, random
    )
    candidate = None
    with blaming(culprit, spared=(BankError,)), suppress(BudgetSpentError):
        candidate = optimizer.improve(this_round)
    if digest_of(backbone.module) != backbone.fingerprint:
        raise AgentRuntimeError(f"{culprit} changed the frozen backbone. Its result was discarded.")
    if candidate is not None and not isinstance(candidate, Candidate):
        raise AgentRuntimeError(f"{culprit} returned {type(candidate).__name__}, not a Candidate or None.")

    latent = (
        checked(candidate.latent, backbone, f"{culprit} gave a latent that") if candidate else player.latent
    )
    metrics = {name: float(value) for name, value in (candidate.metrics if candidate else {}).items()}
    finite = {name: value for name, value in metrics.items() if math.isfinite(value)}
    updated = not np.array_equal(latent, player.latent)
    mean = float(np.mean([episode.score for episode in scored])) if scored else None
    interval = _interval(scored) if scored else None
    return latent, RoundReport(
        number, sum(map(len, batches)), mean, interval, len(preferences), updated, finite
    )


def _interval(episodes: Sequence[Episode]) -> Interval | None:
    """Episodes that share a start are not independent, so each start counts once."""
    by_seed: dict[int, list[float]] = {}
    for episode in episodes:
        by_seed.setdefault(episode.seed, []).append(episode.score)
    return estimate([float(np.mean(scores)) for scores in by_seed.values()]).interval
