"""Which skill holds a plan back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from agent_runtime.planning.records import FAILURES, Attempt, Outcome
from agent_runtime.planning.skill_table import SkillRef


@dataclass(frozen=True)
class FailureShare:
    """One skill's part in a plan's failures and time."""

    skill: str
    """A task's name, or a plain prompt in quotes."""
    failures: int
    """Episodes that failed in a step of its."""
    steps: int


def shares(outcomes: Sequence[Outcome]) -> list[FailureShare]:
    """The most failures first and, where those tie, the most time."""
    failures = Counter[str]()
    steps = Counter[str]()
    for outcome in outcomes:
        learned = [attempt for attempt in outcome.timeline if attempt.by == "learned"]
        for attempt in learned:
            steps[_name(attempt)] += attempt.steps
        failed = [attempt for attempt in learned if attempt.outcome in FAILURES]
        if failed and not outcome.success:
            last = max(reversed(failed), key=lambda attempt: attempt.end)
            # Dying of a need is mostly the price of a slow step, so the step that it broke into is blamed.
            failures[
                _name(
                    next(
                        attempt
                        for attempt in learned
                        if attempt.start <= last.start and attempt.end >= last.end
                    )
                )
            ] += 1
    found = [FailureShare(name, failures[name], count) for name, count in steps.items() if count]
    return sorted(found, key=lambda share: (-share.failures, -share.steps))


def _name(attempt: Attempt) -> str:
    return SkillRef(attempt.skill, prompt=attempt.prompt).name
