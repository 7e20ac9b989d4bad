"""What the comparisons of optimizers share: cached runs, and the search for each one's step size."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from agent_runtime import Runtime, contracts
from agent_runtime.comparing import reports
from agent_runtime.comparing.results import ArmRun, Comparison, ComparisonTerms, summed_up
from agent_runtime.contracts import AnyCase
from agent_runtime_benchmarks.support.cells import CellCache
from agent_runtime_benchmarks.support.results import Figures
from agent_runtime_benchmarks.support.tables import percent, table

# Crafter's nearest to the paper's six: wood, something to craft, mining, hunting, fighting and building.
TASKS = ("collect_wood", "make_wood_pickaxe", "collect_coal", "place_furnace", "eat_cow", "defeat_skeleton")
NATURAL = {"plugin": "pgt", "preset": "pairwise"}
"""It learns from the same pairs of episodes as the objectives that it is compared with."""
ADAM = {"plugin": "pgt", "preset": "adam"}
DEVELOPMENT_SEED = 100
DEVELOPMENT_TASKS = ("collect_coal", "make_wood_pickaxe", "place_furnace")
QUICK_TASKS = ("make_wood_pickaxe", "place_furnace")
KLS = (0.0015, 0.005, 0.015, 0.05, 0.15, 0.45, 1.35, 4)
DEFAULT_KL = 0.05
Arms = Mapping[str, Figures]
"""By label: `plugin`, and its settings."""


class ComparisonSettings(contracts.Settings):
    """The settings of `objectives`, `parts` and `continual`."""

    preset: Annotated[Literal["full", "quick"], AnyCase] = Field(
        default="full", description="The quick one only shows that it runs."
    )
    seeds: int = Field(default=3, ge=1, le=DEVELOPMENT_SEED)


@dataclass(frozen=True)
class Search:
    """Values of one setting that were tried on the development seed, and the mean gain of each."""

    label: str
    key: str
    gains: dict[float, float]

    @property
    def best(self) -> float:
        return max(self.gains, key=self.gains.__getitem__)


class OptimizerComparison:
    """Runs `compare` with a cell for each arm, task and seed, and grid-searches the arms' settings."""

    def __init__(self, cells: CellCache, settings: ComparisonSettings, sequential: bool = False) -> None:
        self._cells = cells
        self._is_quick = settings.preset == "quick"
        episodes = 16 if self._is_quick else 256
        scored = 2 if self._is_quick else 256
        seeds = list(range(1 if self._is_quick else settings.seeds))
        self._terms = ComparisonTerms(
            seeds=seeds,
            rounds=1,
            episodes=episodes,
            budget=episodes,
            eval_episodes=scored,
            source="reward",
            sequential=sequential,
            shifted=True,
        )
        self.searches: list[Search] = []

    def compared(self, tasks: Sequence[str], arms: Arms, doubled: Sequence[str] = ()) -> Comparison:
        """The `doubled` arms get twice the episodes, of which the first half are everyone's."""
        return self._compared(tasks, arms, doubled, self._terms)

    def tuned(
        self, arms: Arms, key: str, grid: Sequence[float], first: float, doubled: Sequence[str] = ()
    ) -> dict[str, Figures]:
        """Each arm with its best `key`. All start with three values, and go on while an outer one is best."""
        terms = replace(self._terms, seeds=[DEVELOPMENT_SEED], shifted=False)
        searches = {label: Search(label, key, {}) for label in arms}
        middle = grid.index(first)
        wanted = {label: [first] if self._is_quick else list(grid[middle - 1 : middle + 2]) for label in arms}
        while tries := {f"{label} {value}": (label, value) for label in wanted for value in wanted[label]}:
            tried = {name: arms[label] | {key: value} for name, (label, value) in tries.items()}
            twice = [name for name, (label, _) in tries.items() if label in doubled]
            result = self._compared(DEVELOPMENT_TASKS, tried, twice, terms)
            for summary in result.summaries:
                label, value = tries[summary.optimizer]
                searches[label].gains[value] = summary.relative_gain.mean if summary.relative_gain else 0
            wanted = {label: [] if self._is_quick else _beside_best(searches[label], grid) for label in arms}
        self.searches += searches.values()
        return {label: arms[label] | {key: searches[label].best} for label in arms}

    def findings(self, result: Comparison, tables: Sequence[reports.Table]) -> contracts.Findings:
        parts = [f"### {part.title}\n{table(part.headings, part.rows)}" for part in tables]
        for key in dict.fromkeys(search.key for search in self.searches):
            searches = [search for search in self.searches if search.key == key]
            values = sorted({value for search in searches for value in search.gains})
            rows = [(search.label, *(_searched(search, value) for value in values)) for search in searches]
            parts.append(
                f"### The search for `{key}`\n{table(('Optimizer', *(f'{v:g}' for v in values)), rows)}"
            )
        figures = asdict(result) | {"searches": [asdict(search) for search in self.searches]}
        return contracts.Findings(figures, "\n\n".join(parts))

    def _compared(
        self, tasks: Sequence[str], arms: Arms, doubled: Sequence[str], terms: ComparisonTerms
    ) -> Comparison:
        quick = QUICK_TASKS if terms.sequential else QUICK_TASKS[:1]
        names = self._cells.builtin_tasks(list(quick if self._is_quick else tasks))
        runs = []
        twice = replace(terms, episodes=2 * terms.episodes, budget=2 * terms.budget)
        for seed in terms.seeds:
            for sequence in [names] if terms.sequential else [[name] for name in names]:
                for is_doubled, arm_terms in ((False, terms), (True, twice)):
                    chosen = {label: arms[label] for label in arms if (label in doubled) == is_doubled}
                    runs += self._arm_runs(sequence, chosen, replace(arm_terms, seeds=[seed]))
        return summed_up(
            terms, self._cells.metrics(names), {label: dict(arms[label]) for label in arms}, runs, 0
        )

    def _arm_runs(self, tasks: Sequence[str], arms: Arms, terms: ComparisonTerms) -> list[ArmRun]:
        """A cell is named by its settings and not its label, so that benchmarks can share it."""
        kind = "sequence" if terms.sequential else "compare"
        cell_of = {
            label: re.sub(
                r"\W+", "-", " ".join(map(str, [kind, *arm.values(), terms.episodes, *terms.seeds]))
            )
            for label, arm in arms.items()
        }
        settings = {cell_of[label]: arm for label, arm in arms.items()}

        def measure(runtime: Runtime, _: Path, missing: list[str]) -> dict[str, Figures]:
            changes = {f"{cell}.{key}": value for cell in missing for key, value in settings[cell].items()}
            result = runtime.compare(
                tasks,
                missing,
                settings=changes,
                sequential=terms.sequential,
                shifted=terms.shifted,
                seeds=1,
                seed=terms.seeds[0],
                episodes=terms.episodes,
                eval_episodes=terms.eval_episodes,
            )
            return {
                cell: {"turns": [asdict(run) for run in result.turns if run.optimizer == cell]}
                for cell in missing
            }

        inputs = {
            cell: {"settings": arm, "terms": asdict(terms), "tasks": tasks} for cell, arm in settings.items()
        }
        kept = self._cells.get_each(inputs, tasks[0], measure)
        read = TypeAdapter(list[ArmRun]).validate_python
        return [
            replace(run, optimizer=label) for label in arms for run in read(kept[cell_of[label]]["turns"])
        ]


def _beside_best(search: Search, grid: Sequence[float]) -> list[float]:
    at = grid.index(search.best)
    return [value for value in grid[max(0, at - 1) : at + 2] if value not in search.gains]


def _searched(search: Search, value: float) -> str:
    if value not in search.gains:
        return ""
    return f"**{percent(search.gains[value])}**" if value == search.best else percent(search.gains[value])
