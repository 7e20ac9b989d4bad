"""An episode script, as users write it."""

import hashlib
import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, FiniteFloat, model_serializer, model_validator

from agent_runtime.contracts import AnyCase, Settings
from agent_runtime.contracts.settings import Count, SetupKeys, lowered
from agent_runtime.contracts.task import MAX_HORIZON, MAX_PROMPT_CHARACTERS
from agent_runtime.formats.yaml_files import plain_key

ACTIONS = ("obtain", "skill", "prompt", "steps")
MAX_REPEATS = 10_000


def _as_pairs(given: Any) -> Any:
    if isinstance(given, list):
        raise ValueError("put a list of conditions under `any` or `all`")
    return {given: True} if isinstance(given, str) else given


Condition = Annotated[dict[str, Any], AnyCase, BeforeValidator(_as_pairs)]
"""What is in it depends on the world, so `conditions.py` checks that."""
Steps = Annotated[Count, Field(ge=1, le=MAX_HORIZON)]
Location = tuple[int | str, ...]


class _Keys(Settings):
    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        """Words in a key may also be joined by a hyphen or a space."""
        if not isinstance(given, dict):
            return given
        plain = {plain_key(key) if isinstance(key, str) else key: value for key, value in given.items()}
        if len(plain) < len(given):
            raise ValueError("a key is given twice, in different spellings")
        known = {field.alias or name for name, field in cls.model_fields.items()}
        return {key: value for key, value in plain.items() if value is not None or key not in known}


class ScriptStep(_Keys):
    """One action, with its conditions and limits."""

    obtain: Any = None
    skill: Annotated[str, AnyCase] | None = Field(default=None, min_length=1, max_length=300)
    prompt: str | None = Field(default=None, min_length=1, max_length=MAX_PROMPT_CHARACTERS)
    steps: list["ScriptStep"] | None = Field(default=None, min_length=1)
    version: Count | None = Field(default=None, ge=0, le=2**31)
    until: Condition = Field(default_factory=dict)
    max_steps: Steps | None = None
    repeat: Count = Field(default=1, ge=1, le=MAX_REPEATS)
    if_: Condition = Field(default_factory=dict, alias="if")
    unless: Condition = Field(default_factory=dict)
    else_: list["ScriptStep"] = Field(default_factory=list, alias="else")
    retries: Count | None = Field(default=None, ge=0, le=1000)
    on_failure: Annotated[Literal["stop", "continue"], AnyCase] = "stop"
    fallback: list["ScriptStep"] = Field(default_factory=list)
    """The steps that `on_failure` may give in place of a word."""
    keep_memory: bool = False

    @model_validator(mode="before")
    @classmethod
    def _steps_on_failure(cls, given: Any) -> Any:
        if isinstance(given, str):
            raise ValueError(
                f"a step needs one of {', '.join(ACTIONS)}, as in `obtain: ITEM` or `skill: TASK`"
            )
        keys = (
            [key for key in given if plain_key(str(key)) == "on_failure"] if isinstance(given, dict) else []
        )
        if keys and isinstance(given[keys[0]], dict):
            raise ValueError(
                "on_failure takes stop, continue or a list, so begin each of its steps with `- `"
            )
        if isinstance(given, dict) and isinstance(given.get("else"), dict):
            raise ValueError("else takes a list, so begin each of its steps with `- `")
        if isinstance(given, dict) and "when" in given and "when" not in cls.model_fields:
            raise ValueError("`when` belongs to one of the script's `rules`. A step has `if`")
        if keys and isinstance(given[keys[0]], list):
            return {("fallback" if key == keys[0] else key): value for key, value in given.items()}
        return given

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if sum(getattr(self, key) is not None for key in ACTIONS) != 1:
            raise ValueError(f"a step needs exactly one of {', '.join(ACTIONS)}")
        if self.version is not None and self.skill is None:
            raise ValueError("`version` goes with `skill`")
        if self.keep_memory and not (self.skill or self.prompt):
            raise ValueError("`keep_memory` goes with `skill` or `prompt`")
        if self.else_ and not (self.if_ or self.unless):
            raise ValueError("`else` goes with `if` or `unless`")
        if self.prompt and not (self.until or self.max_steps):
            raise ValueError("a prompt would never end. Give it `until` or `max_steps`")
        return self

    @model_serializer(mode="wrap")
    def _as_written(self, dump: Any) -> Any:
        return {("on_failure" if key == "fallback" else key): value for key, value in dump(self).items()}

    def walk(self, *location: int | str) -> Iterator[tuple[Location, "ScriptStep"]]:
        """This step and all within it."""
        yield location, self
        for key, inner in (("steps", self.steps or []), ("else", self.else_), ("on_failure", self.fallback)):
            for index, step in enumerate(inner):
                yield from step.walk(*location, key, index)


class Rule(ScriptStep):
    """A step that interrupts the others whenever its condition holds."""

    when: Condition = Field(min_length=1)
    on_failure: Annotated[Literal["stop", "continue"], AnyCase] = "continue"
    cooldown: Count = Field(default=0, ge=0, le=MAX_HORIZON)
    """How many steps it is ignored for, after it has ended."""
    urgent: bool = False
    """Whether it comes before the world's needs."""


class JudgedBy(_Keys):
    """What scores an episode, in place of its success."""

    reward: Annotated[dict[str, FiniteFloat], AnyCase] = Field(default_factory=dict)
    """The weight of each event, as in a task."""
    achievements: list[Annotated[str, AnyCase]] = Field(default_factory=list)
    """Events, for Crafter's score: the geometric mean of the percentages of episodes that have each."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.reward) == bool(self.achievements):
            raise ValueError("give either `reward`, with a weight for each event, or `achievements`, a list")
        return self


class Script(_Keys):
    """The keys of a script file."""

    name: str = Field(default="script", min_length=1, max_length=100)
    world: Annotated[str, AnyCase] | None = None
    backbone: Annotated[str, AnyCase] | None = None
    setup: SetupKeys = Field(default_factory=dict)
    horizon: Steps | None = None
    survival: list[Annotated[str, AnyCase]] | None = None
    """The needs that may interrupt. All of the world's, unless it says."""
    judged_by: JudgedBy | None = None
    rules: list[Rule] = Field(default_factory=list)
    steps: list[ScriptStep] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _survival_as_switch(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            key: (None if value else []) if lowered(key) == "survival" and isinstance(value, bool) else value
            for key, value in given.items()
        }

    def walk(self) -> Iterator[tuple[Location, ScriptStep]]:
        for key, steps in (("steps", self.steps), ("rules", self.rules)):
            for index, step in enumerate(steps):
                yield from step.walk(key, index)

    @property
    def goal(self) -> dict[str, int]:
        """What its own steps obtain, once it has been checked."""
        return {item: count for step in self.steps for item, count in (step.obtain or {}).items()}

    @property
    def key(self) -> str:
        """What an improved plan is known by. Its name, horizon and score may differ from run to run."""
        plan = self.definition().keys() & {"world", "setup", "survival", "rules", "steps"}
        text = json.dumps({name: self.definition()[name] for name in plan}, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def definition(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
