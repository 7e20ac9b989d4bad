"""`task`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_runtime.cli import options, output
from agent_runtime.cli.session import opened
from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.formats import yaml_files
from agent_runtime.formats.figures import counted

if TYPE_CHECKING:
    from agent_runtime.library.housekeeping import Removal
    from latent_store import Improvement

app = typer.Typer(no_args_is_help=True, help="Add, list, show, remove and restore tasks.")


@app.command()
def add(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The task, in YAML.")],
    backbone: options.Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Add a task, or a new revision of one."""
    with opened(context) as runtime:
        entry = runtime.add_task(file, backbone=backbone)
    if as_json:
        output.print_json(entry.as_json())
    else:
        print(f"{entry.task.full_name} is at revision {entry.as_json()['revision']}.")


@app.command("list")
def list_tasks(
    context: typer.Context,
    removed: Annotated[bool, typer.Option("--removed", help="List those that can be restored.")] = False,
    as_json: options.Json = False,
) -> None:
    """List the built-in tasks and those in the bank."""
    if removed:
        _list_removed(context, as_json)
        return
    with opened(context) as runtime:
        tasks = [entry.as_json() for entry in runtime.tasks()]
    if as_json:
        output.print_json(tasks)
        return
    keys = ("world", "name", "prompt", "horizon", "metric")
    rows = [[*(task[key] for key in keys), "built in" if task["builtin"] else "added"] for task in tasks]
    output.print_table([*map(str.capitalize, keys), "Source"], rows)


def _list_removed(context: typer.Context, as_json: bool) -> None:
    with opened(context) as runtime:
        removed = runtime.removed_tasks()
    if as_json:
        output.print_json([{"task": task, "removed_at": when} for task, when in removed.items()])
    else:
        output.print_table(("Task", "Removed"), removed.items())


@app.command()
def remove(
    context: typer.Context,
    task: options.Task,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what depends on it.")] = False,
    as_json: options.Json = False,
) -> None:
    """Take a task out of lists, plans and searches. `task restore` undoes that, until `bank prune`."""
    with opened(context) as runtime:
        asks = not (yes or dry_run)
        if asks:
            _confirm(runtime.remove_task(task, dry_run=True))
        removal = runtime.remove_task(task, dry_run=dry_run)
    lines = [] if asks else _dependents(removal)
    if removal.removed:
        lines.append(f"Removed. `agent-runtime task restore {removal.task}` undoes that, until `bank prune`.")
    output.print_either(as_json, vars(removal), "\n".join(lines))


def _confirm(removal: Removal) -> None:
    output.say("\n".join(_dependents(removal)))
    print("Remove it? [y/N] ", end="", flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if answer.strip().lower() not in ("y", "yes"):
        print(end="" if answer else "\n")
        raise AgentRuntimeError("Nothing was removed. Answer yes, or give --yes.")


def _dependents(removal: Removal) -> list[str]:
    lines = [
        f"{removal.task} has {counted(removal.skills, 'skill')}, "
        f"{counted(removal.episodes, 'kept episode')}, "
        f"{counted(removal.labels, 'label')} and {counted(removal.demonstrations, 'demonstration')}."
    ]
    if removal.provides:
        lines.append(f"Plans may use it to get {', '.join(removal.provides)}, and will do without it.")
    if removal.transfers:
        lines.append(f"These were copied from it, and stay whole: {', '.join(removal.transfers)}.")
    if removal.plans:
        lines.append(f"These improved plans play a skill of its: {', '.join(removal.plans)}.")
    if removal.jobs:
        lines.append(f"Removing it cancels these jobs: {', '.join(map(str, removal.jobs))}.")
    if removal.improving:
        lines.append("Removing it suspends its continual tuning.")
    return lines


@app.command()
def restore(context: typer.Context, task: options.Task, as_json: options.Json = False) -> None:
    """Bring back a removed task, with its skills, labels and demonstrations."""
    with opened(context) as runtime:
        entry = runtime.restore_task(task)
    output.print_either(as_json, entry.as_json(), f"{entry.task.full_name} is restored.")


@app.command()
def show(
    context: typer.Context,
    task: options.Task,
    backbone: options.Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Print a task as YAML that `task add` accepts."""

    with opened(context) as runtime:
        entry = runtime.task(task)
        active = [skill for skill in runtime.skills(task, backbone=backbone) if skill.active]
        marks = runtime.continual.status(task)
    if as_json:
        versions = {skill.backbone: skill.version for skill in active}
        output.print_json(entry.as_json() | {"active": versions, "improving": [vars(mark) for mark in marks]})
        return
    for mark in marks:
        print(output.printable(f"# {_improvement(mark)}"))
    for skill in active:
        print(output.printable(f"# Version {skill.version} is active on {skill.backbone}."))
    definition = entry.task.definition()
    if entry.task.prompt_file:
        definition["prompt"] = {kind: str(entry.folder / path) for kind, path in definition["prompt"].items()}
    print(yaml_files.dumped(definition), end="")


@app.command("keep-improving")
def keep_improving(
    context: typer.Context,
    task: options.Task,
    budget: Annotated[int | None, typer.Option(metavar="N", help="Episodes to spend. Else 50,000.")] = None,
    patience: Annotated[
        int | None, typer.Option(metavar="N", help="Lost trials in a row that end it. Else 2.")
    ] = None,
    stop: Annotated[bool, typer.Option("--stop", help="Take the mark off.")] = False,
    backbone: options.Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Mark a task, so that `serve` spends its idle time tuning it."""
    terms = {key: value for key, value in (("budget", budget), ("patience", patience)) if value is not None}
    with opened(context) as runtime:
        continual = runtime.continual
        if stop and terms:
            print("With --stop, --budget and --patience have no effect.")
        mark = (
            continual.stop(task, backbone=backbone)
            if stop
            else continual.start(task, backbone=backbone, **terms)
        )
    output.print_either(as_json, vars(mark), _improvement(mark))


def _improvement(mark: Improvement) -> str:
    spent = f"{mark.spent:,} of {mark.budget:,} episodes spent"
    return f"Continual tuning on {mark.backbone}: {mark.state}, {spent}."
