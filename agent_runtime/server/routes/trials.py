"""Blind trials."""

from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Response

from agent_runtime.api import bodies, replies
from agent_runtime.server.host import TheHost
from agent_runtime.server.routes.shared import FILE_REPLY, Number, TaskName, download
from latent_store.blind_trials import Side

router = APIRouter(prefix="/api", tags=["blind trials"])


@router.get("/tasks/{task}/trials", response_model=list[replies.Trial])
def list_trials(host: TheHost, task: TaskName) -> Any:
    return host.runtime.blind_trials.of(task)


@router.get("/trials/{trial}", response_model=replies.Trial)
def get_trial(host: TheHost, trial: Number) -> Any:
    return host.runtime.blind_trials.get(trial)


@router.get("/trials/{trial}/pairs/{pair}/{side}", **FILE_REPLY)
def watch_side(
    host: TheHost, trial: Number, pair: Number, side: Side, format: Literal["mp4", "npz"] = "mp4"
) -> Response:
    """One episode of a pair. Pairs count from 0."""
    left, right = host.runtime.blind_trials.stored_pair(trial, pair)
    return download(f"{side}.{format}", partial(host.runtime.archive.save, left if side == "left" else right))


@router.put("/trials/{trial}/pairs/{pair}", response_model=replies.Trial)
def judge_pair(host: TheHost, trial: Number, pair: Number, judgement: bodies.Judgement) -> Any:
    """The trial closes once its outcome is certain, and a candidate that wins becomes active."""
    return host.runtime.blind_trials.judge(trial, pair, judgement.choice)


@router.delete("/trials/{trial}", response_model=replies.Trial)
def dismiss_trial(host: TheHost, trial: Number) -> Any:
    """Close it undecided. Its candidate stays in the bank, inactive."""
    return host.runtime.blind_trials.dismiss(trial)
