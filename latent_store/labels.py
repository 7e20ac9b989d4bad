"""What people said of episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, Select, bindparam, delete, func, insert, select

from latent_store.errors import MissingError
from latent_store.schema import batches, episodes, labels, lineages

Verdict = Literal["good", "bad", "better", "worse", "tie"]
MARKS = ("good", "bad")


@dataclass(frozen=True)
class Label:
    id: int
    task: str
    episode: int
    seed: int
    """The episode's world."""
    label: Verdict
    other: int | None
    """The episode that it is better than, worse than or tied with."""
    created_at: str


_LABELS: Select = (
    select(
        labels.c.id,
        lineages.c.task,
        labels.c.episode_id,
        episodes.c.seed,
        *labels.c["verdict", "other_id", "created_at"],
    )
    .select_from(labels.join(episodes, labels.c.episode_id == episodes.c.id).join(batches).join(lineages))
    .order_by(labels.c.id)
)


class Labels:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def put(self, given: Sequence[tuple[int, Verdict, int | None]]) -> list[int]:
        """Store (episode, verdict, other) in place of any earlier label on the same, and give the ids."""
        rows = [{"episode_id": one, "verdict": verdict, "other_id": other} for one, verdict, other in given]
        one, other = labels.c.episode_id, labels.c.other_id
        same = (one == bindparam("one")) & other.is_not_distinct_from(bindparam("other"))
        ends = [{"one": a, "other": b} for x, _, y in given for a, b in ((x, y), (y, x)) if a is not None]
        self._connection.execute(delete(labels).where(same), ends)
        statement = insert(labels).returning(labels.c.id, sort_by_parameter_order=True)
        return list(self._connection.execute(statement, rows).scalars())

    def get(self, label_id: int) -> Label:
        row = self._connection.execute(_LABELS.where(labels.c.id == label_id)).first()
        if row is None:
            raise MissingError(f"The bank has no label {label_id}.")
        return Label(*row)

    def remove(self, label_id: int) -> Label:
        label = self.get(label_id)
        self._connection.execute(delete(labels).filter_by(id=label_id))
        return label

    def of_task(self, task: str, offset: int = 0, limit: int | None = None) -> list[Label]:
        query = _LABELS.where(lineages.c.task == task).offset(offset).limit(limit)
        return [Label(*row) for row in self._connection.execute(query)]

    def count(self, task: str) -> int:
        query = _LABELS.with_only_columns(func.count()).order_by(None).where(lineages.c.task == task)
        return self._connection.execute(query).scalar_one()
