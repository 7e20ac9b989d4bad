"""Chooses seeds. Training, trials and reports each draw from a range of their own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agent_runtime.contracts import AgentRuntimeError, Task
from agent_runtime.contracts.seeds import REPORT_SEEDS, TRAINING_SEEDS, TRIAL_SEEDS
from agent_runtime.rollouts.messages import EpisodeStart

_MAX_PER_START = 2**20


def for_report(seed: int, count: int) -> list[EpisodeStart]:
    """A larger count extends a smaller one's list."""
    return _consecutive(REPORT_SEEDS, _somewhere(REPORT_SEEDS, [seed]), count, 1)


def for_training(entropy: Sequence[int], count: int, per_start: int = 1) -> list[EpisodeStart]:
    return _consecutive(TRAINING_SEEDS, _somewhere(TRAINING_SEEDS, entropy), count, per_start)


def for_search(entropy: Sequence[int], count: int) -> list[EpisodeStart]:
    """Each two in turn share their seed and their stream, so that only their latents set them apart."""
    pairs = for_training(entropy, count)
    return [replace(pairs[position // 2], position=position) for position in range(count)]


def for_trial(first: int, count: int) -> list[EpisodeStart]:
    """`first` comes from the bank's counter, which never gives a number twice."""
    if first + count > len(TRIAL_SEEDS):
        raise AgentRuntimeError("This bank has used up its trial seeds. Export its skills to a new bank.")
    return _consecutive(TRIAL_SEEDS, first, count, 1)


def varied(starts: Sequence[EpisodeStart], task: Task) -> list[EpisodeStart]:
    """The task's set-ups take turns. Episodes that share a seed share a set-up."""
    count = len(task.variations)
    return [replace(start, variation=start.seed % count or None) for start in starts]


def _somewhere(seeds: range, entropy: Sequence[int]) -> int:
    return int(np.random.default_rng(list(entropy)).integers(len(seeds)))


def _consecutive(seeds: range, first: int, count: int, per_start: int) -> list[EpisodeStart]:
    starts = []
    for position in range(count):
        offset, repeat = divmod(position, per_start)
        seed = seeds[(first + offset) % len(seeds)]
        # Never the seed itself, from which the world may draw the very same numbers.
        starts.append(EpisodeStart(position, seed, (seed + 2**31) * _MAX_PER_START + repeat))
    return starts
