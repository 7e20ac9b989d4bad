"""What one task gives to train on, and how it is split into batches."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from agent_runtime.contracts.observations import concatenate, from_numbers, select, to_numbers
from agent_runtime.contracts.preferences import Preferences


class Experience(NamedTuple):
    """What an episode holds besides its inputs and actions."""

    seed: int
    rewards: np.ndarray
    advantages: Callable[[], np.ndarray]


@dataclass(frozen=True, eq=False)
class PreferenceDataset:
    """Episodes, and the preferences among them.

    An episode's inputs and actions are shaped (steps, ...). `scores`, `verdicts` and `reference_log_probs`
    are (episodes,), and `latent` is (latent_size,).
    """

    inputs: Sequence[Callable[[], Any]]
    """For each episode, what its actions answered: features or, if training changes those, observations."""
    actions: Sequence[np.ndarray]
    scores: np.ndarray
    verdicts: np.ndarray
    preferences: Preferences
    latent: np.ndarray | None = None
    """None for the learner's own."""
    reference_log_probs: np.ndarray | None = None
    """None for those of the policy that training begins with."""
    experience: Sequence[Experience] | None = None
    """For each episode. `arrays` leaves it out."""

    def __len__(self) -> int:
        return len(self.actions)

    def only(self, rows: np.ndarray) -> Self:
        """These episodes, and the preferences among them."""
        place = np.full(len(self), -1)
        place[rows] = np.arange(len(rows))
        winners = place[self.preferences.winners]
        losers = place[self.preferences.losers]
        is_kept = (winners >= 0) & (losers >= 0)
        return replace(
            self,
            inputs=[self.inputs[row] for row in rows],
            actions=[self.actions[row] for row in rows],
            scores=self.scores[rows],
            verdicts=self.verdicts[rows],
            preferences=Preferences(winners[is_kept], losers[is_kept]),
            reference_log_probs=None if self.reference_log_probs is None else self.reference_log_probs[rows],
            experience=None if self.experience is None else [self.experience[row] for row in rows],
        )

    def batches(self, size: int, needs_pairs: bool, random: np.random.Generator) -> list[np.ndarray]:
        """One epoch: the rows of each batch. Every episode that has a use is in one at least."""
        if needs_pairs:
            return list(_batches_of_pairs(self.preferences, len(self), size, random))
        rows = random.permutation(np.flatnonzero(self.verdicts))
        return np.array_split(rows, math.ceil(len(rows) / size)) if len(rows) else []

    def groups(self) -> np.ndarray:
        """For each episode, a number that those with the same start share."""
        seeds = range(len(self)) if self.experience is None else [played.seed for played in self.experience]
        return np.unique(seeds, return_inverse=True)[1]

    def batches_of_groups(self, size: int, random: np.random.Generator) -> list[np.ndarray]:
        """One epoch, over all episodes, in which those that share a start are never parted."""
        groups = self.groups()
        count = groups.max(initial=-1) + 1
        parts = (
            np.array_split(random.permutation(count), min(count, math.ceil(len(self) / size)))
            if count
            else []
        )
        return [np.flatnonzero(np.isin(groups, part)) for part in parts]

    def arrays(self) -> dict[str, np.ndarray]:
        """For an optimizer's state. `from_arrays` is the inverse."""
        optional = {"latent": self.latent, "reference_log_probs": self.reference_log_probs}
        return {
            **to_numbers(concatenate([read() for read in self.inputs]), "inputs"),
            "actions": np.concatenate(self.actions),
            "ends": np.cumsum([len(taken) for taken in self.actions]),
            "scores": self.scores,
            "verdicts": self.verdicts,
            "pairs": np.stack([self.preferences.winners, self.preferences.losers]),
        } | {name: array for name, array in optional.items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        inputs = from_numbers(arrays, "inputs")
        return cls(
            [partial(select, inputs, slice(start, end)) for start, end in pairwise([0, *arrays["ends"]])],
            np.split(arrays["actions"], arrays["ends"][:-1]),
            arrays["scores"],
            arrays["verdicts"],
            Preferences(*arrays["pairs"]),
            arrays.get("latent"),
            arrays.get("reference_log_probs"),
        )


def _batches_of_pairs(
    preferences: Preferences, count: int, size: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Episodes that are compared with one another stay together, so that few preferences are cut."""
    from scipy.sparse import coo_array, csgraph

    winners = preferences.winners
    losers = preferences.losers
    graph = coo_array((np.ones(len(winners)), (winners, losers)), shape=(count, count))
    groups, group_of = csgraph.connected_components(graph, directed=False)
    order = np.lexsort([random.random(len(winners)), random.permutation(groups)[group_of[winners]]])
    covered: set[int] = set()
    batch: set[int] = set()
    for pair in zip(winners[order].tolist(), losers[order].tolist(), strict=True):
        if not covered.issuperset(pair):
            batch.update(pair)
            covered.update(pair)
        if len(batch) >= size:
            yield np.array(sorted(batch))
            batch = set()
    if batch:
        yield np.array(sorted(batch))
