"""The plugin class."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from agent_runtime import contracts
from agent_runtime.contracts import AnyCase, Candidate, Optimizer, Round, Schedule, Task, World
from agent_runtime.contracts.settings import Count

SCHEDULES = {
    # 32 starts give up to 896 pairs. Rewards that often tie give far fewer, and so get more batches.
    "default": Schedule(rounds=8, episodes=256, episodes_per_start=8, fewest_pairs=600),
    "published": Schedule(rounds=3, episodes=100, episodes_per_start=1, pairing="extremes"),
}
PUBLISHED_ONLY = ("beta", "learning_rate", "epochs")


class Pgt(Optimizer):
    """Preference Goal Tuning: moves the latent toward the episodes that are preferred."""

    name = "pgt"

    class Settings(contracts.Settings):
        preset: Annotated[Literal["default", "published"], AnyCase] = "default"
        rounds: Count | None = Field(default=None, ge=1, le=1000, description="Else the preset chooses.")
        episodes: Count | None = Field(default=None, ge=2, le=100_000, description="A round; likewise.")
        beta: float = Field(default=0.1, gt=0, le=1000, description="Published preset: the loss's sharpness.")
        learning_rate: float = Field(default=0.01, gt=0, le=1000, description="Published preset: Adam's.")
        epochs: Count = Field(default=50, ge=1, le=10_000, description="Published preset: passes a round.")

        @model_validator(mode="after")
        def _nothing_is_ignored(self) -> Self:
            unused = [key for key in PUBLISHED_ONLY if key in self.model_fields_set]
            if unused and self.preset != "published":
                raise ValueError(f"{unused[0]} needs preset=published: the default sizes its own steps")
            return self

    def schedule(self, task: Task, world: World) -> Schedule:
        usual = SCHEDULES[self.settings.preset]
        return replace(
            usual,
            rounds=self.settings.rounds or usual.rounds,
            episodes=self.settings.episodes or usual.episodes,
            fewest_pairs=0 if self.settings.episodes else usual.fewest_pairs,
        )

    def improve(self, this_round: Round) -> Candidate | None:
        from agent_runtime_plugins.optimizers.pgt import published, trust_region

        settings = self.settings
        if not this_round.preferences:
            return None
        if settings.preset == "published":
            return published.improve(this_round, settings.beta, settings.learning_rate, settings.epochs)
        return trust_region.improve(this_round)
