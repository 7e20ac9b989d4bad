"""`plan`, `run` and `improve`."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent_runtime.cli import options, output, planning_reports
from agent_runtime.cli.request_options import from_request
from agent_runtime.cli.session import opened
from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.requests.commands import ImproveRequest, PlanGoalRequest, RunRequest

if TYPE_CHECKING:
    from agent_runtime.planning.records import Outcome
    from agent_runtime.planning.results import RunResult
    from agent_runtime.runtime import Runtime

log = logging.getLogger(__name__)


@from_request
def plan(
    context: typer.Context,
    request: PlanGoalRequest,
    tree: Annotated[bool, typer.Option("--tree", help="Show what takes what, and not the order.")] = False,
    as_json: options.Json = False,
) -> None:
    """Find the steps to an item. Nothing is played."""
    with opened(context) as runtime:
        found = runtime.execute(request)
    if as_json:
        output.print_json(asdict(found))
    else:
        planning_reports.print_plan(found, tree)


@from_request
def run(
    context: typer.Context,
    request: RunRequest,
    check: Annotated[bool, typer.Option("--check", help="Only check the script.")] = False,
    show: Annotated[
        str | None,
        typer.Option(
            metavar="EPISODE",
            help="Print and film this one in place of the first: N from 0, first-failure or first-success.",
        ),
    ] = None,
    replay: Annotated[
        bool, typer.Option("--replay", help="SCRIPT is the number of a finished run, to report again.")
    ] = False,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Play a script, or the plan for an item, on unseen worlds."""
    shown: Outcome | None = None

    def report(result: Any, video: Path | None = None) -> None:
        if as_json:
            output.print_json(asdict(result) | ({"shown": shown and asdict(shown)} if show else {}))
        else:
            planning_reports.print_run(result, shown, bool(show), video)

    with opened(context, workers, salvage=report) as runtime:
        scripts = runtime.scripts
        if check:
            checked = scripts.check(request.script, planner=request.planner, backbone=request.backbone)
        else:
            from agent_runtime.media.outputs import keeping

            result = _finished_run(runtime, request, show, replay)
            with keeping(result):
                shown = _shown(runtime, result, show)
                video = request.save_video if shown else None
                if shown and video and (show or replay):
                    scripts.save_video(result.id, video, episode=shown.position)
    if check:
        output.print_either(as_json, checked, "The script is sound.")
    else:
        report(result, video)


def _finished_run(runtime: "Runtime", request: RunRequest, show: str | None, replay: bool) -> "RunResult":
    """What cannot be shown is refused before any episode is played."""
    from agent_runtime.planning.scripts import episode_choice
    from agent_runtime.requests import arguments

    choice = episode_choice(show or 0)
    arguments.video_destination(request.save_video)
    if replay:
        if not (request.script.isdecimal() and len(request.script) < 20):
            raise AgentRuntimeError("With --replay, give the number of a run, as `run` printed it.")
        return runtime.scripts.result(int(request.script))
    if isinstance(choice, int) and choice >= request.episodes:
        raise AgentRuntimeError(f"--show counts from 0, so it must be below the {request.episodes} episodes.")
    if show and choice != 0 and request.save_video:
        script = runtime.scripts.parsed(request.script).script
        runtime.scripts.require_replay(runtime.catalog.world(runtime.catalog.world_name(script.world)))
    return runtime.execute(request.model_copy(update={"save_video": None}) if show else request)


def _shown(runtime: "Runtime", result: "RunResult", show: str | None) -> "Outcome | None":
    """None, with a warning, if there is no such episode: a run with no failure is no error."""
    from latent_store import MissingError

    if not show:
        return next(iter(runtime.scripts.outcomes(result.id, limit=1)), None)
    try:
        return runtime.scripts.outcome(result.id, show)
    except MissingError as error:
        log.warning("%s", error)
        return None


@from_request
def improve(
    context: typer.Context,
    request: ImproveRequest,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the plan's latest improvement.")] = False,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Improve a plan or a script. A change is kept only if the whole plan does better."""
    with opened(context, workers) as runtime:
        if undo:
            version = runtime.scripts.undo_improvement(
                request.goal, world=request.world, planner=request.planner, backbone=request.backbone
            )
        else:
            result = runtime.execute(request)
    if undo:
        output.print_either(as_json, {"plan_version": version}, f"The plan is back at version {version}.")
    elif as_json:
        output.print_json(asdict(result))
    else:
        planning_reports.print_improvement(result)
