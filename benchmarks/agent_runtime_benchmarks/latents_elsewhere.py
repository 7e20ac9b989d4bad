"""`bench stored` and `bench robot`: a latent tuned with no new episodes, and one that drives an arm."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from agent_runtime import Runtime, contracts
from agent_runtime.contracts import Benchmark, Findings
from agent_runtime_benchmarks.cells import Cells, Figures
from agent_runtime_benchmarks.offline import TASKS as ROBOT_TASKS
from agent_runtime_benchmarks.tables import CHANGE_HEADINGS, change, change_cells, table


class _Tuned(Benchmark):
    """The candidate is scored as it comes, with no trial, so that a loss shows."""

    world: ClassVar[str]

    def tune(self, runtime: Runtime, task: str) -> Any:
        raise NotImplementedError

    def run(self, open_runtime: Callable[[Path], Any], folder: Path) -> Findings:
        given, cells = self.settings, Cells(open_runtime, folder)
        tasks = cells.builtin_tasks([name if "." in name else f"{self.world}.{name}" for name in given.tasks])
        name, inputs = f"{self.name}-{given.seed}", given.model_dump(exclude={"tasks"})
        measured = cells.get_all([(name, task, inputs, partial(self._measure, task)) for task in tasks])
        rows = [
            {"task": task, "metric": metric}
            | change(*(dict(enumerate(cell[when])) for when in ("before", "after")))
            for (task, metric), cell in zip(cells.metrics(tasks).items(), measured, strict=True)
        ]
        lines = [[row["task"].partition(".")[2], *change_cells(row, row["metric"])] for row in rows]
        return Findings({"rows": rows}, table(("Task", *CHANGE_HEADINGS), lines))

    def _measure(self, task: str, runtime: Runtime, _: Path) -> Figures:
        given, result = self.settings, self.tune(runtime, task)
        versions = {"before": 0, "after": result.candidate_version or 0}
        return {"rounds": [asdict(one) for one in result.rounds]} | {
            when: runtime.evaluate(task, version=version, episodes=given.scored, seed=given.seed).returns
            for when, version in versions.items()
        }


class StoredOnly(_Tuned):
    """Tunes Crafter latents by APPO, from episodes that the untuned prompt played beforehand."""

    name = "stored"
    world = "crafter"

    class Settings(contracts.Settings):
        tasks: list[str] = Field(
            default=["collect_wood", "collect_stone", "collect_coal", "make_wood_pickaxe"]
        )
        episodes: int = Field(default=512, ge=2, description="Those that are kept beforehand.")
        appo: dict[str, Any] = Field(default_factory=dict, description="Its settings.")
        scored: int = Field(default=512, ge=2)
        seed: int = Field(default=0, ge=0)

    def tune(self, runtime: Runtime, task: str) -> Any:
        given = self.settings
        if not runtime.archive.of(task, offset=given.episodes - 1):
            runtime.collect(task, episodes=given.episodes, seed=given.seed)
        return runtime.tune(task, optimizer="appo", settings=given.appo, seed=given.seed, judge="none")


class Robot(_Tuned):
    """Tunes the bundled Meta-World backbone's latents by PGT."""

    name = "robot"
    world = "metaworld"

    class Settings(contracts.Settings):
        tasks: list[str] = Field(default=ROBOT_TASKS.split())
        rounds: int = Field(default=4, ge=1)
        episodes: int = Field(default=128, ge=2, description="A round.")
        scored: int = Field(default=200, ge=2)
        seed: int = Field(default=0, ge=0)

    def tune(self, runtime: Runtime, task: str) -> Any:
        given = self.settings
        return runtime.tune(
            task, optimizer="pgt", rounds=given.rounds, episodes=given.episodes, seed=given.seed, judge="none"
        )
