"""`job`: a running host's queue."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from agent_runtime.cli import options, output
from agent_runtime.cli.request_options import from_jobs
from agent_runtime.cli.session import INTERRUPTED, opened
from agent_runtime.formats.figures import counted, score
from agent_runtime.requests.commands import JOBS

if TYPE_CHECKING:
    from agent_runtime import Client
    from agent_runtime.api.replies import Job

app = typer.Typer(no_args_is_help=True, help="Submit, list, follow and cancel a running host's jobs.")
Url = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="Else AGENT_RUNTIME_URL, or the bank's host.")
]
Kind = Literal["tune", "eval", "collect", "video", "run", "improve", "compare", "search"]
JobId = Annotated[int, typer.Argument(metavar="ID")]
Wait = Annotated[bool, typer.Option("--wait", help="Follow it to its end. Exit with 1 unless it succeeds.")]


@contextmanager
def _connected(context: typer.Context, url: str | None) -> Iterator[Client]:
    from agent_runtime import Client
    from agent_runtime.api import discovery

    with opened(context) as runtime:
        url, token = (url, None) if url else discovery.find(runtime.bank)
        with Client(url, token) as client:
            yield client


@app.command()
@from_jobs(JOBS.values())
def submit(
    context: typer.Context,
    kind: Annotated[Kind, typer.Argument(case_sensitive=False)],
    task: Annotated[str, typer.Argument(metavar="TASK", help="Or a script, an item, or tasks with commas.")],
    given: dict[str, Any],
    wait: Wait = False,
    url: Url = None,
    as_json: options.Json = False,
) -> None:
    """Queue a job. The options are those of the command of the same name."""
    with _connected(context, url) as client:
        if kind == "run":
            with (
                nullcontext()
                if url
                else _with_lines(context, task, given.get("planner"), given.get("backbone"))
            ):
                job = client.run(_script(task), **given)
        elif kind == "compare":
            optimizers = [name for names in given.pop("optimizers", []) for name in names.split(",")]
            job = client.compare(task.split(","), optimizers, **given)
        elif kind == "improve":
            from agent_runtime.planning.script.parser import has_script_suffix

            job = client.improve(_script(task) if has_script_suffix(task) else task, **given)
        else:
            job = client.submit(kind, task, **given)
        job = _followed(client, job.id) if wait else job
    _report(job, as_json, wait)


@app.command()
def show(
    context: typer.Context, job_id: JobId, wait: Wait = False, url: Url = None, as_json: options.Json = False
) -> None:
    """Print a job's state and outcome."""
    with _connected(context, url) as client:
        job = _followed(client, job_id) if wait else client.job(job_id)
    _report(job, as_json, wait)


@app.command("list")
def list_jobs(
    context: typer.Context,
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="Else every task.")] = None,
    state: Annotated[
        Literal["queued", "running", "succeeded", "failed", "cancelled"] | None, typer.Option()
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=10**9)] = 100,
    url: Url = None,
    as_json: options.Json = False,
) -> None:
    """List jobs, newest first."""
    with _connected(context, url) as client:
        jobs = list(itertools.islice(client.jobs(task=task, state=state), limit))
    if as_json:
        output.print_json([job.model_dump() for job in jobs])
    else:
        rows = [(job.id, job.kind, job.task, job.state, _summary(job)) for job in jobs]
        output.print_table(("Job", "Kind", "Task", "State", "Note"), rows)


@app.command()
def cancel(context: typer.Context, job_id: JobId, url: Url = None, as_json: options.Json = False) -> None:
    """Stop a job, or take it off the queue."""
    with _connected(context, url) as client:
        job = client.cancel(job_id)
    _report(job, as_json, False)


def _script(given: str) -> str | dict[str, Any]:
    """A file is read here, since the host takes no paths."""
    from agent_runtime.planning.script import parser

    return parser.from_file(Path(given)).script.definition() if parser.names_file(given) else given


@contextmanager
def _with_lines(
    context: typer.Context, script: str, planner: str | None, backbone: str | None
) -> Iterator[None]:
    """The host is sent a script's keys, so its refusal is repeated here, where the lines are known."""
    from agent_runtime.api.client import HostError

    try:
        yield
    except HostError:
        with opened(context) as runtime:
            runtime.scripts.check(script, planner=planner, backbone=backbone)
        raise


def _followed(client: Client, job_id: int) -> Job:
    from agent_runtime.cli.progress import ProgressBars

    try:
        with ProgressBars() as bars:
            return client.wait(job_id, bars.show)
    except KeyboardInterrupt:
        print(f"Job {job_id} goes on. `agent-runtime job cancel {job_id}` stops it.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None


def _summary(job: Job) -> str:
    result = job.result or {}
    if "reason" in result:
        made = result["candidate_version"]
        return f"{'Nothing was stored' if made is None else f'Made version {made}'}. {result['reason']}"
    if job.kind == "search" and result:
        return result["verdict"]
    if job.kind == "run" and result:
        figure = score(result["success_rate"], result["interval"], "success")
        return f"Run {result['id']}: {figure} of {counted(result['episodes'], 'episode')} succeeded."
    if job.kind == "compare" and result:
        gains = {
            summary["optimizer"]: summary["relative_gain"]
            for summary in result["summaries"]
            if summary["split"] == "id"
        }
        figures = [f"{name} {gain['mean']:+.1%}" for name, gain in gains.items() if gain]
        return f"Mean gains: {', '.join(figures) or 'see --json'}."
    if job.kind == "collect" and result:
        params = "Scripts" if result.get("scripted") else f"Version {result['version']}"
        return f"{params} played {counted(result['episodes'], 'episode')}."
    if "mean" in result:
        figure = score(result["mean"], result["interval"], result["metric"])
        return f"{figure} over {counted(result['episodes'], 'episode')}."
    if job.state == "running" and job.progress:
        return f"{job.progress.stage}: {job.progress.done}/{job.progress.total}"
    return job.error or ""


def _report(job: Job, as_json: bool, must_succeed: bool) -> None:
    for warning in job.warnings or ():
        print(output.printable(warning), file=sys.stderr)
    if as_json:
        output.print_json(job.model_dump())
    else:
        print(output.printable(f"Job {job.id}, {job.kind} {job.task}: {job.state}. {_summary(job)}".rstrip()))
    if must_succeed and job.state != "succeeded":
        raise typer.Exit(1)
