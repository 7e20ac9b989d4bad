"""`task add`, `task list` and `task show`."""

from pathlib import Path
from typing import Annotated

import typer

from agent_runtime.cli import options, output
from agent_runtime.cli.session import opened

app = typer.Typer(no_args_is_help=True, help="Add, list and show tasks.")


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
def list_tasks(context: typer.Context, as_json: options.Json = False) -> None:
    """List the built-in tasks and those in the bank."""
    with opened(context) as runtime:
        tasks = [entry.as_json() for entry in runtime.tasks()]
    if as_json:
        output.print_json(tasks)
        return
    keys = ("world", "name", "prompt", "horizon", "metric")
    rows = [[*(task[key] for key in keys), "built in" if task["builtin"] else "added"] for task in tasks]
    output.print_table([*map(str.capitalize, keys), "Source"], rows)


@app.command()
def show(
    context: typer.Context,
    task: options.Task,
    backbone: options.Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Print a task as YAML that `task add` accepts."""
    import yaml

    with opened(context) as runtime:
        entry = runtime.task(task)
        active = [skill for skill in runtime.skills(task, backbone=backbone) if skill.active]
    if as_json:
        output.print_json(entry.as_json() | {"active": {skill.backbone: skill.version for skill in active}})
        return
    for skill in active:
        print(f"# Version {skill.version} is active on {skill.backbone}.")
    definition = entry.task.definition()
    if entry.task.prompt.text is None:
        definition["prompt"] = {kind: str(entry.folder / path) for kind, path in definition["prompt"].items()}
    print(yaml.safe_dump(definition, sort_keys=False, default_flow_style=None, allow_unicode=True), end="")
