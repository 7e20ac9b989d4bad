"""The default planner."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent_runtime.contracts import Plan, Planner, PlanRequest, Step, flaw_in, trimmed
from agent_runtime_plugins.planners.search import Search


class RecipePlanner(Planner):
    """Works back from the goal through the world's recipes, taking the ways that cost least."""

    name = "recipes"

    def plan(self, request: PlanRequest) -> Plan:
        search = Search(request)
        search.reach(request.goal)
        return Plan(tidied(search.steps, request))


def tidied(steps: Sequence[Step], request: PlanRequest) -> list[Step]:
    """Each recipe as seldom as the caps allow, and nothing to spare."""
    tidy = list(steps)
    while (tidier := trimmed(_merged(tidy, request), request.goal, request.inventory, request.book)) != tidy:
        tidy = tidier
    return tidy


def _merged(steps: list[Step], request: PlanRequest) -> list[Step]:
    done: list[Step] = []
    for position, step in enumerate(steps):
        rest = steps[position + 1 :]
        sound = (
            joined
            for joined in _joinings(done, step)
            if not flaw_in(joined + rest, request.goal, request.inventory, request.book)
        )
        done = next(sound, [*done, step])
    return done


def _joinings(done: list[Step], step: Step) -> Iterator[list[Step]]:
    """With `step` and an earlier one like it made one, in the place of either."""
    for index, earlier in enumerate(done):
        if (earlier.recipe, earlier.fuel) == (step.recipe, step.fuel):
            both = replace(step, batches=earlier.batches + step.batches)
            yield [*done[:index], both, *done[index + 1 :]]
            yield [*done[:index], *done[index + 1 :], both]
