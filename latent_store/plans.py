"""What `improve` has chosen for each plan. A plan's newest version is the one that is played."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from sqlalchemy import Connection, delete, insert, select, update

from latent_store.errors import ConflictError
from latent_store.schema import plan_versions


@dataclass(frozen=True)
class PlanVersion:
    """Version 0 is never stored: it plays every task's active skill."""

    key: str
    """A digest of the script's steps."""
    fingerprint: str
    version: int = 0
    name: str = ""
    skills: dict[str, int] = field(default_factory=dict)
    """The version that it plays, by task."""
    covering: list[str] = field(default_factory=list)
    """Items whose skill also does the steps that lead up to them."""
    ignored_needs: list[str] = field(default_factory=list)


_COLUMNS = plan_versions.c[tuple(PlanVersion.__dataclass_fields__)]


class Plans:
    """Reads, adds and takes back the versions of plans."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def newest(self, key: str, fingerprint: str) -> PlanVersion:
        query = select(*_COLUMNS).filter_by(key=key, fingerprint=fingerprint)
        row = self._connection.execute(query.order_by(plan_versions.c.version.desc()).limit(1)).first()
        return PlanVersion(*row) if row else PlanVersion(key, fingerprint)

    def add(self, plan: PlanVersion) -> None:
        self._connection.execute(insert(plan_versions).values(asdict(plan)))

    def undo(self, key: str, fingerprint: str) -> PlanVersion:
        """Deletes the newest version, whose skills stay in the bank, and returns the one before it."""
        newest = self.newest(key, fingerprint)
        if not newest.version:
            raise ConflictError("This plan has no improvement to undo.")
        statement = delete(plan_versions).filter_by(key=key, fingerprint=fingerprint, version=newest.version)
        self._connection.execute(statement)
        return self.newest(key, fingerprint)

    def playing(self, task: str) -> list[str]:
        """The names of the plans that hold a skill of this task."""
        return sorted({plan.name for plan in self._with_task(task)})

    def forget(self, task: str) -> None:
        """So that a later task of the same name is not taken for this one."""
        for plan in list(self._with_task(task)):
            statement = update(plan_versions).filter_by(
                key=plan.key, fingerprint=plan.fingerprint, version=plan.version
            )
            others = {name: version for name, version in plan.skills.items() if name != task}
            self._connection.execute(statement.values(skills=others))

    def _with_task(self, task: str) -> Iterator[PlanVersion]:
        plans = (PlanVersion(*row) for row in self._connection.execute(select(*_COLUMNS)))
        return (plan for plan in plans if task in plan.skills)
