"""Tasks that a host keeps improving in its idle time."""

from dataclasses import replace

from agent_runtime.config import TrialSettings
from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.library.prompt_skills import ensure_prompt_skill
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.requests import arguments
from agent_runtime.tuning.trial import TrialRules
from latent_store import Bank, ConflictError, Improvement, JobRecord, Transaction
from latent_store.improvements import ImprovementState
from latent_store.jobs import UNFINISHED

DEFAULT_BUDGET = 50_000
DEFAULT_PATIENCE = 2
MAX_PATIENCE = 1000


class IdleTuning:
    """`runtime.continual`: marks tasks for a host to tune while it has no other work."""

    def __init__(self, bank: Bank, tasks: TaskLibrary, trial: TrialSettings) -> None:
        self._bank = bank
        self._tasks = tasks
        self._trial = trial

    def start(
        self,
        task: str,
        *,
        budget: int = DEFAULT_BUDGET,
        patience: int = DEFAULT_PATIENCE,
        backbone: str | None = None,
    ) -> Improvement:
        """Allow `budget` more episodes, until `patience` candidates in a row lose their trials."""
        arguments.whole("budget", budget, 1, arguments.MAX_INT64)
        arguments.whole("patience", patience, 1, MAX_PATIENCE)
        for_trial = TrialRules.of(self._trial, "reward").episodes_set_aside(budget)
        if budget <= for_trial:
            raise AgentRuntimeError(f"A trial alone takes {for_trial:,} episodes. Give a larger budget.")
        bound_task = self._tasks.bound(task, backbone, needs_reward=True)
        lineage = ensure_prompt_skill(self._bank, bound_task).lineage
        with self._bank.write() as transaction:
            earlier = transaction.improvements.get(lineage)
            if earlier is not None:
                _cancel_job(transaction, earlier)
            trials = earlier.trials if earlier else 0
            mark = Improvement(
                **vars(lineage),
                state="improving",
                budget=budget,
                spent=0,
                patience=patience,
                misses=0,
                trials=trials,
                job_id=None,
            )
            transaction.improvements.save(mark)
        return mark

    def stop(self, task: str, *, backbone: str | None = None) -> Improvement:
        lineage = self._tasks.bound(task, backbone).lineage
        with self._bank.read() as transaction:
            if transaction.improvements.get(lineage) is None:
                raise ConflictError(f"{lineage.task} is not marked to keep improving on {lineage.backbone}.")
        with self._bank.write() as transaction:
            mark = transaction.improvements.get(lineage)
            assert mark is not None
            _cancel_job(transaction, mark)
            mark = replace(_settled(transaction, mark), state="stopped")
            transaction.improvements.save(mark)
        return mark

    def status(self, task: str) -> list[Improvement]:
        """One for each backbone on which the task was ever marked."""
        full_name = self._tasks.find(task).task.full_name
        with self._bank.read() as transaction:
            return transaction.improvements.of_task(full_name)


def settle(transaction: Transaction) -> None:
    """Count the outcome of every continual job that has ended."""
    for mark in transaction.improvements.awaiting_jobs():
        transaction.improvements.save(_settled(transaction, mark))


def queue_next(transaction: Transaction) -> JobRecord | None:
    """The trial's number is spent now, so that no restart or cancellation can win it back."""
    mark = transaction.improvements.next_up()
    if mark is None or mark.job_id is not None:
        return None
    number = mark.trials + 1
    request = {
        "backbone": mark.backbone,
        "seed": number,
        "start": "auto",
        "budget": mark.budget - mark.spent,
        "trial_number": number,
    }
    job = transaction.jobs.add("tune", mark.task, request, continual=True)
    transaction.improvements.save(replace(mark, trials=number, job_id=job.id))
    return job


def _cancel_job(transaction: Transaction, mark: Improvement) -> None:
    if mark.job_id is not None and transaction.jobs.get(mark.job_id).state in UNFINISHED:
        transaction.jobs.cancel(mark.job_id)


def _settled(transaction: Transaction, mark: Improvement) -> Improvement:
    job = None if mark.job_id is None else transaction.jobs.get(mark.job_id)
    if job is None or job.state in UNFINISHED:
        return mark
    if job.result is None:
        return replace(mark, state="failed" if job.state == "failed" else "stopped", job_id=None)
    spent = mark.spent + job.result["episodes_used"]
    if not job.result["rounds"]:
        return replace(mark, state="spent", job_id=None)
    misses = 0 if job.result["promoted"] else mark.misses + 1
    state: ImprovementState = (
        "plateau" if misses >= mark.patience else "spent" if spent >= mark.budget else "improving"
    )
    return replace(mark, state=state, spent=spent, misses=misses, job_id=None)
