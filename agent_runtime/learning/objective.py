"""The common kind of optimizer: a loss on preferences, for any trainable part."""

from __future__ import annotations

from abc import abstractmethod
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

from agent_runtime.contracts.aliases import Aliased
from agent_runtime.contracts.optimizer import Candidate, Optimizer, Round, Schedule
from agent_runtime.learning.settings import DEFAULT_KL, DEFAULT_RANKS, TrainingSettings

if TYPE_CHECKING:
    from torch import Tensor

    from agent_runtime.contracts.task import Task
    from agent_runtime.contracts.world import World
    from agent_runtime.learning.batch import Batch
    from agent_runtime.learning.dataset import PreferenceDataset
    from agent_runtime.learning.policy import TrainablePolicy


class Objective(Optimizer, Aliased):
    """An optimizer that is only a `loss`. `fit` minimises it over the part that `settings.train` names."""

    class Settings(TrainingSettings):
        pass

    needs_groups: ClassVar[bool] = False
    """Whether each batch must hold every episode of its starts, whatever is preferred among them."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """One number to make small. By default, every batch holds a preference."""

    def schedule(self, task: Task, world: World) -> Schedule:
        if world.max_copies is not None:  # A simulator so heavy is slow too.
            return Schedule(rounds=3, episodes=100)
        # 32 starts give up to 896 pairs. Rewards that often tie give far fewer, and so get more batches.
        return Schedule(rounds=8, episodes=256, episodes_per_start=8, fewest_pairs=600, stops_at_plateau=True)

    def settings_used(self, this_round: Round) -> dict[str, Any]:
        settings = self.settings
        return super().settings_used(this_round) | {
            "kl": None if settings.learning_rate else settings.kl or DEFAULT_KL,
            "rank": settings.rank or DEFAULT_RANKS.get(settings.train),
        }

    def improve(self, this_round: Round) -> Candidate | None:
        # Imported here, so that listing optimizers does not load torch.
        from agent_runtime.learning.fitting import fit
        from agent_runtime.learning.policy import TrainablePolicy

        if not self.can_learn(this_round):
            return None
        learner = TrainablePolicy(this_round, self.settings.train, self.settings.rank)
        metrics = fit(self, this_round, learner, [self.dataset_for(this_round, learner)])
        return learner.candidate(metrics) if metrics else None

    def can_learn(self, this_round: Round) -> bool:
        preferences = this_round.preferences
        return bool(len(preferences) or (preferences.marks and not self.needs_pairs))

    def dataset_for(self, this_round: Round, learner: TrainablePolicy) -> PreferenceDataset:
        """What to train on. Override it to leave episodes out."""
        return learner.dataset(this_round.episodes, this_round.preferences)

    def kl_for(self, this_round: Round) -> float:
        """Later rounds get less, since nearer the best skill more of the gradient is noise."""
        first = self.settings.kl or DEFAULT_KL
        return first * (1 - (this_round.number - 1) / this_round.schedule.rounds)

    # The released name of a member.
    lesson = dataset_for
    _aliases = MappingProxyType({"lesson": "dataset_for"})
