"""`improve`: a loop that plays a whole plan, changes it, and keeps a change if the plan wins its trial."""

from agent_runtime.planning.improve.results import ImproveResult

__all__ = ["ImproveResult"]
