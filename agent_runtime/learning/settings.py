"""The settings that every objective has."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from agent_runtime.contracts.settings import AnyCase, Count, Settings

Part = Literal["latent", "lora", "bitfit", "vera", "full"]
DEFAULT_KL = 0.05
DEFAULT_RANKS = {"lora": 8, "vera": 256}


class TrainingSettings(Settings):
    """Which part of the policy is trained, and how Adam's steps are sized."""

    train: Annotated[Part, AnyCase] = Field(default="latent", description="The part to train.")
    kl: float | None = Field(
        default=None,
        gt=0,
        le=100,
        description="The KL of round 1's step, in nats for each action. The default is 0.05 at 256 episodes.",
    )
    learning_rate: float | None = Field(
        default=None,
        gt=0,
        le=1000,
        description="Adam's learning rate. If it is given, steps are not sized by `kl`.",
    )
    epochs: Count = Field(default=2, ge=1, le=10_000, description="Passes over a round's episodes.")
    batch_size: Count = Field(default=32, ge=2, le=100_000, description="Episodes for one of Adam's steps.")
    rank: Count | None = Field(
        default=None,
        ge=1,
        le=4096,
        description="The adapters' rank. The default is 8 for LoRA and 256 for VeRA.",
    )

    @model_validator(mode="after")
    def _all_are_used(self) -> Self:
        if self.rank is not None and self.train not in DEFAULT_RANKS:
            raise ValueError(f"rank is for lora and vera, not {self.train}")
        if self.kl is not None and self.learning_rate is not None:
            raise ValueError("give kl or learning_rate, since each sets the size of the steps")
        return self
