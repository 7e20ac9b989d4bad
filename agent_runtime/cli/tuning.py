"""`demo`, `tune`, `eval` and `collect`."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_runtime.cli import options, output
from agent_runtime.cli.request_options import from_request
from agent_runtime.cli.session import opened
from agent_runtime.cli.tuning_reports import print_evaluation, print_tuning
from agent_runtime.contracts import AgentRuntimeError, Split
from agent_runtime.formats import user_files
from agent_runtime.requests import arguments
from agent_runtime.requests.commands import CollectRequest, EvalRequest, TuneRequest

if TYPE_CHECKING:
    from agent_runtime.runtime import Runtime
    from agent_runtime.tuning.evaluation import Evaluation
    from agent_runtime.tuning.results import TuneResult

DEMO_BUDGET = 768


def demo(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For its bank, plot and video.")] = Path("demo"),
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Tune a first skill from a text prompt, and leave a plot and a video."""
    plot = out / "curve.png"
    video = out / "before_after.mp4"
    with opened(context, workers, out / "skills.db", partial(_report, as_json)) as runtime:
        task = runtime.demo_task()
        _check_outputs(runtime, task, plot, video)
        prompt = runtime.task(task).task.definition().get("prompt")
        print(f"Tuning {task} from the prompt {prompt!r}. The policy stays frozen.")
        # Always from the prompt, so that a second demo shows the same story as the first.
        result = runtime.tune(task, prompt=prompt, budget=DEMO_BUDGET)
        _save_media(runtime, result, plot, video, seed=0, typical=True)
        bank = runtime.bank.name
    _report(as_json, result, plot, video)
    if not as_json:
        program = f"{shlex.quote(_program())} --bank {shlex.quote(bank)}"
        print(f"\nWatch three typical worlds in {video}, and then try one of these:")
        print(f"  {program} serve    # see the skill on the web page")
        print(f"  {program} eval {task} --split ood    # score it where it never trained")
        print("To tune a policy of your own, follow docs/first-hour.md.")


def _program() -> str:
    """As the user must type it: `make demo` activates no environment."""
    installed = Path(sys.executable).with_name("agent-runtime")
    return (
        "agent-runtime"
        if shutil.which("agent-runtime") or not installed.exists()
        else os.path.relpath(installed)
    )


@from_request
def tune(
    context: typer.Context,
    request: TuneRequest,
    save_plot: options.SavePlot = None,
    save_video: options.SaveVideo = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Improve a task's skill, and promote the result if it wins its trial.

    Tuning starts from the active skill, or from --start, --prompt or --video. If it is stopped, the same
    command resumes it.
    """
    with opened(context, workers, salvage=partial(_report, as_json)) as runtime:
        _check_outputs(runtime, request.task, save_plot, save_video, backbone=request.backbone)
        result = runtime.execute(request)
        _save_media(runtime, result, save_plot, save_video, request.seed)
    _report(as_json, result, save_plot, save_video)


@from_request
def evaluate(
    context: typer.Context,
    request: EvalRequest,
    save_plot: options.SavePlot = None,
    save_video: options.SaveVideo = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Score a skill on seeds that tuning never sees."""
    from agent_runtime.media import outputs

    with opened(context, workers, salvage=partial(_report_scores, as_json)) as runtime:
        task = request.task
        backbone = request.backbone
        if request.skill is not None and (save_plot or save_video):
            raise AgentRuntimeError("A plot or a video shows the task's own skill, so leave out --skill.")
        _check_outputs(runtime, task, save_plot, save_video, request.split, backbone)
        result = runtime.execute(request)
        with outputs.keeping(result):
            if save_plot:
                runtime.save_plot(
                    task, save_plot, version=result.version, evaluated=result, backbone=backbone
                )
            if save_video:
                runtime.save_video(
                    task,
                    save_video,
                    after=result.version,
                    split=request.split,
                    seed=request.seed,
                    backbone=backbone,
                )
    _report_scores(as_json, result, save_plot, save_video)


@from_request
def collect(
    context: typer.Context,
    request: CollectRequest,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Play episodes and keep them in the bank."""
    with opened(context, workers, salvage=partial(_report_scores, as_json)) as runtime:
        result = runtime.execute(request)
    _report_scores(as_json, result, request.save_clip)


def _check_outputs(
    runtime: Runtime,
    task: str,
    plot: Path | None,
    video: Path | None,
    split: Split = "id",
    backbone: str | None = None,
) -> None:
    arguments.destination(plot, user_files.PLOT_SUFFIXES)
    arguments.video_destination(video)
    if video:
        runtime.require_pictures(task, split=split, backbone=backbone)


def _save_media(
    runtime: Runtime,
    result: TuneResult,
    plot: Path | None,
    video: Path | None,
    seed: int,
    typical: bool = False,
) -> None:
    from agent_runtime.media import outputs

    task = result.task
    backbone = result.backbone
    with outputs.keeping(result):
        if plot:
            runtime.save_plot(task, plot, version=result.candidate_version, backbone=backbone)
        if video:
            runtime.save_video(
                task,
                video,
                before=result.start_version,
                after=result.candidate_version,
                seed=seed,
                backbone=backbone,
                typical=typical,
            )


def _report_scores(as_json: bool, result: Evaluation, *files: Path | None) -> None:
    if as_json:
        output.print_json(asdict(result))
    else:
        print_evaluation(result)
        _print_files(*files)


def _report(as_json: bool, result: TuneResult, plot: Path | None = None, video: Path | None = None) -> None:
    if as_json:
        files = {name: str(path) for name, path in (("plot", plot), ("video", video)) if path}
        output.print_json(asdict(result) | files)
    else:
        print_tuning(result)
        _print_files(plot, video)


def _print_files(*files: Path | None) -> None:
    for file in filter(None, files):
        print(f"Wrote {file}")
