"""How a script's episodes are scored: by their success, or by what the script says it is judged by."""

from collections.abc import Mapping, Sequence

import numpy as np

from agent_runtime.planning.records import Outcome
from agent_runtime.planning.script.model import Script
from agent_runtime.runs.outcomes import Outcomes

SPEED_WEIGHT = 0.5
"""What taking the whole horizon costs a success, so that speed decides between plans that never fail."""


def metric_of(script: Script) -> str:
    return "mean" if script.judged_by else "success"


def scored(script: Script, outcomes: Sequence[Outcome]) -> Outcomes:
    """The mean of these scores is the script's."""
    judged_by = script.judged_by
    if judged_by is None:
        scores = [float(outcome.success) for outcome in outcomes]
    elif judged_by.reward:
        scores = [weighted(outcome.events, judged_by.reward) for outcome in outcomes]
    else:
        scores = achievement_scores(unlocked(outcomes, judged_by.achievements)).tolist()
    positions = [outcome.position for outcome in outcomes]
    return Outcomes(
        dict(zip(positions, scores, strict=True)), {outcome.position: outcome.events for outcome in outcomes}
    )


def scored_for_trial(script: Script, outcomes: Sequence[Outcome]) -> Outcomes:
    if script.judged_by:
        return scored(script, outcomes)
    horizon = script.horizon or 1
    return Outcomes(
        {
            outcome.position: outcome.success * (1 - SPEED_WEIGHT * outcome.steps / horizon)
            for outcome in outcomes
        }
    )


def weighted(events: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum(weight * events.get(name, 0) for name, weight in weights.items())


def unlocked(outcomes: Sequence[Outcome], achievements: Sequence[str]) -> np.ndarray:
    """Shaped (episodes, achievements)."""
    return np.array([[name in outcome.events for name in achievements] for outcome in outcomes], float)


def achievement_scores(has: np.ndarray) -> np.ndarray:
    """Crafter's score, exp(mean of log(1 + 100 rate)) - 1, as a mean over episodes.

    Each episode gets the score plus its first-order influence on it, so that the usual intervals and paired
    tests apply. That is the delta method.
    """
    rates = has.mean(0)
    score = np.expm1(np.log1p(100 * rates).mean())
    return score + (score + 1) * (100 * (has - rates) / (1 + 100 * rates)).mean(1)
