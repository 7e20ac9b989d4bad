"""What `plan` returns: the steps, and who would do each."""

from collections.abc import Mapping
from dataclasses import dataclass

from agent_runtime.contracts import Planner, PlanRequest, Step, Stock
from agent_runtime.planning import goals
from agent_runtime.planning.cast import Cast, Performer, is_scripted
from agent_runtime.planning.casting import Casting, book_of
from agent_runtime.planning.checked import plan_for
from agent_runtime.planning.errand import next_attempt
from agent_runtime.planning.memory import Recollection
from agent_runtime.workbench import Workbench


@dataclass(frozen=True)
class OutlineStep:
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
class Outline:
    world: str
    planner: str
    goal: dict[str, int]
    have: dict[str, int]
    steps: list[OutlineStep]
    left: dict[str, int]
    """The inventory at the end."""
    note: str


def outline(
    workbench: Workbench,
    name: str,
    goal: goals.Items,
    have: goals.Items,
    planner: Planner,
    backbone: str | None,
) -> Outline:
    book, world = book_of(workbench, name), workbench.catalog.world(name)
    held, wanted = goals.items_from(have, book), goals.goal_from(goal, book, planner)
    goals.check_caps(held, book)
    cast, recollection = Cast(), Recollection()
    if backbone or world.default_backbone or (name == workbench.config.world and workbench.config.backbone):
        casting, recipes = Casting(workbench, name, backbone, False, True), book.bearing_on(wanted)
        cast = Cast(casting.for_items(recipes))
        recollection = casting.recollect(recipes, cast, [wanted])
    precedents = recollection.precedents.get(goals.described(wanted), ())
    plan = plan_for(PlanRequest(wanted, held, book, recollection.efforts, precedents), planner)

    stock, steps = Stock(book, held), []
    for index, step in enumerate(plan.steps):
        doer = next_attempt(plan.steps[index:], book, world)[-1]
        who = (
            Performer() if is_scripted(doer.recipe, world) else cast.for_recipe(doer.item, doer.recipe.prompt)
        )
        steps.append(_outlined(step, dict(step.uses(book)), stock.held, who))
        stock.apply(step)
    left = {item: count for item, count in sorted(stock.held.items()) if count}
    return Outline(name, planner.name, wanted, held, steps, left, plan.note)


def _outlined(step: Step, uses: dict[str, int], held: Mapping[str, int], who: Performer) -> OutlineStep:
    tools = [next(tool for tool in group if held.get(tool)) for group in step.recipe.needs]
    return OutlineStep(
        *(step.kind, step.item, step.count, step.recipe.source or None, uses, [*tools, *step.recipe.beside]),
        *("learned" if who.task or who.prompt else "scripted", who.task, who.version, who.prompt),
    )
