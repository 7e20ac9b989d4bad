"""What the host answers. A client ignores keys that it does not know."""

from dataclasses import MISSING, fields
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

import latent_store.skills
from agent_runtime.feedback.blind_trials import BlindTrialView
from agent_runtime.library import housekeeping
from agent_runtime.library.importing import ImportReport
from agent_runtime.registry.plugin_host import PluginInfo


class Reply(BaseModel):
    """The JSON of an answer."""

    model_config = ConfigDict(from_attributes=True, frozen=True)


def _fields_of(record: type, *hidden: str) -> Any:
    """A base with the fields of one of the host's dataclasses, but for those that callers have no use for."""
    types = get_type_hints(record)
    shown: dict[str, Any] = {
        field.name: (types[field.name], ... if field.default is MISSING else field.default)
        for field in fields(record)
        if field.name not in hidden
    }
    return create_model(f"{record.__name__}Fields", __base__=Reply, **shown)


_Plugin: Any = _fields_of(PluginInfo)
_Standing: Any = _fields_of(latent_store.skills.Standing, "task")
_Improvement: Any = _fields_of(latent_store.Improvement, "job_id", "fingerprint")
_Skill: Any = _fields_of(latent_store.Skill, "latent")
_Activation: Any = _fields_of(latent_store.Activation)
_Job: Any = _fields_of(latent_store.JobRecord, "beats")
_Episode: Any = _fields_of(latent_store.StoredEpisode, "file", "is_imported", "fingerprint", "stream")
_Label: Any = _fields_of(latent_store.Label)
_Trial: Any = _fields_of(BlindTrialView)
_Removal: Any = _fields_of(housekeeping.Removal)
_Pruned: Any = _fields_of(housekeeping.PruneReport)
_ImportedSkills: Any = _fields_of(ImportReport)


class Warned(Reply):
    """A reply that carries the warnings of its request."""

    warnings: list[str] = Field(default_factory=list, description="Of the request that this answers.")


class Problem(Reply):
    """The cause of a refusal, and its fix."""

    detail: str


class Plugin(_Plugin):
    """A plugin, with the JSON Schema of its `settings`."""

    settings: dict[str, Any] = Field(default_factory=dict)


class World(Reply):
    """A world, and what its tasks can reward."""

    name: str
    events: list[str]
    default: bool
    plans: bool = Field(default=False, description="Whether it has recipes.")
    repeatable: bool = Field(default=False, description="Whether two episodes can share a start.")
    unavailable: str | None = Field(default=None, description="Why it cannot be played here, if it cannot.")
    backbones: list[str] = Field(
        default_factory=list, description="Its own, and those that the config names."
    )


class Standing(_Standing):
    """How many versions a task has on one backbone, and which is active."""


class Improvement(_Improvement):
    """A task's mark to keep improving in the host's idle time."""


class Task(Warned):
    """A task's definition, and its skills."""

    task: str = Field(description="The full name.")
    name: str
    world: str
    backbone: str | None = None
    prompt: str | dict[str, str] | None = None
    horizon: int
    setup: dict[str, Any]
    reward: dict[str, float]
    metric: str
    provides: list[str]
    mask: list[str]
    shifted: dict[str, Any] | None = None
    teacher: dict[str, Any] | None = None
    vary: list[dict[str, Any]] | None = None
    guard: dict[str, str] | None = None
    builtin: bool
    revision: int | None
    skills: list[Standing] = Field(description="One entry for each backbone that has used the task.")


class TaskDetail(Task):
    """A task, with the feedback that it has."""

    labels: int
    demonstrations: int
    improving: list[Improvement]


class Removal(_Removal):
    """What goes with a task, and what depends on it."""


class RemovedTask(Reply):
    """A task that can be restored."""

    task: str
    removed_at: str


class Pruned(_Pruned):
    """What a prune deleted or, in a dry run, would delete."""


class ImportedSkills(Warned, _ImportedSkills):
    """What an import did with each task of a set."""


class Skill(Warned, _Skill):
    """A version of a task's skill. `weights_file` is null unless it changes weights too."""


class SkillDetail(Skill):
    """A skill, with its latent."""

    latent: list[float]


class Evaluation(Reply):
    """A past evaluation of a skill."""

    created_at: str
    split: str
    task_revision: int
    metric: str
    episodes: int
    mean: float
    interval: list[float] | None


class Activation(_Activation):
    """A promotion or a rollback."""


class Progress(Reply):
    """How far a running job has come."""

    stage: str
    done: int
    total: int
    turns: list[dict[str, Any]] = Field(
        default_factory=list, description="Those that an `improve` has ended."
    )


class Job(_Job):
    """`result` is the JSON of the command of the same name.

    For `run` and `improve`, `task` is `world:script` and `world:goal`.
    """

    progress: Progress | None


class Script(Reply):
    """A built-in script."""

    name: str
    text: str


class Run(Reply):
    """A finished run of a script."""

    id: int
    script: str
    world: str
    backbone: str
    untuned: bool
    episodes: int
    success_rate: float
    interval: tuple[float, float] | None
    created_at: str
    plan_version: int = 0
    score: dict[str, Any] | None = None


class Episode(_Episode):
    """An episode that the bank keeps whole."""

    # A host of the first release sends neither.
    task_revision: int | None = None
    provenance: dict[str, Any] | None = None


class Label(_Label):
    """A mark on one episode, or a comparison of two."""


class LabelFit(Reply):
    """How well a reward model predicts labels that it was not fitted to."""

    labels: int
    held_out_accuracy: float | None
    interval: list[float] | None


class EpisodePair(Reply):
    """Two episodes to compare."""

    episode: int
    other: int


class SegmentPair(EpisodePair):
    """Two segments to compare."""

    segment_start: int
    other_start: int
    segment_steps: int


class Dataset(Warned):
    """What an import of episodes added."""

    task: str
    episodes: int
    steps: int


class Imported(Warned):
    """How many labels an import added."""

    labels: int


class Trial(_Trial):
    """A blind trial, without the sides that its candidate is on."""


class Session(Reply):
    """An open session, and the skill or the script that it acts with."""

    id: str
    backbone: str
    task: str | None = None
    version: int | None = None
    script: str | None = None


class Action(Reply):
    """The world's action for one observation. A script's session also says how far it has come."""

    action: Any
    doing: str | None = None
    outcome: dict[str, Any] | None = Field(default=None, description="It is there once the script has ended.")


class Control(Reply):
    """An action that a person can take from the keyboard."""

    name: str
    keys: list[str]


class Scene(Reply):
    """The state of a demonstration that is being played."""

    picture: str = Field(description="A PNG, in base64.")
    step: int
    over: bool
    events: dict[str, float] = Field(description="Totals so far.")
    inventory: dict[str, float]


class Play(Reply):
    """A demonstration that is being played."""

    id: str
    task: str
    horizon: int
    frames_per_second: int
    controls: list[Control]
    scene: Scene
    idle_seconds: float = Field(default=0, description="It ends if no request names it for so long.")
