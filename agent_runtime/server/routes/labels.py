"""Labels."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, File, Query, Response, UploadFile

from agent_runtime.api import bodies, replies
from agent_runtime.contracts.task import MAX_HORIZON
from agent_runtime.feedback.label_model import MAX_SUGGESTIONS
from agent_runtime.server.host import TheHost
from agent_runtime.server.routes.shared import (
    DEFAULT_PAGE_SIZE,
    FILE_REPLY,
    Backbone,
    Limit,
    Number,
    Page,
    TaskName,
    download,
    received,
    with_warnings,
)

router = APIRouter(prefix="/api", tags=["labels"])


@router.post("/labels", response_model=replies.Label, status_code=201)
def add_label(host: TheHost, label: bodies.NewLabel) -> Any:
    """It replaces the episode's mark, or an earlier comparison of the same two."""
    return host.runtime.labels.add(**label.model_dump())


@router.delete("/labels/{label}", response_model=replies.Label)
def remove_label(host: TheHost, label: Number) -> Any:
    return host.runtime.labels.remove(label)


@router.get("/tasks/{task}/labels", response_model=list[replies.Label])
def list_labels(host: TheHost, task: TaskName, page: Page) -> Any:
    return page.of(lambda offset, limit: host.runtime.labels.of(task, offset=offset, limit=limit))


@router.get("/tasks/{task}/segments", response_model=list[replies.SegmentPair])
def draw_segments(
    host: TheHost,
    task: TaskName,
    limit: Limit = DEFAULT_PAGE_SIZE,
    steps: Annotated[int | None, Query(ge=1, le=MAX_HORIZON)] = None,
) -> Any:
    """Pairs to compare, drawn afresh from the kept episodes. Each, with a `label`, can be posted as one."""
    return host.runtime.labels.segment_pairs(task, limit, steps)


@router.get("/tasks/{task}/labels/suggestions", response_model=list[replies.EpisodePair])
def suggest_pairs(
    host: TheHost,
    task: TaskName,
    limit: Annotated[int, Query(ge=1, le=MAX_SUGGESTIONS)] = 10,
    backbone: Backbone = None,
) -> Any:
    """The pairs of unlabelled episodes whose comparison would teach most, the best first."""
    return host.runtime.labels.suggest(task, limit, backbone=backbone)


@router.get("/tasks/{task}/labels/check", response_model=replies.LabelFit)
def check_labels(host: TheHost, task: TaskName, backbone: Backbone = None) -> Any:
    """How well a reward model of the labels predicts those that it has not seen."""
    return host.runtime.labels.check(task, backbone=backbone)


@router.get("/tasks/{task}/labels/export", **FILE_REPLY)
def export_labels(host: TheHost, task: TaskName, format: Literal["csv", "jsonl"] = "csv") -> Response:
    return download(f"{task}-labels.{format}", partial(host.runtime.labels.export_file, task))


@router.post("/tasks/{task}/labels/file", response_model=replies.Imported, status_code=201)
@with_warnings
def upload_labels(
    host: TheHost, task: TaskName, file: Annotated[UploadFile, File(description="A .csv or .jsonl file.")]
) -> Any:
    """All of the file's labels, or none."""
    with received(file) as path:
        return {"labels": host.runtime.labels.import_file(task, path)}
