"""Removing and restoring tasks, and pruning the bank."""

from dataclasses import dataclass, replace
from numbers import Real

from agent_runtime.contracts import AgentRuntimeError, suggestion
from agent_runtime.library.retention import Retention
from agent_runtime.library.tasks import RemovedTaskError, TaskLibrary
from latent_store import Bank, BankError, ConflictError, MissingError, Transaction, deletion, garbage, upkeep


@dataclass(frozen=True)
class Removal:
    """What goes with a task, and what depends on it."""

    task: str
    removed: bool
    """False after a dry run."""
    skills: int
    episodes: int
    """Those that are kept whole, besides demonstrations."""
    labels: int
    demonstrations: int
    provides: list[str]
    """The items that plans will have to get without it."""
    transfers: list[str]
    """Other tasks' skills that were copied from it, as TASK@N. They stay whole."""
    jobs: list[int]
    """Its unfinished jobs, which are cancelled."""
    improving: bool
    """Whether a host's idle tuning of it is suspended."""
    plans: list[str]
    """The improved plans that play a skill of its."""


@dataclass(frozen=True)
class PruneReport:
    """What a prune deleted or, in a dry run, would delete."""

    dry_run: bool
    deleted_tasks: list[str]
    kept_tasks: dict[str, str]
    """Removed tasks that stay, and why."""
    freed_bytes: int
    freed: dict[str, int]
    """In bytes: of the `tasks`, of the `episodes`, checkpoints and videos of others, and of `leftovers`."""


class Housekeeping:
    """A removed task is out of use, and can be restored whole until the bank is pruned."""

    def __init__(self, bank: Bank, tasks: TaskLibrary) -> None:
        self._bank = bank
        self._tasks = tasks

    def remove(self, task: str, dry_run: bool) -> Removal:
        """It loads no plugin for a stored task, so that one whose world is gone can be removed too."""
        name = self._tasks.full_name(task)
        with self._bank.read() as transaction:
            if transaction.tasks.is_removed(name):
                raise RemovedTaskError(name)
            is_stored = transaction.tasks.latest(name) is not None
        if not is_stored:
            self._tasks.find(task)
            raise ConflictError(f"{name} is built in, and the bank holds nothing of it to remove.")
        with self._bank.read() if dry_run else self._bank.write() as transaction:
            removal = _described(transaction, name)
            if dry_run:
                return removal
            transaction.tasks.remove(name)
            for job in removal.jobs:
                transaction.jobs.cancel(job)
            for mark in transaction.improvements.of_task(name):
                if mark.job_id in removal.jobs:  # Else the cancellation would end the mark for good.
                    transaction.improvements.save(replace(mark, job_id=None))
        return replace(removal, removed=True)

    def restore(self, task: str) -> str:
        """Returns its full name."""
        name = self._tasks.full_name(task)
        removed = self.removed()
        if name in removed:
            with self._bank.write() as transaction:
                if transaction.tasks.restore(name):
                    return name
        hint = suggestion(name, removed.keys() - {name}) or "A prune deletes removed tasks for good."
        raise MissingError(f"{name} is not among the removed tasks. {hint}")

    def removed(self) -> dict[str, str]:
        with self._bank.read() as transaction:
            return transaction.tasks.removed()

    def prune(
        self, *, dry_run: bool, keep_megabytes: float, feedback: bool, interrupted: bool
    ) -> PruneReport:
        if not (isinstance(keep_megabytes, Real) and keep_megabytes >= 0):
            raise AgentRuntimeError(f"The megabytes to keep must be 0 or more, not {keep_megabytes!r:.100}.")
        for fault in upkeep.lag_faults(self._bank):  # Files may belong to rows that can still be got back.
            raise BankError(fault)
        deleted = []
        kept = {}
        sizes: dict[str, int] = {}
        for task in self.removed():
            try:
                sizes |= deletion.delete_task(self._bank, task, with_feedback=feedback, dry_run=dry_run)
                deleted.append(task)
            except ConflictError as error:
                kept[task] = str(error)
        retention = Retention(self._bank, float(keep_megabytes), spares_interrupted=not interrupted)
        freed = {
            "tasks": sum(sizes.values()),
            "episodes": retention.drop_excess(dry_run=dry_run, gone=sizes),
            "leftovers": garbage.collect(self._bank, is_thorough=True, dry_run=dry_run),
        }
        return PruneReport(dry_run, deleted, kept, sum(freed.values()), freed)


def _described(transaction: Transaction, task: str) -> Removal:
    stored = transaction.tasks.latest(task)
    if stored is None:
        raise MissingError(f"The bank has no task {task}.")
    episodes = transaction.episodes.counts(task)
    demonstrations = episodes.pop("demonstration", 0)
    return Removal(
        task=task,
        removed=False,
        skills=sum(standing.versions for standing in transaction.skills.standings([task])),
        episodes=sum(episodes.values()),
        labels=transaction.labels.count(task),
        demonstrations=demonstrations,
        provides=stored.definition.get("provides", []),
        transfers=[f"{skill.task}@{skill.version}" for skill in transaction.skills.copies_of(task)],
        jobs=transaction.jobs.unfinished(task),
        improving=any(mark.state == "improving" for mark in transaction.improvements.of_task(task)),
        plans=transaction.plans.playing(task),
    )
