"""Keeps stored episodes within a size, by dropping the steps of the oldest. Their scores stay."""

import logging
from contextlib import nullcontext, suppress

from latent_store import Bank
from latent_store.episodes import KeptBatch
from latent_store.jobs import UNFINISHED

log = logging.getLogger(__name__)


class Retention:
    """Demonstrations, data sets, labelled episodes and those of open blind trials neither count nor go."""

    def __init__(self, bank: Bank, megabytes: float) -> None:
        self._bank, self._limit = bank, megabytes * 1e6
        self._finished_sizes: dict[int, int] = {}

    def enforce(self) -> None:
        with self._bank.read() as view:
            batches = view.episodes.kept_batches()
            jobs_may_resume = bool(view.jobs.counts().keys() & set(UNFINISHED))
        # A size of 0 is taken again, since a removed label or a closed trial frees episodes.
        sizes = {batch.id: self._finished_sizes.get(batch.id) or self._size(batch) for batch in batches}
        self._finished_sizes = {batch.id: sizes[batch.id] for batch in batches if batch.run_finished}
        excess, freed = sum(sizes.values()) - self._limit, 0
        for batch in batches:
            if freed >= excess:
                break
            if sizes[batch.id] and (batch.run_finished or not jobs_may_resume):
                with suppress(TimeoutError):  # A command is at work on it.
                    self._drop(batch)
                    freed += sizes[batch.id]
        if freed:
            log.info("Dropped old episodes.", extra={"megabytes": round(freed / 1e6, 1)})

    def _size(self, batch: KeptBatch) -> int:
        with self._bank.read() as view:
            files = view.episodes.droppable_files(batch.id)
        return sum(map(self._bank.files.size, files))

    def _drop(self, batch: KeptBatch) -> None:
        lock = self._bank.files.lock(batch.run_key)
        with (
            nullcontext() if batch.run_finished else lock.acquire(blocking=False),
            self._bank.write() as bank,
        ):
            bank.runs.finish(batch.run_id)  # Without its episodes, an interrupted run must start afresh.
            files = bank.episodes.droppable_files(batch.id)
            bank.episodes.drop(batch.id, files)
        self._finished_sizes.pop(batch.id, None)
        for file in files:
            self._bank.files.remove(file)
