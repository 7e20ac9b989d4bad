"""Long work that the same request picks up where it stopped."""

import hashlib
import itertools
import json
import logging
import sys
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import latent_store
from agent_runtime.contracts import AgentRuntimeError, Progress
from agent_runtime.tuning.executors import Executor
from agent_runtime.tuning.jobs import Job, Lost, Start
from latent_store import Bank, Transaction, arrays

MOST_LOST_SHARE = 0.05
Result = TypeVar("Result")
OnFinish = Callable[[Transaction, Any], None]
"""Told a run's result inside its last write. If it raises, that write is undone."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Means:
    """What every run works with."""

    bank: Bank
    executor: Executor
    progress: Progress
    on_finish: OnFinish | None


class Resumable:
    def __init__(self, means: Means, stored: latent_store.Run) -> None:
        self.means, self._bank, self._stored = means, means.bank, stored
        self.id, self.lost = stored.id, 0

    @property
    def checkpoint(self) -> dict[str, Any]:
        return self._stored.checkpoint

    def checkpoint_arrays(self) -> dict[str, np.ndarray]:
        name = self._stored.checkpoint_file
        return {} if name is None else arrays.unpack(self._bank.files.read(name), name)

    def save(self, changes: dict[str, Any], new_arrays: dict[str, np.ndarray] | None = None) -> None:
        old_file = file = self._stored.checkpoint_file
        if new_arrays is not None:
            [file] = self._bank.files.add(f"runs/{self.id}", [arrays.pack(new_arrays)], arrays.SUFFIX)
        self._stored = latent_store.Run(self.id, self.checkpoint | changes, file)
        with self._bank.write() as bank:
            bank.runs.save(self._stored)
        if old_file is not None and old_file != file:
            self._bank.files.remove(old_file)

    def finish(self, conclude: Callable[[Transaction], Result]) -> Result:
        """The run's last write. What `conclude` does happens once, however often the run was resumed."""
        with self._bank.write() as bank:
            result = conclude(bank)
            bank.runs.finish(self.id)
            if self.means.on_finish is not None:
                self.means.on_finish(bank, result)
        if self._stored.checkpoint_file is not None:
            self._bank.files.remove(self._stored.checkpoint_file)
        return result

    def play(
        self, name: str, job: Job, starts: Sequence[Start], done: Collection[int]
    ) -> Generator[list[Any], None, None]:
        """Results as they arrive, for the positions that are not done. Lost episodes are only counted."""
        if lack := job.world.lack():
            raise AgentRuntimeError(lack)
        missing = [start for start in starts if start.position not in done]
        count, lost = len(starts) - len(missing), []
        self.means.progress(name, count, len(starts))
        with closing(self.means.executor.play(job, missing)) as results:
            for arrived in results:
                yield [result for result in arrived if not isinstance(result, Lost)]
                lost += [result for result in arrived if isinstance(result, Lost)]
                if len(lost) > MOST_LOST_SHARE * len(starts):
                    raise AgentRuntimeError(
                        f"World {job.world.name!r} lost more than {MOST_LOST_SHARE:.0%} of {len(starts)} "
                        f"episodes, even on retries. The last, with seed {lost[-1].start.seed}: "
                        f"{lost[-1].cause}"
                    )
                count += len(arrived)
                self.means.progress(name, count, len(starts))
        if lost:
            log.warning("%s: %d episodes were lost and are left out (%s).", name, len(lost), lost[-1].cause)
        self.lost += len(lost)


def code_of(*classes: type) -> str:
    """A digest of the files that define these plugins, so that a run never resumes across an edit."""
    modules = {sys.modules.get(base.__module__) for plugin in classes for base in plugin.__mro__}
    files = [Path(name) for module in modules if (name := getattr(module, "__file__", None))]
    digests = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files if file.is_file())
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


@contextmanager
def claimed(store: Bank, request: dict[str, Any], subject: str) -> Iterator[latent_store.Run]:
    """The unfinished run of this very request, unless a live process has it, or else a new one."""
    digest = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()[:24]
    for copy in itertools.count():
        key = f"{digest}-{copy}"
        try:
            held = store.files.lock(key).acquire(blocking=False)
        except TimeoutError:
            continue
        with held:
            with store.write() as bank:
                unfinished = bank.runs.unfinished(key)
                stored = unfinished or bank.runs.start(key, request)
            if unfinished:
                log.info("Resuming the unfinished %s of %s.", request["command"], subject)
            yield stored
        return
