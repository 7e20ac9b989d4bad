"""`bench pgt`: every built-in task, tuned with the defaults from several training seeds."""

import statistics
from dataclasses import asdict
from functools import partial
from pathlib import Path

from pydantic import Field

from agent_runtime import Runtime, contracts
from agent_runtime.contracts import Findings, Split
from agent_runtime.formats.figures import score
from agent_runtime_benchmarks.support.benchmark import RecordedBenchmark
from agent_runtime_benchmarks.support.cells import Cell, CellCache
from agent_runtime_benchmarks.support.results import Figures
from agent_runtime_benchmarks.support.tables import (
    CHANGE_HEADINGS,
    change_columns,
    change_over_runs,
    is_better,
    is_worse,
    percent,
    table,
)
from agent_runtime_benchmarks.support.tuned_skills import latents_on_the_way, returns_of

FEW_EPISODES = 512
MEASURES: dict[str, tuple[str, Split]] = {
    "early": (f"Within {FEW_EPISODES} training episodes", "id"),
    "id": ("At the defaults", "id"),
    "ood": ("At the defaults, shifted", "ood"),
}
"""Each one's title, and the split that it is scored on."""
SATURATED_ABOVE = 0.9


class Pgt(RecordedBenchmark):
    """Tunes every built-in task with the default `pgt`, and reports its gain early, finally and shifted."""

    name = "pgt"

    class Settings(contracts.Settings):
        tasks: list[str] = Field(default_factory=list, description="Else every built-in task.")
        episodes: int = Field(default=500, ge=2, le=100_000, description="To score each skill on a split.")
        seed: int = Field(default=0, ge=0, description="The first training seed.")
        seeds: int = Field(default=3, ge=1, le=100, description="Trainings of each task.")

    def measure(self, cells: CellCache) -> Findings:
        settings = self.settings
        cells = cells.with_entries({"report_episodes": 2})  # Skills are scored here, on more.
        tasks = cells.builtin_tasks(settings.tasks)
        inputs = {"episodes": settings.episodes}
        prompts = cells.get_all(
            [Cell("scores-prompt", task, inputs, partial(_prompt, task, settings.episodes)) for task in tasks]
        )
        runs = cells.get_all(
            [
                Cell(f"tune-{seed}", task, inputs, partial(_tuned, task, seed, settings.episodes))
                for seed in range(settings.seed, settings.seed + settings.seeds)
                for task in tasks
            ]
        )
        rows = [
            _row(measure, prompt[split], runs[index :: len(tasks)])
            for index, prompt in enumerate(prompts)
            for measure, (_, split) in MEASURES.items()
            if split in prompt
        ]
        summary = [_summary(rows, measure) for measure in MEASURES]
        return Findings({"summary": summary, "rows": rows}, _markdown(summary, rows))


def _splits(runtime: Runtime, task: str) -> list[Split]:
    return ["id", "ood"] if runtime.task(task).task.shifted else ["id"]


def _prompt(task: str, episodes: int, runtime: Runtime, _: Path) -> Figures:
    return {
        split: runtime.evaluate(task, split=split, episodes=episodes).returns
        for split in _splits(runtime, task)
    }


def _tuned(task: str, seed: int, episodes: int, runtime: Runtime, _: Path) -> Figures:
    """A candidate that lost its trial has no returns, since the prompt's stand for it."""
    result = runtime.tune(task, optimizer="pgt", seed=seed)
    latent = runtime.skill(task, result.candidate_version).latent
    on_the_way = latents_on_the_way(runtime, result) | {result.training_episodes: latent}
    spent = max(count for count in on_the_way if count <= FEW_EPISODES)
    returns = {"early": returns_of(runtime, task, on_the_way[spent], episodes)}
    for split in _splits(runtime, task) if result.promoted else ():
        is_known = split == "id" and spent == result.training_episodes
        returns[split] = returns["early"] if is_known else returns_of(runtime, task, latent, episodes, split)
    kept = ("task", "metric", "promoted", "episodes_used", "rounds", "trial")
    return {key: value for key, value in asdict(result).items() if key in kept} | {
        "early_episodes": spent,
        "returns": returns,
    }


def _row(measure: str, before: list[float], runs: list[Figures]) -> Figures:
    row = change_over_runs(before, [run["returns"].get(measure, before) for run in runs])
    return row | {
        "task": runs[0]["task"],
        "metric": runs[0]["metric"],
        "measure": measure,
        "episodes": [run["early_episodes" if measure == "early" else "episodes_used"] for run in runs],
        "rejected": 0 if measure == "early" else sum(not run["promoted"] for run in runs),
        "saturated": runs[0]["metric"] == "success" and row["before"] > SATURATED_ABOVE,
    }


def _summary(all_rows: list[Figures], measure: str) -> Figures:
    rows = [row for row in all_rows if row["measure"] == measure]
    counted = [row for row in rows if not row["saturated"] and row["relative"] is not None]
    by_seed = zip(*([after / row["before"] - 1 for after in row["each"]] for row in counted), strict=True)
    return {
        "measure": measure,
        "median_relative": statistics.median(row["relative"] for row in counted) if counted else None,
        "median_by_seed": [statistics.median(gains) for gains in by_seed],
        "median_episodes": statistics.median([count for row in rows for count in row["episodes"]] or [0]),
        "tasks_in_median": len(counted),
        "better": [row["task"] for row in rows if is_better(row)],
        "worse": [row["task"] for row in rows if is_worse(row)],
    }


def _markdown(summary: list[Figures], rows: list[Figures]) -> str:
    headings = (
        "Measure",
        "Median episodes",
        "Median gain",
        "By training seed",
        "Tasks better",
        "Tasks worse",
    )
    overview = [
        [
            MEASURES[group["measure"]][0],
            f"{group['median_episodes']:,.0f}",
            percent(group["median_relative"]),
            ", ".join(map(percent, group["median_by_seed"])),
            len(group["better"]),
            ", ".join(group["worse"]) or 0,
        ]
        for group in summary
    ]
    parts = [table(headings, overview)]
    for measure, (title, _) in MEASURES.items():
        lines = [
            [
                _label(row),
                *change_columns(row, row["metric"]),
                ", ".join(score(mean, None, row["metric"]) for mean in row["each"]),
                f"{statistics.median(row['episodes']):,.0f}",
            ]
            for row in rows
            if row["measure"] == measure
        ]
        parts += [f"### {title}", table(("Task", *CHANGE_HEADINGS, "Each training", "Episodes"), lines)]
    return "\n\n".join(parts)


def _label(row: Figures) -> str:
    notes = ["saturated"] * row["saturated"] + [f"{row['rejected']} rejected"] * bool(row["rejected"])
    return row["task"].partition(".")[2] + (f" ({', '.join(notes)})" if notes else "")
