"""The paper's baselines that train weights with the PGT loss."""

from typing import Annotated, Literal

from pydantic import Field

from agent_runtime.contracts import AnyCase
from agent_runtime_plugins.optimizers.pgt.objective import PgtObjective

FIXED = "The part to train. For another, use pgt."


class Lora(PgtObjective):
    """The PGT loss on low-rank adapters."""

    name = "lora"

    class Settings(PgtObjective.Settings):
        train: Annotated[Literal["lora"], AnyCase] = Field(default="lora", description=FIXED)


class BitFit(PgtObjective):
    """The PGT loss on the biases."""

    name = "bitfit"

    class Settings(PgtObjective.Settings):
        train: Annotated[Literal["bitfit"], AnyCase] = Field(default="bitfit", description=FIXED)


class Vera(PgtObjective):
    """The PGT loss on vectors that scale fixed random adapters."""

    name = "vera"

    class Settings(PgtObjective.Settings):
        train: Annotated[Literal["vera"], AnyCase] = Field(default="vera", description=FIXED)


class Full(PgtObjective):
    """The PGT loss on all the weights."""

    name = "full"

    class Settings(PgtObjective.Settings):
        train: Annotated[Literal["full"], AnyCase] = Field(default="full", description=FIXED)
