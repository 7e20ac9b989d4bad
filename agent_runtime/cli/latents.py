"""`latent`: the skills in the bank."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent_runtime.cli import options, output
from agent_runtime.cli.request_options import from_request
from agent_runtime.cli.session import opened
from agent_runtime.formats.figures import counted, score
from agent_runtime.requests.commands import SearchRequest

if TYPE_CHECKING:
    from latent_store import Skill

app = typer.Typer(no_args_is_help=True, help="List, search, register, export, promote and roll back skills.")


def _as_json(skill: Skill) -> dict[str, Any]:
    nested = {key: asdict(value) for key in ("copied_from", "score") if (value := getattr(skill, key))}
    return {key: value for key, value in vars(skill).items() if key != "latent"} | nested


def _source(skill: Skill) -> object:
    if (source := skill.copied_from) is None:
        return skill.parent
    return f"{source.task}@{source.version}" + (f" in {source.file}" if source.file else "")


def _score(skill: Skill) -> str:
    if (known := skill.score) is None:
        return ""
    return f"{score(known.mean, known.interval, known.metric)}, revision {known.task_revision}"


def _report_active(skill: Skill, as_json: bool) -> None:
    if as_json:
        output.print_json(_as_json(skill))
    else:
        output.say(f"Version {skill.version} of {skill.task} is active on {skill.backbone}.")


@app.command("list")
def list_skills(
    context: typer.Context,
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="Else every task.")] = None,
    backbone: Annotated[str | None, typer.Option(metavar="NAME", help="Else every backbone.")] = None,
    as_json: options.Json = False,
) -> None:
    """List every stored version, with where it came from and its score at its own task."""
    with opened(context) as runtime:
        skills = runtime.skills(task, backbone=backbone)
    if as_json:
        output.print_json([_as_json(skill) for skill in skills])
    elif not skills:
        bank = output.printable(runtime.bank.name)
        print(f"No skills yet in {bank}. `agent-runtime tune TASK` makes one.")
    else:
        models = Counter(name for name, _ in {(skill.backbone, skill.fingerprint) for skill in skills})
        output.print_table(
            ("Task", "Backbone", "Version", "Score", "From", "Optimizer", "Note"),
            [
                (
                    skill.task,
                    skill.backbone + (f" {skill.fingerprint[:8]}" if models[skill.backbone] > 1 else ""),
                    f"{skill.version}{' active' * skill.active}{' damaged' * skill.damaged}",
                    _score(skill),
                    _source(skill),
                    skill.optimizer,
                    " | ".join(filter(None, [skill.note, skill.reason])),
                )
                for skill in skills
            ],
        )


@app.command()
@from_request
def search(
    context: typer.Context,
    request: SearchRequest,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Find the bank's best skill for a task, by racing a shortlist against the task's own.

    The winner is listed first. No skill is stored or promoted.
    """
    with opened(context, workers) as runtime:
        result = runtime.execute(request)
    if as_json:
        output.print_json([asdict(placing) for placing in result.ranking])
        return
    rows = [
        (
            f"{placing.task}@{placing.version}",
            score(placing.mean, placing.interval, result.metric),
            "its own" if placing.own else score(placing.gain, None, result.metric, "+"),
            placing.episodes,
        )
        for placing in result.ranking
    ]
    output.print_table(("Skill", f"Score at {result.task}", "Gain", "Episodes"), rows)
    output.say(f"\n{result.verdict} Used {counted(result.episodes, 'episode')}.")


@app.command()
def note(
    context: typer.Context,
    task: options.Task,
    version: Annotated[int, typer.Argument(metavar="N", help="The version.")],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="An empty one takes the note off.")],
    backbone: options.Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Give a version a note, which is listed and exported with it."""
    with opened(context) as runtime:
        skill = runtime.note(task, version, text, backbone=backbone)
    sentence = f"Version {skill.version} of {skill.task} has {'its' if skill.note else 'no'} note."
    output.print_either(as_json, _as_json(skill), sentence)


@app.command()
def register(
    context: typer.Context,
    task: options.Task,
    file: Annotated[
        Path | None, typer.Option("--file", metavar="FILE", help="A .safetensors or .npy latent.")
    ] = None,
    prompt: options.Prompt = None,
    video: options.Video = None,
    demonstration: options.Demonstration = None,
    backbone: options.Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Store a latent from a file or a prompt, and make it active."""
    with opened(context) as runtime:
        skill = runtime.register(
            task, file=file, prompt=prompt, video=video, demonstration=demonstration, backbone=backbone
        )
    _report_active(skill, as_json)


@app.command()
def export(
    context: typer.Context,
    task: options.Task,
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="A .safetensors or .npy skill, or a policy file such as a .zip."),
    ],
    version: options.Version = None,
    backbone: options.Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Write a skill for `latent register`, or fold it into a file of its policy's own library."""
    with opened(context) as runtime:
        skill = runtime.export(task, out, version=version, backbone=backbone)
    if as_json:
        output.print_json(_as_json(skill) | {"file": str(out)})
    else:
        untuned = ", an untuned prompt," if skill.origin == "prompt" else ""
        print(f"Wrote version {skill.version} of {skill.task}{untuned} to {out}.")


@app.command()
def promote(
    context: typer.Context,
    task: options.Task,
    version: Annotated[int, typer.Argument(metavar="N", help="The version.")],
    backbone: options.Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Make a version active, with no trial."""
    with opened(context) as runtime:
        skill = runtime.promote(task, version, backbone=backbone)
    _report_active(skill, as_json)


@app.command()
def rollback(
    context: typer.Context,
    task: options.Task,
    backbone: options.Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Undo the latest promotion that still stands."""
    with opened(context) as runtime:
        skill = runtime.rollback(task, backbone=backbone)
    _report_active(skill, as_json)


@app.command()
def history(
    context: typer.Context,
    task: options.Task,
    backbone: options.Backbone = None,
    as_json: options.Json = False,
) -> None:
    """List a task's promotions and rollbacks."""
    with opened(context) as runtime:
        activations = runtime.history(task, backbone=backbone)
    if as_json:
        output.print_json([vars(activation) for activation in activations])
    else:
        rows = [(entry.created_at, entry.action, entry.version, entry.reason) for entry in activations]
        output.print_table(("When", "Action", "Now active", "Why"), rows)
