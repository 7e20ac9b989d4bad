"""`bench offline`: APPO's table, on Meta-World v3 and data from our own recipe."""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from agent_runtime import Runtime, contracts, tune_requests
from agent_runtime.contracts import AnyCase, Benchmark, Findings
from agent_runtime.figures import score
from agent_runtime.tuning import tuner
from agent_runtime.tuning.statistics import Estimate, estimate, estimate_over
from agent_runtime_benchmarks.cells import Cells, Figures
from agent_runtime_benchmarks.tables import table

ORACLE, CONTROL, APPO = "oracle", "zero-reward", "appo"
METHODS = (ORACLE, CONTROL, "mr", "pt", "dppo", "ipl", APPO)
TASKS = """dial_turn drawer_open lever_pull button_press_topdown button_press_topdown_wall box_close sweep
sweep_into"""
LEAST_LEAD = 0.15
"""By which the oracle must beat the control, with an interval clear of 0, for a data set to be used."""
_SMALL = {"tasks": TASKS.split()[:4], "labels": [500], "seeds": 3, "episodes": 200, "lambdas": [0, 0.01, 0.1]}
PRESETS: dict[str, dict[str, Any]] = {
    "small": _SMALL | {"rounds": 10, "watched_rounds": 3, "watched": 20, "sizes": {}},
    "published": _SMALL
    | {"tasks": TASKS.split(), "labels": [500, 1000], "seeds": 5, "episodes": 600}
    | {"rounds": 50, "watched_rounds": 5, "watched": 50, "sizes": {"preset": "published"}},
    "quick": {"tasks": ["drawer_open"], "labels": [20], "seeds": 1, "episodes": 4, "lambdas": [0]}
    | {
        "rounds": 1,
        "watched_rounds": 1,
        "watched": 1,
        "sizes": {"steps": 2, "reward_epochs": 1, "reward_width": 8},
    },
}


class Offline(Benchmark):
    """Compares APPO with its baselines, as whole policies learnt from scripted Meta-World data."""

    name = "offline"

    class Settings(contracts.Settings):
        preset: Annotated[Literal["small", "published", "quick"], AnyCase] = "small"
        tasks: list[str] | None = Field(default=None, min_length=1, description="Else the preset's.")
        seeds: int | None = Field(default=None, ge=1, le=100, description="Likewise.")
        lambdas: list[float] | None = Field(default=None, description="Tried on the first task. Likewise.")
        methods: list[str] = Field(
            default=list(METHODS[2:]), description="Besides the oracle and the control."
        )

    def run(self, open_runtime: Callable[[Path], Any], folder: Path) -> Findings:
        given = self.settings
        self._plan = plan = PRESETS[given.preset] | given.model_dump(exclude_none=True)
        self._cells, self._open_runtime = Cells(open_runtime, folder), open_runtime
        tasks = self._cells.builtin_tasks([f"metaworld.{name}" for name in plan["tasks"]])
        data = {task: self._data(task) for task in tasks}
        used = [task for task in tasks if data[task]["accepted"] or given.preset == "quick"]
        rows = [
            {"task": task, "labels": labels}
            | {name: self._runs(task, name, {"labels": labels}) for name in (ORACLE, CONTROL, *given.methods)}
            for labels in plan["labels"]
            for task in used
        ]
        ablation = {
            value: self._runs(
                task, APPO, {"labels": plan["labels"][0]} | ({} if value == 0.03 else {"conservatism": value})
            )
            for task in used[: bool(plan["lambdas"])]
            for value in sorted({*plan["lambdas"], 0.03})
        }
        figures = {"data": data, "rows": rows, "lambdas": {str(key): one for key, one in ablation.items()}}
        parts = [_data_table(data), *([_main_table(rows, data)] if rows else [])]
        return Findings(figures, "\n\n".join(parts + ([_ablation_table(ablation)] if ablation else [])))

    def _data(self, task: str) -> Figures:
        """Whether a data set is used is settled before any method that learns from labels sees it."""

        def describe(runtime: Runtime, _: Path) -> Figures:
            self._bring_data(runtime, task)
            return {"behaviour": np.mean([one.score for one in runtime.archive.of(task, source="dataset")])}

        cell = self._cells.get(f"data-{self._plan['episodes']}", task, self._recipe(task), describe)
        oracle, control = (_successes(self._runs(task, name, {})) for name in (ORACLE, CONTROL))
        lead = estimate([a - b for a, b in zip(oracle, control, strict=True)])
        accepted = lead.mean >= LEAST_LEAD and (lead.interval is None or lead.interval[0] > 0)
        return {"behaviour": cell["behaviour"], "lead": vars(lead), "accepted": bool(accepted)}

    def _recipe(self, task: str) -> Figures:
        from agent_runtime_plugins.worlds.metaworld import behaviours

        return {
            "episodes": self._plan["episodes"],
            "recipe": vars(behaviours.recipe_of(task.partition(".")[2])),
        }

    def _bring_data(self, runtime: Runtime, task: str) -> None:
        name = re.sub(r"\W+", "-", f"{task} {list(self._recipe(task).values())}")[-200:]
        file = self._cells.folder / "scratch" / "data" / f"{name}.zip"
        if not file.exists():
            with self._open_runtime(file.with_suffix(".db")) as maker:
                if not maker.archive.of(task, source="dataset", offset=self._plan["episodes"] - 1):
                    maker.collect(task, episodes=self._plan["episodes"], seed=0, scripted=True)
                maker.datasets.export_minari(task, file)
        runtime.datasets.import_minari(task, file)

    def _runs(self, task: str, method: str, changes: Figures) -> list[Figures]:
        plan, changes = self._plan, {} if method in (ORACLE, CONTROL) else changes
        settings = plan["sizes"] | changes

        def train(seed: int, runtime: Runtime, _: Path) -> Figures:
            self._bring_data(runtime, task)
            began, workbench, entry = time.monotonic(), runtime.workbench, runtime.task(task)
            assignment = workbench.assign(entry, None)
            chosen = tune_requests.choose(workbench, method, "policy", settings)
            course = tune_requests.course(workbench, assignment, chosen, "stored", plan["rounds"], None)
            first = plan["rounds"] - plan["watched_rounds"] + 1
            course = replace(course, watched=plan["watched"], first_watched=first)
            request = tune_requests.request(workbench, assignment, course, None, seed, "none", None)
            rounds = [
                one.metrics for one in tuner.tune(workbench.workshop(entry, assignment), request).rounds
            ]
            success = np.mean([one["watched_score"] for one in rounds[first - 1 :]])
            return {"success": success, "seconds": round(time.monotonic() - began), "rounds": rounds}

        terms = {key: plan[key] for key in ("rounds", "watched_rounds", "watched")}
        inputs = self._recipe(task) | terms | {"settings": settings}
        name = "-".join(map(str, [self.settings.preset, method, *changes.values()]))
        return [self._cells.get(f"{name}-{n}", task, inputs, partial(train, n)) for n in range(plan["seeds"])]


def _successes(runs: list[Figures]) -> list[float]:
    return [one["success"] for one in runs]


def _spread(runs: list[Figures]) -> str:
    successes = 100 * np.array(_successes(runs))
    return f"{successes.mean():.0f}" + (f" ± {successes.std(ddof=1):.0f}" if len(runs) > 1 else "")


def _share(found: Estimate, sign: str = "") -> str:
    return score(found.mean, found.interval, "success", sign)


def _data_table(data: dict[str, Figures]) -> str:
    rows = [
        (
            task.partition(".")[2],
            f"{one['behaviour']:.0%}",
            _share(Estimate(**one["lead"]), "+"),
            "yes" if one["accepted"] else "no",
        )
        for task, one in data.items()
    ]
    return table(("Data set", "Behaviour's success", "Oracle's lead on the control", "Accepted"), rows)


def _main_table(rows: list[Figures], data: dict[str, Figures]) -> str:
    names = [name for name in rows[0] if name not in ("task", "labels")]
    lines = [
        [row["task"].partition(".")[2], row["labels"], *(_spread(row[name]) for name in names)]
        for row in rows
    ]
    lines.append(
        ["Mean", "", *(_share(estimate_over([_successes(row[name]) for row in rows])) for name in names)]
    )
    lines.append(
        [
            "Seconds a run",
            "",
            *(f"{np.median([one['seconds'] for row in rows for one in row[name]]):.0f}" for name in names),
        ]
    )
    main = table(("Success, %", "Labels", *names), lines)
    if APPO not in names:
        return main
    rivals = {name: [_successes(row[name]) for row in rows] for name in names if name != APPO}
    rivals["the behaviour"] = [[data[row["task"]]["behaviour"]] * len(row[APPO]) for row in rows]
    ours = np.array([_successes(row[APPO]) for row in rows])
    leads = [(name, _share(estimate_over((ours - theirs).tolist()), "+")) for name, theirs in rivals.items()]
    return f"{main}\n\n{table(('Against', 'Mean lead of APPO [95% interval]'), leads)}"


def _ablation_table(ablation: dict[float, list[Figures]]) -> str:
    rows = [
        (f"{value:g}", _spread(runs), f"{np.mean([one['rounds'][-1]['gap'] for one in runs]):.3f}")
        for value, runs in ablation.items()
    ]
    return table(("Lambda", "Success, %", "Q of its own actions less Q of the logged"), rows)
