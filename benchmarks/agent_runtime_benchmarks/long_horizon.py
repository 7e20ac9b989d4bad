"""`bench long-horizon`: what `improve` makes of whole plans, against one latent for the whole goal."""

from functools import partial
from pathlib import Path

from pydantic import Field

from agent_runtime import Runtime, contracts
from agent_runtime.contracts import Findings
from agent_runtime.formats.figures import score
from agent_runtime.requests.commands import MIN_IMPROVE_BUDGET
from agent_runtime_benchmarks.support.benchmark import RecordedBenchmark
from agent_runtime_benchmarks.support.cells import Cell, CellCache
from agent_runtime_benchmarks.support.improved_plans import PLAN_TASK, PlanSettings, before_and_after, played
from agent_runtime_benchmarks.support.results import Figures
from agent_runtime_benchmarks.support.tables import change, table

GOALS: dict[str, tuple[dict[str, int], list[str]]] = {
    "wood_pickaxe": ({"make_wood_pickaxe": 1}, ["make a wood pickaxe"]),
    "stone_pickaxe": ({"make_stone_pickaxe": 1}, ["make a stone pickaxe"]),
    "furnace": ({"place_furnace": 1}, ["place a furnace"]),
    "iron_pickaxe": ({"make_iron_pickaxe": 1}, ["make an iron pickaxe"]),
    "diamond": ({"collect_diamond": 1}, ["collect diamond"]),
    "iron_pickaxe and iron_sword": (
        {"make_iron_pickaxe": 1, "make_iron_sword": 1},
        ["make an iron pickaxe and an iron sword", "make an iron sword", "make an iron pickaxe"],
    ),
}
"""For the rival with no plan: the events that reach each goal, and the prompts that it may start from."""
DEVELOPMENT_SEED = 100


class LongHorizon(RecordedBenchmark):
    """Improves the plans for Crafter goals from an empty bank, and one latent for each with as many steps."""

    name = "long-horizon"

    class Settings(PlanSettings):
        goals: list[str] = Field(
            default=["iron_pickaxe", "diamond", "iron_pickaxe and iron_sword"], min_length=1
        )
        rivals: list[str] = Field(
            default=["diamond", "iron_pickaxe and iron_sword"],
            description="The goals to tune one latent for.",
        )

    def measure(self, cells: CellCache) -> Findings:
        settings = self.settings
        for goal in settings.goals:
            if goal not in GOALS:
                raise contracts.UnknownNameError("goal", goal, GOALS)
        inputs = settings.model_dump(exclude={"goals", "rivals"})

        def cell(kind: str, goal: str, measure: partial, **more: object) -> Cell:
            return Cell(f"{kind}-{goal.replace(' ', '_')}", PLAN_TASK, inputs | more, measure)

        scripts = {
            goal: {"horizon": settings.horizon, "steps": [{"obtain": goal}]} for goal in settings.goals
        }
        wanted = [
            cell("plan", goal, partial(before_and_after, script, settings.improve_budget, settings))
            for goal, script in scripts.items()
        ]
        plans = dict(zip(scripts, cells.get_all(wanted), strict=True))
        steps = {goal: plans[goal]["steps"] for goal in scripts if goal in settings.rivals}
        wanted = [
            cell("alone", goal, partial(_alone, goal, count, settings), steps=count)
            for goal, count in steps.items()
        ]
        rivals = dict(zip(steps, cells.get_all(wanted), strict=True))
        rows = [row for goal in scripts for row in _rows(goal, plans[goal], rivals.get(goal))]
        headings = (
            "Goal",
            "Played by",
            "Steps of tuning",
            "Success [95% interval]",
            "Against the improved plan",
        )
        turns = [turn | {"goal": goal} for goal in scripts for turn in plans[goal]["turns"]]
        tables = [
            table(headings, map(_line, rows)),
            table(("Goal", "Turn", "Change", "Kept"), map(_turn_line, turns)),
        ]
        return Findings({"rows": rows, "improvements": turns}, "\n\n".join(tables))


def _alone(goal: str, steps: int, settings: PlanSettings, runtime: Runtime, scratch: Path) -> Figures:
    """It learns as the plan does, from its best prompt. No need interrupts it, so it is one latent."""
    events, prompts = GOALS[goal]
    scripts = [
        {
            "horizon": settings.horizon,
            "survival": False,
            "steps": [{"prompt": prompt, "until": events, "max_steps": settings.horizon}],
        }
        for prompt in prompts
    ]
    development = settings.model_copy(update={"seed": DEVELOPMENT_SEED, "tasks": []})
    tried = [(played(runtime, script, development, untuned=True), script) for script in scripts]
    first, script = max(tried, key=lambda pair: pair[0]["success_rate"])
    budget = steps and max(MIN_IMPROVE_BUDGET, round(steps / first["mean_steps"]))
    return before_and_after(script, budget, settings.model_copy(update={"tasks": []}), runtime, scratch)


def _rows(goal: str, plan: Figures, rival: Figures | None) -> list[Figures]:
    arms = {"plan, untuned": (plan["untuned"], 0), "plan, improved": (plan["tuned"], plan["steps"])}
    if rival:
        arms |= {
            "one latent, untuned": (rival["untuned"], 0),
            "one latent, tuned": (rival["tuned"], rival["steps"]),
        }
    improved = dict(enumerate(plan["tuned"]["successes"]))
    return [
        {key: run[key] for key in ("success_rate", "interval", "median_steps", "endings", "episodes")}
        | {"goal": goal, "arm": arm, "steps": steps}
        | {"change": None if arm == "plan, improved" else change(improved, dict(enumerate(run["successes"])))}
        for arm, (run, steps) in arms.items()
    ]


def _line(row: Figures) -> list[str]:
    gap = score(row["change"]["gain"], row["change"]["interval"], "success", "+") if row["change"] else ""
    return [
        row["goal"],
        row["arm"],
        f"{row['steps']:,}",
        score(row["success_rate"], row["interval"], "success"),
        gap,
    ]


def _turn_line(turn: Figures) -> list[object]:
    return [turn["goal"], turn["number"], turn["change"], "yes" if turn["kept"] else "no"]
