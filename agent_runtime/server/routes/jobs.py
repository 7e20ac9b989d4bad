"""The job queue."""

import re
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Query

from agent_runtime.api import bodies, replies
from agent_runtime.comparing import arms
from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.planning import goals
from agent_runtime.planning.script import parser
from agent_runtime.requests.base import TaskRequest
from agent_runtime.requests.commands import JOBS, CompareRequest, EvalRequest, ImproveRequest, RunRequest
from agent_runtime.server import caller_warnings
from agent_runtime.server.host import Host, TheHost
from agent_runtime.server.routes.shared import Number, Page
from latent_store import ConflictError
from latent_store.jobs import JobState

_SCRIPT_TEXT = re.compile(r"\bsteps\W? ?:", re.IGNORECASE)
router = APIRouter(prefix="/api/jobs", tags=["jobs"])


@router.post("", response_model=replies.Job, status_code=201)
def submit_job(host: TheHost, job: Annotated[bodies.NewJob, Body(discriminator="kind")]) -> Any:
    """Queue a job. An optimizer and its settings are checked when the job starts, since it loads them."""
    with caller_warnings.collected() as warnings:
        subject, request = _checked(host, job)
    with host.bank.write() as transaction:
        if transaction.jobs.counts().get("queued", 0) >= host.settings.queue_length:
            limit = f"The queue is at its limit of {host.settings.queue_length:,} jobs."
            raise HTTPException(429, f"{limit} Wait, or cancel some.")
        record = transaction.jobs.add(job.kind, subject, request, request.get("idle", False), warnings)
    host.supervisor.wake()
    return record


def _checked(host: Host, job: bodies.NewJob) -> tuple[str, dict[str, Any]]:
    """What the job is about, and its request as it is stored. What would fail later is refused now."""
    runtime = host.runtime
    given = job.model_dump(exclude={"kind"}, exclude_none=True)
    request = JOBS[job.kind].of(given)
    if isinstance(request, RunRequest):
        script = _checked_script(host, request)
        return f"{script['world']}:{script.get('name', 'script')}", given | {"script": script}
    if isinstance(request, ImproveRequest):
        if isinstance(request.goal, str) and _SCRIPT_TEXT.search(request.goal):
            keys = parser.from_text(request.goal, "The script").script.definition()
            request = request.model_copy(update={"goal": keys})
        if parser.has_script_suffix(request.goal):
            raise AgentRuntimeError("The host reads no files. Send the script's text or keys as the goal.")
        if runtime.scripts.is_script(request.goal, request.world):
            parsed = runtime.scripts.of_goal(request.goal, request.world, request.planner)
            script = runtime.scripts.check(parsed, planner=request.planner, backbone=request.backbone)
            return f"{script['world']}:{script.get('name', 'script')}", given | {"goal": script}
        plan = runtime.plan(
            request.goal, world=request.world, planner=request.planner, backbone=request.backbone
        )
        return f"{plan.world}:{goals.described(plan.goal)}", given | {"goal": plan.goal}
    if isinstance(request, CompareRequest):
        arms.terms(request, runtime.config.report_episodes)
        tasks = [bound_task.task.full_name for bound_task in arms.tasks(request, runtime.task_library)]
        return f"{', '.join(tasks)}: {', '.join(request.optimizers)}"[:300], given | {"tasks": tasks}
    assert isinstance(request, TaskRequest)
    return _checked_task(host, request), {key: value for key, value in given.items() if key != "task"}


def _checked_script(host: Host, request: RunRequest) -> dict[str, Any]:
    """Text is never taken for a path."""
    scripts = host.runtime.scripts
    script = request.script
    if isinstance(script, str):
        script = parser.from_text(script, "The script") if ":" in script else scripts.builtin_file(script)
    return scripts.check(script, planner=request.planner, backbone=request.backbone)


def _checked_task(host: Host, request: TaskRequest) -> str:
    """A version must exist by now."""
    runtime = host.runtime
    bound_task = runtime.task_library.bound(request.task, request.backbone, needs_reward=request.needs_reward)
    runtime.skill_library.check(
        bound_task, getattr(request, "version", None), getattr(request, "split", "id")
    )
    if isinstance(request, EvalRequest):
        runtime.skill_library.to_score(bound_task, request)
    task = bound_task.task.full_name
    source = getattr(request, "source", None)
    with host.bank.read() as transaction:
        if source == "labels" and not transaction.labels.count(task):
            raise ConflictError(f"{task} has no labels to tune from. Label some episodes first.")
        if source == "demos" and not transaction.episodes.of_task(task, "demonstration", limit=1):
            raise ConflictError(f"{task} has no demonstrations. Play or import some first.")
    return task


@router.get("", response_model=list[replies.Job])
def list_jobs(
    host: TheHost,
    page: Page,
    task: Annotated[str | None, Query(max_length=300)] = None,
    state: JobState | None = None,
) -> Any:
    """Newest first."""
    full_name = host.runtime.task(task).task.full_name if task else None
    with host.bank.read() as transaction:
        return page.of(partial(transaction.jobs.newest, full_name, state))


@router.get("/{job}", response_model=replies.Job)
def get_job(host: TheHost, job: Number) -> Any:
    with host.bank.read() as transaction:
        return transaction.jobs.get(job)


@router.post("/{job}/cancel", response_model=replies.Job)
def cancel_job(host: TheHost, job: Number) -> Any:
    """Once this has answered, the job stores and promotes no skill."""
    with host.bank.write() as transaction:
        record = transaction.jobs.cancel(job)
    host.supervisor.wake()
    return record
