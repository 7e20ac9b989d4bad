"""`episode`, `label` and `demonstration`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from agent_runtime.cli import options, output
from agent_runtime.cli.session import opened

if TYPE_CHECKING:
    from latent_store import Label, StoredEpisode

episodes = typer.Typer(no_args_is_help=True, help="List and export the episodes that the bank keeps.")
labels = typer.Typer(no_args_is_help=True, help="Add, check, import and export labels on episodes.")
demonstrations = typer.Typer(no_args_is_help=True, help="Import, list and remove demonstrations.")
EpisodeId = Annotated[int, typer.Argument(metavar="EPISODE", help="Its number.")]


def _as_json(episode: StoredEpisode) -> dict[str, Any]:
    return {
        key: value for key, value in vars(episode).items() if key not in ("file", "stream", "is_imported")
    }


def _print_episodes(found: list[StoredEpisode], as_json: bool) -> None:
    if as_json:
        output.print_json([_as_json(episode) for episode in found])
    else:
        rows = [
            (
                e.id,
                e.version,
                e.task_revision,
                e.seed if e.seed >= 0 else "",
                e.steps,
                f"{e.score:g}",
                "yes" * e.labelled,
            )
            for e in found
        ]
        output.print_table(("Episode", "Version", "Revision", "Seed", "Steps", "Score", "Labelled"), rows)


def _print_labels(found: list[Label]) -> None:
    def named(episode: int | None, start: int | None, steps: int | None) -> object:
        return f"{episode}, {steps} steps from {start}" if steps else episode

    rows = [
        (
            label.id,
            named(label.episode, label.segment_start, label.segment_steps),
            label.label,
            named(label.other, label.other_start, label.segment_steps),
        )
        for label in found
    ]
    output.print_table(("Id", "Episode", "Label", "Other"), rows)


@episodes.command("list")
def list_episodes(
    context: typer.Context,
    task: options.Task,
    version: Annotated[int | None, typer.Option(metavar="N", help="Only those that it played.")] = None,
    limit: Annotated[int, typer.Option(metavar="N")] = 200,
    source: Annotated[
        Literal["policy", "dataset"], typer.Option(help="Skills' play, or data sets.")
    ] = "policy",
    backbone: Annotated[str | None, typer.Option(metavar="NAME", help="Else every backbone.")] = None,
    as_json: options.Json = False,
) -> None:
    """List a task's episodes, the newest batch first."""
    with opened(context) as runtime:
        found = runtime.archive.of(task, source=source, version=version, limit=limit, backbone=backbone)
        if source == "policy" and runtime.archive.of(task, source="dataset", limit=1):
            print("The task has imported or scripted episodes too, which `--source dataset` lists.")
    _print_episodes(found, as_json)


@episodes.command("export")
def export_episode(
    context: typer.Context,
    episode: EpisodeId,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .mp4 or .npz file to write.")],
    as_json: options.Json = False,
) -> None:
    """Write an episode or a demonstration as a video or as arrays."""
    with opened(context) as runtime:
        stored = runtime.archive.get(episode)
        runtime.archive.save(stored, out)
    output.print_either(as_json, _as_json(stored) | {"file": str(out)}, f"Wrote {out}")


@labels.command("add")
def add_label(
    context: typer.Context,
    episode: EpisodeId,
    label: Annotated[Literal["good", "bad", "better", "worse", "tie"], typer.Argument(case_sensitive=False)],
    other: Annotated[int | None, typer.Argument(metavar="[OTHER]", help="The episode compared with.")] = None,
    as_json: options.Json = False,
) -> None:
    """Mark an episode, or compare it with another."""
    with opened(context) as runtime:
        added = runtime.labels.add(episode, label, other)
    output.print_either(as_json, vars(added), f"Stored label {added.id} for {added.task}.")


@labels.command("remove")
def remove_label(
    context: typer.Context, label: Annotated[int, typer.Argument(metavar="ID")], as_json: options.Json = False
) -> None:
    """Take a label back."""
    with opened(context) as runtime:
        removed = runtime.labels.remove(label)
    output.print_either(as_json, vars(removed), f"Removed label {removed.id}.")


@labels.command("list")
def list_labels(context: typer.Context, task: options.Task, as_json: options.Json = False) -> None:
    """List a task's labels."""
    with opened(context) as runtime:
        found = runtime.labels.of(task)
    if as_json:
        output.print_json([vars(label) for label in found])
    else:
        _print_labels(found)


@labels.command("suggest")
def suggest_pairs(
    context: typer.Context,
    task: options.Task,
    count: Annotated[int, typer.Option(metavar="N", help="Pairs to name.")] = 10,
    backbone: options.Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Name the pairs of unlabelled episodes whose comparison would teach most."""
    with opened(context) as runtime:
        pairs = runtime.labels.suggest(task, count, backbone=backbone)
    if as_json:
        output.print_json(pairs)
    elif pairs:
        output.print_table(("Episode", "Other"), [list(pair.values()) for pair in pairs])
    else:
        print("No two episodes are left without a label. Play more with `agent-runtime collect`.")


@labels.command("check")
def check_labels(
    context: typer.Context,
    task: options.Task,
    backbone: options.Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Show how well a reward model of the labels predicts those that it has not seen."""
    with opened(context) as runtime:
        fit = runtime.labels.check(task, backbone=backbone)
    output.print_either(as_json, vars(fit), str(fit))


@labels.command("import")
def import_labels(
    context: typer.Context,
    task: options.Task,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .csv or .jsonl file.")],
    as_json: options.Json = False,
) -> None:
    """Store all of a file's labels, or none."""
    with opened(context) as runtime:
        count = runtime.labels.import_file(task, file)
    output.print_either(as_json, {"labels": count}, f"Labels imported: {count:,}.")


@labels.command("export")
def export_labels(
    context: typer.Context,
    task: options.Task,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .jsonl file to write.")],
    as_json: options.Json = False,
) -> None:
    """Write a task's labels to a file."""
    with opened(context) as runtime:
        count = runtime.labels.export_file(task, out)
    output.print_either(as_json, {"labels": count, "file": str(out)}, f"Labels written to {out}: {count:,}.")


@demonstrations.command("import")
def import_demonstrations(
    context: typer.Context,
    task: options.Task,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=".npz or .safetensors files.")],
    backbone: options.Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Store recorded play as a task's demonstrations."""
    with opened(context) as runtime:
        stored = runtime.demonstrations.import_files(task, files, backbone=backbone)
    _print_episodes(stored, as_json)


@demonstrations.command("list")
def list_demonstrations(context: typer.Context, task: options.Task, as_json: options.Json = False) -> None:
    """List a task's demonstrations."""
    with opened(context) as runtime:
        found = runtime.demonstrations.of(task)
    _print_episodes(found, as_json)


@demonstrations.command("remove")
def remove_demonstration(context: typer.Context, episode: EpisodeId, as_json: options.Json = False) -> None:
    """Delete a demonstration."""
    with opened(context) as runtime:
        removed = runtime.demonstrations.remove(episode)
    output.print_either(as_json, _as_json(removed), f"Removed demonstration {removed.id}.")
