"""The job queue. Every change of state is one conditional update, so two can never both happen."""

from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, Update, func, insert, select, update

from latent_store.errors import ConflictError, MissingError
from latent_store.schema import jobs, now

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


@dataclass(frozen=True)
class JobRecord:
    """One request in the queue, with its state and its result or error."""

    id: int
    kind: str
    task: str
    request: dict[str, Any]
    continual: bool
    """Whether the host made it to use idle time."""
    state: JobState
    attempts: int
    """How often it was started. Only the latest attempt may write to it."""
    progress: dict[str, Any] | None
    result: dict[str, Any] | None
    error: str | None
    created_at: str
    started_at: str | None
    finished_at: str | None
    beats: int = 0
    """Rises while a host that shares the bank is running it."""
    warnings: list[str] | None = None


class Jobs:
    """Adds and lists jobs, and moves them from state to state."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(
        self,
        kind: str,
        task: str,
        request: dict[str, Any],
        continual: bool = False,
        warnings: list[str] | None = None,
    ) -> JobRecord:
        statement = insert(jobs).values(
            kind=kind,
            task=task,
            request=request,
            continual=continual,
            state="queued",
            attempts=0,
            warnings=warnings or None,
        )
        return JobRecord(**self._connection.execute(statement.returning(jobs)).one()._asdict())

    def get(self, job_id: int) -> JobRecord:
        row = self._connection.execute(select(jobs).filter_by(id=job_id)).first()
        if row is None:
            raise MissingError(f"The bank has no job {job_id}.")
        return JobRecord(*row)

    def newest(self, task: str | None, state: str | None, offset: int, limit: int) -> list[JobRecord]:
        filters = {key: value for key, value in (("task", task), ("state", state)) if value is not None}
        query = select(jobs).filter_by(**filters).order_by(jobs.c.id.desc()).offset(offset).limit(limit)
        return [JobRecord(*row) for row in self._connection.execute(query)]

    def unfinished(self, task: str) -> list[int]:
        query = select(jobs.c.id).where(jobs.c.task == task, jobs.c.state.in_(UNFINISHED))
        return list(self._connection.scalars(query.order_by(jobs.c.id)))

    def counts(self) -> dict[str, int]:
        query = select(jobs.c.state, func.count()).group_by(jobs.c.state)
        return {row[0]: row[1] for row in self._connection.execute(query)}

    def running(self) -> list[JobRecord]:
        return [JobRecord(*row) for row in self._connection.execute(select(jobs).filter_by(state="running"))]

    def next_up(self) -> JobRecord | None:
        """The oldest queued job on a task that no person's job is running on, and people's first."""
        others = jobs.alias()
        busy = select(others.c.task).where(others.c.state == "running", ~others.c.continual)
        query = select(jobs).where(jobs.c.state == "queued", jobs.c.task.not_in(busy))
        row = self._connection.execute(query.order_by(jobs.c.continual, jobs.c.id).limit(1)).first()
        return None if row is None else JobRecord(*row)

    def claim(self, job_id: int) -> JobRecord | None:
        statement = update(jobs).filter_by(id=job_id, state="queued")
        statement = statement.values(
            state="running", attempts=jobs.c.attempts + 1, started_at=func.coalesce(jobs.c.started_at, now())
        )
        row = self._connection.execute(statement.returning(jobs)).first()
        return None if row is None else JobRecord(**row._asdict())

    def report(self, attempt: JobRecord, progress: dict[str, Any]) -> bool:
        """Like `succeed`, `fail` and `requeue`, it does nothing and says so if the attempt is over."""
        return self._changed(_running(attempt).values(progress=progress))

    def warn(self, attempt: JobRecord, warnings: list[str]) -> bool:
        """Adds to those that it had when it was claimed."""
        merged = list(dict.fromkeys([*(attempt.warnings or ()), *warnings]))
        return self._changed(_running(attempt).values(warnings=merged or None))

    def beat(self, attempt: JobRecord) -> bool:
        return self._changed(_running(attempt).values(beats=jobs.c.beats + 1))

    def succeed(self, attempt: JobRecord, result: dict[str, Any]) -> bool:
        return self._changed(_running(attempt).values(state="succeeded", result=result, finished_at=now()))

    def fail(self, attempt: JobRecord, error: str) -> bool:
        return self._changed(_running(attempt).values(state="failed", error=error, finished_at=now()))

    def requeue(self, attempt: JobRecord) -> bool:
        return self._changed(_running(attempt).values(state="queued"))

    def requeue_all(self) -> int:
        """For a host that finds its predecessor's jobs."""
        statement = update(jobs).filter_by(state="running").values(state="queued")
        return self._connection.execute(statement).rowcount

    def cancel(self, job_id: int) -> JobRecord:
        statement = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(UNFINISHED))
        self._connection.execute(statement.values(state="cancelled", finished_at=now()))
        job = self.get(job_id)
        if job.state != "cancelled":
            raise ConflictError(f"Job {job_id} has already {job.state}, so it cannot be cancelled.")
        return job

    def _changed(self, statement: Update) -> bool:
        return self._connection.execute(statement).rowcount == 1


def _running(attempt: JobRecord) -> Update:
    return update(jobs).filter_by(id=attempt.id, state="running", attempts=attempt.attempts)
