"""`bench speed`: rollouts against the simulator's own limit, and tuning against a plain implementation."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from agent_runtime import AgentRuntimeError, Runtime, contracts
from agent_runtime.contracts import Benchmark, Findings
from agent_runtime.figures import score
from agent_runtime.tuning.statistics import estimate
from agent_runtime_benchmarks.cells import Cells, Figures
from agent_runtime_benchmarks.tables import table

Replay = tuple[int, list[int]]
TURNS = 3
OURS: dict[str, dict[str, Any]] = {
    "Ours, 1 round": {"rounds": 1, "judge": "none"},
    "Ours, 2 rounds": {"rounds": 2, "judge": "none"},
    "Ours, a whole `tune` with its trial and report": {},
}


class Speed(Benchmark):
    """Times rollouts and a whole tuning, beside the simulator alone and a plain implementation."""

    name = "speed"

    class Settings(contracts.Settings):
        task: str = Field(default="collect_wood", description="One of Crafter's, with no set-up.")
        episodes: int = Field(default=256, ge=2, description="In each timing of rollouts.")
        plain: tuple[int, int, int] = Field(default=(3, 100, 50), description="Rounds, episodes and epochs.")
        scored: int = Field(default=1000, ge=2)

    def run(self, open_runtime: Callable[[Path], Any], folder: Path) -> Findings:
        cells, given = Cells(open_runtime, folder), self.settings
        [task] = cells.builtin_tasks([given.task])
        rates = cells.get(
            "speed-rollouts", task, {"episodes": given.episodes}, partial(self._rollouts, task)
        )["rates"]
        inputs = given.model_dump(include={"plain", "scored"})
        tunings = cells.get("speed-tuning", task, inputs, partial(self._tunings, task))["rows"]
        limit, plain = next(iter(rates.values())), tunings[0]["seconds"]
        first = [(name, f"{rate:,.0f}", f"{rate / limit:.0%}") for name, rate in rates.items()]
        second = [
            (
                one["name"],
                f"{one['seconds']:.0f}",
                f"{plain / one['seconds']:.1f}x",
                score(one["mean"], one["interval"], "mean"),
            )
            for one in tunings
        ]
        tables = [
            table(("Rollouts", "Steps a second", "Of the limit"), first),
            table(("From the prompt to a skill", "Seconds", "Speed-up", "Reward [95% interval]"), second),
        ]
        return Findings({"rates": rates, "tunings": tunings}, "\n\n".join(tables))

    def _rollouts(self, task: str, runtime: Runtime, _: Path) -> Figures:
        """Each timing has worlds of its own, or has them first, since workers keep the worlds that they made."""
        if runtime.task(task).task.world != "crafter" or runtime.task(task).task.setup:
            raise AgentRuntimeError(
                f"The stock game cannot start {task}. Choose a Crafter task with no setup."
            )
        count, workbench, rates = self.settings.episodes, runtime.workbench, {}
        for seed in range(TURNS + 1):
            began, seen = time.perf_counter(), {}
            runtime.collect(task, episodes=count, seed=seed)
            seconds = time.perf_counter() - began
            replays = [
                (one.seed, one.actions.tolist())
                for one in map(runtime.archive.load, runtime.archive.of(task, limit=count))
            ]
            steps = sum(len(actions) for _, actions in replays)
            for name, replay in (
                ("The limit: our simulator alone", _ours_alone),
                ("The stock simulator alone", _stock_alone),
            ):
                calls = [
                    partial(replay, replays[first :: workbench.workers]) for first in range(workbench.workers)
                ]
                began = time.perf_counter()
                list(workbench.executor.call(calls))
                seen[name] = steps / (time.perf_counter() - began)
            began = time.perf_counter()
            runtime.evaluate(task, episodes=count, seed=seed)
            seen |= {
                "Ours, scored": steps / (time.perf_counter() - began),
                "Ours, stored whole": steps / seconds,
            }
            rates = {name: [*rates.get(name, []), rate] for name, rate in seen.items()}
        return {
            "rates": {name: float(np.median(found[1:])) for name, found in rates.items()}
        }  # The first warms up.

    def _tunings(self, task: str, runtime: Runtime, scratch: Path) -> Figures:
        from agent_runtime_benchmarks import plain_recipe

        def row(name: str, seconds: float, latent: np.ndarray) -> Figures:
            runtime.register(task, latent=latent)
            returns = runtime.evaluate(task, episodes=self.settings.scored, seed=1).returns
            return {"name": name, "seconds": seconds} | vars(estimate(returns))

        prompt, entry = runtime.skill(task, 0).latent, runtime.task(task)
        began = time.perf_counter()
        latent = plain_recipe.tuned(
            runtime.workbench.assign(entry, None).backbone, entry.task, prompt, *self.settings.plain
        )
        rows = [row("The plain recipe", time.perf_counter() - began, latent)]
        for index, (name, options) in enumerate(OURS.items()):
            began = time.perf_counter()
            with Runtime.open(
                scratch / f"{index}-{time.time_ns()}.db", runtime.config.source
            ) as fresh:  # Its workers start cold.
                result = fresh.tune(task, optimizer="pgt", seed=index, **options)
                latent = fresh.skill(task, result.candidate_version).latent
            rows.append(row(name, time.perf_counter() - began, latent))
        return {"rows": rows}


def _ours_alone(replays: Sequence[Replay]) -> None:
    from agent_runtime_plugins.worlds.crafter import terrain
    from agent_runtime_plugins.worlds.crafter.game import Game

    terrain.generate.cache_clear()
    for seed, actions in replays:
        game = Game(seed)
        for action in actions:
            game.advance(action)


def _stock_alone(replays: Sequence[Replay]) -> None:
    import crafter

    for seed, actions in replays:
        env = crafter.Env(seed=seed)
        env._obs = lambda: None
        env.reset()
        for action in actions:
            env.step(action)
