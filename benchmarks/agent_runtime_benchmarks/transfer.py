"""`bench transfer`: whether a bank of earlier skills makes the next one cheaper."""

import math
import statistics
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import Field

from agent_runtime import Runtime, contracts
from agent_runtime.contracts import Findings
from agent_runtime.runs.statistics import paired_test
from agent_runtime.tuning.results import TuneResult
from agent_runtime_benchmarks.support import zoo_tasks
from agent_runtime_benchmarks.support.benchmark import RecordedBenchmark
from agent_runtime_benchmarks.support.cells import Cell, CellCache
from agent_runtime_benchmarks.support.results import Figures
from agent_runtime_benchmarks.support.tables import table
from agent_runtime_benchmarks.support.tuned_skills import latents_on_the_way, returns_of


def _crafter(name: str, prompt: str, reward: Figures, horizon: int = 60, **setup: object) -> Figures:
    return {
        "name": name,
        "world": "crafter",
        "prompt": prompt,
        "horizon": horizon,
        "reward": reward,
        "setup": setup,
    }


WOOD = {"wood_pickaxe": 1}
STONE = WOOD | {"stone_pickaxe": 1}
CRAFTER_STREAM = [
    _crafter("stone", "collect stone", {"collect_stone": 1}, inventory=WOOD),
    _crafter("stone_at_noon", "collect stone", {"collect_stone": 1}, inventory=STONE, time="noon"),
    _crafter(
        "quarry", "collect stone", {"collect_stone": 1, "collect_coal": 2}, inventory=WOOD, start="forest"
    ),
    _crafter("coal", "collect coal", {"collect_coal": 1}, inventory=WOOD),
    _crafter("coal_from_shore", "collect coal", {"collect_coal": 1}, inventory=STONE, start="shore"),
    _crafter("ores", "collect coal", {"collect_coal": 1, "collect_iron": 2}, inventory=STONE),
    _crafter("iron", "collect iron", {"collect_iron": 1}, inventory=STONE),
    _crafter(
        "safe_iron", "collect iron", {"collect_iron": 1, "damage": -0.1}, inventory=STONE, start="mountain"
    ),
    # These four are unlike the rest.
    _crafter("saplings", "collect saplings", {"collect_sapling": 1}, 40),
    _crafter("cows", "hunt cows", {"eat_cow": 1}),
    _crafter("pickaxe", "make a wood pickaxe", {"make_wood_pickaxe": 1}, 25) | {"metric": "success"},
    _crafter("wood", "collect wood", {"collect_wood": 1}, 40),
]
CHEETAH_STREAM = [zoo_tasks.cheetah_at(speed) for speed in zoo_tasks.SPEEDS]
ROUNDS_BETWEEN_LOOKS = 4
SIGNIFICANCE = 0.05


class Transfer(RecordedBenchmark):
    """Learns streams of tasks with `--start auto`, and compares their second halves with cold starts."""

    name = "transfer"

    class Settings(contracts.Settings):
        policies: Path | None = Field(default=None, description="The zoo's folder, for the cheetah's stream.")
        tasks: int = Field(default=len(CRAFTER_STREAM), ge=2, description="The most of each stream's.")
        orders: int = Field(default=3, ge=1, le=100)
        budget: int | None = Field(default=None, ge=1, description="Of each `tune`. Else the defaults.")
        scored: int = Field(default=256, ge=2, le=100_000)

    def measure(self, cells: CellCache) -> Findings:
        rows = self._stream(cells.with_entries({"report_episodes": 2}), "Crafter", CRAFTER_STREAM)
        if self.settings.policies:
            entries = zoo_tasks.entries(self.settings.policies, ["cheetah"])
            rows += self._stream(cells.with_entries(entries), "Cheetah", CHEETAH_STREAM)
        summary = [_summary(name, rows) for name in dict.fromkeys(row["stream"] for row in rows)]
        return Findings({"summary": summary, "rows": rows}, _markdown(summary, rows))

    def _stream(self, cells: CellCache, name: str, tasks: list[Figures]) -> list[Figures]:
        settings = self.settings
        tasks = tasks[: settings.tasks]
        orders = [
            [tasks[index] for index in np.random.default_rng(order).permutation(len(tasks))]
            for order in range(settings.orders)
        ]
        judged = [task for task in tasks if any(task in order[len(order) // 2 :] for order in orders)]
        terms = {"budget": settings.budget, "scored": settings.scored}
        colds = cells.get_all([Cell("cold", task, terms, partial(_cold, task, **terms)) for task in judged])
        by_name = {task["name"]: cold for task, cold in zip(judged, colds, strict=True)}
        streams = cells.get_all(
            [
                Cell(
                    f"order-{number}",
                    order[0],
                    terms | {"order": order, "colds": by_name},
                    partial(_learn_in_turn, order, number, by_name, **terms),
                )
                for number, order in enumerate(orders, 1)
            ]
        )
        return [row | {"stream": name} for stream in streams for row in stream["rows"]]


def _full_name(task: Figures) -> str:
    return f"{task['world']}.{task['name']}"


def _cold(task: Figures, runtime: Runtime, _: Path, *, budget: int | None, scored: int) -> Figures:
    result = runtime.tune(_full_name(task), budget=budget)
    return {
        "episodes": result.training_episodes,
        "returns": runtime.evaluate(result.task, episodes=scored).returns,
    }


def _learn_in_turn(
    order: list[Figures],
    seed: int,
    colds: Figures,
    runtime: Runtime,
    _: Path,
    *,
    budget: int | None,
    scored: int,
) -> Figures:
    learnt: list[tuple[TuneResult, dict[int, np.ndarray], np.ndarray]] = []
    for task in order:
        runtime.add_task(task)
        result = runtime.tune(_full_name(task), start="auto", budget=budget, seed=seed)
        learnt.append((result, latents_on_the_way(runtime, result), runtime.skill(result.task).latent))
    is_intact = all(
        runtime.skill(result.task).latent.tobytes() == latent.tobytes() for result, _, latent in learnt
    )
    rows = []
    # Only now, since scoring a latent stores it, and a later race could then find it.
    for result, on_the_way, final in learnt[len(order) // 2 :]:
        cold = colds[result.task.partition(".")[2]]
        target = statistics.fmean(cold["returns"])
        returns = returns_of(runtime, result.task, final, scored)
        spent = result.race_episodes + result.training_episodes
        reached = next(
            (
                episodes
                for episodes in list(on_the_way)[::ROUNDS_BETWEEN_LOOKS]
                if statistics.fmean(returns_of(runtime, result.task, on_the_way[episodes], scored)) >= target
            ),
            spent if statistics.fmean(returns) >= target else None,
        )
        assert result.started_from is not None
        rows.append(
            {
                "order": seed,
                "task": result.task,
                "started_from": result.started_from.task,
                "cold": target,
                "cold_episodes": cold["episodes"],
                "final": statistics.fmean(returns),
                "episodes": spent,
                "reached": reached,
                "p_lower": paired_test(dict(enumerate(returns)), dict(enumerate(cold["returns"]))).p_value,
                "is_intact": is_intact,
            }
        )
    return {"rows": rows}


def holm(p_values: list[float], significance: float) -> list[bool]:
    """Which of the hypotheses Holm's step-down procedure rejects."""
    rejected = [False] * len(p_values)
    for rank, index in enumerate(np.argsort(p_values)):
        if p_values[index] > significance / (len(p_values) - rank):
            break
        rejected[index] = True
    return rejected


def _summary(stream: str, all_rows: list[Figures]) -> Figures:
    rows = [row for row in all_rows if row["stream"] == stream]
    shares = [math.inf if row["reached"] is None else row["reached"] / row["cold_episodes"] for row in rows]
    median = statistics.median(shares)
    return {
        "stream": stream,
        "runs": len(rows),
        "transferred": sum(row["started_from"] != row["task"] for row in rows),
        "median_share": median if math.isfinite(median) else None,
        "lower": sum(holm([row["p_lower"] for row in rows], SIGNIFICANCE)),
        "is_intact": all(row["is_intact"] for row in rows),
    }


def _markdown(summary: list[Figures], rows: list[Figures]) -> str:
    overview = [
        (
            group["stream"],
            group["runs"],
            group["transferred"],
            "never" if group["median_share"] is None else f"{group['median_share']:.0%}",
            group["lower"],
            "yes" if group["is_intact"] else "no",
        )
        for group in summary
    ]
    lines = [
        (
            row["order"],
            row["task"].partition(".")[2],
            row["started_from"].partition(".")[2],
            f"{row['cold']:.2f} in {row['cold_episodes']:,}",
            f"{row['final']:.2f} in {row['episodes']:,}",
            "never" if row["reached"] is None else f"{row['reached']:,}",
        )
        for row in rows
    ]
    headings = (
        "Stream",
        "Runs",
        "From another task",
        "Median share of a cold start's episodes",
        "Significantly lower",
        "Earlier skills unchanged",
    )
    by_run = table(
        ("Order", "Task", "Started from", "Cold", "With `auto`", "Reached the cold score at"), lines
    )
    return f"{table(headings, overview)}\n\n{by_run}"
