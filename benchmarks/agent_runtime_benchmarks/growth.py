"""`bench scale`: how a `tune`'s time and memory grow with its episodes, its horizon and the bank."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from agent_runtime import Runtime, contracts
from agent_runtime.contracts import Benchmark, Findings
from agent_runtime_benchmarks.cells import Cells, Figures
from agent_runtime_benchmarks.cost import watch
from agent_runtime_benchmarks.host import SKILLS_A_TASK, TASK, fill
from agent_runtime_benchmarks.tables import table


class Growth(Benchmark):
    """Times one round of `tune` as a whole command, at the usual sizes and at ten times each."""

    name = "scale"

    class Settings(contracts.Settings):
        episodes: int = Field(default=256, ge=2)
        horizon: int = Field(default=100, ge=1)
        tasks: int = Field(default=10_000, ge=1, le=90_000, description="In the bank, with 10 skills each.")

    def run(self, open_runtime: Callable[[Path], Any], folder: Path) -> Findings:
        cells, usual = Cells(open_runtime, folder), self.settings.model_dump()
        cases = {"usual": usual} | {key: usual | {key: 10 * usual[key]} for key in usual}
        rows = [
            sizes | cells.get(f"scale-{name}", TASK, sizes, partial(_measure, sizes))
            for name, sizes in cases.items()
        ]
        lines = [
            (
                *(
                    f"{count:,}"
                    for count in (one["episodes"], one["horizon"], SKILLS_A_TASK * one["tasks"], one["steps"])
                ),
                f"{one['seconds']:.0f}",
                f"{one['seconds'] / rows[0]['seconds']:.1f}x",
                one["megabytes"],
                f"{one['bank_megabytes']:,.0f}",
            )
            for one in rows
        ]
        headings = (
            "Episodes",
            "Horizon",
            "Skills in the bank",
            "Steps played",
            "Seconds",
            "Of the first",
            "Peak MB (PSS)",
            "Database, MB",
        )
        return Findings({"rows": rows}, table(headings, lines))


def _measure(sizes: Figures, runtime: Runtime, scratch: Path) -> Figures:
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch.absolute()) as empty:
        bank = fill(Path(empty, "bank"), sizes["tasks"])
        task = runtime.task(TASK).task.definition() | {"name": "sized", "horizon": sizes["horizon"]}
        with Runtime.open(bank) as filled:
            filled.add_task(task)
        program = [sys.executable, "-m", "agent_runtime", "--bank", str(bank), "tune", "crafter.sized"]
        figures = watch([*program, "--rounds=1", f"--episodes={sizes['episodes']}", "--judge=none"], {})
        with Runtime.open(bank) as filled:
            steps = sum(one.steps for one in filled.archive.of("crafter.sized"))
        return figures | {"steps": steps, "bank_megabytes": bank.stat().st_size / 1e6}
