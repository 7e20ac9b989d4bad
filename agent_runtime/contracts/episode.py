"""One play of a task."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True, eq=False)
class Episode:
    """One rollout and its outcome.

    `actions` is shaped (steps, ...), `rewards` and each of `events` (steps,), and what `observations` and
    `features` return (steps + 1, ...).
    """

    seed: int
    """The world's seed. In a repeatable world, episodes with one seed share their start."""
    score: float
    """The task's metric for this episode."""
    actions: np.ndarray
    """As sampled, before any mask, with steps as the first axis."""
    rewards: np.ndarray
    events: Mapping[str, np.ndarray]
    """Counts at each step, for the events that happened."""
    terminated: bool
    """True if the episode reached an end, and False if it was cut short."""
    observations: Callable[[], Any] = field(repr=False)
    """Reads the observations from the bank. There is one more of them than of actions.

    They are one array or, for a backbone with `structured_observations`, a batch of `Observation`.
    """
    features: Callable[[], np.ndarray] = field(repr=False)
    """What the backbone perceived in each observation. Computed once."""
    id: int | None = None
    """Its number in the bank, by which labels name it."""
    perturbation: np.ndarray | None = field(default=None, repr=False)
    """What was added to the round's latent to play it, if the optimizer searches."""
    advantages: np.ndarray | None = field(default=None, repr=False)
    """Each step's, if this is part of a longer episode, whose later steps the host has allowed for."""

    def __len__(self) -> int:
        return len(self.actions)

    def rewarded_by(self, weights: Mapping[str, float]) -> np.ndarray:
        """Each step's reward under these weights. A recording with no events has only its own."""
        if not self.events:
            return self.rewards
        terms = [weights[name] * self.events[name] for name in weights if name in self.events]
        return sum(terms, 0 * self.rewards)
