"""The request of each command. A new option is a field here, and a keyword of the `Runtime` method."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, JsonValue

from agent_runtime.config import MAX_EPISODES
from agent_runtime.contracts import Prompt
from agent_runtime.contracts.settings import Count
from agent_runtime.contracts.task import MAX_PROMPT_CHARACTERS
from agent_runtime.requests import arguments, fields
from agent_runtime.requests.base import Request, TaskRequest
from agent_runtime.requests.fields import Name, Number, Option, whole

MAX_ROUNDS = 1000
MAX_ARMS = 100
DEFAULT_EPISODES = 100
DEFAULT_SEARCH_EPISODES = 160
MIN_SEARCH_EPISODES = 16
MIN_IMPROVE_BUDGET = 128


class TrainingRequest(Request):
    """The options of the commands that run an optimizer's rounds on one skill."""

    optimizer: fields.Choice = None
    train: Annotated[Name | None, Option("PART")] = Field(
        default=None, description="latent, lora, bitfit, vera, full or policy. Else the optimizer's own."
    )
    settings: fields.PluginSettings = Field(
        default=None, description="The optimizer's. `plugins NAME` lists them."
    )
    rounds: Annotated[Count | None, *whole(1, MAX_ROUNDS)] = Field(
        default=None, description="Else the optimizer's choice."
    )
    episodes: Annotated[Count | None, *whole(2, MAX_EPISODES)] = Field(
        default=None, description="A round. Else the optimizer's choice."
    )
    seed: fields.Seed = 0


class TuneRequest(TrainingRequest, TaskRequest):
    """Improves a task's skill, and promotes the result if it wins its trial."""

    command = "tune"

    source: fields.Source = "reward"
    judge: fields.Judge = None
    prompt: Annotated[fields.Text | None, Option("TEXT")] = Field(default=None, description="A text prompt.")
    video: fields.InputFile = Field(default=None, description="A video prompt.")
    demonstration: fields.InputFile = Field(default=None, description="An episode as a prompt (.npz).")
    start: Annotated[Name | None, Option("auto|TASK[@N]")] = Field(
        default=None, description="Any task's skill to begin from, or the winner of a race among the bank's."
    )
    budget: Annotated[Count | None, *whole(1)] = Field(
        default=None, description="The most episodes for the race, the rounds and the trial."
    )
    watch: Annotated[Count | None, *whole(0, MAX_EPISODES)] = Field(
        default=None, description="Score each round's result on this many episodes."
    )

    @property
    def needs_reward(self) -> bool:
        return self.source in ("reward", "stored") or self.judge == "reward" or bool(self.watch) or self.races

    @property
    def races(self) -> bool:
        return (self.start or "").lower() == "auto"

    @property
    def share_of_significance(self) -> float:
        return 1.0

    def start_prompt(self) -> Prompt | None:
        given = {"text": self.prompt, "video": self.video, "demonstration": self.demonstration}
        return None if set(given.values()) == {None} else arguments.prompt(**given)


class IdleTuneRequest(TuneRequest):
    """One of the runs that a host starts by itself, for a task that is marked to keep improving."""

    trial_number: int

    @property
    def share_of_significance(self) -> float:
        """The shares of all of a task's trials sum to 1."""
        return 1 / (self.trial_number * (self.trial_number + 1))


class SkillRequest(TaskRequest):
    """A request about one version of a task's skill."""

    version: fields.Version = None


class EvalRequest(SkillRequest):
    """Scores a skill on report seeds."""

    command = "eval"

    skill: Annotated[Name | None, Option("TASK[@N]")] = Field(
        default=None, description="Another task, whose skill plays: its active one, or version N."
    )
    split: fields.SplitName = "id"
    episodes: Annotated[Count | None, *whole(1, MAX_EPISODES)] = Field(
        default=None, description="Else the config's report_episodes."
    )
    seed: fields.Seed = 0

    @property
    def needs_reward(self) -> bool:
        return True


class SearchRequest(TaskRequest):
    """Finds the bank's best skill for a task, by racing a shortlist against the task's own."""

    command = "search"

    episodes: Annotated[Count, *whole(MIN_SEARCH_EPISODES, MAX_EPISODES)] = Field(
        default=DEFAULT_SEARCH_EPISODES, description="For the whole race. More let more skills run."
    )
    seed: fields.Seed = 0

    @property
    def needs_reward(self) -> bool:
        return True


class CollectRequest(SkillRequest):
    """Plays episodes and keeps them whole."""

    command = "collect"

    split: fields.SplitName = "id"
    episodes: Annotated[Count, *whole(1, MAX_EPISODES)] = DEFAULT_EPISODES
    seed: Annotated[Count | None, *whole(0)] = Field(default=None, description="Else new worlds each time.")
    per_start: Annotated[Count, *whole(1, MAX_EPISODES)] = Field(
        default=1, description="Episodes that share a start, for comparing."
    )
    scripted: bool = Field(default=False, description="Let the world's scripted behaviours play.")
    save_clip: fields.OutputFile = Field(default=None, description="Write the best episode (.mp4).")


class VideoRequest(SkillRequest):
    """Films a version beside the one that it was tuned from."""

    command = "video"


_NAMES = Option(cli_type=list[str], http_type=Annotated[list[Name], Field(min_length=1, max_length=MAX_ARMS)])
_OUTPUT_IN_PYTHON = Option(on_cli=False, on_http=False, is_output=True)


class CompareRequest(Request):
    """Tunes each task from its prompt with each optimizer, on equal terms."""

    command = "compare"

    tasks: Annotated[list[str] | str, replace(_NAMES, metavar="TASK...", positional=True)]
    optimizers: Annotated[list[str] | str, replace(_NAMES, metavar="NAME[:PART],...")] = Field(
        description="Such as pgt,bc,bc:full,lora."
    )
    settings: fields.PluginSettings = Field(
        default=None, description="`NAME.KEY` is one optimizer's, and `KEY` is that of all that have it."
    )
    sequential: bool = Field(
        default=False, description="Learn the tasks in turn, and measure all after each."
    )
    shifted: bool = Field(default=True, description="Also measure the tasks' shifted variants.")
    source: fields.Source = "reward"
    seeds: Annotated[Count, *whole(1, MAX_ARMS)] = Field(default=3, description="How many training seeds.")
    seed: fields.Seed = Field(default=0, description="The first training seed.")
    rounds: Annotated[Count, *whole(1, MAX_ROUNDS)] = 1
    episodes: Annotated[Count, *whole(2, MAX_EPISODES)] = Field(default=256, description="A round.")
    budget: Annotated[Count | None, *whole(1)] = Field(
        default=None, description="Episodes a task. Else those of the rounds."
    )
    eval_episodes: Annotated[Count | None, *whole(2, MAX_EPISODES)] = Field(
        default=None, description="Else the config's report_episodes."
    )
    save_csv: Annotated[Path | None, _OUTPUT_IN_PYTHON] = None
    save_plot: Annotated[Path | None, _OUTPUT_IN_PYTHON] = None


class GoalRequest(Request):
    """A request about the way to an item."""

    goal: Annotated[
        Any,
        Option(
            "ITEM[:COUNT]...",
            positional=True,
            cli_type=list[str],
            from_cli=" ".join,
            http_type=fields.Text | dict[Name, Number],
        ),
    ] = Field(description='Items with their counts, or words such as "make me an iron sword".')
    world: fields.Choice = None
    planner: fields.Choice = None


class PlanGoalRequest(GoalRequest):
    """Finds the steps to a goal. Nothing is played."""

    command = "plan"

    have: Annotated[
        Any,
        Option(
            "ITEM:COUNT",
            cli_type=list[str] | None,
            http_type=Annotated[str, Field(max_length=MAX_PROMPT_CHARACTERS)] | dict[Name, Number],
        ),
    ] = Field(default="", description="What is held already.")


class ImproveRequest(TrainingRequest, GoalRequest):
    """Improves the plan for a goal, or a script. A change is kept only if the whole plan wins its trial."""

    command = "improve"

    goal: Annotated[
        Any,
        Option(
            "ITEM[:COUNT]...|SCRIPT",
            positional=True,
            cli_type=list[str],
            from_cli=" ".join,
            http_type=Annotated[str | dict[str, JsonValue], fields.Storable],
        ),
    ] = Field(
        description="A goal, a built-in script's name, or a YAML file. Over HTTP, its text or its keys."
    )
    budget: Annotated[Count | None, *whole(MIN_IMPROVE_BUDGET)] = Field(
        default=None,
        description="Episodes of the whole plan to spend, in turns. Else one turn, on one skill.",
    )
    skill: Annotated[Name | None, Option("TASK")] = Field(default=None, description="Tune this one alone.")
    idle: Annotated[bool, Option(on_cli=False, is_output=True)] = Field(
        default=False, description="For `improve`: a host runs it only while it has no other job."
    )


class RunRequest(Request):
    """Plays a script on report seeds."""

    command = "run"

    script: Annotated[
        Any,
        Option(
            "SCRIPT",
            positional=True,
            cli_type=str,
            http_type=Annotated[str | dict[str, JsonValue], fields.Storable],
        ),
    ] = Field(description="A built-in script, an item or a YAML file. Over HTTP, its text or its keys.")
    episodes: Annotated[Count, *whole(1, MAX_EPISODES)] = DEFAULT_EPISODES
    seed: fields.Seed = 0
    untuned: bool = Field(default=False, description="Play every skill's version 0.")
    memory: bool = Field(
        default=True,
        description="Go by the bank's memory of plans, and add to it. Without, a seed's result repeats.",
    )
    planner: fields.Choice = None
    film: Annotated[bool, Option(on_cli=False, on_http=False)] = True
    save_video: fields.OutputFile = Field(
        default=None, description="Write the first episode, with captions (.mp4)."
    )


class ImportRequest(Request):
    """Stores a set of skills with their tasks."""

    command = "import"

    backbone: Annotated[Name | None, Option("NAME")] = Field(
        default=None, description="Import only this one's skills. Else each finds its own."
    )
    rename: Annotated[
        dict[Name, Name], Option("OLD=NEW", cli_type=list[str] | None, from_cli=fields.parse_renames)
    ] = Field(default_factory=dict, description="Give a task another name. Repeatable.")
    prefix: Annotated[Name, Option("TEXT")] = Field(
        default="", description="Goes before all other tasks' names."
    )
    on_clash: fields.OnClash = "refuse"
    dry_run: bool = Field(default=False, description="Only say what would be done.")


JOBS: dict[str, type[Request]] = {
    model.command: model
    for model in (
        TuneRequest,
        EvalRequest,
        CollectRequest,
        VideoRequest,
        RunRequest,
        ImproveRequest,
        CompareRequest,
        SearchRequest,
    )
}
"""The requests that a host can queue, by kind."""
