"""Episodes and demonstrations."""

from contextlib import ExitStack
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, File, Query, Response, UploadFile

from agent_runtime.api import replies
from agent_runtime.contracts.task import MAX_HORIZON
from agent_runtime.library.episodes import Listed
from agent_runtime.requests.arguments import MAX_INT64
from agent_runtime.server.host import TheHost
from agent_runtime.server.routes.shared import (
    FILE_REPLY,
    Backbone,
    Number,
    Page,
    TaskName,
    download,
    received,
    with_warnings,
)

router = APIRouter(prefix="/api", tags=["episodes"])


@router.get("/tasks/{task}/episodes", response_model=list[replies.Episode])
def list_episodes(
    host: TheHost,
    task: TaskName,
    page: Page,
    source: Listed = "policy",
    version: Annotated[int | None, Query(ge=0, le=MAX_INT64)] = None,
    labelled: bool | None = None,
    backbone: Backbone = None,
) -> Any:
    """Those that are kept whole: the newest batch first, and those that share a start together."""
    fetch = partial(host.runtime.archive.of, task, source=source, version=version, labelled=labelled)
    return page.of(lambda offset, limit: fetch(offset=offset, limit=limit, backbone=backbone))


@router.get("/episodes/{episode}", response_model=replies.Episode)
def get_episode(host: TheHost, episode: Number) -> Any:
    return host.runtime.archive.get(episode)


@router.get("/episodes/{episode}/export", **FILE_REPLY)
def export_episode(
    host: TheHost,
    episode: Number,
    format: Literal["mp4", "npz"] = "mp4",
    start: Annotated[int, Query(ge=0, le=MAX_HORIZON)] = 0,
    steps: Annotated[int | None, Query(ge=1, le=MAX_HORIZON)] = None,
) -> Response:
    """Its video, or its arrays: whole, or a segment."""
    archive = host.runtime.archive
    save = partial(archive.save, archive.get(episode), start=start, steps=steps)
    return download(f"episode-{episode}.{format}", save)


@router.post("/tasks/{task}/dataset/file", response_model=replies.Dataset, status_code=201)
@with_warnings
def upload_dataset(
    host: TheHost,
    task: TaskName,
    file: Annotated[UploadFile, File(description="A Minari data set's folder, as a .zip file.")],
    backbone: Backbone = None,
) -> Any:
    """All of its episodes, or none."""
    with received(file) as path:
        return host.runtime.datasets.import_minari(task, path, backbone=backbone)


@router.get("/tasks/{task}/dataset/export", **FILE_REPLY)
def export_dataset(host: TheHost, task: TaskName) -> Response:
    """The kept episodes as a Minari data set, zipped."""
    return download(f"{task}-v0.zip", partial(host.runtime.datasets.export_minari, task))


@router.post("/tasks/{task}/demonstrations/file", response_model=replies.Episode, status_code=201)
def upload_demonstration(
    host: TheHost,
    task: TaskName,
    file: Annotated[list[UploadFile], File(description="One or more .npz or .safetensors files.")],
    backbone: Backbone = None,
) -> Any:
    """All of the files' demonstrations, or none. It answers with the first."""
    with ExitStack() as uploads:
        paths = [uploads.enter_context(received(upload)) for upload in file]
        return host.runtime.demonstrations.import_files(task, paths, backbone=backbone)[0]


@router.delete("/episodes/{episode}", response_model=replies.Episode)
def remove_demonstration(host: TheHost, episode: Number) -> Any:
    """Only demonstrations can be removed."""
    return host.runtime.demonstrations.remove(episode)
