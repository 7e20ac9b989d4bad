"""What passes between the host and whatever plays episodes for it."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from agent_runtime.contracts import Backbone, Task, World

HEARTBEAT_SECONDS = 0.25


@dataclass(frozen=True)
class Start:
    position: int
    """The episode's place in its batch."""
    seed: int
    stream: int


@dataclass(frozen=True, eq=False)
class Job:
    world: World
    backbone: Backbone
    task: Task
    latent: np.ndarray
    keep_steps: bool
    """Whether the episodes are wanted whole, or only their outcomes."""


@dataclass(frozen=True, eq=False)
class Played:
    start: Start
    steps: int
    score: float
    terminated: bool
    packed: bytes | None
    """The episode's file."""
    features: np.ndarray | None


@dataclass(frozen=True)
class Lost:
    """An episode that the world did not finish. It has no score."""

    start: Start
    cause: str


@dataclass(frozen=True)
class Blueprint:
    """Builds a plugin in another process, without sending its weights."""

    plugin_class: type[Any]
    settings: Any

    def build(self) -> Any:
        return self.plugin_class(self.settings)


@dataclass(frozen=True, eq=False)
class Order:
    """A share of a job, for one worker."""

    world: Blueprint
    backbone: Blueprint
    fingerprint: str
    task: Task
    latent: np.ndarray
    keep_steps: bool
    starts: list[Start]


class Executor(Protocol):
    def play(self, job: Job, starts: Sequence[Start]) -> Generator[list[Played | Lost], None, None]:
        """Give each start's result once, as they finish. `Lost` means that retries failed too."""

    def close(self) -> None: ...
