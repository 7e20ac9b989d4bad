"""A task's skills."""

import threading
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, File, Query, Response, UploadFile
from fastapi.responses import FileResponse

from agent_runtime.api import bodies, replies
from agent_runtime.formats import skill_files
from agent_runtime.runs.statistics import estimate
from agent_runtime.server.host import TheHost
from agent_runtime.server.routes.shared import (
    FILE_REPLY,
    Backbone,
    Number,
    Page,
    TaskName,
    download,
    prompt_kind,
    received,
    with_warnings,
)
from agent_runtime.server.videos import comparison_file
from agent_runtime.tuning.evaluation import EVALUATING
from latent_store import MissingError

router = APIRouter(prefix="/api/tasks/{task}", tags=["skills"])
IfActive = Annotated[int | None, Query(ge=0, description="Refuse unless this version is the active one.")]
MAX_EVALUATIONS = 50
_plotting = threading.Lock()  # Matplotlib is not thread-safe.


@router.get("/skills", response_model=list[replies.Skill])
def list_skills(host: TheHost, task: TaskName, page: Page, backbone: Backbone = None) -> Any:
    """Every version, on every backbone unless one is named. A task that was never used has none."""
    full_name = host.runtime.task(task).task.full_name
    fingerprint = host.runtime.catalog.backbone(backbone).fingerprint if backbone else None
    with host.bank.read() as transaction:
        return page.of(partial(transaction.skills.page, full_name, fingerprint))


@router.post("/skills", response_model=replies.Skill, status_code=201)
@with_warnings
def register_skill(host: TheHost, task: TaskName, skill: bodies.NewSkill, backbone: Backbone = None) -> Any:
    """Store the next version and make it active, with no trial."""
    backbone = skill.backbone or backbone
    return host.runtime.register(task, prompt=skill.prompt, latent=skill.latent, backbone=backbone)


@router.post("/skills/file", response_model=replies.Skill, status_code=201)
@with_warnings
def upload_skill(
    host: TheHost,
    task: TaskName,
    file: Annotated[
        UploadFile, File(description="A .safetensors or .npy latent, a video, or a .npz episode.")
    ],
    backbone: Backbone = None,
) -> Any:
    """Register a latent or a video prompt."""
    with received(file) as path:
        if path.suffix.lower() in (*skill_files.SUFFIXES, ".pkl", ".pt", ".pth"):
            return host.runtime.register(task, file=path, backbone=backbone)
        if prompt_kind(path) == "demonstration":
            return host.runtime.register(task, demonstration=path, backbone=backbone)
        return host.runtime.register(task, video=path, backbone=backbone)


@router.get("/skills/{version}", response_model=replies.SkillDetail)
def get_skill(host: TheHost, task: TaskName, version: Number, backbone: Backbone = None) -> Any:
    skill = host.runtime.skill(task, version, backbone=backbone)
    return vars(skill) | {"latent": skill.latent.tolist()}


@router.get("/skills/{version}/evaluations", response_model=list[replies.Evaluation])
def list_evaluations(host: TheHost, task: TaskName, version: Number, backbone: Backbone = None) -> Any:
    """The latest 50, from jobs and commands alike, the newest first."""
    skill = host.runtime.skill(task, version, backbone=backbone)
    with host.bank.read() as transaction:
        batches = transaction.episodes.evaluations(skill.lineage, version, EVALUATING, MAX_EVALUATIONS)
    return [
        vars(batch)
        | vars(estimate(batch.scores, batch.definition["metric"] == "success"))
        | {"metric": batch.definition["metric"], "episodes": len(batch.scores)}
        for batch in batches
    ]


@router.get("/skills/{version}/export", **FILE_REPLY)
def export_skill(
    host: TheHost,
    task: TaskName,
    version: Number,
    format: Literal["safetensors", "npy"] = "safetensors",
    backbone: Backbone = None,
) -> Response:
    write = partial(host.runtime.export, task, version=version, backbone=backbone)
    return download(f"{task}-{version}.{format}", write)


@router.get("/skills/{version}/curve", **FILE_REPLY)
def get_curve(host: TheHost, task: TaskName, version: Number, backbone: Backbone = None) -> Response:
    """The learning curve, as PNG."""
    with _plotting:
        return download(
            "curve.png", partial(host.runtime.save_plot, task, version=version, backbone=backbone)
        )


@router.get("/skills/{version}/video", **FILE_REPLY)
def get_comparison(host: TheHost, task: TaskName, version: Number, backbone: Backbone = None) -> Response:
    """Before and after, as MP4, once a `video` job has filmed them."""
    name = comparison_file(host.runtime.skill(task, version, backbone=backbone))
    if not host.bank.files.size(name):
        raise MissingError(f"Version {version} has not been filmed. Submit a job of the kind `video`.")
    return FileResponse(host.bank.files.folder / name, media_type="video/mp4")


@router.post("/skills/{version}/promote", response_model=replies.Skill)
@with_warnings
def promote(
    host: TheHost, task: TaskName, version: Number, backbone: Backbone = None, if_active: IfActive = None
) -> Any:
    """Make a version active, with no trial."""
    return host.runtime.skill_library.promote(
        host.runtime.task_library.bound(task, backbone), version, if_active
    )


@router.put("/skills/{version}/note", response_model=replies.Skill)
def put_note(host: TheHost, task: TaskName, version: Number, body: bodies.Note) -> Any:
    return host.runtime.note(task, version, body.note, backbone=body.backbone)


@router.post("/rollback", response_model=replies.Skill)
@with_warnings
def roll_back(host: TheHost, task: TaskName, backbone: Backbone = None, if_active: IfActive = None) -> Any:
    """Undo the latest promotion that still stands."""
    return host.runtime.skill_library.rollback(host.runtime.task_library.bound(task, backbone), if_active)


@router.get("/history", response_model=list[replies.Activation])
def get_history(host: TheHost, task: TaskName, backbone: Backbone = None) -> Any:
    """Promotions and rollbacks, oldest first."""
    return host.runtime.history(task, backbone=backbone)
