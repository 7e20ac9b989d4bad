"""Episodes that were kept whole, one by one: for watching, labelling and dropping."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, exists, func, select, update

from latent_store.errors import MissingError
from latent_store.runs import EpisodeRecord, Source
from latent_store.schema import (
    batches,
    blind_pairs,
    blind_trials,
    episodes,
    labels,
    lineages,
    runs,
    task_revisions,
)
from latent_store.skills import Lineage, lineage_id

IMPORTED = "Data set"
"""The name of a batch that was imported."""
_IDS_A_QUERY = 10_000


@dataclass(frozen=True)
class StoredEpisode:
    """What the database knows of a kept episode. Its arrays are in `file`."""

    id: int
    task: str
    backbone: str
    fingerprint: str
    source: Source
    version: int | None
    """None for a demonstration, or a latent in the middle of tuning."""
    split: str
    seed: int
    stream: int
    steps: int
    score: float
    terminated: bool
    file: str
    labelled: bool
    created_at: str
    task_revision: int = 1
    """The definition of the task that it was played and scored by."""
    provenance: dict[str, Any] | None = None
    """The code and libraries that made it. None if it was imported, or stored before that was kept."""
    is_imported: bool = False
    events: dict[str, float] | None = None
    variation: int | None = None

    def record(self) -> EpisodeRecord:
        return EpisodeRecord(
            0,
            self.seed,
            self.stream,
            self.steps,
            self.score,
            self.terminated,
            self.file,
            self.id,
            self.events,
            self.variation,
        )


@dataclass(frozen=True)
class KeptBatch:
    """A batch that still has episode files, and the run that played it."""

    id: int
    run_id: int
    run_key: str
    run_finished: bool
    task: str
    created_at: str


_IS_LABELLED = exists().where(labels.c.episode_id == episodes.c.id) | exists().where(
    labels.c.other_id == episodes.c.id
)
_IS_KEPT = episodes.c.file.is_not(None)
_KEPT: Select = (
    select(
        *episodes.c["id", "seed", "stream", "steps", "score", "terminated", "file", "events", "variation"],
        *lineages.c["task", "backbone", "fingerprint"],
        *batches.c["source", "version", "split", "created_at", "provenance"],
        task_revisions.c.revision.label("task_revision"),
        (batches.c.name == IMPORTED).label("is_imported"),
        _IS_LABELLED.label("labelled"),
    )
    .select_from(episodes.join(batches).join(lineages).join(task_revisions))
    .where(_IS_KEPT)
)


@dataclass(frozen=True)
class ScoredBatch:
    """Episodes whose scores are kept, with the task as it was when they were played."""

    created_at: str
    split: str
    task_revision: int
    definition: dict[str, Any]
    scores: list[float]


class Episodes:
    """Finds kept episodes, and drops their files."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def find(self, ids: Collection[int]) -> dict[int, StoredEpisode]:
        """Those that are kept, a trial's included."""
        wanted = sorted(ids)
        parts = (wanted[first : first + _IDS_A_QUERY] for first in range(0, len(wanted), _IDS_A_QUERY))
        return {
            episode.id: episode
            for part in parts
            for episode in self._fetch(_KEPT.where(episodes.c.id.in_(part)))
        }

    def get(self, episode_id: int) -> StoredEpisode:
        """A trial's episodes are not to be had by number, which would show who played them."""
        found = self._fetch(_KEPT.where(episodes.c.id == episode_id, batches.c.source != "trial"))
        if not found:
            raise MissingError(f"The bank keeps no episode {episode_id}.")
        return found[0]

    def of_task(
        self,
        task: str,
        source: Source | tuple[Source, ...],
        *,
        fingerprint: str | None = None,
        version: int | None = None,
        labelled: bool | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[StoredEpisode]:
        """The newest batch first, and within it those that share a start together."""
        sources = [source] if isinstance(source, str) else source
        query = _KEPT.where(lineages.c.task == task, batches.c.source.in_(sources))
        if fingerprint is not None:
            query = query.where(lineages.c.fingerprint == fingerprint)
        if version is not None:
            query = query.where(batches.c.version == version)
        if labelled is not None:
            query = query.where(_IS_LABELLED if labelled else ~_IS_LABELLED)
        query = query.order_by(batches.c.id.desc(), episodes.c.position)
        return self._fetch(query.offset(offset).limit(limit))

    def counts(self, task: str) -> dict[str, int]:
        """How many of a task's are kept whole, by source."""
        query = _KEPT.with_only_columns(batches.c.source, func.count()).where(lineages.c.task == task)
        return {row[0]: row[1] for row in self._connection.execute(query.group_by(batches.c.source))}

    def evaluations(self, lineage: Lineage, version: int, name: str, limit: int) -> list[ScoredBatch]:
        """The newest batches of this name that the version played, in runs that finished."""
        query = (
            select(
                batches.c.id, *batches.c["created_at", "split"], *task_revisions.c["revision", "definition"]
            )
            .select_from(batches.join(runs).join(task_revisions))
            .where(batches.c.lineage_id == lineage_id(lineage), batches.c.version == version)
            .where(batches.c.name == name, runs.c.finished)
        )
        found = []
        for row in self._connection.execute(query.order_by(batches.c.id.desc()).limit(limit)).all():
            scores = self._connection.scalars(select(episodes.c.score).filter_by(batch_id=row.id))
            found.append(ScoredBatch(row.created_at, row.split, row.revision, row.definition, list(scores)))
        return found

    def kept_batches(self) -> list[KeptBatch]:
        """Oldest first."""
        query: Select = select(
            batches.c.id, *runs.c["id", "key", "finished"], lineages.c.task, batches.c.created_at
        )
        query = query.select_from(batches.join(runs).join(lineages)).order_by(batches.c.id)
        query = query.where(exists().where(episodes.c.batch_id == batches.c.id, _IS_KEPT))
        return [KeptBatch(*row) for row in self._connection.execute(query)]

    def droppable_files(self, batch_id: int) -> set[str]:
        """All but those of demonstrations, data sets, labelled episodes and open trials.

        Identical episodes of a batch share a file, so one that must stay protects its twins.
        """
        query = select(episodes.c.file).join(batches).where(batches.c.id == batch_id, _IS_KEPT)
        needed = batches.c.source.in_(["demonstration", "dataset"]) | _IS_LABELLED | _is_on_trial()
        every, kept = (
            set(self._connection.execute(selection).scalars()) for selection in (query, query.where(needed))
        )
        return every - kept

    def drop(self, batch_id: int, files: Collection[str]) -> None:
        """The episodes keep their outcomes. Remove the files once this has been committed."""
        for file in files:
            self._connection.execute(
                update(episodes).filter_by(batch_id=batch_id, file=file).values(file=None)
            )

    def forget(self, episode_id: int) -> None:
        self._connection.execute(update(episodes).filter_by(id=episode_id).values(file=None))

    def _fetch(self, query: Select) -> list[StoredEpisode]:
        return [StoredEpisode(**row._asdict()) for row in self._connection.execute(query)]


def _is_on_trial() -> ColumnElement[bool]:
    def side(column: ColumnElement[int]) -> ColumnElement[bool]:
        return episodes.c.id.in_(select(column).join(blind_trials).where(blind_trials.c.state == "open"))

    return side(blind_pairs.c.left_id) | side(blind_pairs.c.right_id)
