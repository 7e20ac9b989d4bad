"""An optimizer: whatever turns experience into a candidate skill."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agent_runtime.contracts.plugin import Plugin

if TYPE_CHECKING:
    import numpy as np

    from agent_runtime.contracts.backbone import Backbone
    from agent_runtime.contracts.episode import Episode
    from agent_runtime.contracts.preferences import Pairing, Preferences
    from agent_runtime.contracts.task import Task
    from agent_runtime.contracts.world import World


@dataclass(frozen=True)
class Schedule:
    """What the host collects for the optimizer. Users override `rounds` and `episodes`."""

    rounds: int = 3
    episodes: int = 100
    """Collected with the current latent at the start of each round."""
    episodes_per_start: int = 1
    """How many of them share a seed. The host makes it 1 in a world that is not repeatable."""
    pairing: Pairing = "all"
    fewest_pairs: int = 0
    """While ties leave fewer preferences, the host plays `episodes` more, up to three batches a round.

    It becomes 0 when the user gives the number of episodes.
    """


@dataclass(frozen=True)
class Round:
    """All that an optimizer is given."""

    number: int
    """Counts from 1, up to `schedule.rounds`."""
    schedule: Schedule
    task: Task
    backbone: Backbone
    latent: np.ndarray
    """The reference: the latent that played `episodes`, unless they were labelled or demonstrated."""
    episodes: Sequence[Episode]
    preferences: Preferences
    """Empty if all scores tie."""
    rollouts: Callable[[np.ndarray, int], Sequence[Episode]]
    """Plays more episodes, given a latent and a count. They are added to the run's cost."""
    state: dict[str, np.ndarray]
    """The optimizer's own, to change at will. The host keeps it across rounds and interruptions."""
    random: np.random.Generator


@dataclass(frozen=True)
class Candidate:
    latent: np.ndarray
    metrics: Mapping[str, float] = field(default_factory=dict)
    """Diagnostics, which the host shows and stores."""


class Optimizer(Plugin, ABC):
    """It never sees the bank, and must leave the backbone as it found it."""

    def schedule(self, task: Task, world: World) -> Schedule:
        return Schedule()

    @abstractmethod
    def improve(self, this_round: Round) -> Candidate | None:
        """The next latent, or None if this round's experience gives nothing to learn from."""
