"""`bench stock`: tuned skills and whole scripts in the unmodified game, through `runtime.agent`."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from agent_runtime import AgentRuntimeError, Runtime, contracts
from agent_runtime.contracts import Findings, Task
from agent_runtime.formats.figures import score
from agent_runtime.rollouts import starts
from agent_runtime.runs.statistics import estimate
from agent_runtime_benchmarks.support.benchmark import RecordedBenchmark
from agent_runtime_benchmarks.support.cells import CellCache
from agent_runtime_benchmarks.support.results import Figures
from agent_runtime_benchmarks.support.tables import CHANGE_HEADINGS, change, change_columns, table
from agent_runtime_benchmarks.support.tuned_skills import activate, tuned

if TYPE_CHECKING:
    from agent_runtime import Agent
    from agent_runtime.planning.script_agent import ScriptAgent

# Only to key a script's cell by. Its skills are built in, so the code's digest covers them.
ANY_TASK = "crafter.collect_wood"


class Stock(RecordedBenchmark):
    """Plays skills and scripts in an unmodified `crafter.Env`, scored by the game's own counters."""

    name = "stock"

    class Settings(contracts.Settings):
        tasks: list[str] = Field(default=["collect_wood", "eat_cow", "make_stone_pickaxe"])
        scripts: list[str] = Field(default=["diamond"], description="Built-in ones, with untuned skills.")
        episodes: int = Field(default=200, ge=2, le=100_000)
        seed: int = Field(default=0, ge=0)

    def measure(self, cells: CellCache) -> Findings:
        if not (self.settings.tasks or self.settings.scripts):
            raise AgentRuntimeError("There is nothing to play. Name some tasks or scripts.")
        scripts = [self._script_row(cells, name) for name in self.settings.scripts]
        rows = []
        for task in cells.builtin_tasks(self.settings.tasks) if self.settings.tasks else ():
            result = tuned(cells, task, "default", self.settings.seed)
            inputs = self.settings.model_dump(exclude={"tasks", "scripts"}) | {"latent": result["latent"]}
            cell = cells.get("stock", task, inputs, partial(self._measure, task, result["latent"]))
            rows.append({"task": task, "metric": result["metric"]} | change(cell["before"], cell["after"]))
        lines = [[row["task"].partition(".")[2], *change_columns(row, row["metric"])] for row in rows]
        tables = [table(("Task", *CHANGE_HEADINGS), lines)] if rows else []
        if scripts:
            headings = ("Script", "`run`", "Stock game", "Difference [95% interval]")
            tables.append(table(headings, map(_script_line, scripts)))
        return Findings({"rows": rows, "scripts": scripts}, "\n\n".join(tables))

    def _script_row(self, cells: CellCache, name: str) -> Figures:
        with cells.scratch_runtime() as runtime:
            script = runtime.scripts.check(runtime.scripts.builtin_file(name))
        if script["world"] != "crafter" or script.get("setup"):
            raise AgentRuntimeError(
                f"The stock game cannot start {name}. Choose a Crafter script with no setup."
            )
        inputs = self.settings.model_dump(include={"episodes", "seed"}) | {"script": script}
        cell = cells.get(f"script-{name}", ANY_TASK, inputs, partial(self._measure_script, script))
        rates = {side: asdict(estimate(list(cell[side].values()), is_share=True)) for side in cell}
        return {"script": name, "difference": change(cell["run"], cell["stock"])} | rates

    def _measure_script(self, script: Figures, runtime: Runtime, scratch: Path) -> Figures:
        """A seed gives both the same map. Their episodes soon part, since the stock game does not repeat."""
        settings = self.settings
        agent = runtime.agent(script=script)
        result = runtime.run(script, episodes=settings.episodes, seed=settings.seed, memory=False, film=False)
        stock = {}
        for start in starts.for_report(settings.seed, settings.episodes):
            runtime.progress("Playing the stock game", start.position, settings.episodes)
            stock[start.seed] = float(_follow(agent, start.seed, start.stream))
        return {"run": dict(zip(result.seeds, map(float, result.successes), strict=True)), "stock": stock}

    def _measure(self, name: str, latent: list[float], runtime: Runtime, scratch: Path) -> Figures:
        task = runtime.task(name).task
        if task.world != "crafter" or task.setup:
            raise AgentRuntimeError(
                f"The stock game cannot start {name}. Choose a Crafter task with no setup."
            )
        activate(runtime, name, latent, scratch)
        chosen = starts.for_report(self.settings.seed, self.settings.episodes)
        return {
            when: {start.seed: _play(agent, task, start.seed, start.stream) for start in chosen}
            for when, agent in (("before", runtime.agent(name, 0)), ("after", runtime.agent(name)))
        }


def _script_line(row: Figures) -> list[str]:
    rates = [score(row[side]["mean"], row[side]["interval"], "success") for side in ("run", "stock")]
    difference = row["difference"]
    return [row["script"], *rates, score(difference["gain"], difference["interval"], "success", "+")]


def _follow(agent: ScriptAgent, seed: int, stream: int) -> bool:
    import crafter

    env = crafter.Env(seed=seed)
    observation = env.reset()
    info = None
    is_over = False
    agent.reset(stream)
    while not (is_over or agent.done):
        observation, _, is_over, info = env.step(agent.act(observation, info))
    return agent.end(observation, info).success


def _play(agent: Agent, task: Task, seed: int, stream: int) -> float:
    import crafter

    env = crafter.Env(seed=seed, length=task.horizon)
    observation = env.reset()
    done = False
    agent.reset(stream)
    while not done:
        observation, _, done, info = env.step(agent.act(observation))
    return task.score(sum(weight * info["achievements"][event] for event, weight in task.reward.items()))
