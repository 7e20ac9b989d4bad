"""An `obtain` step: plan, act, check, explain, and plan again."""

from collections import Counter
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice

from agent_runtime.contracts import (
    Planner,
    PlanRequest,
    RecipeBook,
    Step,
    Stock,
    UnobtainableError,
    World,
    flaw_in,
    trimmed,
)
from agent_runtime.planning import goals
from agent_runtime.planning.execution.skill_controller import (
    EpisodeOverError,
    Failure,
    SkillController,
    StepGenerator,
    Subgoal,
    Yielded,
)
from agent_runtime.planning.memory import PlanStatistics
from agent_runtime.planning.planner_guard import plan_for
from agent_runtime.planning.records import Attempt, PlanRecord
from agent_runtime.planning.skill_table import SkillTable, is_scripted


@dataclass(frozen=True)
class PlanningContext:
    """What the episodes of a run plan with."""

    world: World
    book: RecipeBook
    planner: Planner
    skill_table: SkillTable
    plan_statistics: PlanStatistics


@dataclass
class PlanLog:
    """What one episode's plans have shown."""

    efforts: dict[str, float]
    plans: list[PlanRecord] = field(default_factory=list)
    stations: Sequence[str] = ()
    stations_tick: int = -1
    """`stations` are within reach only for as long as this is the present step."""


def next_attempt(
    steps: Sequence[Step], book: RecipeBook, world: World, covering: Collection[str] = ()
) -> list[Step]:
    """The steps that one skill is asked for at once, by asking it for the last of them."""
    for index, step in enumerate(steps):
        if step.item in covering:
            leading = {recipe.item for recipe in book.bearing_on([step.item])}
            if all(earlier.item in leading for earlier in steps[:index]):
                return list(steps[: index + 1])
            break
    return _with_its_stations(steps, book, world)


def _with_its_stations(steps: Sequence[Step], book: RecipeBook, world: World) -> list[Step]:
    """The first step or, if that places a station, all up to the one that uses it.

    A skill that crafts at a station places it too, since only it can see what is within reach.
    """
    count = 0
    while count < len(steps) - 1 and steps[count].item in book.stations:
        count += 1
    user = steps[count].recipe
    is_its_job = not is_scripted(user, world) and all(step.item in user.beside for step in steps[:count])
    return list(steps[: count + 1 if is_its_job else 1])


class PlanExecutor:
    """Pursues one goal, and plans again when a step fails."""

    def __init__(
        self,
        goal: Mapping[str, int],
        controller: SkillController,
        planning: PlanningContext,
        plan_log: PlanLog,
    ) -> None:
        self._goal = goal
        self._controller = controller
        self._planning = planning
        self._plan_log = plan_log
        self._book = planning.book
        self._tracker = controller.tracker
        self._placed = {
            recipe.item: recipe.event for recipe in self._book.bearing_on(goal) if recipe.kind == "place"
        }
        self.target = self._tracker.target(
            {self._placed.get(item, item): count for item, count in goal.items()}
        )
        self._placed_before = {
            item: self._tracker.totals[self._placed[item]] for item in goal.keys() & self._placed
        }
        self._failures: list[str] = []
        self._plans: list[PlanRecord] = []
        self.last_attempt: Attempt | None = None
        """The latest to have ended."""
        self.doing = ""
        self.why_given_up = ""

    def carry_out(self, retries: int) -> StepGenerator:
        try:
            return (yield from self._pursue(retries))
        finally:
            for record in self._plans:
                record.reached = self._tracker.meets(self.target)

    def _pursue(self, retries: int) -> StepGenerator:
        steps: list[Step] = []
        reason = ""
        while not self._tracker.meets(self.target):
            if self._controller.ending:
                raise EpisodeOverError
            held = self._held()
            if steps and (flaw := flaw_in(steps, self._goal, held, self._book)):
                steps = []
                reason = flaw.explanation
            steps = trimmed(steps, self._goal, held, self._book) or self._plan(held, reason)
            if not steps:
                return False
            covered = next_attempt(
                steps, self._book, self._planning.world, self._planning.skill_table.covering
            )
            yield from self._prepare(covered[-1])
            self.doing = str(covered[-1])
            self.last_attempt = record = yield from self._controller.attempt(self._subgoal(covered))
            if record.outcome == "done" and record.end > record.start:
                self._plan_log.stations = covered[-1].recipe.beside
                self._plan_log.stations_tick = record.end
                steps = steps[len(covered) :]
                reason = "The plan ran out, short of the goal."
            else:
                steps = []
                reason = self._note_failure(covered, record)
                if len(self._failures) > retries:
                    self.why_given_up = f"It had no retries left after {reason}"
                    return False
        return True

    def _prepare(self, step: Step) -> Generator[Yielded, None, None]:
        world = self._planning.world
        moves = iter(()) if is_scripted(step.recipe, world) else world.preparation(step, self._tracker.state)
        for first in islice(moves, 1):
            yield from self._controller.attempt(
                Subgoal(f"equip to {step}", "equip", None, {}, routine=chain([first], moves))
            )

    def _resume(
        self, covered: list[Step], held_before: Mapping[str, int]
    ) -> Generator[Yielded, None, Failure | None]:
        """A rule may have used up the step's ingredients, or taken another tool in hand."""
        uses = sum((Counter(step.uses(self._book)) for step in covered), Counter[str]())
        for item, count in uses.items():
            if (left := self._tracker.level(item)) < min(count, held_before.get(item, 0)):
                return "missing_ingredient", f"It takes {count} {item}, and a rule left {left}."
        yield from self._prepare(covered[-1])
        return None

    def _held(self) -> dict[str, int]:
        totals = self._tracker.totals
        plan_log = self._plan_log
        held = dict(self._tracker.state.inventory)
        for item, event in self._placed.items():
            if item in self._goal:
                held[item] = int(totals[event] - self._placed_before[item])
            elif item in self._book.stations:
                held[item] = int(
                    item in plan_log.stations and plan_log.stations_tick == self._controller.tick
                )
            else:
                held[item] = int(totals[event])
        return held

    def _plan(self, held: Mapping[str, int], reason: str) -> list[Step]:
        goal = goals.described(self._goal)
        planning = self._planning
        precedents = planning.plan_statistics.precedents.get(goal, ())
        request = PlanRequest(
            self._goal, held, self._book, self._plan_log.efforts, precedents, self._failures
        )
        try:
            steps = list(plan_for(request, planning.planner).steps)
        except UnobtainableError as error:
            record = self._controller.record(Subgoal(f"plan for {goal}", "plan", None, {}))
            record.outcome = "no_plan"
            record.explanation = self.why_given_up = str(error)
            self.last_attempt = record
            return []
        self._plans.append(PlanRecord(goal, [*map(str, steps)], self._controller.tick, reason))
        self._plan_log.plans.append(self._plans[-1])
        return steps

    def _subgoal(self, covered: list[Step]) -> Subgoal:
        planning = self._planning
        step = covered[-1]
        recipe = covered[-1].recipe
        name = self._placed.get(step.item, step.item)
        level = min(self._tracker.level(name) + step.count, self._book.cap(step.item))
        scripted = is_scripted(recipe, planning.world)
        what = " at a ".join([str(step), *filter(None, [" and ".join(recipe.beside)])])
        leading = [earlier for earlier in covered[:-1] if earlier.item not in recipe.beside]
        return Subgoal(
            f"{what}, and all that leads to it" if leading else what,
            f"{step.kind} {step.item}",
            None if scripted else planning.skill_table.for_recipe(step.item, recipe.prompt),
            {name: level},
            sum(planning.plan_statistics.budget(one.recipe, one.count) for one in [*leading, step]),
            routine=planning.world.routine(step, self._tracker.state) if scripted else None,
            recipe=None if leading else recipe.name,  # Memory is of single steps.
            obstacle=self._watch_tools(step)
            if step.kind == "gather" and recipe.needs and not leading
            else None,
            resume=partial(self._resume, covered),
        )

    def _watch_tools(self, step: Step) -> Callable[[], Failure | None]:
        carried = [group for group in step.recipe.needs if self._placed.keys().isdisjoint(group)]

        def lost_tool() -> Failure | None:
            for group in carried:
                if not any(map(self._tracker.level, group)):
                    return "missing_tool", f"It needs {' or '.join(group)}, and no longer holds one."
            return None

        return lost_tool

    def _note_failure(self, covered: list[Step], record: Attempt) -> str:
        """Names the cause, and makes this way dearer so that the next plan may take another."""
        step = covered[-1]
        flaw = Stock(self._book, self._held()).obstacle(covered[0])
        if flaw and flaw.kind in ("missing_tool", "missing_ingredient") and record.outcome != "missing_tool":
            record.outcome = flaw.kind
            record.explanation = flaw.explanation
        if record.outcome in ("not_found", "too_slow"):
            efforts = self._plan_log.efforts
            name = step.recipe.name
            spent = record.steps * step.recipe.count / (record.got + 1)
            efforts[name] = efforts.get(name, step.recipe.effort) + spent
        self._failures.append(f"{record.what}: {record.outcome}. {record.explanation}")
        return self._failures[-1]
