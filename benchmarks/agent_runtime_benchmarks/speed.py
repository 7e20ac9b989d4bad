"""`bench speed`: what the host costs beside the policy and the simulator, as ratios within one run."""

import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import Field

from agent_runtime import AgentRuntimeError, Runtime, contracts
from agent_runtime.contracts import Findings
from agent_runtime.formats.figures import score
from agent_runtime.runs.statistics import estimate
from agent_runtime_benchmarks.support import speed_crafter, speed_gymnasium
from agent_runtime_benchmarks.support.benchmark import RecordedBenchmark
from agent_runtime_benchmarks.support.cells import CellCache
from agent_runtime_benchmarks.support.results import Figures
from agent_runtime_benchmarks.support.tables import table

HORIZON = 200
"""Of the Gymnasium tasks."""
DEFAULT_TASKS = ("collect_wood", "collect_coal", "collect_diamond", "make_wood_pickaxe", "place_furnace")


class Speed(RecordedBenchmark):
    """Times rollouts and a whole `tune`, beside the policy alone, the simulator alone and a baseline."""

    name = "speed"
    caches_timings = True

    class Settings(contracts.Settings):
        task: str = Field(default="collect_wood", description="One of Crafter's, with no set-up.")
        episodes: int = Field(default=1024, ge=2, description="In each timing of rollouts.")
        repeats: int = Field(default=3, ge=1, description="Of each timing.")
        rounds: int = Field(default=8, ge=1, description="Of the whole `tune`.")
        default_tasks: list[str] = Field(
            default=list(DEFAULT_TASKS), description="To time a default `tune` on."
        )
        baseline: Path | None = Field(default=None, description="A checkout of another version to time.")
        cheetah: Path | None = Field(default=None, description="The zoo's SAC policy for HalfCheetah.")
        cart_pole_steps: int = Field(default=20_000, ge=0, description="To train a policy for. 0 skips it.")
        plain: tuple[int, int, int] | None = Field(
            default=None,
            description="Rounds, episodes and epochs, to time the published recipe written plainly.",
        )
        scored: int = Field(default=1000, ge=2, description="Episodes that score a tuned skill.")

    def measure(self, cells: CellCache) -> Findings:
        settings = self.settings
        [task] = cells.builtin_tasks([settings.task])
        inputs = settings.model_dump(mode="json")
        rates = {"Crafter": cells.get("speed-rollouts", task, inputs, partial(self._crafter, task))}
        if settings.cheetah:
            rates["HalfCheetah"] = cells.get("speed-cheetah", task, inputs, self._cheetah)
        if settings.cart_pole_steps:
            rates["CartPole"] = cells.get("speed-cart-pole", task, inputs, self._cart_pole)
        tunes = cells.get("speed-tune", task, inputs, partial(self._tunes, task))
        figures: Figures = {"rates": rates["Crafter"], "by_world": rates, "tunes": tunes, "tunings": []}
        tables = [_rates_table(rates), _tunes_table(tunes)]
        if settings.default_tasks:
            figures["defaults"] = cells.get("speed-defaults", task, inputs, self._defaults)
            tables.append(_defaults_table(figures["defaults"]))
        if settings.plain:
            figures["tunings"] = cells.get("speed-plain", task, inputs, partial(self._plain, task))["rows"]
            tables.append(_plain_table(figures["tunings"]))
        return Findings(figures, "\n\n".join(tables))

    def _crafter(self, task: str, runtime: Runtime, scratch: Path) -> Figures:
        if runtime.task(task).task.world != "crafter" or runtime.task(task).task.setup:
            raise AgentRuntimeError(f"{task} is no Crafter task without a set-up. Choose one that is.")
        given = self.settings
        return speed_crafter.rollout_rates(
            runtime, task, given.episodes, given.repeats, given.baseline, _made(scratch)
        )

    def _tunes(self, task: str, runtime: Runtime, scratch: Path) -> Figures:
        given = self.settings
        return speed_crafter.whole_tunes(
            task, given.rounds, given.repeats, runtime.workers, given.baseline, _made(scratch)
        )

    def _defaults(self, runtime: Runtime, scratch: Path) -> Figures:
        given = self.settings
        return speed_crafter.default_tunes(
            given.default_tasks, given.scored, runtime.workers, given.baseline, _made(scratch)
        )

    def _cheetah(self, runtime: Runtime, scratch: Path) -> Figures:
        return self._gymnasium("HalfCheetah-v5", self.settings.cheetah, runtime, _made(scratch))

    def _cart_pole(self, runtime: Runtime, scratch: Path) -> Figures:
        policy = speed_gymnasium.cart_pole_policy(_made(scratch) / "ppo.zip", self.settings.cart_pole_steps)
        return self._gymnasium("CartPole-v1", policy, runtime, scratch)

    def _gymnasium(self, env_id: str, policy: Path, runtime: Runtime, scratch: Path) -> Figures:
        given = self.settings
        return speed_gymnasium.rates(
            env_id, HORIZON, policy, given.episodes, given.repeats, runtime.workers, scratch
        )

    def _plain(self, task: str, runtime: Runtime, scratch: Path) -> Figures:
        from agent_runtime_benchmarks.support import plain_recipe

        def row(name: str, began: float, latent: np.ndarray) -> Figures:
            seconds = time.perf_counter() - began
            runtime.register(task, latent=latent)
            returns = runtime.evaluate(task, episodes=self.settings.scored, seed=1).returns
            return {"name": name, "seconds": seconds} | vars(estimate(returns))

        began = time.perf_counter()
        result = runtime.tune(task, optimizer="pgt", rounds=1, episodes=256, judge="none")
        ours = row("One round of `tune`", began, runtime.skill(task, result.candidate_version).latent)
        prompt = runtime.skill(task, 0).latent
        backbone = runtime.task_library.bound(task, None).backbone
        began = time.perf_counter()
        latent = plain_recipe.tuned(backbone, runtime.task(task).task, prompt, *self.settings.plain)
        return {"rows": [row("The plain recipe", began, latent), ours]}


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _rates_table(by_world: Mapping[str, Figures]) -> str:
    rows = []
    for world, rates in by_world.items():
        ours = next(iter(rates.values()))
        rows += [(world, name, f"{rate:,.0f}", f"{ours / rate:.2f}") for name, rate in rates.items()]
    return table(("World", "What plays", "Steps a second", "Ours, over this"), rows)


def _tunes_table(tunes: Figures) -> str:
    ours = tunes[speed_crafter.OURS]["seconds"]
    rows = [
        (
            name,
            f"{tune['episodes']:,}",
            f"{tune['seconds']:.0f}",
            f"{tune['seconds'] / ours:.2f}",
            f"{tune['megabytes']:,}",
            f"{tune['cold_start']:.1f}",
            f"{tune['warm_start']:.1f}",
        )
        for name, tune in tunes.items()
    ]
    headings = ("Episodes", "Seconds", "Over ours", "Peak MB (PSS)", "Cold start, s", "Warm start, s")
    return table(("A whole `tune`", *headings), rows)


def _defaults_table(by_task: Figures) -> str:
    rows = []
    for task, tunes in by_task.items():
        ours = tunes[speed_crafter.OURS]
        for name, tune in tunes.items():
            returns = estimate(tune["returns"])
            costs = (
                f"{tune['episodes']:,}",
                f"{tune['seconds']:.0f}",
                f"{tune['seconds'] / ours['seconds']:.2f}",
            )
            rows.append(
                (task, name, *costs, f"{tune['megabytes']:,}", score(returns.mean, returns.interval, "mean"))
            )
    return table(
        ("A default `tune`", "By", "Episodes", "Seconds", "Over ours", "Peak MB (PSS)", "Score"), rows
    )


def _plain_table(tunings: list[Figures]) -> str:
    rows = [
        (row["name"], f"{row['seconds']:.0f}", score(row["mean"], row["interval"], "mean")) for row in tunings
    ]
    return table(("From the prompt to a skill", "Seconds", "Reward [95% interval]"), rows)
