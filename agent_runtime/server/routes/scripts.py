"""Plans, built-in scripts, and finished runs of scripts."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, PlainTextResponse

from agent_runtime.api import bodies, replies
from agent_runtime.formats import yaml_files
from agent_runtime.planning.plan import PlanResult
from agent_runtime.planning.records import Outcome
from agent_runtime.planning.results import RunResult
from agent_runtime.server.host import TheHost
from agent_runtime.server.routes.shared import FILE_REPLY, Number, Page

router = APIRouter(prefix="/api", tags=["scripts"])


@router.post("/plans", response_model=PlanResult)
def make_plan(host: TheHost, wish: bodies.NewPlan) -> Any:
    """Nothing is played or stored."""
    return host.runtime.plan(**wish.model_dump())


@router.get("/scripts", response_model=list[replies.Script])
def list_scripts(host: TheHost) -> Any:
    """Those built into the configured world."""
    return [{"name": name, "text": file.read_text()} for name, file in host.runtime.scripts.builtin().items()]


@router.get("/runs", response_model=list[replies.Run])
def list_runs(host: TheHost, page: Page) -> Any:
    """Newest first, from jobs and commands alike."""
    return page.of(lambda offset, limit: host.runtime.scripts.runs(offset=offset, limit=limit))


@router.get("/runs/{run}", response_model=RunResult)
def get_run(host: TheHost, run: Number) -> Any:
    return host.runtime.scripts.get(run)


@router.get("/runs/{run}/script", response_class=PlainTextResponse)
def get_run_script(host: TheHost, run: Number) -> str:
    """As YAML, and as it was played."""
    with host.bank.read() as transaction:
        return yaml_files.dumped(transaction.script_runs.get(run).script)


@router.get("/runs/{run}/episodes", response_model=list[Outcome])
def list_outcomes(host: TheHost, run: Number, page: Page) -> Any:
    """Each episode's timeline and plans."""
    return page.of(lambda offset, limit: host.runtime.scripts.outcomes(run, offset=offset, limit=limit))


@router.get("/runs/{run}/episodes/{episode}", response_model=Outcome)
def get_outcome(host: TheHost, run: Number, episode: str) -> Any:
    """`episode` is a position from 0, `first-failure` or `first-success`."""
    return host.runtime.scripts.outcome(run, episode)


@router.get("/runs/{run}/episodes/{episode}/video", **FILE_REPLY)
def film_episode(host: TheHost, run: Number, episode: str) -> Response:
    """With captions, as MP4. The episode is played again from its actions."""
    return Response(host.runtime.scripts.film(run, episode), media_type="video/mp4")


@router.get("/runs/{run}/video", **FILE_REPLY)
def get_film(host: TheHost, run: Number) -> Response:
    """The first episode with captions, as MP4."""
    return FileResponse(host.runtime.scripts.video(run), media_type="video/mp4")
