"""A logger: it is told of each round of training as the round ends."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

from agent_runtime.contracts.plugin import Plugin


@dataclass(frozen=True)
class RoundMetrics:
    """One round of `tune`, `improve` or `compare`."""

    run: int
    """Its number in the bank, which a resumed run keeps."""
    task: str
    optimizer: str
    """As the config knows it or, in `compare`, the arm's label."""
    seed: int
    round: int
    episodes: int
    """Played by this round and those before it."""
    metrics: Mapping[str, float]
    """The optimizer's own, with `score` and `moving_average` if episodes were scored."""


class Logger(Plugin, ABC):
    """Only those that the config's `loggers` names are told. A fault in one is a warning."""

    @abstractmethod
    def log(self, finished: RoundMetrics) -> None:
        """Called once the round is safely stored."""
