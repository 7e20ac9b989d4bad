"""The rounds of a tuning run: play, prefer, improve, and checkpoint."""

import itertools
import logging
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from agent_runtime.contracts import (
    AgentRuntimeError,
    Candidate,
    Episode,
    Optimizer,
    Preferences,
    Round,
    Schedule,
)
from agent_runtime.contracts.backbone import digest_of
from agent_runtime.contracts.errors import blaming
from agent_runtime.tuning import starts
from agent_runtime.tuning.latents import checked
from agent_runtime.tuning.run import Player, Run
from agent_runtime.tuning.statistics import Interval, estimate
from latent_store import BankError

MOST_BATCHES = 3
_STATE = "state/"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RoundReport:
    number: int
    episodes: int
    mean: float
    """Of the episodes played before this round's update, on training seeds."""
    interval: Interval | None
    pairs: int
    updated: bool
    metrics: dict[str, float]


def run_rounds(
    run: Run, optimizer: Optimizer, schedule: Schedule, start: Player, entropy: list[int]
) -> tuple[np.ndarray, list[RoundReport]]:
    """The last latent and a report of each round."""
    reports = [RoundReport(**report) for report in run.checkpoint.get("rounds", [])]
    saved = run.checkpoint_arrays()
    latent = saved.pop("latent", start.latent)
    state = {name.removeprefix(_STATE): array for name, array in saved.items()}
    for number in range(len(reports) + 1, schedule.rounds + 1):
        player = start if np.array_equal(latent, start.latent) else Player(latent)
        latent, report = _one_round(run, optimizer, schedule, number, player, state, [*entropy, number])
        reports.append(report)
        kept = {"latent": latent} | {_STATE + name: np.asarray(array) for name, array in state.items()}
        run.save({"rounds": [asdict(report) for report in reports]}, kept)
    return latent, reports


def _one_round(
    run: Run,
    optimizer: Optimizer,
    schedule: Schedule,
    number: int,
    player: Player,
    state: dict[str, np.ndarray],
    entropy: list[int],
) -> tuple[np.ndarray, RoundReport]:
    task, backbone = run.workshop.assignment.task, run.workshop.assignment.backbone
    culprit, stage = f"The optimizer {optimizer.name!r}", f"Round {number} of {schedule.rounds}"
    batch_numbers, counts = itertools.count(), []

    def play(who: Player, count: int) -> list[Episode]:
        batch = next(batch_numbers)
        chosen = starts.for_training([*entropy, batch], count, schedule.episodes_per_start)
        played = run.episodes(f"{stage}, batch {batch + 1}" if batch else stage, who, chosen)
        counts.append(len(played))
        return played

    def rollouts(latent: np.ndarray, count: int) -> list[Episode]:
        return play(Player(checked(latent, backbone, f"{culprit} asked to play a latent that")), count)

    episodes: list[Episode] = []
    for _ in range(MOST_BATCHES):
        episodes += play(player, schedule.episodes)
        preferences = Preferences.from_scores(episodes, schedule.pairing)
        if len(preferences) >= schedule.fewest_pairs:
            break
    if not preferences:
        log.warning("%s: the rewards all tie, so no episode is preferred.", stage)
    random = np.random.default_rng([*entropy, 2**32])
    this_round = Round(
        number, schedule, task, backbone, player.latent.copy(), episodes, preferences, rollouts, state, random
    )
    with blaming(culprit, spared=(BankError,)):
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
    mean = float(np.mean([episode.score for episode in episodes]))
    return latent, RoundReport(
        number, sum(counts), mean, _interval(episodes), len(preferences), updated, finite
    )


def _interval(episodes: Sequence[Episode]) -> Interval | None:
    """Episodes that share a start are not independent, so each start counts once."""
    by_seed: dict[int, list[float]] = {}
    for episode in episodes:
        by_seed.setdefault(episode.seed, []).append(episode.score)
    return estimate([float(np.mean(scores)) for scores in by_seed.values()]).interval
