"""Plays episodes in supervised processes on this machine."""

import math
import os
import threading
import time
from collections import Counter, deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Pipe, wait
from typing import Any

import cloudpickle

from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.tuning import processes
from agent_runtime.tuning.jobs import HEARTBEAT_SECONDS, Blueprint, Job, Lost, Order, Start

FEWEST_SIDE_BY_SIDE, MOST_SIDE_BY_SIDE = 8, 32
MOST_STEPS_HELD = 8000
FEWEST_SHARES = 8
ATTEMPTS = 3
LOADING_SECONDS = 600
CLOSING_SECONDS = 5
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Process:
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
        self.deadline = math.inf

    def assign(self, order: Order) -> None:
        self.owed, self.deadline = set(order.starts), time.monotonic() + LOADING_SECONDS
        with suppress(OSError):  # A dead worker is noticed when its answer is awaited.
            self.connection.send_bytes(cloudpickle.dumps(order))

    def results(self, patience: float) -> list[Any]:
        """What has arrived. If the worker has died or hung, all that it owed is lost."""
        arrived: list[Any] = []
        try:
            while self.owed and self.connection.poll():
                message = self.connection.recv()
                self.deadline = time.monotonic() + patience + HEARTBEAT_SECONDS
                if isinstance(message, AgentRuntimeError):
                    raise message
                if message is not None:
                    self.owed.remove(message.start)
                    arrived.append(message)
            if not self.owed or time.monotonic() < self.deadline:
                return arrived
            cause = f"the world gave no answer for {patience:g} s"
            self.stop()
        except (EOFError, OSError):
            cause = f"its process died with exit status {self.stop(CLOSING_SECONDS)}"
        arrived += [Lost(start, cause) for start in sorted(self.owed, key=lambda start: start.position)]
        self.owed = set()
        return arrived

    def stop(self, grace_seconds: float = 0) -> int:
        self.connection.close()
        return processes.stop(self._process, grace_seconds)


class LocalExecutor:
    """Workers start when first needed, and stay for later jobs."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._processes: list[_Process] = []
        self._turn = threading.Lock()

    def play(self, job: Job, starts: Sequence[Start]) -> Generator[list[Any], None, None]:
        with self._turn:
            yield from self._supervise(job, starts)

    def _supervise(self, job: Job, starts: Sequence[Start]) -> Generator[list[Any], None, None]:
        workers, share = self._layout(job, len(starts))
        waiting = deque(list(starts[first : first + share]) for first in range(0, len(starts), share))
        failures: Counter[Start] = Counter()
        try:
            while waiting or self._busy():
                self._hand_out(job, waiting, workers)
                soonest = min(process.deadline for process in self._busy())
                wait([process.connection for process in self._busy()], max(0, soonest - time.monotonic()))
                settled: list[Any] = []
                for process in self._busy():
                    for result in process.results(job.world.deadline_seconds + job.extra_seconds):
                        failures[result.start] += isinstance(result, Lost)
                        if isinstance(result, Lost) and failures[result.start] < ATTEMPTS:
                            # Alone, so that a start that kills its worker takes no other with it again.
                            waiting.appendleft([result.start])
                        else:
                            settled.append(result)
                self._hand_out(job, waiting, workers)
                if settled:
                    yield settled
        finally:
            for process in self._busy():
                process.stop()
                self._processes.remove(process)

    def close(self) -> None:
        for process in self._processes:
            process.connection.close()
        while self._processes:
            self._processes.pop().stop(CLOSING_SECONDS)

    def _busy(self) -> list[_Process]:
        return [process for process in self._processes if process.owed]

    def _layout(self, job: Job, episodes: int) -> tuple[int, int]:
        """How many workers to use, and how many episodes each plays at once.

        For a light world the second does not depend on the first, so neither do rounding errors.
        """
        even = math.ceil(episodes / FEWEST_SHARES)
        if (
            job.world.max_copies is None
        ):  # A pass of a policy costs little less for two episodes than for eight.
            even = max(even, FEWEST_SIDE_BY_SIDE)
        share = min(MOST_SIDE_BY_SIDE, even, MOST_STEPS_HELD // job.work.steps_held)
        if job.world.max_copies is None:
            return self._workers, max(1, share)
        workers = min(self._workers, job.world.max_copies)
        return workers, max(1, min(share, job.world.max_copies // workers))

    def _hand_out(self, job: Job, waiting: deque[list[Start]], workers: int) -> None:
        self._processes = [process for process in self._processes if not process.connection.closed]
        while len(self._processes) < min(workers, len(self._busy()) + len(waiting)):
            self._processes.append(_Process())
        world, backbone = Blueprint.of(job.world), Blueprint.of(job.backbone)
        for process in self._processes[:workers]:
            if waiting and not process.owed:
                process.assign(Order(world, backbone, job.backbone.fingerprint, job.work, waiting.popleft()))
