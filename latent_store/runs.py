"""Runs and their episodes. A run is one `collect`, `tune` or `eval`; a batch is episodes of one latent."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from sqlalchemy import Connection, insert, select, update

from latent_store.numbering import last_id
from latent_store.schema import batches, counters, episodes, runs
from latent_store.skills import Lineage, latent_bytes, lineage_id

Source = Literal["policy", "demonstration", "trial", "rehearsal", "dataset"]
"""A trial's episodes are kept apart, so that they are neither trained on nor unmasked.

So are rehearsals, which start in the middle of a plan and are scored by its needs. A data set's
episodes were imported or scripted, so no skill played them.
"""


@dataclass(frozen=True)
class RunRecord:
    """A run's id, and the checkpoint that it resumes from."""

    id: int
    checkpoint: dict[str, Any]
    checkpoint_file: str | None


@dataclass(frozen=True)
class EpisodeRecord:
    """The seeds and outcome of one episode of a batch."""

    position: int
    """Its place in its batch."""
    seed: int
    stream: int
    """Seeds the sampling of actions."""
    steps: int
    score: float
    terminated: bool
    file: str | None
    """None if only the outcome was kept."""
    id: int | None = None
    """None until it is stored."""
    events: dict[str, float] | None = None
    """The total of each event. None if it was imported, or stored before those were kept."""
    variation: int | None = None
    """Which of its task's `vary` it was played in, counted from 1. None for the task's own set-up."""


_RUN = runs.c["id", "checkpoint", "checkpoint_file"]
_EPISODE = episodes.c[
    "position", "seed", "stream", "steps", "score", "terminated", "file", "id", "events", "variation"
]


class Runs:
    """Reads and writes runs, their checkpoints and their batches of episodes."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def unfinished(self, key: str) -> RunRecord | None:
        row = self._connection.execute(select(*_RUN).where(runs.c.key == key, ~runs.c.finished)).first()
        return None if row is None else RunRecord(*row)

    def latest_unfinished_key(self, prefix: str) -> str | None:
        """That of the latest run whose key begins so, unless it has finished."""
        # Not BETWEEN, in which PostgreSQL takes no COLLATE.
        query = select(runs.c.key, runs.c.finished).where(runs.c.key >= prefix, runs.c.key < f"{prefix}~")
        row = self._connection.execute(query.order_by(runs.c.id.desc()).limit(1)).first()
        return None if row is None or row.finished else row.key

    def start(self, key: str, request: dict[str, Any]) -> RunRecord:
        statement = insert(runs).values(key=key, request=request, checkpoint={}, finished=False)
        return RunRecord(*self._connection.execute(statement.returning(*_RUN)).one())

    def checkpointed(self) -> list[tuple[int, str, str]]:
        """The id, key and checkpoint file of each unfinished run that has one."""
        query = select(*runs.c["id", "key", "checkpoint_file"]).where(runs.c.checkpoint_file.is_not(None))
        return [(row.id, row.key, row.checkpoint_file) for row in self._connection.execute(query)]

    def unfinished_videos(self) -> set[str]:
        """Those that runs of scripts have filmed, and will name when they finish."""
        checkpoints = self._connection.scalars(select(runs.c.checkpoint).filter_by(finished=False))
        return {checkpoint["video"] for checkpoint in checkpoints if "video" in checkpoint}

    def save(self, run: RunRecord) -> None:
        self._connection.execute(update(runs).filter_by(id=run.id).values(asdict(run)))

    def finish(self, run_id: int) -> str | None:
        """Returns the checkpoint's file, to be removed once this has been committed."""
        file = self._connection.execute(select(runs.c.checkpoint_file).filter_by(id=run_id)).scalar()
        self._connection.execute(
            update(runs).filter_by(id=run_id).values(finished=True, checkpoint_file=None)
        )
        return file

    def batch(
        self,
        run_id: int,
        name: str,
        lineage: Lineage,
        task_revision_id: int,
        split: str,
        version: int | None,
        latent: np.ndarray,
        sampling: dict[str, Any],
        source: Source = "policy",
        weights_digest: str | None = None,
        provenance: dict[str, Any] | None = None,
    ) -> int:
        """The id of the run's batch of this name, latent and weights, which is made if it is new.

        `version` is None for a latent that is not a skill yet.
        """
        found = select(batches.c.id).filter_by(
            run_id=run_id, name=name, latent=latent_bytes(latent), weights_digest=weights_digest
        )
        if (batch_id := self._connection.execute(found).scalar()) is not None:
            return batch_id
        statement = insert(batches).values(
            id=last_id(self._connection, batches) + 1,
            run_id=run_id,
            name=name,
            lineage_id=lineage_id(lineage),
            task_revision_id=task_revision_id,
            split=split,
            version=version,
            latent=latent_bytes(latent),
            sampling=sampling,
            source=source,
            weights_digest=weights_digest,
            provenance=provenance,
        )
        return self._connection.execute(statement.returning(batches.c.id)).scalar_one()

    def add_episodes(self, batch_id: int, records: Sequence[EpisodeRecord]) -> list[EpisodeRecord]:
        first = last_id(self._connection, episodes) + 1
        rows = [vars(record) | {"id": n, "batch_id": batch_id} for n, record in enumerate(records, first)]
        statement = insert(episodes).returning(*_EPISODE, sort_by_parameter_order=True)
        return [EpisodeRecord(*row) for row in self._connection.execute(statement, rows)]

    def episodes(self, batch_id: int) -> list[EpisodeRecord]:
        query = select(*_EPISODE).where(episodes.c.batch_id == batch_id).order_by(episodes.c.position)
        return [EpisodeRecord(*row) for row in self._connection.execute(query)]

    def recorded_episodes(self, lineage: Lineage) -> list[EpisodeRecord]:
        """Every episode of the lineage's own play that was kept whole, oldest batch first."""
        query = select(*_EPISODE).join(batches).order_by(batches.c.id, episodes.c.position)
        query = query.where(batches.c.lineage_id == lineage_id(lineage), episodes.c.file.is_not(None))
        query = query.where(batches.c.source == "policy")
        return [EpisodeRecord(*row) for row in self._connection.execute(query)]

    def reserve(self, counter: str, count: int) -> int:
        """The first of `count` consecutive numbers that this counter will never give again."""
        advance = update(counters).filter_by(name=counter).values(value=counters.c.value + count)
        end = self._connection.execute(advance.returning(counters.c.value)).scalar()
        if end is None:
            self._connection.execute(insert(counters).values(name=counter, value=count))
            return 0
        return end - count
