"""Keeps episodes, videos and checkpoints within a size, by dropping the oldest. Episodes' scores stay."""

import logging
import time
from collections.abc import Callable, Collection
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from latent_store import Bank, garbage
from latent_store.episodes import KeptBatch
from latent_store.files import task_key
from latent_store.jobs import UNFINISHED

SECONDS_BETWEEN_COLLECTIONS = 3600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Item:
    made_at: float
    size: int
    drop: Callable[[], bool]
    """False if it is in use, and so stays."""


class Retention:
    """Demonstrations, data sets, labelled episodes and those of open blind trials neither count nor go."""

    def __init__(self, bank: Bank, megabytes: float, *, spares_interrupted: bool = False) -> None:
        """With `spares_interrupted`, nor does anything that an unfinished run would resume from."""
        self._spares_interrupted = spares_interrupted
        self._bank = bank
        self._limit = megabytes * 1e6
        self._finished_sizes: dict[int, int] = {}
        self._next_collection = 0.0
        self._gone: Collection[str] = ()

    def enforce(self) -> None:
        freed = self.drop_excess()
        if time.monotonic() >= self._next_collection:
            self._next_collection = time.monotonic() + SECONDS_BETWEEN_COLLECTIONS
            freed += garbage.collect(self._bank)
        if freed:
            log.info("Dropped old files.", extra={"megabytes": round(freed / 1e6, 1)})

    def drop_excess(self, *, dry_run: bool = False, gone: Collection[str] = ()) -> int:
        """Returns the bytes freed. A dry run takes the files in `gone` to have been deleted already."""
        self._gone = gone
        items = sorted(
            [*self._batches(), *self._checkpoints(), *self._videos()], key=lambda item: item.made_at
        )
        excess = sum(item.size for item in items) - self._limit
        freed = 0
        for item in items:
            if freed >= excess:
                break
            with suppress(TimeoutError):  # A command is at work on its run.
                if item.size and (dry_run or item.drop()):
                    freed += item.size
        return freed

    def _batches(self) -> list[_Item]:
        with self._bank.read() as transaction:
            batches = transaction.episodes.kept_batches()
        batches = [batch for batch in batches if batch.run_finished or not self._spares_interrupted]
        # A size of 0 is taken again, since a removed label or a closed trial frees episodes.
        sizes = {batch.id: self._finished_sizes.get(batch.id) or self._size(batch) for batch in batches}
        self._finished_sizes = {batch.id: sizes[batch.id] for batch in batches if batch.run_finished}
        return [
            _Item(
                datetime.fromisoformat(batch.created_at).timestamp(),
                sizes[batch.id],
                partial(self._drop_batch, batch),
            )
            for batch in batches
        ]

    def _checkpoints(self) -> list[_Item]:
        with self._bank.read() as transaction:
            runs = [] if self._spares_interrupted else transaction.runs.checkpointed()
        return [self._file(file, partial(self._drop_checkpoint, run_id, key)) for run_id, key, file in runs]

    def _videos(self) -> list[_Item]:
        names = [f"videos/{path.name}" for path in self._bank.files.folder.glob("videos/*.mp4")]
        return [self._file(name, partial(self._drop_video, name)) for name in names]

    def _file(self, name: str, drop: Callable[[], bool]) -> _Item:
        with suppress(FileNotFoundError):
            status = (self._bank.files.folder / name).stat()
            return _Item(status.st_mtime, 0 if name in self._gone else status.st_size, drop)
        return _Item(0, 0, drop)

    def _size(self, batch: KeptBatch) -> int:
        with self._bank.read() as transaction:
            files = transaction.episodes.droppable_files(batch.id)
        return sum(self._bank.files.size(file) for file in files if file not in self._gone)

    def _drop_batch(self, batch: KeptBatch) -> bool:
        if not batch.run_finished and self._jobs_may_resume():
            return False
        files = self._bank.files
        with (
            nullcontext() if batch.run_finished else files.lock(batch.run_key).acquire(blocking=False),
            files.unpinned(task_key(batch.task)) as is_free,
        ):
            if not is_free:
                return False
            with self._bank.write() as transaction:
                checkpoint = transaction.runs.finish(
                    batch.run_id
                )  # Without its episodes, it must start afresh.
                dropped = transaction.episodes.droppable_files(batch.id)
                transaction.episodes.drop(batch.id, dropped)
        self._finished_sizes.pop(batch.id, None)
        for file in filter(None, [*dropped, checkpoint]):
            files.remove(file)
        return True

    def _drop_checkpoint(self, run_id: int, key: str) -> bool:
        if self._jobs_may_resume():
            return False
        with self._bank.files.lock(key).acquire(blocking=False), self._bank.write() as transaction:
            checkpoint = transaction.runs.finish(run_id)
        if checkpoint is not None:
            self._bank.files.remove(checkpoint)
        return True

    def _drop_video(self, name: str) -> bool:
        with self._bank.write() as transaction:
            if name in transaction.runs.unfinished_videos():
                return False
            transaction.script_runs.forget_video(name)
        self._bank.files.remove(name)
        return True

    def _jobs_may_resume(self) -> bool:
        with self._bank.read() as transaction:
            return bool(transaction.jobs.counts().keys() & set(UNFINISHED))
