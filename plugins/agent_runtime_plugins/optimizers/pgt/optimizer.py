"""The plugin class."""

from typing import Annotated, Literal

from pydantic import Field

from agent_runtime import contracts
from agent_runtime.contracts import AnyCase, Candidate, Optimizer, Round, Schedule, Task, World

PUBLISHED_SCHEDULE = Schedule(rounds=3, episodes=100, episodes_per_start=1, pairing="extremes")


class Pgt(Optimizer):
    """Preference Goal Tuning: moves the latent toward the episodes that are preferred."""

    name = "pgt"

    class Settings(contracts.Settings):
        preset: Annotated[Literal["default", "published"], AnyCase] = "default"
        beta: float = Field(default=0.1, gt=0, le=1000, description="Published preset: the loss's sharpness.")
        learning_rate: float = Field(default=0.01, gt=0, le=1000, description="Published preset: Adam's.")
        epochs: int = Field(default=50, ge=1, le=10_000, description="Published preset: passes a round.")

    def schedule(self, task: Task, world: World) -> Schedule:
        return PUBLISHED_SCHEDULE if self.settings.preset == "published" else Schedule(8, 256, 8)

    def improve(self, this_round: Round) -> Candidate | None:
        from agent_runtime_plugins.optimizers.pgt import published

        settings = self.settings
        if not this_round.preferences:
            return None
        return published.improve(this_round, settings.beta, settings.learning_rate, settings.epochs)
