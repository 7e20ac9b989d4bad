"""A script before and after `improve`, from an empty bank, on worlds that nothing saw."""

from dataclasses import asdict
from pathlib import Path

from pydantic import Field

from agent_runtime import Runtime, contracts
from agent_runtime.planning.improve.loop import TURN_EPISODES
from agent_runtime_benchmarks.support.results import Figures

PLAN_TASK = "crafter.collect_diamond"
"""The task under which the cells of whole plans are filed."""


class PlanSettings(contracts.Settings):
    """The settings of the benchmarks that play whole plans."""

    episodes: int = Field(default=400, ge=2, le=100_000, description="Worlds to score each plan on.")
    seed: int = Field(default=0, ge=0)
    horizon: int = Field(default=10_000, ge=1, le=10_000, description="The game's own limit, by default.")
    tasks: list[str] = Field(default_factory=list, description="Tasks to tune on their own first.")
    improvements: int = Field(default=4, ge=0, le=100, description="The budget, in turns of 5,000 episodes.")
    budget: int | None = Field(default=None, ge=1, description="Or the budget in episodes.")

    @property
    def improve_budget(self) -> int:
        return self.budget or self.improvements * TURN_EPISODES


def before_and_after(
    script: Figures, budget: int, settings: PlanSettings, runtime: Runtime, _: Path
) -> Figures:
    """Memory is off in the scored runs, so that both sides play on equal terms."""
    figures = {"untuned": played(runtime, script, settings, untuned=True), "turns": [], "steps": 0}
    for task in settings.tasks:
        runtime.tune(task, seed=settings.seed)
    if budget:
        result = runtime.improve(script, budget=budget, seed=settings.seed)
        turns = [asdict(turn) for turn in result.turns]
        figures |= {"turns": turns, "steps": result.steps_used, "episodes": result.episodes_used}
    return figures | {"tuned": played(runtime, script, settings, untuned=False)}


def played(runtime: Runtime, script: Figures, settings: PlanSettings, untuned: bool) -> Figures:
    result = runtime.run(
        script, episodes=settings.episodes, seed=settings.seed, untuned=untuned, memory=False, film=False
    )
    kept = ("success_rate", "interval", "median_steps", "endings", "events", "episodes", "score", "causes")
    lengths = [outcome.steps for outcome in runtime.scripts.outcomes(result.id)]
    return {key: value for key, value in asdict(result).items() if key in kept} | {
        "successes": list(map(int, result.successes)),
        "mean_steps": sum(lengths) / len(lengths),
    }
