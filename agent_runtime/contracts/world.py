"""A world: a simulator, behind the Gymnasium API."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel

from agent_runtime.contracts.plugin import Plugin
from agent_runtime.contracts.settings import Settings

if TYPE_CHECKING:
    import gymnasium
    import numpy as np


@dataclass(frozen=True)
class Control:
    """An action that a person can take from the keyboard."""

    name: str
    action: Any
    """As a backbone would sample it."""
    keys: Sequence[str]
    """As a browser names them in `KeyboardEvent.code`, such as `KeyW` or `Space`."""


class World(Plugin, ABC):
    """Makes environments. Constructing it must be cheap; start the simulator in `make`."""

    Setup: ClassVar[type[BaseModel]] = Settings
    """The model of a task's `setup`."""
    events: Collection[str] = ()
    """What `info["events"]` may count. The host adds `reward`, the environment's own reward."""
    maskable: Collection[str] = ()
    """The names that a task's `mask` may hold."""
    repeatable: bool = False
    """Whether one seed always gives one start, so that episodes can be compared from it."""
    max_copies: int | None = None
    """How many environments one machine should run at once; None if they are light."""
    deadline_seconds: float = 120.0
    """How long a reset or a step may take before the environment counts as lost."""
    frames_per_second: int = 10
    controls: Sequence[Control] = ()
    """With these and a `picture`, people can play demonstrations on the web page."""
    default_backbone: str | None = None
    demo_task: str | None = None

    @abstractmethod
    def make(self, setup: Any) -> gymnasium.Env:
        """An environment that starts as `setup` says.

        Each step's `info["events"]` maps event names to how often they happened in that step, and
        `info["inventory"]`, if the world has one, maps items to counts.
        """

    def builtin_tasks(self) -> Mapping[str, Path]:
        """Task files by bare name."""
        return {}

    def to_world_action(self, action: np.ndarray, mask: Sequence[str]) -> Any:
        """What to pass to `step` for a sampled action, with the masked ones withheld."""
        return action

    def picture(self, observation: np.ndarray) -> np.ndarray | None:
        """An RGB frame for videos, or None if the observation is not one."""
        is_image = observation.ndim == 3 and observation.shape[-1] == 3 and observation.dtype == "uint8"
        return observation if is_image else None
