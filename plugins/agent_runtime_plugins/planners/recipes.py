"""The default planner."""

from collections.abc import Sequence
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
        for index, earlier in enumerate(done):
            if (earlier.recipe, earlier.fuel) == (step.recipe, step.fuel):
                joined = [
                    *done[:index],
                    replace(step, batches=earlier.batches + step.batches),
                    *done[index + 1 :],
                ]
                if not flaw_in(joined + rest, request.goal, request.inventory, request.book):
                    done = joined
                    break
        else:
            done.append(step)
    return done
