"""When a script's standing rules are due."""

from agent_runtime.planning.execution.progress import ProgressTracker, Watch
from agent_runtime.planning.script import conditions
from agent_runtime.planning.script.model import Rule, ScriptStep


def is_skipped(step: ScriptStep, tracker: ProgressTracker) -> bool:
    return not tracker.holds(step.if_) or (bool(step.unless) and tracker.holds(step.unless))


class StandingRule:
    """One rule in one episode."""

    def __init__(self, rule: Rule, tracker: ProgressTracker) -> None:
        self.rule = rule
        self.title = f"when {conditions.described(rule.when)}"
        self._tracker = tracker
        self._watch = Watch(rule.when, tracker)
        self._ignored_until = 0

    def is_due(self) -> bool:
        if self._tracker.state.steps < self._ignored_until or not self._watch.is_met():
            return False
        return bool(self.rule.else_) or not is_skipped(self.rule, self._tracker)

    def rearm(self, steps_taken: int) -> None:
        """Its events and steps count afresh, or it would be due for ever once it had been."""
        self._watch = Watch(self.rule.when, self._tracker)
        # A rule that took no step would be due again at once.
        self._ignored_until = self._tracker.state.steps + max(self.rule.cooldown, not steps_taken)
