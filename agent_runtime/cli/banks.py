"""`bank`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_runtime.cli import options, output
from agent_runtime.cli.request_options import from_request
from agent_runtime.cli.session import opened
from agent_runtime.formats.figures import counted
from agent_runtime.requests.commands import ImportRequest

if TYPE_CHECKING:
    from latent_store.upkeep import BankReport

app = typer.Typer(
    no_args_is_help=True, help="Copy, back up, check, restore and prune a bank, and share its skills."
)
MAX_FAULTS_SHOWN = 50
REPAIR = "`agent-runtime bank check --repair` gives up what is lost."


def _contents(report: BankReport) -> str:
    skills = counted(report.rows["skills"], "skill")
    episodes = counted(report.rows["episodes"], "episode")
    return f"{skills}, {episodes} and {counted(report.files, 'file')}"


def _report(report: BankReport, summary: str, as_json: bool) -> None:
    lines = [*report.repairs[:MAX_FAULTS_SHOWN], *report.faults[:MAX_FAULTS_SHOWN], summary]
    output.print_either(as_json, vars(report), "\n".join(lines))
    raise typer.Exit(1 if report.faults else 0)


@app.command()
def copy(
    context: typer.Context,
    destination: Annotated[str, typer.Argument(metavar="PATH_OR_URL", help="A new or empty bank.")],
    as_json: options.Json = False,
) -> None:
    """Copy the whole bank to another, such as one on PostgreSQL. It exits with 1 on any fault."""
    with opened(context) as runtime:
        report = runtime.copy_bank(destination)
    verdict = f", with faults: {len(report.faults):,}. {REPAIR}" if report.faults else ""
    _report(report, f"Copied {_contents(report)} to {report.bank}{verdict}", as_json)


@app.command()
def backup(
    context: typer.Context,
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A new SQLite file. Its folder goes beside it.")
    ],
    as_json: options.Json = False,
) -> None:
    """Write the bank as it is at this moment. The backup is itself a bank."""
    copy(context, file, as_json)


@app.command()
def restore(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A backup, with its folder beside it.")],
    as_json: options.Json = False,
) -> None:
    """Put a copy of a backup in the bank's place. The bank that was there is moved aside, not deleted."""
    with opened(context) as runtime:
        report = runtime.restore_bank(file)
    aside = f" The bank that was there is now {report.replaced}" if report.replaced else ""
    _report(report, f"Restored {_contents(report)} to {report.bank}.{aside}", as_json)


@app.command()
def check(
    context: typer.Context,
    repair: Annotated[
        bool, typer.Option("--repair", help="Give up what is lost, so that the rest can be used.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Verify the database, every skill and every file that it names. It exits with 1 on any fault."""
    with opened(context) as runtime:
        report = runtime.check_bank(repair=repair)
    advice = "Restore a backup, if these cannot be put right." if repair else REPAIR
    verdict = f"Faults: {len(report.faults):,}. {advice}" if report.faults else "It is sound."
    is_empty = not any(report.rows.values())
    summary = f"Looked at {report.bank}." if is_empty else f"{report.bank} has {_contents(report)}. {verdict}"
    _report(report, summary, as_json)


@app.command()
def prune(
    context: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    keep_megabytes: Annotated[
        float, typer.Option(metavar="N", help="Keep so much of the newest steps and videos.")
    ] = 0,
    feedback: Annotated[
        bool,
        typer.Option(
            "--feedback", help="Also delete removed tasks that have labels, demonstrations or data sets."
        ),
    ] = False,
    interrupted: Annotated[
        bool, typer.Option("--interrupted", help="Also drop what interrupted runs would resume from.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Free disk: delete removed tasks for good, and drop videos and the steps of unlabelled episodes.

    Other tasks keep every skill, score, label, demonstration and data set.
    """
    with opened(context) as runtime:
        report = runtime.prune_bank(
            dry_run=dry_run, keep_megabytes=keep_megabytes, feedback=feedback, interrupted=interrupted
        )
    megabytes = {kind: f"{size / 1e6:,.1f} MB" for kind, size in report.freed.items()}
    lines = [
        *(f"{'Would delete' if dry_run else 'Deleted'} {task}." for task in report.deleted_tasks),
        *(f"The removed task {task} stays. {reason}" for task, reason in report.kept_tasks.items()),
        f"{'Would free' if dry_run else 'Freed'} {report.freed_bytes / 1e6:,.1f} MB: {megabytes['tasks']} of "
        f"removed tasks, {megabytes['episodes']} of steps and videos, "
        f"and {megabytes['leftovers']} of leftovers.",
    ]
    output.print_either(as_json, asdict(report), "\n".join(lines))


@app.command()
def export(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .zip for `bank import`.")],
    skills: Annotated[
        list[str] | None, typer.Argument(metavar="[TASK[@N]]...", help="Else every task of the bank.")
    ] = None,
    all_versions: Annotated[
        bool, typer.Option("--all-versions", help="Else each task's active one.")
    ] = False,
    backbone: Annotated[str | None, typer.Option(metavar="NAME", help="Else every backbone.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write a set of skills to share, with their tasks and prompt files."""
    with opened(context) as runtime:
        exported = runtime.export_skills(out, skills or (), all_versions=all_versions, backbone=backbone)
    tasks = counted(len({skill.task for skill in exported}), "task")
    sentence = f"Wrote {counted(len(exported), 'skill')} of {tasks} to {out}."
    output.print_either(as_json, [asdict(skill) for skill in exported], sentence)


@app.command("import")
@from_request
def import_skills(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .zip from `bank export`.")],
    request: ImportRequest,
    as_json: options.Json = False,
) -> None:
    """Store a set of skills with their tasks, all or none, and make them active with no trial."""
    with opened(context) as runtime:
        report = runtime.import_skills(file, **dict(request))
    if as_json:
        output.print_json(asdict(report))
        return
    rows = [(task.task, task.source, task.action, task.skills, task.clash) for task in report.tasks]
    output.print_table(("Task", "From", "Outcome", "New skills", "Clash"), rows)
    if report.dry_run:
        print("This was a dry run, so nothing was stored.")
