"""`bench zoo`: other people's policies, tuned to new wishes within a few hundred episodes."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from agent_runtime import Runtime, contracts
from agent_runtime.contracts import Findings
from agent_runtime.formats.figures import score
from agent_runtime_benchmarks.support import zoo_tasks
from agent_runtime_benchmarks.support.benchmark import RecordedBenchmark
from agent_runtime_benchmarks.support.cells import Cell, CellCache, open_with_config
from agent_runtime_benchmarks.support.results import Figures
from agent_runtime_benchmarks.support.tables import change_over_runs, table

Agent = Literal["cheetah", "hopper", "pick", "lander"]
EPISODES: dict[Agent, int] = {"cheetah": 512, "hopper": 512, "pick": 512, "lander": 2000}
POPULATION = 16
DEVELOPMENT_SEED = 100


class Zoo(RecordedBenchmark):
    """Tunes agents of the RL Baselines Zoos by `pgt`, by CMA-ES and by their library's own fine-tuning."""

    name = "zoo"

    class Settings(contracts.Settings):
        policies: Path = Field(default=Path("policies"), description="The folder that holds the zoos' files.")
        episodes: dict[Agent, int] = Field(default=EPISODES, description="To train on, for each agent.")
        scored: int = Field(default=200, ge=2, le=100_000)
        seeds: int = Field(default=3, ge=1, le=DEVELOPMENT_SEED)
        library_seeds: int = Field(default=1, ge=0, description="Fewer, since it takes far longer.")
        sigmas: list[float] = Field(default=[0.03, 0.1, 0.3], min_length=1, description="Tried for CMA-ES.")
        development: list[Agent] = Field(
            default=["cheetah", "hopper"], description="The agents to try them on."
        )

    def measure(self, cells: CellCache) -> Findings:
        settings = self.settings
        agents = list(settings.episodes)
        self._cells = cells.with_entries(zoo_tasks.entries(settings.policies, agents))
        originals = dict(
            zip(
                agents,
                self._cells.get_all([self._cell("original", a, _original) for a in agents]),
                strict=True,
            )
        )
        seeds = range(settings.seeds)
        runs = {"pgt": self._tuned(agents, seeds, {"optimizer": "pgt"})}
        sigma = self._best_sigma([agent for agent in settings.development if agent in agents], originals)
        runs[f"CMA-ES, sigma {sigma:g}"] = self._tuned(agents, seeds, _evolution(sigma))
        runs["Stable-Baselines3"] = self._by_library(runs["pgt"], originals)
        rows = [
            {"task": zoo_tasks.TASKS[agent]["name"], "method": method}
            | {mode: statistics.fmean(originals[agent][mode]) for mode in ("greedy", "sampled")}
            | {"steps": statistics.median(run["steps"] for run in by_agent[agent])}
            | change_over_runs(_better(originals[agent]), [run["returns"] for run in by_agent[agent]])
            for agent in agents
            for method, by_agent in runs.items()
            if by_agent.get(agent)
        ]
        return Findings({"rows": rows}, _markdown(rows))

    def _cell(self, name: str, agent: Agent, measure: Callable[..., Figures], **inputs: Any) -> Cell:
        task = zoo_tasks.TASKS[agent]
        inputs["scored"] = self.settings.scored
        return Cell(name, task, inputs, partial(measure, f"gymnasium.{task['name']}", **inputs))

    def _tuned(
        self, agents: list[Agent], seeds: Sequence[int], options: Figures
    ) -> dict[Agent, list[Figures]]:
        name = "-".join(map(str, (options["optimizer"], *options.get("settings", {}).values())))
        wanted = [
            self._cell(
                f"{name}-{seed}",
                agent,
                _tuned,
                options=options,
                episodes=self.settings.episodes[agent],
                seed=seed,
            )
            for seed in seeds
            for agent in agents
        ]
        found = self._cells.get_all(wanted)
        return {agent: found[index :: len(agents)] for index, agent in enumerate(agents)}

    def _best_sigma(self, agents: list[Agent], originals: dict[Agent, Figures]) -> float:
        def gain(sigma: float) -> float:
            runs = self._tuned(agents, [DEVELOPMENT_SEED], _evolution(sigma))
            before = {agent: statistics.fmean(_better(originals[agent])) for agent in agents}
            return sum((statistics.fmean(runs[a][0]["returns"]) - before[a]) / abs(before[a]) for a in agents)

        return max(self.settings.sigmas, key=gain)

    def _by_library(
        self, ours: dict[Agent, list[Figures]], originals: dict[Agent, Figures]
    ) -> dict[Agent, list[Figures]]:
        """The pick-and-place agent is of the first Stable Baselines, which no longer runs."""
        wanted = [
            (agent, seed) for agent in ours if agent != "pick" for seed in range(self.settings.library_seeds)
        ]
        found = self._cells.get_all(
            [
                self._cell(
                    f"library-{seed}",
                    agent,
                    _by_library,
                    steps=max(run["steps"] for run in ours[agent]),
                    seed=seed,
                    worlds=originals[agent]["seeds"],
                )
                for agent, seed in wanted
            ]
        )
        return {
            agent: [run for (of, _), run in zip(wanted, found, strict=True) if of == agent] for agent in ours
        }


def _evolution(sigma: float) -> Figures:
    return {"optimizer": "cma-es", "settings": {"sigma": sigma, "population": POPULATION, "repeats": 2}}


def _better(original: Figures) -> list[float]:
    return max(original["greedy"], original["sampled"], key=sum)


def _original(task: str, runtime: Runtime, scratch: Path, *, scored: int) -> Figures:
    greedy = runtime.evaluate(task, episodes=scored)
    name = runtime.task(task).task.backbone or ""
    sampling = {name: {**(runtime.config.backbones[name] or {}), "deterministic": False}}
    config = runtime.config.model_copy(update={"backbones": sampling})
    with open_with_config(config, scratch / "skills.db", runtime.workers) as other:
        sampled = other.evaluate(task, episodes=scored)
    return {"seeds": greedy.seeds, "greedy": greedy.returns, "sampled": sampled.returns}


def _tuned(
    task: str, runtime: Runtime, _: Path, *, options: Figures, episodes: int, seed: int, scored: int
) -> Figures:
    """The candidate is scored as it comes, with no trial, so that a loss shows."""
    rounds = None if options["optimizer"] == "pgt" else math.ceil(episodes / (2 * POPULATION))
    result = runtime.tune(task, seed=seed, budget=episodes, rounds=rounds, judge="none", **options)
    return {
        "steps": sum(episode.steps for episode in runtime.archive.of(task, limit=episodes)),
        "rounds": [asdict(report) for report in result.rounds],
        "returns": runtime.evaluate(task, version=result.candidate_version or 0, episodes=scored).returns,
    }


def _by_library(
    task: str, runtime: Runtime, scratch: Path, *, steps: int, seed: int, worlds: list[int], scored: int
) -> Figures:
    from agent_runtime_benchmarks.support import library_tuning

    bound_task = runtime.task_library.bound(task, None)
    return {
        "steps": steps,
        "returns": library_tuning.returns_after(bound_task, steps, seed, worlds[:scored], scratch),
    }


def _markdown(rows: list[Figures]) -> str:
    headings = (
        "Task",
        "Greedy",
        "Sampled",
        "Tuned by",
        "Steps",
        "After",
        "Gain [95% interval]",
        "Each training",
    )
    lines = [
        (
            row["task"],
            f"{row['greedy']:.1f}",
            f"{row['sampled']:.1f}",
            row["method"],
            f"{row['steps']:,.0f}",
            f"{row['after']:.1f}",
            score(row["gain"], row["interval"], "mean", "+"),
            ", ".join(f"{mean:.1f}" for mean in row["each"]),
        )
        for row in rows
    ]
    return table(headings, lines)
