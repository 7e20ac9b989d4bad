"""What `tune` returns."""

from dataclasses import dataclass, field
from typing import Any

from agent_runtime.feedback.label_model import LabelFit
from agent_runtime.runs.statistics import Estimate, Interval
from agent_runtime.tuning.rounds import RoundReport
from agent_runtime.tuning.trial import Trial


@dataclass(frozen=True)
class SkillName:
    """One version of a task's skill."""

    task: str
    version: int


@dataclass(frozen=True)
class TuneResult:
    """Scores are on report seeds, which neither the rounds nor the trial saw, and None with no reward."""

    task: str
    task_revision: int
    backbone: str
    optimizer: str
    source: str
    """`reward`, `labels`, `demos` or `stored`."""
    metric: str
    version: int
    """The version that is active now."""
    previous_version: int
    start_version: int
    candidate_version: int | None
    """None if the rounds changed nothing."""
    promoted: bool
    reason: str
    before: float | None
    before_interval: Interval | None
    after: float | None
    """The score of the skill that is active now."""
    after_interval: Interval | None
    gain: float | None
    gain_interval: Interval | None
    start: Estimate | None
    """The score of what was tuned: the given prompt or start, or else the skill that was active."""
    candidate: Estimate | None
    episodes_used: int
    """By the race, the rounds and the trial."""
    training_episodes: int
    lost: int
    rounds: list[RoundReport]
    trial: Trial | None
    blind_trial: int | None
    """The number of the blind trial that the candidate awaits."""
    untried: bool = False
    """Whether the candidate was stored with no trial, and so is inactive."""
    provenance: dict[str, Any] | None = None
    events: dict[str, dict[str, float]] = field(default_factory=dict)
    """Under `before`, `after` and `candidate`: each event's mean total an episode."""
    reward_terms: dict[str, dict[str, float]] = field(default_factory=dict)
    """Likewise: each rewarded event's mean total, times its weight."""
    started_from: SkillName | None = None
    """The skill that the rounds began with, under the task that it came from."""
    race_episodes: int = 0
    reward_model: LabelFit | None = None
    """How well the model that rewarded the rounds predicts labels, if one did."""
    advice: str = ""
    """After a lost trial: the likely cause, and what to try."""
