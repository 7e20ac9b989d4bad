"""What callers send. None of it can name a file."""

from functools import reduce
from operator import or_
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    create_model,
    field_validator,
    model_validator,
)

from agent_runtime.contracts import Settings, Task, suggestion
from agent_runtime.contracts.settings import Count, lowered
from agent_runtime.requests.arguments import MAX_INT64, MAX_NOTE_CHARACTERS
from agent_runtime.requests.base import Request
from agent_runtime.requests.commands import JOBS, PlanGoalRequest
from agent_runtime.requests.fields import Name, Number, Option, Text
from agent_runtime.tuning.idle import DEFAULT_BUDGET, DEFAULT_PATIENCE, MAX_PATIENCE
from latent_store.blind_trials import Choice
from latent_store.labels import Verdict

MAX_VALUES = 20_000
_FLAG_NAMES = {"from": "source", "set": "settings"}


class Body(Settings):
    """The JSON of a request, which is counted before it is checked."""

    model_config = ConfigDict(defer_build=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if lowered(key) not in cls.model_fields:
                hint = suggestion(_FLAG_NAMES.get(key) or key, cls.model_fields)
                raise ValueError(f"unknown key {key[:100]!r}. {hint}")
        if isinstance(given, dict):
            _require_few({key: value for key, value in given.items() if lowered(key) != "latent"})
        return given


def _require_few(body: Any) -> None:
    """Each faulty value costs a kilobyte to report, so they are counted before any is checked."""
    waiting = [body]
    count = 0
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            if (count := count + len(value)) > MAX_VALUES:
                raise ValueError(f"it holds more than {MAX_VALUES:,} values")
            waiting += value.values() if isinstance(value, dict) else value


class NewTask(Body, Task):
    """The keys of a task file. To prompt with a video or a latent, upload the task instead."""

    model_config = Body.model_config  # Task's would defer the build, and FastAPI's schema then warns.

    world: Name | None = None  # type: ignore[assignment]
    prompt: Text | None = None  # type: ignore[assignment]

    @field_validator("prompt", mode="before")
    @classmethod
    def _no_path(cls, prompt: Any) -> Any:
        if isinstance(prompt, dict):
            raise ValueError("give text. Upload a video or a latent with its task, to /api/tasks/file")
        return prompt


class NewSkill(Body):
    """Exactly one of a prompt and a latent."""

    prompt: Text | None = None
    latent: list[float] | None = Field(default=None, fail_fast=True)
    backbone: Name | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.prompt is None) == (self.latent is None):
            raise ValueError("give exactly one of `prompt` and `latent`")
        return self


class Note(Body):
    """A skill's note."""

    note: str | None = Field(default=None, max_length=MAX_NOTE_CHARACTERS, description="Blank takes it off.")
    backbone: Name | None = None


class Prune(Body):
    """What a prune may delete, besides removed tasks and the steps of unlabelled episodes."""

    dry_run: bool = Field(default=False, description="Only say what would go.")
    keep_megabytes: float = Field(default=0, ge=0, description="Keep so much of the newest steps and videos.")
    feedback: bool = Field(default=False, description="Removed tasks that have labels or demonstrations.")
    interrupted: bool = Field(default=False, description="What interrupted runs would resume from.")


class KeepImproving(Body):
    """The terms on which a host tunes a task in its idle time."""

    budget: Count = Field(default=DEFAULT_BUDGET, ge=1, le=MAX_INT64, description="Episodes, from now on.")
    patience: Count = Field(
        default=DEFAULT_PATIENCE,
        ge=1,
        le=MAX_PATIENCE,
        description="Lost trials in a row that make a plateau.",
    )
    backbone: Name | None = None


def _body_of(model: type[Request], name: str, **more: Any) -> type[Body]:
    """The fields of a command's request that a caller on the network may give."""
    kept: dict[str, Any] = {}
    for key, field in model.model_fields.items():
        option = Option.of(field)
        if option.http_type is not None:
            kept[key] = (option.http_type, Field(field.default, description=field.description))
        elif option.on_http:
            kept[key] = (field.annotation, field)
    return create_model(name, __base__=Body, __doc__=model.__doc__, **more, **kept)


NewPlan: Any = _body_of(PlanGoalRequest, "NewPlan")
NewJob: Any = reduce(
    or_, (_body_of(model, f"{kind.title()}Job", kind=(Literal[kind], ...)) for kind, model in JOBS.items())
)


class NewLabel(Body):
    """A mark on one episode, or a comparison with `other`."""

    episode: Number
    label: Verdict
    other: Number | None = Field(default=None, description="For better, worse and tie.")
    segment_start: Number | None = Field(default=None, description="With the next two, to compare segments.")
    other_start: Number | None = None
    segment_steps: Number | None = None


class Judgement(BaseModel):
    """A person's choice for one pair of a blind trial."""

    choice: Choice | None = Field(description="The better side. Null takes a choice back.")


class Restart(Body):
    """With a seed, the same observations give the same actions."""

    seed: Number | None = None


class Reset(Restart):
    """Forgets the episode so far, or some of a batch's."""

    rows: list[Number] | None = Field(default=None, description="The only episodes of a batch to forget.")


class NewSession(Restart):
    """Exactly one of a task, a script and a prompt. A task's active skill acts, unless a version is given."""

    task: Name | None = None
    version: Number | None = None
    script: str | dict[str, Any] | None = Field(
        default=None, description="YAML, its keys or a built-in's name."
    )
    prompt: Text | None = None
    planner: Name | None = None
    deterministic: bool | None = Field(
        default=None, description="Whether to act greedily. Else as the backbone is deployed."
    )
    backbone: Name | None = None


class NewPlay(Body):
    """The task to demonstrate."""

    task: Name
    backbone: Name | None = None


class Move(Body):
    """One of the world's controls, by name."""

    control: Name
