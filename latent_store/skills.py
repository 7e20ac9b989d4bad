"""A stored latent never changes. Promotion and rollback move a pointer, and are logged."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Select, Text, cast, delete, insert, select, update

from latent_store.errors import BankError, ConflictError, MissingError
from latent_store.schema import activations, lineages, scores, skills, task_revisions
from latent_store.tasks import REMOVED, Tasks

LATENT_TYPE = "<f4"
LOST = "lost"
"""The key in a skill's details by which a repair marks it."""


@dataclass(frozen=True)
class Lineage:
    """The versions of one task on one backbone. The fingerprint identifies it; the name is for people."""

    task: str
    fingerprint: str
    backbone: str


@dataclass(frozen=True)
class Score:
    """How a skill did at its own task, on report seeds."""

    mean: float
    interval: tuple[float, float] | None
    metric: str
    task_revision: int
    """The definition that it was measured under."""
    events: dict[str, float]
    """Each event's mean total an episode."""
    episodes: int | None = None
    """None for the report of a `tune`."""


@dataclass(frozen=True)
class CopiedFrom:
    """The skill that another is a copy of, as it was named at the time."""

    task: str
    version: int
    file: str | None = None
    """The name of the file that brought it from another bank."""


@dataclass(frozen=True, eq=False)
class Skill:
    """One stored version of a task's skill on one backbone. `latent` is shaped (latent_size,)."""

    task: str
    backbone: str
    fingerprint: str
    version: int
    active: bool
    origin: str
    """`prompt`, `tuned`, `registered`, `transferred` or `imported`."""
    optimizer: str | None
    parent: int | None
    """The version that it was tuned from."""
    task_revision: int
    reason: str
    """Why it did or did not become active when it was made."""
    created_at: str
    details: dict[str, Any] = field(repr=False)
    latent: np.ndarray = field(repr=False)
    weights_file: str | None = None
    """Among the bank's files: what it changes in the backbone. None for a latent alone."""
    damaged: bool = False
    """Whether its latent has changed since it was stored, or a repair found its weights gone."""
    copied_from: CopiedFrom | None = None
    note: str | None = None
    score: Score | None = None

    @property
    def lineage(self) -> Lineage:
        return Lineage(self.task, self.fingerprint, self.backbone)

    def require_sound(self) -> None:
        if self.damaged:
            raise ConflictError(
                f"Version {self.version} of {self.task} is damaged. Register its export again, restore a "
                "backup, or go on without it by `agent-runtime bank check --repair`."
            )


@dataclass(frozen=True)
class Activation:
    """An entry in the log of which version became active, and why."""

    version: int
    action: str
    """`promote` or `rollback`."""
    reason: str
    created_at: str


@dataclass(frozen=True)
class Standing:
    """A lineage in brief."""

    task: str
    backbone: str
    versions: int
    active_version: int
    untuned_score: Score | None = None
    """Of version 0."""
    active_score: Score | None = None


class SkillSummary(NamedTuple):
    """What a search goes by, which is quick to read for a whole bank."""

    id: int
    task: str
    version: int
    active: bool
    content: tuple[str | None, str | None]
    """Equal for skills that act alike."""
    definition: dict[str, Any]
    """Of the task, when the skill was made."""
    events: dict[str, float] | None
    """Those of its score."""


def lineage_id(lineage: Lineage) -> Any:
    query = select(lineages.c.id).filter_by(task=lineage.task, fingerprint=lineage.fingerprint)
    return query.correlate(None).scalar_subquery()


def latent_bytes(latent: np.ndarray) -> bytes:
    if latent.ndim != 1 or latent.dtype != np.float32 or not np.isfinite(latent).all():
        raise BankError("A latent must be a vector of finite float32 values.")
    return latent.astype(LATENT_TYPE).tobytes()


def checksum_of(latent: bytes) -> str:
    return hashlib.sha256(latent).hexdigest()[:16]


def is_damaged(latent: bytes, checksum: str | None) -> bool:
    """The values are looked at too, since they may have been damaged before they had a checksum."""
    if checksum not in (None, checksum_of(latent)) or len(latent) % 4:
        return True
    return not np.isfinite(np.frombuffer(latent, LATENT_TYPE)).all()


class Skills:
    """Reads and adds skills, and promotes and rolls them back."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def all(self, task: str | None = None) -> list[Skill]:
        """Of one task, or of all that are not removed."""
        name = lineages.c.task
        return self._fetch(_SKILLS.where(name.not_in(REMOVED) if task is None else name == task))

    def by_id(self, ids: Collection[int]) -> dict[int, Skill]:
        query = _SKILLS.where(skills.c.id.in_(ids)).order_by(None).order_by(skills.c.id)
        found = self._connection.scalars(query.with_only_columns(skills.c.id)).all()
        return dict(zip(found, self._fetch(query), strict=True))

    def summaries(self, fingerprint: str) -> list[SkillSummary]:
        """Of all the skills of a backbone, but for removed tasks'. The newest comes first."""
        query = (
            select(
                skills.c.id,
                lineages.c.task,
                skills.c.version,
                lineages.c.active_version,
                *skills.c["checksum", "weights_file"],
                cast(task_revisions.c.definition, Text),  # As text, to parse each revision once.
                scores.c.score["events"],
            )
            .select_from(skills.join(lineages).join(task_revisions).outerjoin(scores))
            .where(lineages.c.fingerprint == fingerprint, lineages.c.task.not_in(REMOVED))
        )
        rows: Any = self._connection.execute(query.order_by(skills.c.id.desc())).all()
        parsed = cache(json.loads)
        return [
            SkillSummary(row_id, task, version, version == active, (checksum, weights), parsed(text), events)
            for row_id, task, version, active, checksum, weights, text, events in rows
        ]

    def copies_of(self, task: str) -> list[Skill]:
        """The skills of other tasks that were transferred from this one."""
        source = skills.c.copied_from["task"].as_string()
        query = _SKILLS.where(skills.c.origin == "transferred", source == task)
        return self._fetch(query.where(lineages.c.task.not_in(REMOVED)))

    def versions(self, lineage: Lineage) -> list[Skill]:
        return self._fetch(_SKILLS.where(lineages.c.id == lineage_id(lineage)))

    def page(self, task: str, fingerprint: str | None, offset: int, limit: int) -> list[Skill]:
        query = _SKILLS.where(lineages.c.task == task).offset(offset).limit(limit)
        if fingerprint is not None:
            query = query.where(lineages.c.fingerprint == fingerprint)
        return self._fetch(query)

    def prompted(self, lineage: Lineage) -> list[Skill]:
        return self._fetch(_SKILLS.where(lineages.c.id == lineage_id(lineage), skills.c.origin == "prompt"))

    def standings(self, tasks: Collection[str]) -> list[Standing]:
        def score_of(version: Any) -> Any:
            query = (
                select(scores.c.score)
                .select_from(scores.join(skills))
                .where(skills.c.lineage_id == lineages.c.id)
            )
            return query.where(skills.c.version == version).scalar_subquery()

        named = lineages.c["task", "backbone", "versions", "active_version"]
        query = select(*named, score_of(0), score_of(lineages.c.active_version)).order_by(lineages.c.id)
        rows: Any = self._connection.execute(query.where(lineages.c.task.in_(tasks)))
        return [Standing(*row[:4], *map(_score, row[4:])) for row in rows]

    def get(self, lineage: Lineage, version: int | None = None) -> Skill:
        """The given version, or else the active one."""
        row = self._connection.execute(select(lineages).filter_by(id=lineage_id(lineage))).first()
        if row is None:
            wanted_text = f", and so no version {version}" if version else ""
            raise MissingError(
                f"The bank has no skill for {lineage.task} on {lineage.backbone}{wanted_text}."
            )
        if version is not None and not 0 <= version < row.versions:
            raise MissingError(
                f"{lineage.task} has no version {version} on {lineage.backbone}. "
                f"Its newest is version {row.versions - 1}."
            )
        wanted = row.active_version if version is None else version
        return self._fetch(_SKILLS.where(lineages.c.id == row.id, skills.c.version == wanted))[0]

    def add(
        self,
        lineage: Lineage,
        latent: np.ndarray,
        task_revision_id: int,
        origin: str,
        reason: str,
        *,
        parent: int | None = None,
        optimizer: str | None = None,
        details: dict[str, Any] | None = None,
        weights_file: str | None = None,
        copied_from: CopiedFrom | None = None,
        note: str | None = None,
    ) -> int:
        """Store the next version and return its number. Only version 0 starts out active.

        A tune's report in `details` becomes the score of this version and of its parent.
        """
        Tasks(self._connection).require_not_removed(lineage.task)
        grow = _update(lineage).values(versions=lineages.c.versions + 1).returning(lineages.c.versions)
        versions = self._connection.execute(grow).scalar()
        if versions is None:
            versions = 1
            self._connection.execute(insert(lineages).values(**vars(lineage), versions=1, active_version=0))
            self._log(lineage, 0, "promote", reason)
        statement = insert(skills).values(
            lineage_id=lineage_id(lineage),
            version=versions - 1,
            latent=latent_bytes(latent),
            checksum=checksum_of(latent_bytes(latent)),
            task_revision_id=task_revision_id,
            origin=origin,
            parent=parent,
            optimizer=optimizer,
            reason=reason,
            details=details or {},
            weights_file=weights_file,
            copied_from=copied_from and asdict(copied_from),
            note=note,
        )
        self._connection.execute(statement)
        if parent is not None and details and "goal" not in details:  # `improve` scores a whole plan.
            revision = Tasks(self._connection).get(task_revision_id).revision
            metric = details.get("metric", "mean")
            for version, end, moment in ((parent, "start", "before"), (versions - 1, "candidate", "after")):
                if figure := details.get(end):
                    events = details.get("events", {}).get(moment, {})
                    score = Score(figure["mean"], figure["interval"], metric, revision, events)
                    self.set_score(lineage, version, score)
        return versions - 1

    def transfer(self, source: Skill, lineage: Lineage, task_revision_id: int) -> int:
        """The version of `lineage` that acts as `source` does, to serve as a tuned skill's parent.

        If there is none, `source` is copied as a new, inactive version that says where it came from.
        """
        if source.fingerprint != lineage.fingerprint:
            raise ConflictError(f"Version {source.version} of {source.task} belongs to another backbone.")
        source.require_sound()
        if source.task == lineage.task:
            return source.version
        if (held := self.holding(lineage, source.latent, source.weights_file)) is not None:
            return held
        if source.weights_file is not None:
            self.get(source.lineage, source.version)  # If it has been pruned, so has its file.
        return self.add(
            lineage,
            source.latent,
            task_revision_id,
            "transferred",
            f"Taken from version {source.version} of {source.task}, as a start for tuning.",
            optimizer=source.optimizer,
            weights_file=source.weights_file,
            copied_from=CopiedFrom(source.task, source.version),
        )

    def holding(self, lineage: Lineage, latent: np.ndarray, weights_file: str | None) -> int | None:
        """A sound version with this latent and these weights: the active one, or else the first."""
        query = _SKILLS.where(lineages.c.id == lineage_id(lineage), skills.c.latent == latent_bytes(latent))
        alike = [skill for skill in self._fetch(query) if skill.weights_file == weights_file]
        sound = sorted((skill for skill in alike if not skill.damaged), key=lambda skill: not skill.active)
        return sound[0].version if sound else None

    def set_note(self, lineage: Lineage, version: int, note: str | None) -> None:
        statement = update(skills).filter_by(lineage_id=lineage_id(lineage), version=version)
        self._connection.execute(statement.values(note=note))

    def set_score(self, lineage: Lineage, version: int, score: Score) -> None:
        query = select(skills.c.id).filter_by(lineage_id=lineage_id(lineage), version=version)
        skill_id = query.scalar_subquery()
        self._connection.execute(delete(scores).filter_by(skill_id=skill_id))
        self._connection.execute(insert(scores).values(skill_id=skill_id, score=asdict(score)))

    def promote(self, lineage: Lineage, version: int, reason: str, beaten: int | None = None) -> bool:
        """Make `version` active. Given `beaten`, do so only if that version still is."""
        if self.get(lineage, version).active:
            return True
        statement = _update(lineage).values(active_version=version)
        if beaten is not None:
            statement = statement.filter_by(active_version=beaten)
        swapped = self._connection.execute(statement).rowcount == 1
        if swapped:
            self._log(lineage, version, "promote", reason)
        return swapped

    def rollback(self, lineage: Lineage, reason: str) -> int:
        """Undo the latest promotion that still stands, and return the version that is then active."""
        standing = self.standing_promotions(lineage)
        if len(standing) < 2:
            raise ConflictError(f"{lineage.task} has no promotion to undo on {lineage.backbone}.")
        self._connection.execute(_update(lineage).values(active_version=standing[-2]))
        self._log(lineage, standing[-2], "rollback", reason)
        return standing[-2]

    def standing_promotions(self, lineage: Lineage) -> list[int]:
        """The versions that were promoted and not rolled back, in order. The last is active."""
        standing: list[int] = []
        for activation in self.history(lineage):
            if activation.action == "rollback":
                standing.pop()
            else:
                standing.append(activation.version)
        return standing

    def history(self, lineage: Lineage) -> list[Activation]:
        query = select(*activations.c["version", "action", "reason", "created_at"]).order_by(activations.c.id)
        rows = self._connection.execute(query.where(activations.c.lineage_id == lineage_id(lineage)))
        return [Activation(*row) for row in rows]

    def _log(self, lineage: Lineage, version: int, action: str, reason: str) -> None:
        values = {"lineage_id": lineage_id(lineage), "version": version, "action": action, "reason": reason}
        self._connection.execute(insert(activations).values(values))

    def _fetch(self, query: Select) -> list[Skill]:
        rows = [row._asdict() for row in self._connection.execute(query)]
        for row in rows:
            latent = row["latent"]
            row["damaged"] = is_damaged(latent, row.pop("checksum")) or LOST in row["details"]
            row["latent"] = np.frombuffer(latent, LATENT_TYPE, len(latent) // 4).astype(np.float32)
            row["copied_from"] = row["copied_from"] and CopiedFrom(**row["copied_from"])
            row["score"] = _score(row["score"])
        return [Skill(**row) for row in rows]


def _score(stored: Any) -> Score | None:
    return stored and Score(**stored | {"interval": stored["interval"] and tuple(stored["interval"])})


def _update(lineage: Lineage) -> Any:
    return update(lineages).filter_by(task=lineage.task, fingerprint=lineage.fingerprint)


_SKILLS: Select = (
    select(
        *lineages.c["task", "backbone", "fingerprint"],
        *skills.c["version", "origin", "optimizer", "parent", "reason", "created_at", "details", "latent"],
        *skills.c["weights_file", "checksum", "copied_from", "note"],
        scores.c.score,
        (skills.c.version == lineages.c.active_version).label("active"),
        task_revisions.c.revision.label("task_revision"),
    )
    .select_from(skills.join(lineages).join(task_revisions).outerjoin(scores))
    .order_by(lineages.c.task, lineages.c.id, skills.c.version)
)
