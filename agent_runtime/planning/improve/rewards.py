"""What each step of a whole plan earns in training. Trials go by the script's score alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from agent_runtime.planning import scoring
from agent_runtime.planning.records import Outcome
from agent_runtime.planning.script_compiler import CompiledScript

PROGRESS_WEIGHT = 1.0
"""Of all a goal's sub-goals together, beside 1 for the goal, which depends much on luck later on."""
MAX_COUNTED_ITEMS = 64


@dataclass(frozen=True)
class PlanReward:
    """Weights, by event."""

    success: float = 0
    first_time: Mapping[str, float] = field(default_factory=dict)
    each_time: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, compiled: CompiledScript, survey: Sequence[Outcome]) -> Self:
        judged_by = compiled.work.script.judged_by
        if judged_by is None:
            events = sorted({recipe.event for recipe in compiled.recipes if recipe.event})
            return cls(1, {event: PROGRESS_WEIGHT / len(events) for event in events})
        if judged_by.reward:
            scale = max(map(abs, judged_by.reward.values())) or 1
            return cls(each_time={event: weight / scale for event, weight in judged_by.reward.items()})
        # The score's slope in each rate, so that a rare achievement counts for more than a common one.
        rates = (scoring.unlocked(survey, judged_by.achievements).sum(0) + 1) / (len(survey) + 2)
        slopes = 1 / (1 + 100 * rates)
        return cls(first_time=dict(zip(judged_by.achievements, slopes / (slopes @ rates), strict=True)))

    def counted(self, compiled: CompiledScript) -> list[str]:
        """The events that it goes by, and the items that tell a critic how far the plan has got."""
        items = compiled.world.items
        if len(items) > MAX_COUNTED_ITEMS:
            items = [recipe.item for recipe in compiled.recipes][-MAX_COUNTED_ITEMS:]
        return list(dict.fromkeys([*self.first_time, *self.each_time, *sorted(items)]))

    def by_step(self, counted: Sequence[str], counts: np.ndarray, success: bool) -> np.ndarray:
        """`counts` is a trajectory's, of these names."""
        first_time, each_time = (
            np.array([weights.get(name, 0) for name in counted], float)
            for weights in (self.first_time, self.each_time)
        )
        rewards = np.diff((counts > 0) @ first_time + counts @ each_time)
        rewards[-1:] += self.success * success
        return rewards

    def total(self, outcome: Outcome) -> float:
        once = scoring.weighted(dict.fromkeys(outcome.events, 1), self.first_time)
        return self.success * outcome.success + once + scoring.weighted(outcome.events, self.each_time)
