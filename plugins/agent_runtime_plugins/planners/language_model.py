from agent_runtime.contracts import Planner


class LanguageModelPlanner(Planner):
    name = "llm"
