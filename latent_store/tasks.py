"""Task definitions. Each edit is a new revision, and old ones stay for the results that cite them."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from latent_store.errors import ConflictError
from latent_store.numbering import last_id
from latent_store.schema import removed_tasks, task_revisions

REMOVED = select(removed_tasks.c.task)


@dataclass(frozen=True)
class TaskRevision:
    """A task's definition, as one edit left it."""

    id: int
    task: str
    revision: int
    definition: dict[str, Any]
    builtin: bool
    created_at: str


class Tasks:
    """Reads and adds revisions of tasks. A removed task keeps its rows until the bank is pruned."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def latest(self, task: str) -> TaskRevision | None:
        query = select(task_revisions).filter_by(task=task).order_by(task_revisions.c.revision.desc())
        row = self._connection.execute(query.limit(1)).first()
        return None if row is None else TaskRevision(**row._asdict())

    def names(self) -> list[str]:
        query = select(task_revisions.c.task).distinct().where(task_revisions.c.task.not_in(REMOVED))
        return list(self._connection.scalars(query))

    def removed(self) -> dict[str, str]:
        """When each was removed, by name."""
        rows = self._connection.execute(select(removed_tasks).order_by(removed_tasks.c.task))
        return {row.task: row.created_at for row in rows}

    def is_removed(self, task: str) -> bool:
        return self._connection.scalar(REMOVED.filter_by(task=task)) is not None

    def require_not_removed(self, task: str) -> None:
        if self.is_removed(task):
            raise ConflictError(
                f"The task {task} was removed. Bring it back with `agent-runtime task restore {task}`, or "
                "free its name with `agent-runtime bank prune`."
            )

    def remove(self, task: str) -> None:
        self.require_not_removed(task)
        self._connection.execute(insert(removed_tasks).values(task=task))

    def restore(self, task: str) -> bool:
        """Says whether it was among the removed."""
        return self._connection.execute(delete(removed_tasks).filter_by(task=task)).rowcount == 1

    def all_latest(self, search: str = "", after: str = "", limit: int | None = None) -> list[TaskRevision]:
        """By name: those that hold `search` and come after `after`."""
        name = task_revisions.c.task
        newest = select(func.max(task_revisions.c.id)).group_by(name).order_by(name).limit(limit)
        newest = newest.where(name > after, name.contains(search, autoescape=True), name.not_in(REMOVED))
        query = select(task_revisions).where(task_revisions.c.id.in_(newest)).order_by(task_revisions.c.task)
        return [TaskRevision(*row) for row in self._connection.execute(query)]

    def get(self, revision_id: int) -> TaskRevision:
        row = self._connection.execute(select(task_revisions).filter_by(id=revision_id)).one()
        return TaskRevision(**row._asdict())

    def revisions(self, task: str) -> dict[int, dict[str, Any]]:
        """Each definition that a task has had, by its number."""
        query = select(*task_revisions.c["revision", "definition"]).filter_by(task=task)
        return {row.revision: row.definition for row in self._connection.execute(query)}

    def save(self, task: str, definition: dict[str, Any], builtin: bool = False) -> TaskRevision:
        """Add a revision, unless the latest one already says the same."""
        self.require_not_removed(task)
        latest = self.latest(task)
        if latest is not None and latest.definition == definition:
            return latest
        revision = 1 if latest is None else latest.revision + 1
        statement = insert(task_revisions).values(
            id=last_id(self._connection, task_revisions) + 1,
            task=task,
            revision=revision,
            definition=definition,
            builtin=builtin,
        )
        return TaskRevision(**self._connection.execute(statement.returning(task_revisions)).one()._asdict())
