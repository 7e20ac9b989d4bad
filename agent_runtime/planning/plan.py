"""What `plan` returns: the steps, and who would do each."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from agent_runtime.contracts import AgentRuntimeError, PlanRequest, Step, Stock
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.planning import goals
from agent_runtime.planning.execution.plan_executor import next_attempt
from agent_runtime.planning.memory import PlanStatistics
from agent_runtime.planning.planner_guard import plan_for
from agent_runtime.planning.script.model import Script, ScriptStep
from agent_runtime.planning.selection import SkillSelector
from agent_runtime.planning.skill_table import SkillRef, SkillTable, is_scripted
from agent_runtime.registry.catalog import Catalog
from agent_runtime.requests.commands import PlanGoalRequest
from latent_store import Bank

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PlanResultStep:
    """One step, and the skill, prompt or routine that would do it."""

    kind: str
    item: str
    count: int
    source: str | None
    uses: dict[str, int]
    """Fuel included."""
    needs: list[str]
    """The tools and stations that it relies on."""
    by: str
    skill: str | None
    version: int | None
    prompt: str | None


@dataclass(frozen=True)
class PlanResult:
    """A plan that has been replayed against the world's recipes."""

    world: str
    planner: str
    goal: dict[str, int]
    have: dict[str, int]
    steps: list[PlanResultStep]
    left: dict[str, int]
    """The inventory at the end."""
    note: str


def plan_goal(request: PlanGoalRequest, bank: Bank, tasks: TaskLibrary, catalog: Catalog) -> PlanResult:
    planner = catalog.planner(request.planner)
    name = catalog.world_name(request.world)
    book = catalog.recipes(name)
    world = catalog.world(name)
    held = goals.items_from(request.have, book)
    wanted = goals.goal_from(request.goal, book, planner)
    goals.check_caps(held, book)
    skill_table = SkillTable()
    plan_statistics = PlanStatistics()
    with bank.read() as transaction:
        is_used = bool(transaction.tasks.all_latest(f"{name}.", "", 1))
    # A backbone can take gigabytes, which a look at another world's recipes should not cost.
    if request.backbone or is_used or name == catalog.world_name(None):
        try:
            selector = SkillSelector(bank, tasks, catalog, name, request.backbone)
        except AgentRuntimeError as error:
            if request.backbone:
                raise
            log.info("Skills and memory are left out of this plan. %s", error)
        else:
            recipes = book.bearing_on(wanted)
            key = Script(world=name, steps=[ScriptStep(obtain=wanted)]).key
            skill_table, _ = selector.improved(SkillTable(selector.for_items(recipes)), key)
            plan_statistics = selector.statistics_for(recipes, skill_table, [wanted])
    precedents = plan_statistics.precedents.get(goals.described(wanted), ())
    plan = plan_for(PlanRequest(wanted, held, book, plan_statistics.efforts, precedents), planner)

    stock = Stock(book, held)
    steps = []
    for index, step in enumerate(plan.steps):
        doer = next_attempt(plan.steps[index:], book, world, skill_table.covering)[-1]
        skill_ref = (
            SkillRef()
            if is_scripted(doer.recipe, world)
            else skill_table.for_recipe(doer.item, doer.recipe.prompt)
        )
        steps.append(_described(step, dict(step.uses(book)), stock.held, skill_ref))
        stock.apply(step)
    left = {item: count for item, count in sorted(stock.held.items()) if count}
    return PlanResult(name, planner.name, wanted, held, steps, left, plan.note)


def _described(
    step: Step, uses: dict[str, int], held: Mapping[str, int], skill_ref: SkillRef
) -> PlanResultStep:
    tools = [next(tool for tool in group if held.get(tool)) for group in step.recipe.needs]
    return PlanResultStep(
        kind=step.kind,
        item=step.item,
        count=step.count,
        source=step.recipe.source or None,
        uses=uses,
        needs=[*tools, *step.recipe.beside],
        by="learned" if skill_ref.task or skill_ref.prompt else "scripted",
        skill=skill_ref.task,
        version=skill_ref.version,
        prompt=skill_ref.prompt,
    )
