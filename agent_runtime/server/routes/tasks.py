"""Tasks, and the mark that keeps one improving."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, File, Query, Request, Response, UploadFile
from fastapi.responses import PlainTextResponse

from agent_runtime.api import bodies, replies
from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.contracts.settings import lowered
from agent_runtime.formats import yaml_files
from agent_runtime.library.bound_task import TaskEntry
from agent_runtime.server.host import Host, TheHost
from agent_runtime.server.routes.shared import (
    DEFAULT_PAGE_SIZE,
    Backbone,
    Limit,
    TaskName,
    link_next,
    prompt_kind,
    received,
    with_warnings,
)
from latent_store import ConflictError

router = APIRouter(prefix="/api/tasks", tags=["tasks"])
Fragment = Annotated[str, Query(max_length=300)]


def _described(host: Host, tasks: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    named = [task | {"task": f"{task['world']}.{task['name']}"} for task in tasks]
    standings = defaultdict(list)
    with host.bank.read() as transaction:
        for standing in transaction.skills.standings([task["task"] for task in named]):
            standings[standing.task].append(standing)
    return [task | {"skills": standings[task["task"]]} for task in named]


@router.get("", response_model=list[replies.Task])
def list_tasks(
    host: TheHost,
    request: Request,
    response: Response,
    search: Fragment = "",
    after: Fragment = "",
    limit: Limit = DEFAULT_PAGE_SIZE,
) -> Any:
    """In order of full name: those that hold `search` and come after `after`."""
    tasks = _described(host, host.runtime.task_library.as_json(search, after, limit + 1))
    if len(tasks) > limit:
        link_next(request, response, after=tasks[limit - 1]["task"])
    return tasks[:limit]


@router.post("", response_model=replies.Task, status_code=201)
@with_warnings
def add_task(host: TheHost, task: bodies.NewTask, backbone: Backbone = None) -> Any:
    """Add a task, or a new revision of one."""
    entry = host.runtime.add_task(task.model_dump(exclude_unset=True, exclude_none=True), backbone=backbone)
    return _described(host, [entry.as_json()])[0]


@router.post("/file", response_model=replies.Task, status_code=201)
@with_warnings
def upload_task(
    host: TheHost,
    file: Annotated[UploadFile, File(description="The task's YAML.")],
    prompt: Annotated[UploadFile | None, File(description="A video or a latent to prompt with.")] = None,
    backbone: Backbone = None,
    if_revision: Annotated[
        int | None,
        Query(ge=0, description="Refuse unless the task is at this revision. 0 means a free name."),
    ] = None,
) -> Any:
    """Add a task from its file, or a new revision of one. A revision may keep the prompt file that it has."""
    library = host.runtime.task_library
    with ExitStack() as uploads:
        path = uploads.enter_context(received(file))
        definition = yaml_files.read(path, "task file")
        if prompt is not None and isinstance(definition, dict):
            given = uploads.enter_context(received(prompt))
            definition = _with_prompt(definition, given)
        task = library.check(definition, path.name)
        existing = library.get(task.full_name)
        _require_revision(existing, if_revision)
        if prompt is None and task.prompt_file:
            if existing is None or existing.task.prompt != task.prompt:
                raise AgentRuntimeError(
                    f"{path.name} names a file as its prompt. Upload that too, as `prompt`."
                )
            definition = _with_prompt(definition, existing.folder / task.prompt_file)
        return _described(host, [host.runtime.add_task(definition, backbone=backbone).as_json()])[0]


def _with_prompt(definition: dict[str, Any], file: Path) -> dict[str, Any]:
    others = {key: value for key, value in definition.items() if lowered(key) != "prompt"}
    return others | {"prompt": {prompt_kind(file): str(file)}}


def _require_revision(existing: TaskEntry | None, expected: int | None) -> None:
    if existing is None or expected is None:
        return
    if expected == 0:
        raise ConflictError(f"{existing.task.full_name} exists already.")
    if existing.stored and existing.stored.revision != expected:
        raise ConflictError(
            f"{existing.task.full_name} has been revised meanwhile, so nothing was changed. Look at it again."
        )


@router.get("/{task}/text", response_class=PlainTextResponse)
def get_task_text(host: TheHost, task: TaskName) -> str:
    """Its definition, as YAML."""
    return yaml_files.dumped(host.runtime.task(task).task.definition())


@router.get("/{task}", response_model=replies.TaskDetail)
def get_task(host: TheHost, task: TaskName) -> Any:
    [described] = _described(host, [host.runtime.task(task).as_json()])
    with host.bank.read() as transaction:
        return described | {
            "labels": transaction.labels.count(described["task"]),
            "demonstrations": len(transaction.episodes.of_task(described["task"], "demonstration")),
            "improving": transaction.improvements.of_task(described["task"]),
        }


@router.delete("/{task}", response_model=replies.Removal)
def remove_task(host: TheHost, task: TaskName, dry_run: bool = False) -> Any:
    """Take it out of use and cancel its jobs. It can be restored until the bank is pruned."""
    removal = host.runtime.remove_task(task, dry_run=dry_run)
    host.supervisor.wake()
    return removal


@router.post("/{task}/restore", response_model=replies.Task)
def restore_task(host: TheHost, task: TaskName) -> Any:
    return _described(host, [host.runtime.restore_task(task).as_json()])[0]


@router.put("/{task}/improving", response_model=replies.Improvement)
def keep_improving(host: TheHost, task: TaskName, terms: bodies.KeepImproving) -> Any:
    """Spend idle time on this task, until its budget is spent or it reaches a plateau."""
    mark = host.runtime.continual.start(task, **terms.model_dump())
    host.supervisor.wake()
    return mark


@router.delete("/{task}/improving", response_model=replies.Improvement)
def stop_improving(host: TheHost, task: TaskName, backbone: Backbone = None) -> Any:
    return host.runtime.continual.stop(task, backbone=backbone)
