"""The host's handle on a worker."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Pipe, wait
from typing import Any, Self

import cloudpickle

from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.tuning import processes
from agent_runtime.tuning.jobs import HEARTBEAT_SECONDS, Call, Lost, Order, Start

LOADING_SECONDS = 600
CLOSING_SECONDS = 5
LONGEST_WAIT = 3600
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")}


@dataclass(frozen=True, eq=False)
class Parcel:
    """An order, pickled, so that what only passes it on need import no plugin."""

    content: bytes
    starts: list[Start]
    patience: float

    @classmethod
    def of(cls, order: Order | Call) -> Self:
        return cls(cloudpickle.dumps(order), order.starts, order.patience)


class WorkerProcess:
    """A worker, and the starts that it has yet to answer."""

    def __init__(self) -> None:
        self.connection, its_end = Pipe()
        with its_end:
            self._process = processes.start(
                "agent_runtime.tuning.worker",
                [str(its_end.fileno())],
                _ONE_THREAD,
                stdout=2,  # What a plugin prints must not get into the host's JSON.
                pass_fds=[its_end.fileno()],
            )
        self.owed: set[Start] = set()
        self.deadline = self._patience = math.inf

    def assign(self, parcel: Parcel) -> None:
        self.owed, self._patience = set(parcel.starts), parcel.patience
        self.deadline = time.monotonic() + max(LOADING_SECONDS, parcel.patience)
        with suppress(OSError):  # A dead worker is noticed when its answer is awaited.
            self.connection.send_bytes(parcel.content)

    def results(self) -> list[Any]:
        """What has arrived. If the worker has died or hung, all that it owed is lost."""
        arrived: list[Any] = []
        try:
            while self.owed and self.connection.poll():
                message = self.connection.recv()
                self.deadline = time.monotonic() + self._patience + HEARTBEAT_SECONDS
                if isinstance(message, AgentRuntimeError):
                    raise message
                if message is not None:
                    self.owed.remove(message.start)
                    arrived.append(message)
            if not self.owed or time.monotonic() < self.deadline:
                return arrived
            cause = f"the world gave no answer for {self._patience:g} s"
            self.stop()
        except (EOFError, OSError):
            cause = f"its process died with exit status {self.stop(CLOSING_SECONDS)}"
        arrived += [Lost(start, cause) for start in sorted(self.owed, key=lambda start: start.position)]
        self.owed = set()
        return arrived

    def stop(self, grace_seconds: float = 0) -> int:
        self.connection.close()
        return processes.stop(self._process, grace_seconds)


def await_any(workers: Sequence[WorkerProcess]) -> None:
    """Until one has something to say, or is overdue."""
    left = min(worker.deadline for worker in workers) - time.monotonic()
    wait([worker.connection for worker in workers], min(max(0, left), LONGEST_WAIT))
