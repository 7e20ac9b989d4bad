"""An optimizer: whatever turns experience into a candidate skill."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from agent_runtime.contracts.plugin import Plugin, Progress, no_progress

if TYPE_CHECKING:
    import numpy as np

    from agent_runtime.contracts.backbone import Backbone
    from agent_runtime.contracts.episode import Episode
    from agent_runtime.contracts.preferences import Pairing, Preferences
    from agent_runtime.contracts.task import Task
    from agent_runtime.contracts.weights import Weights
    from agent_runtime.contracts.world import World

ROUNDS_PER_STAGE = 4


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
    stops_at_plateau: bool = False
    """Whether to skip to the last round once two rounds score no better than the two before them.

    Scores are noisy, so the metric `held_out_accuracy` must also be at most 0.55. Without that metric, they
    must be lower by their whole intervals. A number of rounds from the user turns this off.
    """
    first_episodes: int | None = None
    """If given, rounds start this small, and double every `ROUNDS_PER_STAGE` rounds up to `episodes`.

    A budget then sets the number of rounds. It becomes None when the user gives the number of episodes.
    """
    is_fixed: bool = False
    """Whether the user gave the number of rounds, so that no budget or final candidate changes it."""

    def episodes_in(self, number: int) -> int:
        """Of the round with this number, which counts from 1."""
        if self.first_episodes is None:
            return self.episodes
        return min(self.episodes, self.first_episodes << (number - 1) // ROUNDS_PER_STAGE)


class Rollouts(Protocol):
    """How an optimizer plays episodes beyond the round's own."""

    def __call__(
        self,
        latent: np.ndarray,
        count: int,
        weights: Weights | None = None,
        *,
        same_starts: bool = False,
        deployed: bool = False,
    ) -> Sequence[Episode]:
        """Plays more episodes, with the round's weights unless others are given. They add to the cost.

        All of a round's calls with `same_starts` play the same worlds, so that luck cancels between them.
        With `deployed`, a `deterministic` backbone acts greedily, as it will in the trial.
        """


@dataclass(frozen=True)
class Round:
    """All that an optimizer is given."""

    number: int
    """Counts from 1, up to `schedule.rounds`."""
    schedule: Schedule
    task: Task
    backbone: Backbone
    """The policy to improve: the frozen backbone, with `weights` if there are any."""
    latent: np.ndarray
    """The reference: the latent that played `episodes`, unless they were labelled or demonstrated."""
    episodes: Sequence[Episode]
    preferences: Preferences
    """Empty if all scores tie."""
    rollouts: Rollouts
    state: dict[str, np.ndarray]
    """The optimizer's own, to change at will. The host keeps it across rounds and interruptions."""
    random: np.random.Generator
    weights: Weights = field(default_factory=dict)
    """What the skill so far changes in the backbone."""
    lasting: dict[str, np.ndarray] = field(default_factory=dict)
    """Holds `persistent_state`, under its released name."""
    original: Backbone | None = None
    by_reward: bool = True
    """Whether the preferences come from the task's reward, and not from a person."""
    progress: Progress = no_progress
    """For long work. The server stops a job that reports no progress for too long."""

    @property
    def persistent_state(self) -> dict[str, np.ndarray]:
        """Like `state`, but kept from one run to the next, for all tasks on this backbone."""
        return self.lasting

    @property
    def frozen(self) -> Backbone:
        """The backbone with no skill's weights. A candidate's `weights` are changes to this."""
        return self.original or self.backbone


@dataclass(frozen=True)
class Candidate:
    """A skill that an optimizer proposes. `latent` is shaped (latent_size,)."""

    latent: np.ndarray
    metrics: Mapping[str, float] = field(default_factory=dict)
    """Diagnostics, which the host shows and stores."""
    weights: Weights | None = None
    """All that it changes in the frozen backbone. None keeps the round's."""
    is_final: bool = False
    """Whether more rounds would gain too little. They are played anyway if the user gave their number."""


class Optimizer(Plugin, ABC):
    """It never sees the bank, and must leave the backbone as it found it."""

    needs_pairs: ClassVar[bool] = True
    """False if it can learn from marks of one kind, such as good ones alone."""
    needs_gradient: bool = True
    """False if it only plays, and so can tune a backbone without `has_gradient` or `has_log_prob`."""
    shares_weights: ClassVar[bool] = False
    """Whether its latest weights are meant for every task that it has learnt, and so may forget some."""
    offline: ClassVar[bool] = False
    """Whether `tune` gives it the bank's kept episodes, the newest `schedule.episodes`, and plays none."""

    def schedule(self, task: Task, world: World) -> Schedule:
        return Schedule()

    def perturbations(
        self, backbone: Backbone, state: Mapping[str, np.ndarray], count: int, random: np.random.Generator
    ) -> np.ndarray | None:
        """For a search: what to add to the latent in each of a round's episodes, as (count, latent_size).

        The policy then plays as it is deployed, and each two episodes in turn share their start and noise.
        """
        return None

    def without_rewards(self) -> Optimizer:
        """What learns in its place where there are only preferences, among episodes that others played.

        One that names another needs fresh, rewarded episodes. From labels, a reward model gives it those.
        """
        return self

    def settings_used(self, this_round: Round) -> dict[str, Any]:
        """As JSON, with presets filled in, and None for each that has no effect in this run."""
        return self.settings.model_dump(mode="json")

    @abstractmethod
    def improve(self, this_round: Round) -> Candidate | None:
        """The next skill, or None if this round's experience gives nothing to learn from."""
