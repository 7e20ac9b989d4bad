"""`bench episodes`: what a number of episodes buys, by PGT's presets and by CMA-ES."""

import statistics
from functools import partial
from pathlib import Path

from pydantic import Field

from agent_runtime import Runtime, contracts
from agent_runtime.contracts import Findings
from agent_runtime_benchmarks.support.benchmark import RecordedBenchmark
from agent_runtime_benchmarks.support.cells import Cell, CellCache
from agent_runtime_benchmarks.support.comparisons import DEVELOPMENT_SEED, DEVELOPMENT_TASKS
from agent_runtime_benchmarks.support.results import Figures
from agent_runtime_benchmarks.support.tables import change, is_better, is_worse, percent, table

ARMS: dict[str, Figures] = {
    "default": {"optimizer": "pgt", "budget": 300},
    "pairwise": {"optimizer": "pgt", "settings": {"preset": "pairwise"}, "rounds": 2, "episodes": 150},
}
"""With as many episodes as the published recipe plays."""
EVOLUTION = {"rounds": 3, "settings": {"population": 25, "repeats": 4}}
SIGMAS = (0.1, 0.3, 1, 3)
RATES = (0.0003, 0.001, 0.003, 0.01)


class Episodes(RecordedBenchmark):
    """Reports gain against training episodes. Candidates are scored as they come, so that a loss shows."""

    name = "episodes"

    class Settings(contracts.Settings):
        tasks: list[str] = Field(default_factory=list, description="Else every built-in task.")
        scored: int = Field(default=400, ge=2, le=100_000)
        sigmas: list[float] = Field(default=list(SIGMAS), min_length=1, description="Those tried for CMA-ES.")
        rates: list[float] = Field(default=list(RATES), description="Those tried for the published recipe.")
        development: list[str] = Field(
            default=list(DEVELOPMENT_TASKS), description="The tasks to try them on."
        )
        arms: dict[str, Figures] = Field(
            default=ARMS, description="Arguments of `tune`. The first is the baseline."
        )
        evolution: Figures = Field(default=EVOLUTION, description="Likewise, for CMA-ES.")

    def measure(self, cells: CellCache) -> Findings:
        settings = self.settings
        self._cells = cells
        tries = {
            f"CMA-ES, sigma {sigma:g}": settings.evolution
            | {"optimizer": "cma-es", "settings": settings.evolution.get("settings", {}) | {"sigma": sigma}}
            for sigma in settings.sigmas
        }
        recipes = {
            f"published, rate {rate:g}": {
                "optimizer": "pgt",
                "settings": {"preset": "published", "learning_rate": rate},
            }
            for rate in settings.rates
        }
        searched = self._gains(settings.development, tries | recipes, DEVELOPMENT_SEED)
        mean_gains = {
            name: statistics.mean(row["relative"] or 0 for row in searched[name]) for name in searched
        }
        best = [max(rivals, key=mean_gains.__getitem__) for rivals in (recipes, tries) if rivals]
        gains = self._gains(
            settings.tasks, settings.arms | {name: (tries | recipes)[name] for name in best}, 0
        )
        baseline = next(iter(gains.values()))
        overall = [
            (
                name,
                f"{statistics.median(row['episodes'] for row in rows):,.0f}",
                percent(statistics.median(row["relative"] or 0 for row in rows)),
                sum(map(is_better, rows)),
                sum(map(is_worse, rows)),
                sum(row["after"] >= other["after"] for row, other in zip(rows, baseline, strict=True)),
            )
            for name, rows in gains.items()
        ]
        by_task = [
            [rows[0]["task"].partition(".")[2], *(percent(row["relative"]) for row in rows)]
            for rows in zip(*gains.values(), strict=True)
        ]
        headings = (
            "Optimizer",
            "Episodes",
            "Median gain",
            "Significantly better",
            "Significantly worse",
            "Level with the first or above",
        )
        tables = [table(headings, overall), table(("Task", *gains), by_task)]
        tables.append(
            table(("Tried", "Mean gain"), [(name, percent(gain)) for name, gain in mean_gains.items()])
        )
        return Findings({"gains": gains, "search": searched}, "\n\n".join(tables))

    def _gains(self, tasks: list[str], arms: dict[str, Figures], seed: int) -> dict[str, list[Figures]]:
        names = self._cells.builtin_tasks(tasks)
        scored = self.settings.scored
        wanted = [
            Cell(
                f"episodes-{'-'.join(name.replace(',', '').split())}-{seed}",
                task,
                {"tune": options, "scored": scored},
                partial(_measure, task, options, seed, scored),
            )
            for name, options in {"prompt": Figures(), **arms}.items()
            for task in names
        ]
        cells = self._cells.get_all(wanted)
        prompts, *tuned = (cells[first : first + len(names)] for first in range(0, len(cells), len(names)))
        return {
            name: [
                {"task": task, "episodes": after["episodes"]}
                | change(*(dict(enumerate(cell["returns"])) for cell in (before, after)))
                for task, before, after in zip(names, prompts, results, strict=True)
            ]
            for name, results in zip(arms, tuned, strict=True)
        }


def _measure(task: str, options: Figures, seed: int, scored: int, runtime: Runtime, _: Path) -> Figures:
    result = runtime.tune(task, seed=seed, judge="none", **options) if options else None
    version = (result and result.candidate_version) or 0
    returns = runtime.evaluate(task, version=version, episodes=scored, seed=seed).returns
    return {"episodes": result.training_episodes if result else 0, "returns": returns}
