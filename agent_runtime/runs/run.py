"""Long work that the same request picks up where it stopped."""

import hashlib
import itertools
import json
import logging
from collections.abc import Callable, Collection, Generator, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

import latent_store
from agent_runtime.contracts import AgentRuntimeError, Progress
from agent_runtime.rollouts.executors import Executor
from agent_runtime.rollouts.messages import EpisodeStart, LostEpisode, RolloutSpec
from latent_store import Bank, Transaction, arrays

MAX_LOST_SHARE = 0.05
MAX_LOST_AT_FIRST = 2
"""With none finished. A world that hangs every time would otherwise take an hour to lose its share."""
Result = TypeVar("Result")
OnFinish = Callable[[Transaction, Any], None]
"""Told a run's result inside its last write. If it raises, that write is undone."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunContext:
    """Where runs are stored and played, and whom they tell."""

    bank: Bank
    executor: Executor
    progress: Progress
    threads: int
    """How many an optimizer may use, while the workers are idle."""
    on_finish: OnFinish | None = None
    on_turn: OnFinish | None = None
    """Likewise told the turns so far, in each write by which `improve` may change a plan."""

    @contextmanager
    def run(self, key: dict[str, Any], subject: str) -> Iterator["Run"]:
        """The unfinished run with this very key, unless a live process has it, or else a new one."""
        with _claimed(self.bank, key, subject) as stored:
            yield Run(self, stored)


class Run:
    """One command's work in progress: its checkpoint, its lost episodes and its last write."""

    def __init__(self, context: RunContext, stored: latent_store.RunRecord) -> None:
        self.context = context
        self.bank = context.bank
        self._stored = stored
        self.id = stored.id
        self._lost: dict[Hashable, dict[int, LostEpisode]] = {}
        self._warned: set[str] = set()

    @property
    def lost(self) -> int:
        return sum(map(len, self._lost.values()))

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)

    @property
    def checkpoint(self) -> dict[str, Any]:
        return self._stored.checkpoint

    def checkpoint_arrays(self) -> dict[str, np.ndarray]:
        name = self._stored.checkpoint_file
        return {} if name is None else arrays.unpack(self.bank.files.read(name), name)

    def save(self, changes: dict[str, Any], new_arrays: dict[str, np.ndarray] | None = None) -> None:
        self.save_with(lambda _: changes, new_arrays)

    def save_with(
        self, write: Callable[[Transaction], dict[str, Any]], new_arrays: dict[str, np.ndarray] | None = None
    ) -> None:
        """`write` gives the checkpoint's changes. What else it stores is stored once, or not at all."""
        old_file = file = self._stored.checkpoint_file
        if new_arrays is not None:
            [file] = self.bank.files.add(f"runs/{self.id}", [arrays.pack(new_arrays)], arrays.SUFFIX)
        with self.bank.write() as transaction:
            stored = latent_store.RunRecord(self.id, self.checkpoint | write(transaction), file)
            transaction.runs.save(stored)
        self._stored = stored
        if old_file is not None and old_file != file:
            self.bank.files.remove(old_file)

    def finish(self, conclude: Callable[[Transaction], Result]) -> Result:
        """The run's last write. What `conclude` does happens once, however often the run was resumed."""
        with self.bank.write() as transaction:
            result = conclude(transaction)
            transaction.runs.finish(self.id)
            if self.context.on_finish is not None:
                self.context.on_finish(transaction, result)
        if self._stored.checkpoint_file is not None:
            self.bank.files.remove(self._stored.checkpoint_file)
        return result

    def play(
        self,
        name: str,
        batch: Hashable,
        spec: RolloutSpec,
        starts: Sequence[EpisodeStart],
        done: Collection[int],
        planned: int,
    ) -> Generator[list[Any], None, None]:
        """Results as they arrive, for the positions that are neither done nor lost already.

        `planned` is the size that the batch may grow to, as a trial's does from look to look.
        """
        if reason := spec.world.unavailable_reason():
            raise AgentRuntimeError(reason)
        lost = self._lost.setdefault(batch, {})
        missing = [start for start in starts if start.position not in done and start.position not in lost]
        count = len(starts) - len(missing)
        planned = max(planned, len(starts))
        newly_lost: list[LostEpisode] = []
        self.context.progress(name, count, len(starts))
        with closing(self.context.executor.play(spec, missing)) as results:
            for arrived in results:
                yield [result for result in arrived if not isinstance(result, LostEpisode)]
                newly_lost += [result for result in arrived if isinstance(result, LostEpisode)]
                lost |= {result.start.position: result for result in newly_lost}
                count += len(arrived)
                if len(lost) > MAX_LOST_SHARE * planned:
                    raise _loss_error(spec, f"more than {MAX_LOST_SHARE:.0%} of {planned}", newly_lost[-1])
                if len(lost) == count > MAX_LOST_AT_FIRST:
                    raise _loss_error(spec, f"all of the first {count}", newly_lost[-1])
                self.context.progress(name, count, len(starts))
        if newly_lost:
            log.warning(
                "%s: %d episodes were lost and are left out (%s).",
                name,
                len(newly_lost),
                newly_lost[-1].cause,
            )


def _loss_error(spec: RolloutSpec, how_many: str, last: LostEpisode) -> AgentRuntimeError:
    return AgentRuntimeError(
        f"{last.culprit or f'World {spec.world.name!r}'} lost {how_many} episodes, even on retries. "
        f"The last, with seed {last.start.seed}: {last.cause}"
    )


@contextmanager
def _claimed(bank: Bank, request: dict[str, Any], subject: str) -> Iterator[latent_store.RunRecord]:
    asked = _digest(_without_provenance(request))
    digest = _digest(request)
    for copy in itertools.count():
        key = f"{asked}-{digest}-{copy}"
        try:
            held = bank.files.lock(key).acquire(blocking=False)
        except TimeoutError:
            continue
        with held:
            with bank.write() as transaction:
                unfinished = transaction.runs.unfinished(key)
                earlier = transaction.runs.latest_unfinished_key(asked)
                stored = unfinished or transaction.runs.start(key, request)
            if unfinished:
                log.info("Resuming the unfinished %s of %s.", request["command"], subject)
            elif earlier is not None and digest not in earlier:
                log.warning(
                    "Code or a library has changed since the %s of %s was interrupted, so it starts afresh.",
                    request["command"],
                    subject,
                )
            yield stored
        return


def _digest(request: Any) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()[:16]


def _without_provenance(request: Any) -> Any:
    if isinstance(request, dict):
        return {key: _without_provenance(value) for key, value in request.items() if key != "provenance"}
    return [_without_provenance(item) for item in request] if isinstance(request, list) else request
