"""The built-in planners."""

from agent_runtime.contracts import Planner, hookimpl


@hookimpl
def planners() -> list[type[Planner]]:
    from agent_runtime_plugins.planners.language_model import LanguageModelPlanner
    from agent_runtime_plugins.planners.recipes import RecipePlanner

    return [RecipePlanner, LanguageModelPlanner]
