"""What both adapters share: loading a checkpoint, and feeding it frames."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from agent_runtime import contracts
from agent_runtime.contracts import AgentRuntimeError, Backbone, Check
from agent_runtime.contracts.devices import Device, device_for
from agent_runtime.contracts.errors import describe

VERSION = "1.1.6"
"""Exact, since the adapters call the policies' submodules."""
INSTALL = "Run `make minestudio` in a clone of agent-runtime, and use .venv-minestudio/bin/agent-runtime."
MICRO_BATCH_FRAMES = 16


class Adapter(Backbone):
    """A published MineStudio policy as a backbone. Observations are shaped (batch, height, width, 3)."""

    published: ClassVar[str]
    frame_size: int
    worlds = ("minecraft", "minerl")
    blank_action = np.array([0, 60])
    micro_batch_steps = 128

    class Settings(contracts.Settings):
        hub_name: str | None = Field(
            default=None, description="A checkpoint on Hugging Face. The default is the published one."
        )
        revision: str | None = Field(
            default=None,
            description="A commit, tag or branch there. Without one, a downloaded checkpoint is kept, and "
            "so are its skills.",
        )
        folder: Path | None = Field(
            default=None, description="Or a folder with config.json and model.safetensors."
        )
        device: Device = "auto"
        temperature: float = Field(default=1, gt=0, description="Logits are divided by it.")

    def __init__(self, settings: Any = None) -> None:
        super().__init__(settings)
        for check in self._essentials(self.settings):
            if not check.ok:
                raise AgentRuntimeError(
                    f"Backbone {self.name!r} needs {check.what} ({check.found}). {check.fix}"
                )
        source = str(self.settings.folder or self.settings.hub_name or self.published)
        try:
            with torch.random.fork_rng(devices=[]):
                self.policy = self._load(source)
        except Exception as error:
            raise AgentRuntimeError(
                f"Cannot load {source} as {self.name} ({describe(error)[:500]}). "
                f"`agent-runtime doctor {self.name}` checks the installation."
            ) from error
        self._device = device_for(self.settings.device, gains_from_gpu=True)
        self.module = self.policy.to(self._device).eval()
        # MineStudio's attention layers keep each call's mask on themselves.
        self._one_at_a_time = threading.Lock()

    def _revision(self) -> str | None:
        """Skills belong to the weights, so the published ones do not follow a later upload unasked."""
        from huggingface_hub import try_to_load_from_cache

        if self.settings.revision or self.settings.hub_name or self.settings.folder:
            return self.settings.revision
        weights = try_to_load_from_cache(self.published, "model.safetensors")
        return Path(weights).parent.name if isinstance(weights, str) else None

    @abstractmethod
    def _load(self, source: str) -> Any: ...

    @abstractmethod
    def _see(self, frames: Tensor) -> Tensor:
        """Features of uint8 (frames, height, width, 3)."""

    def perceive(self, observations: np.ndarray) -> Tensor:
        if observations.ndim != 4 or observations.shape[-1] != 3 or observations.dtype != np.uint8:
            raise AgentRuntimeError(
                f"{self.name} takes RGB frames of uint8, "
                f"not {observations.dtype} of shape {observations.shape[1:]}."
            )
        frames = np.stack([self._resized(frame) for frame in observations])
        return in_parts(self._see, torch.tensor(frames, device=self._device)).cpu()

    def sampling(self) -> dict[str, Any]:
        return {"temperature": self.settings.temperature}

    @classmethod
    def checkup(cls, settings: Any) -> Iterator[Check]:
        yield from (essentials := list(cls._essentials(settings)))
        if essentials[0].ok:
            yield (torchvision := _torchvision())
            if torchvision.ok:
                yield _policies()
        if essentials[0].ok and not settings.folder:
            yield cached(
                "The weights",
                settings.hub_name or cls.published,
                "model.safetensors",
                revision=settings.revision,
            )

    @classmethod
    def _essentials(cls, settings: Any) -> Iterator[Check]:
        found = next(
            (distribution.version for distribution in metadata.distributions(name="minestudio")), None
        )
        yield Check(f"minestudio {VERSION}", found == VERSION, f"this Python has {found or 'none'}", INSTALL)
        if settings.device == "cuda":
            yield Check(
                "a GPU", torch.cuda.is_available(), f"torch {torch.__version__}", "Set `device: cpu`."
            )
        if settings.folder:
            is_whole = all(
                (settings.folder / name).is_file() for name in ("config.json", "model.safetensors")
            )
            fix = f"Run `hf download {cls.published} --local-dir {settings.folder}`."
            yield Check("config.json and model.safetensors", is_whole, f"in {settings.folder}", fix)

    def _resized(self, frame: np.ndarray) -> np.ndarray:
        import cv2

        return cv2.resize(frame, (self.frame_size,) * 2, interpolation=cv2.INTER_LINEAR)


def _torchvision() -> Check:
    fix = "Install torch and torchvision from one index, so that both are for the CPU or both for CUDA."
    try:
        return Check("torchvision", True, import_module("torchvision").__version__, fix)
    except (ImportError, RuntimeError) as error:
        return Check("torchvision", False, describe(error), fix)


def _policies() -> Check:
    what = "Importing the policies"
    try:
        return Check(what, True, import_module("minestudio.models").__name__, INSTALL)
    except Exception as error:
        return Check(what, False, describe(error), INSTALL)


def cached(what: str, repository: str, file: str, pattern: str = "", revision: str | None = None) -> Check:
    from huggingface_hub import try_to_load_from_cache

    is_there = isinstance(try_to_load_from_cache(repository, file, revision=revision), str)
    options = f"{pattern} --revision {revision}" if revision else pattern
    return Check(
        what, is_there, repository, f"Run `hf download {repository}{options}`, or let first use do it."
    )


def in_parts(compute: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    """A few frames at a time. For a gradient, activations are computed again and not held."""
    parts = zip(*(tensor.split(MICRO_BATCH_FRAMES) for tensor in inputs), strict=True)
    is_short = len(inputs[0]) <= MICRO_BATCH_FRAMES or not torch.is_grad_enabled()
    return torch.cat(
        [compute(*part) if is_short else checkpoint(compute, *part, use_reentrant=False) for part in parts]
    )
