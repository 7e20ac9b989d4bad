"""The bank as a whole: pruning it, and sharing its skills."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, File, Query, Response, UploadFile

from agent_runtime.api import bodies, replies
from agent_runtime.requests.fields import ClashChoice, parse_renames
from agent_runtime.server.host import TheHost
from agent_runtime.server.routes.shared import FILE_REPLY, Backbone, download, received, with_warnings

router = APIRouter(prefix="/api/bank", tags=["bank"])


@router.get("/removed", response_model=list[replies.RemovedTask])
def list_removed_tasks(host: TheHost) -> Any:
    return [{"task": task, "removed_at": when} for task, when in host.runtime.removed_tasks().items()]


@router.post("/prune", response_model=replies.Pruned)
def prune_bank(host: TheHost, terms: bodies.Prune) -> Any:
    """Delete removed tasks for good, and drop videos and the steps of unlabelled episodes."""
    return host.runtime.prune_bank(**terms.model_dump())


@router.get("/export", **FILE_REPLY)
def export_skills(
    host: TheHost,
    skill: Annotated[list[str] | None, Query(description="`TASK` or `TASK@N`. Else every task.")] = None,
    all_versions: bool = False,
    backbone: Backbone = None,
) -> Response:
    """A zip of skills, with their tasks and prompt files."""
    write = partial(
        host.runtime.export_skills, skills=skill or (), all_versions=all_versions, backbone=backbone
    )
    return download("skills.zip", write)


@router.post("/file", response_model=replies.ImportedSkills)
@with_warnings
def import_skills(
    host: TheHost,
    file: Annotated[UploadFile, File(description="A zip from an export.")],
    rename: Annotated[list[str] | None, Query(description="`OLD=NEW`.")] = None,
    prefix: str = "",
    on_clash: ClashChoice = "refuse",
    dry_run: bool = False,
    backbone: Backbone = None,
) -> Any:
    """Store all of a set of skills, or nothing."""
    with received(file) as path:
        return host.runtime.import_skills(
            path,
            rename=parse_renames(rename),
            prefix=prefix,
            on_clash=on_clash,
            dry_run=dry_run,
            backbone=backbone,
        )
