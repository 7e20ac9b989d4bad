"""A comparison as tables: for people, and as CSV."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import median

from agent_runtime.comparing.results import Comparison, Score
from agent_runtime.contracts import Split
from agent_runtime.formats import user_files
from agent_runtime.formats.figures import score
from agent_runtime.runs.statistics import Estimate

SPLITS: dict[Split, str] = {"id": "In distribution", "ood": "Shifted"}
NOT_RUN = "did not run"


@dataclass(frozen=True)
class Table:
    """One table of a comparison, as text."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def tables(result: Comparison) -> list[Table]:
    splits = [split for split in SPLITS if any(entry.split == split for entry in result.scores)]
    by_split = [(matrix if result.terms.sequential else _gains)(result, split) for split in splits]
    return [*by_split, overall(result)]


def _gains(result: Comparison, split: Split) -> Table:
    rows = [
        (
            entry.task,
            entry.optimizer,
            score(entry.untuned, None, entry.metric),
            score(entry.mean, None, entry.metric) if entry.ran else "",
            gain_of(entry),
        )
        for entry in result.scores
        if entry.split == split
    ]
    return Table(SPLITS[split], ("Task", "Optimizer", "Untuned", "Tuned", "Gain [95% interval]"), rows)


def matrix(result: Comparison, split: Split) -> Table:
    rows = []
    for label in result.settings:
        for task in result.tasks:
            if stages := [
                entry
                for entry in result.scores
                if (entry.optimizer, entry.task, entry.split) == (label, task, split)
            ]:
                means = [stages[0].untuned, *(stage.mean for stage in stages)]
                rows.append(
                    (
                        label,
                        bare(task),
                        *(score(mean, None, stages[0].metric) for mean in means),
                        gain_of(stages[-1]),
                    )
                )
    headings = ("Optimizer", "Task", "Untuned", *(f"After {bare(task)}" for task in result.tasks))
    return Table(SPLITS[split], (*headings, "Final gain [95% interval]"), rows)


def overall(result: Comparison) -> Table:
    columns: dict[str, dict[str, str]] = {}
    for summary in result.summaries:
        suffix = "" if summary.split == "id" else ", shifted"
        ran = all(row.ran for row in result.scores if row.optimizer == summary.optimizer)
        columns.setdefault(f"Mean gain{suffix}", {})[summary.optimizer] = (
            relative(summary.relative_gain) if ran else NOT_RUN
        )
        if summary.forgetting:
            columns.setdefault(f"Forgetting{suffix}", {})[summary.optimizer] = relative(summary.forgetting)
    columns["Seconds"] = {cost.optimizer: f"{cost.seconds:.1f}" for cost in result.costs}
    columns["Episodes"] = {cost.optimizer: f"{cost.episodes:,.0f}" for cost in result.costs}
    columns["Skill"] = {cost.optimizer: size(cost.skill_bytes) for cost in result.costs}
    if any(cost.lasting_bytes for cost in result.costs):
        columns["Also kept"] = {cost.optimizer: size(cost.lasting_bytes) for cost in result.costs}
    rows = [(label, *(column.get(label, "") for column in columns.values())) for label in result.settings]
    return Table("Overall, with the cost of one task", ("Optimizer", *columns), rows)


def gain_of(entry: Score) -> str:
    return score(entry.gain, entry.gain_interval, entry.metric, "+") if entry.ran else NOT_RUN


def relative(share: Estimate | None) -> str:
    return score(share.mean, share.interval, "success", "+") if share else ""


def size(count: float) -> str:
    from rich.filesize import decimal

    return decimal(round(count)) if count else "0"


def bare(task: str) -> str:
    return task.partition(".")[2]


def save_csv(path: Path, result: Comparison) -> None:
    """A row for each optimizer, task, stage and split. The rounds go to `rounds_file(path)`."""
    rows = []
    for entry in result.scores:
        turns = [
            turn for turn in result.turns if (turn.optimizer, turn.task) == (entry.optimizer, entry.after)
        ]
        row: dict[str, object] = {"optimizer": _as_text(entry.optimizer)}
        row |= {key: getattr(entry, key) for key in ("task", "after", "split", "metric", "untuned", "mean")}
        row |= dict(zip(("mean_low", "mean_high"), entry.interval or ("", ""), strict=True)) | {
            "gain": entry.gain
        }
        row |= dict(zip(("gain_low", "gain_high"), entry.gain_interval or ("", ""), strict=True))
        if not entry.ran:
            row |= dict.fromkeys(("mean", "mean_low", "mean_high", "gain"), "")
        costs = ("episodes", "skill_bytes", "lasting_bytes")
        rows.append(
            row
            | {"seeds": len(turns), "seconds": median(turn.seconds for turn in turns)}
            | {key: sum(getattr(turn, key) for turn in turns) / len(turns) for key in costs}
        )
    _write_csv(path, list(rows[0]), rows)
    _save_rounds(rounds_file(path), result)


def rounds_file(path: Path) -> Path:
    """It goes beside the table of scores."""
    return path.with_stem(f"{path.stem}_rounds")


def _save_rounds(path: Path, result: Comparison) -> None:
    """A tidy table, with a row for each optimizer, task, seed, round and metric."""
    columns = ["optimizer", "task", "seed", "round", "episodes", "metric", "value"]
    rows = []
    for turn in result.turns:
        totals = accumulate(report.episodes for report in turn.rounds)
        for report, episodes in zip(turn.rounds, totals, strict=True):
            keys = (_as_text(turn.optimizer), turn.task, turn.seed, report.number, episodes)
            rows += [
                dict(zip(columns, (*keys, _as_text(metric), value), strict=True))
                for metric, value in report.figures().items()
            ]
    _write_csv(path, columns, rows)


def _as_text(name: str) -> str:
    """So that a spreadsheet does not take it for a formula."""
    return name if name[:1].isalnum() else f"'{name}"


def _write_csv(path: Path, columns: list[str], rows: list[dict[str, object]]) -> None:
    with (
        user_files.replacing(path, [".csv"]) as unfinished,
        unfinished.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)
