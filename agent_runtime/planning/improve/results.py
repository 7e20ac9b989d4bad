"""What `improve` returns."""

from dataclasses import dataclass, field

from agent_runtime.planning.improve.failure_attribution import FailureShare
from agent_runtime.runs.statistics import Estimate
from agent_runtime.tuning.results import TuneResult
from agent_runtime.tuning.rounds import RoundReport
from agent_runtime.tuning.trial import Trial


@dataclass(frozen=True)
class TurnReport:
    """One change to the plan, and its trial."""

    number: int
    change: str
    """In words."""
    tuned: list[str]
    """The tasks whose skills it tuned, first the one that the plan failed at most."""
    blame: list[FailureShare]
    """From its survey."""
    rounds: list[RoundReport]
    reason: str
    kept: bool = False
    trial: Trial | None = None
    """None if there was nothing to try. Its `rival` is a version of the plan."""
    before: Estimate | None = None
    """The plan's score on the trial's seeds, without the change."""
    after: Estimate | None = None
    """With the change. It flatters one that won."""
    versions: dict[str, int] = field(default_factory=dict)
    """The skills that it stored, by task."""
    episodes: int = 0
    """Of the whole plan, its survey and its trial included."""
    steps: int = 0


@dataclass(frozen=True, kw_only=True)
class ImproveResult(TuneResult):
    """Its scores are the whole plan's, on report seeds.

    `task` and the versions are those of the skill that the plan failed at most, of those that were tuned.
    """

    goal: dict[str, int]
    """What the script's own steps obtain."""
    blame: list[FailureShare]
    """From the first survey."""
    script: str
    turns: list[TurnReport]
    steps_used: int
    """Of the world, in `episodes_used`."""
    plan_version: int
    skills: dict[str, int]
    """The version that the plan now plays, by task."""
    covering: list[str]
    """Items whose skill also does the steps that lead up to them."""
    ignored_needs: list[str]
