"""Tasks that are marked to keep improving, and what they have spent."""

from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, delete, insert, select

from latent_store.schema import improvements, lineages
from latent_store.skills import Lineage, lineage_id
from latent_store.tasks import REMOVED

ImprovementState = Literal["improving", "plateau", "spent", "stopped", "failed"]
_FIGURES = ("state", "budget", "spent", "patience", "misses", "trials", "job_id")


@dataclass(frozen=True)
class Improvement:
    """The budget and progress of one task's tuning in idle time."""

    task: str
    fingerprint: str
    backbone: str
    state: ImprovementState
    budget: int
    """In episodes."""
    spent: int
    patience: int
    """How many lost trials in a row make a plateau."""
    misses: int
    trials: int
    """Ever begun for this task and backbone. Marking the task again does not reset it."""
    job_id: int | None
    """The job whose outcome is awaited."""

    @property
    def lineage(self) -> Lineage:
        return Lineage(self.task, self.fingerprint, self.backbone)


class Improvements:
    """Reads and writes which tasks are tuned in idle time."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def save(self, improvement: Improvement) -> None:
        lineage = lineage_id(improvement.lineage)
        values = {name: getattr(improvement, name) for name in ("backbone", *_FIGURES)}
        self._connection.execute(delete(improvements).filter_by(lineage_id=lineage))
        self._connection.execute(insert(improvements).values(lineage_id=lineage, **values))

    def get(self, lineage: Lineage) -> Improvement | None:
        return next(iter(self._fetch(improvements.c.lineage_id == lineage_id(lineage))), None)

    def of_task(self, task: str) -> list[Improvement]:
        return self._fetch(lineages.c.task == task)

    def awaiting_jobs(self) -> list[Improvement]:
        return self._fetch(improvements.c.job_id.is_not(None))

    def next_up(self) -> Improvement | None:
        """The one that has spent least, so that tasks take turns."""
        is_due = (improvements.c.state == "improving") & lineages.c.task.not_in(REMOVED)
        return next(iter(self._fetch(is_due, limit=1)), None)

    def _fetch(self, condition: Any, limit: int | None = None) -> list[Improvement]:
        query = select(*lineages.c["task", "fingerprint"], *improvements.c[("backbone", *_FIGURES)])
        query = query.join(lineages).where(condition).order_by(improvements.c.spent, lineages.c.id)
        return [Improvement(*row) for row in self._connection.execute(query.limit(limit))]
