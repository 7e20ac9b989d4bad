"""Where a backbone's network runs. What it is given and what it returns are on the CPU regardless."""

from typing import Annotated, Literal

from agent_runtime.contracts.errors import AgentRuntimeError
from agent_runtime.contracts.settings import AnyCase

Device = Annotated[Literal["auto", "cpu", "cuda"], AnyCase]
"""A backbone's setting of the name `device` takes its default from the config's."""


def device_for(wanted: str, gains_from_gpu: bool) -> str:
    import torch

    if wanted == "auto":
        return "cuda" if gains_from_gpu and torch.cuda.is_available() else "cpu"
    if wanted == "cuda" and not torch.cuda.is_available():
        raise AgentRuntimeError(
            f"`device: cuda` needs a GPU, and torch {torch.__version__} finds none. "
            "Set `device: cpu`, or install a build of torch for CUDA."
        )
    return wanted
