"""Playing a demonstration, a move at a time."""

import base64
import io
from typing import Any

from fastapi import APIRouter
from PIL import Image

from agent_runtime.api import bodies, replies
from agent_runtime.feedback.live_play import LivePlay
from agent_runtime.server.host import TheHost

router = APIRouter(prefix="/api/plays", tags=["playing"])


def _scene(play: LivePlay) -> dict[str, Any]:
    picture = io.BytesIO()
    Image.fromarray(play.picture()).save(picture, "png")
    return {
        "picture": base64.b64encode(picture.getvalue()).decode(),
        "step": play.steps,
        "over": play.is_over,
        "events": dict(play.events),
        "inventory": dict(play.inventory),
    }


@router.post("", response_model=replies.Play, status_code=201)
def start_play(host: TheHost, request: bodies.NewPlay) -> Any:
    """Start an episode of the task, in a new world."""
    runtime = host.runtime
    bound_task, _ = runtime.skill_library.open(
        runtime.task_library.bound(request.task, request.backbone), None
    )
    play = LivePlay(host.bank, bound_task)
    return {
        "task": play.task.full_name,
        "horizon": play.task.horizon,
        "frames_per_second": play.world.frames_per_second,
        "controls": list(play.controls.values()),
        "scene": _scene(play),
        "idle_seconds": host.settings.session_idle_seconds,
        "id": host.plays.open(play),
    }


@router.get("/{play}", response_model=replies.Scene)
def get_scene(host: TheHost, play: str) -> Any:
    """It also keeps the play from ending while its player pauses."""
    with host.plays.using(play) as live:
        return _scene(live)


@router.post("/{play}/move", response_model=replies.Scene)
def make_move(host: TheHost, play: str, move: bodies.Move) -> Any:
    with host.plays.using(play) as live:
        live.move(move.control)
        return _scene(live)


@router.post("/{play}/save", response_model=replies.Episode, status_code=201)
def save_play(host: TheHost, play: str) -> Any:
    """Keep the steps so far as a demonstration, and end the play."""
    with host.plays.using(play) as live:
        saved = live.save()
    host.plays.close(play)
    return saved


@router.delete("/{play}", status_code=204)
def discard_play(host: TheHost, play: str) -> None:
    host.plays.close(play)
