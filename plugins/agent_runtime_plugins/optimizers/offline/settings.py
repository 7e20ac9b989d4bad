"""What all the offline optimizers can be told, and what their presets say."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from agent_runtime.contracts import AnyCase, Settings
from agent_runtime.contracts.settings import Count

SMALL = {
    **{"steps": 40_000, "width": 128, "depth": 2, "actor_rate": 3e-4, "target_rate": 0.005},
    **{"reward_epochs": 100, "reward_batch": 128, "reward_depth": 2, "reward_width": 128},
}
PUBLISHED = SMALL | {
    "steps": 250_000,
    "width": 256,
    "reward_epochs": 300,
    "reward_batch": 512,
    "reward_depth": 3,
}
ON_LATENT = {"steps": 4000, "actor_rate": 0.003}
_PRESET = "Else the preset's."


class OfflineSettings(Settings):
    own: ClassVar[dict[str, dict[str, Any]]] = {}
    """What this method changes in each preset and, under `latent`, in `ON_LATENT`."""

    train: Annotated[Literal["latent", "policy"], AnyCase] | None = Field(
        default=None, description="Else the latent, unless the backbone has no use for one."
    )
    preset: Annotated[Literal["small", "published"], AnyCase] = "small"
    steps: Count | None = Field(default=None, ge=1, le=10**8, description=f"In all rounds. {_PRESET}")
    width: Count | None = Field(default=None, ge=1, le=4096, description=f"Of hidden layers. {_PRESET}")
    depth: Count | None = Field(default=None, ge=1, le=16, description=f"Hidden layers. {_PRESET}")
    rate: float = Field(default=3e-4, gt=0, le=1, description="Adam's, for all but the actor.")
    actor_rate: float | None = Field(default=None, gt=0, le=1, description=_PRESET)
    target_rate: float | None = Field(default=None, gt=0, le=1, description=_PRESET)
    discount: float = Field(default=0.99, ge=0, lt=1)
    batch_size: Count = Field(default=256, ge=1, le=100_000, description="Transitions in a step.")
    segment_pairs: Count = Field(default=16, ge=1, le=4096, description="In a step.")
    segment: Count | None = Field(
        default=None, ge=1, description="Its steps. Else 25, or the longest episode's."
    )
    labels: Count = Field(default=500, ge=1, le=100_000, description="How many the scripted teacher gives.")
    reward_epochs: Count | None = Field(default=None, ge=1, le=100_000, description=_PRESET)
    reward_batch: Count | None = Field(
        default=None, ge=1, le=4096, description=f"Labels in a step. {_PRESET}"
    )
    reward_depth: Count | None = Field(default=None, ge=1, le=16, description=_PRESET)
    reward_width: Count | None = Field(default=None, ge=4, le=4096, multiple_of=4, description=_PRESET)

    def filled(self, train: str, segment: int) -> Self:
        """With no value left to the preset."""
        preset = (SMALL if self.preset == "small" else PUBLISHED) | self.own.get(self.preset, {})
        if train == "latent":
            preset |= ON_LATENT | self.own.get("latent", {})
        preset |= {"train": train, "segment": segment}
        return self.model_copy(update={key: preset[key] for key in preset if getattr(self, key) is None})
