"""What happened in an episode of a script."""

from dataclasses import dataclass, field
from typing import Any, Literal

Ending = Literal["finished", "gave_up", "died", "out_of_time"]
FAILURES = (
    "not_found",
    "too_slow",
    "timed_out",
    "missing_tool",
    "missing_ingredient",
    "no_plan",
    "died",
    "out_of_time",
)


@dataclass
class Attempt:
    """One try at a step of a plan, a step of a script, or a need. Interruptions lie within its span."""

    step: int
    """The script's step, from 1, that it belongs to."""
    what: str
    activity: str
    """`what` without its count, so that like tries can be summed."""
    by: Literal["learned", "scripted"]
    skill: str | None
    """A task's name. None for a plain prompt, and for a scripted step."""
    version: int | None
    prompt: str | None
    start: int
    end: int = 0
    steps: int = 0
    """Its own, without interruptions."""
    wanted: float = 0
    got: float = 0
    outcome: str = ""
    """`done`, `stopped` because of something else, or one of `FAILURES`."""
    explanation: str = ""
    recipe: str | None = None

    @property
    def credit(self) -> str:
        return credit(self.by, self.skill, self.version, self.prompt)


def credit(by: str, skill: str | None, version: int | None, prompt: str | None) -> str:
    """Who does a step, for people."""
    skill_ref = (
        f"{skill.partition('.')[2]}, version {version}" if skill else prompt and f'the prompt "{prompt}"'
    )
    return f"{by}: {skill_ref}" if skill_ref else by


@dataclass
class PlanRecord:
    """A plan that an episode made."""

    goal: str
    steps: list[str]
    start: int
    reason: str
    """Why an earlier plan was given up. Empty for the first."""
    reached: bool = False
    """Whether the goal was reached in the end, by this plan or its successors."""


@dataclass
class Handover:
    """A moment at which a skill took over, and what it then had to do."""

    tick: int
    performer: str
    to_gain: dict[str, float]


@dataclass(frozen=True)
class Cause:
    """Why an episode failed, in terms that like failures share."""

    kind: str
    """`stalled`, or one of `FAILURES`. The world may add to `died`, as in `died of thirst`."""
    step: int
    activity: str


@dataclass
class Outcome:
    """One episode of a script. Its fields are stored as JSON."""

    position: int
    seed: int
    success: bool
    ending: Ending
    steps: int
    results: list[bool | None]
    """For each of the script's steps that was reached: whether it succeeded, or None if it was skipped."""
    inventory: dict[str, int]
    events: dict[str, float]
    timeline: list[Attempt]
    plans: list[PlanRecord]
    entrances: list[Handover] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    """As the world took them. These and the entrances are kept only in a world that `replays`."""
    reason: str = ""
    """Why it ended, for people."""
    cause: Cause | None = None
    """None after a success."""

    @property
    def last_caption(self) -> str:
        return self.cause.kind if self.cause and self.ending == "died" else self.ending.replace("_", " ")

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Outcome":
        lists = {"timeline": Attempt, "plans": PlanRecord, "entrances": Handover}
        built: dict[str, Any] = {key: [kind(**keys) for keys in stored[key]] for key, kind in lists.items()}
        if stored.get("cause"):
            built["cause"] = Cause(**stored["cause"])
        return cls(**stored | built)
