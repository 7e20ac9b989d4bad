"""The one door to the host, for the command line and for Python alike.

Methods import what is slow (torch, video, plots) themselves, so that reading the bank stays quick.
"""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

from agent_runtime.commands import Commands
from agent_runtime.config import MAX_WORKERS, Config
from agent_runtime.contracts import AgentRuntimeError, Episode, Findings, Progress, Split, no_progress
from agent_runtime.contracts.errors import blaming
from agent_runtime.contracts.settings import lowered
from agent_runtime.feedback.blind_trials import BlindTrialLibrary
from agent_runtime.feedback.datasets import DatasetLibrary
from agent_runtime.feedback.demonstrations import DemonstrationLibrary
from agent_runtime.feedback.labels import LabelLibrary
from agent_runtime.formats import skill_files
from agent_runtime.library import prompt_skills, registration
from agent_runtime.library.bound_task import TaskEntry
from agent_runtime.library.episodes import EpisodeLibrary
from agent_runtime.library.housekeeping import Housekeeping, PruneReport, Removal
from agent_runtime.library.skills import SkillLibrary
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.registry import doctor
from agent_runtime.registry.catalog import Catalog
from agent_runtime.registry.plugin_host import PluginHost, PluginInfo
from agent_runtime.requests import arguments
from agent_runtime.requests.base import Request
from agent_runtime.requests.commands import (
    DEFAULT_EPISODES,
    DEFAULT_SEARCH_EPISODES,
    CollectRequest,
    CompareRequest,
    EvalRequest,
    ImportRequest,
    ImproveRequest,
    PlanGoalRequest,
    RunRequest,
    SearchRequest,
    TuneRequest,
)
from agent_runtime.requests.fields import ClashChoice, JudgeName, SourceName
from agent_runtime.rollouts import episode_files
from agent_runtime.rollouts.executors import Executor
from agent_runtime.rollouts.local_executor import LocalExecutor, usable_cores
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.rollouts.ray_executor import RayExecutor
from agent_runtime.runs.run import OnFinish, RunContext
from agent_runtime.tuning.evaluation import Evaluation
from agent_runtime.tuning.idle import IdleTuning
from agent_runtime.tuning.results import TuneResult
from agent_runtime.tuning.search import SearchResult
from latent_store import Activation, Bank, BankError, Skill

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from agent_runtime.agent import Agent
    from agent_runtime.comparing.results import Comparison
    from agent_runtime.library.exporting import Exported
    from agent_runtime.library.importing import ImportReport
    from agent_runtime.planning.goals import Items
    from agent_runtime.planning.improve import ImproveResult
    from agent_runtime.planning.plan import PlanResult
    from agent_runtime.planning.results import RunResult
    from agent_runtime.planning.script_agent import ScriptAgent
    from agent_runtime.planning.scripts import Scripts, ScriptSource
    from latent_store.upkeep import BankReport

File = str | Path

log = logging.getLogger(__name__)


class Runtime:
    """Open one with `Runtime.open`, and close it, or use it in a `with` block."""

    def __init__(
        self,
        config: Config,
        bank: File,
        workers: int,
        progress: Progress,
        host: PluginHost,
        lent: Executor | None = None,
        *,
        remote: bool = False,
        on_finish: OnFinish | None = None,
        on_turn: OnFinish | None = None,
    ) -> None:
        """An executor that is `lent` is left open. `on_finish` gets a run's result in its last write."""
        self.config = config
        self.workers = workers
        self.progress = progress
        self.bank = Bank(bank)
        self.catalog = Catalog(config, host, remote)
        self.executor = lent or _executor(config, workers)
        self._owns_executor = lent is None
        self.task_library = tasks = TaskLibrary(self.bank, self.catalog, config.world)
        self.skill_library = SkillLibrary(self.bank, tasks)
        self.archive = EpisodeLibrary(self.bank, tasks, self.catalog)
        self.labels = LabelLibrary(self.bank, tasks)
        self.demonstrations = DemonstrationLibrary(self.bank, tasks, self.archive)
        self.datasets = DatasetLibrary(self.bank, tasks, self.catalog, self.archive, progress)
        self.blind_trials = BlindTrialLibrary(self.bank, tasks, self.archive)
        self.continual = IdleTuning(self.bank, tasks, config.trial)
        self._housekeeping = Housekeeping(self.bank, tasks)
        context = RunContext(self.bank, self.executor, progress, workers, on_finish, on_turn)
        self._commands = Commands(config, self.catalog, tasks, self.skill_library, context)

    @cached_property
    def scripts(self) -> Scripts:
        from agent_runtime.planning.scripts import Scripts

        return Scripts(self.bank, self.task_library, self.catalog)

    @property
    def workbench(self) -> Self:
        """Where the first release kept `bank`, `catalog` and `executor`."""
        return self

    @classmethod
    def open(
        cls,
        bank: File | None = None,
        config: File | None = None,
        *,
        workers: int | None = None,
        progress: Progress = no_progress,
        plugins: Iterable[object] = (),
        remote: bool = False,
    ) -> Self:
        """`plugins` are modules or objects with hooks, loaded beside the installed ones.

        A `remote` runtime serves callers on the network, whose settings may not name this machine's files.
        """
        loaded = Config.load(config)
        count = arguments.whole("workers", workers, 1, MAX_WORKERS) or loaded.workers or usable_cores()
        return cls(
            loaded,
            loaded.bank_location() if bank is None else bank,
            count,
            progress,
            PluginHost(plugins, loaded.plugin_files()),
            remote=remote,
        )

    def close(self) -> None:
        if self._owns_executor:
            self.executor.close()
        self.bank.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def plugins(self, name: str | None = None) -> list[PluginInfo]:
        """All, or those of any kind that have this name, or that the config gives it."""
        return self.catalog.host.listing() if name is None else self.catalog.described(lowered(name))

    def doctor(self, names: Sequence[str] = ()) -> list[doctor.Finding]:
        """What the named plugins, or else all, need of this machine."""
        return doctor.diagnose(self.catalog, self.config, names)

    def tasks(self) -> list[TaskEntry]:
        return self.task_library.all()

    def task(self, name: str) -> TaskEntry:
        return self.task_library.find(name)

    def demo_task(self) -> str:
        name = self.catalog.world(self.config.world).demo_task
        if name is None:
            raise AgentRuntimeError(
                f"World {self.config.world!r} has no demo. Run `agent-runtime tune TASK`."
            )
        return name

    def add_task(self, file: File | Mapping[str, Any], *, backbone: str | None = None) -> TaskEntry:
        """Add a task, or a new revision of one, from its file or that file's keys.

        Nothing is stored unless the backbone accepts its prompt.
        """
        if isinstance(file, Mapping):
            entry = TaskEntry(self.task_library.check(dict(file), "The task"), False, None, Path())
        else:
            entry = TaskEntry(self.task_library.read(Path(file)), False, None, Path(file).parent)
        self.task_library.check_reach(entry.task, "The task")
        self.task_library.warn_of_mistakes(entry.task)
        bound_task = prompt_skills.ensure_prompt_skill(self.bank, self.task_library.bind(entry, backbone))
        with self.bank.read() as transaction:
            active = transaction.skills.get(bound_task.lineage)
        stored = self.task(entry.task.full_name)
        registration.warn_if_outdated(self.bank, active, stored.task)
        return stored

    def remove_task(self, task: str, *, dry_run: bool = False) -> Removal:
        """Take a task out of use, until it is restored or the bank is pruned. It says what depends on it."""
        return self._housekeeping.remove(task, dry_run)

    def restore_task(self, task: str) -> TaskEntry:
        return self.task(self._housekeeping.restore(task))

    def removed_tasks(self) -> dict[str, str]:
        """When each was removed, by full name."""
        return self._housekeeping.removed()

    def execute(self, request: Request) -> Any:
        """Carries out a request of `agent_runtime.requests.commands`, as the method of its name would."""
        return self._commands.execute(request)

    def tune(
        self,
        task: str,
        *,
        optimizer: str | None = None,
        train: str | None = None,
        settings: Mapping[str, Any] | None = None,
        prompt: str | None = None,
        video: File | None = None,
        demonstration: File | None = None,
        rounds: int | None = None,
        episodes: int | None = None,
        seed: int = 0,
        backbone: str | None = None,
        source: SourceName = "reward",
        judge: JudgeName | None = None,
        budget: int | None = None,
        watch: int | None = None,
        start: str | None = None,
    ) -> TuneResult:
        """Improve the active skill, or start from a prompt or another skill.

        `start` is `auto`, `TASK` or `TASK@N`. The result is promoted if it wins its trial.
        """
        return self.execute(TuneRequest.of(locals()))

    def evaluate(
        self,
        task: str,
        *,
        version: int | None = None,
        skill: str | None = None,
        split: Split = "id",
        episodes: int | None = None,
        seed: int = 0,
        backbone: str | None = None,
    ) -> Evaluation:
        """Score a skill on report seeds. Two calls with one seed play the same worlds.

        `skill` is another task's, as `TASK` or `TASK@N`.
        """
        return self.execute(EvalRequest.of(locals()))

    def search(
        self,
        task: str,
        *,
        episodes: int = DEFAULT_SEARCH_EPISODES,
        seed: int = 0,
        backbone: str | None = None,
    ) -> SearchResult:
        """Race the bank's likeliest skills against the task's own. No skill is stored or promoted."""
        return self.execute(SearchRequest.of(locals()))

    def collect(
        self,
        task: str,
        *,
        version: int | None = None,
        split: Split = "id",
        episodes: int = DEFAULT_EPISODES,
        seed: int | None = None,
        backbone: str | None = None,
        save_clip: File | None = None,
        per_start: int = 1,
        scripted: bool = False,
    ) -> Evaluation:
        """Play episodes and keep them whole. `save_clip` writes the best as a video to prompt with."""
        return self.execute(CollectRequest.of(locals()))

    def compare(
        self,
        tasks: Sequence[str] | str,
        optimizers: Sequence[str] | str,
        *,
        settings: Mapping[str, Any] | None = None,
        sequential: bool = False,
        shifted: bool = True,
        source: SourceName = "reward",
        seeds: int = 3,
        seed: int = 0,
        rounds: int = 1,
        episodes: int = 256,
        budget: int | None = None,
        eval_episodes: int | None = None,
        backbone: str | None = None,
        save_csv: File | None = None,
        save_plot: File | None = None,
    ) -> Comparison:
        """Tune each task from its prompt with each optimizer, on equal terms. No skill is stored."""
        return self.execute(CompareRequest.of(locals()))

    def plan(
        self,
        goal: Items,
        *,
        world: str | None = None,
        have: Items = (),
        planner: str | None = None,
        backbone: str | None = None,
    ) -> PlanResult:
        """Checked steps to a goal, given as `ITEM[:COUNT]`, in words, or as counts by item."""
        return self.execute(PlanGoalRequest.of(locals()))

    def run(
        self,
        script: ScriptSource,
        *,
        episodes: int = DEFAULT_EPISODES,
        seed: int = 0,
        untuned: bool = False,
        memory: bool = True,
        film: bool = True,
        save_video: File | None = None,
        planner: str | None = None,
        backbone: str | None = None,
    ) -> RunResult:
        """Play a script on report seeds: a file, a built-in script's name, or a file's keys."""
        return self.execute(RunRequest.of(locals()))

    def improve(
        self,
        goal: Items | ScriptSource,
        *,
        budget: int | None = None,
        world: str | None = None,
        skill: str | None = None,
        optimizer: str | None = None,
        train: str | None = None,
        settings: Mapping[str, Any] | None = None,
        rounds: int | None = None,
        episodes: int | None = None,
        seed: int = 0,
        planner: str | None = None,
        backbone: str | None = None,
    ) -> ImproveResult:
        """Improve the plan for a goal, or a script. A change is kept only if the whole plan does better."""
        return self.execute(ImproveRequest.of(locals()))

    def episodes(self, task: str, *, backbone: str | None = None) -> Iterable[Episode]:
        """The episodes that `collect` and the rounds of `tune` kept, oldest first."""
        bound_task = self.task_library.bound(task, backbone)
        with self.bank.read() as transaction:
            records = transaction.runs.recorded_episodes(bound_task.lineage)
        return map(partial(episode_files.load, self.bank.files, bound_task.backbone), records)

    @overload
    def agent(
        self,
        task: str,
        version: int | None = None,
        *,
        backbone: str | None = None,
        deterministic: bool | None = None,
    ) -> Agent: ...

    @overload
    def agent(
        self,
        *,
        script: ScriptSource | None = None,
        prompt: str | None = None,
        planner: str | None = None,
        backbone: str | None = None,
        deterministic: bool | None = None,
    ) -> ScriptAgent: ...

    def agent(
        self,
        task: str | None = None,
        version: int | None = None,
        *,
        script: ScriptSource | None = None,
        prompt: str | None = None,
        planner: str | None = None,
        backbone: str | None = None,
        deterministic: bool | None = None,
    ) -> Agent | ScriptAgent:
        """Acts in your own loop: with a task's active skill or a given version, a script, or a prompt.

        It acts greedily if its backbone is deployed so, unless `deterministic` says otherwise.
        """
        from agent_runtime.agent import Agent

        arguments.one_subject(task, version, script, prompt, planner)
        if task is None:
            return self.scripts.agent(
                script, prompt, planner=planner, backbone=backbone, deterministic=deterministic
            )
        bound_task, skill = self.skill_library.open(self.task_library.bound(task, backbone), version)
        return Agent(bound_task, skill, PolicyParams.of(skill, self.bank.files), deterministic)

    def skills(self, task: str | None = None, *, backbone: str | None = None) -> list[Skill]:
        """Every stored version, on every backbone unless one is named."""
        skills = self.skill_library.all(task)
        if backbone is None:
            return skills
        fingerprint = self.catalog.backbone(backbone).fingerprint
        return [skill for skill in skills if skill.fingerprint == fingerprint]

    def skill(self, task: str, version: int | None = None, *, backbone: str | None = None) -> Skill:
        return self.skill_library.open(self.task_library.bound(task, backbone), version)[1]

    def register(
        self,
        task: str,
        *,
        file: File | None = None,
        prompt: str | None = None,
        video: File | None = None,
        demonstration: File | None = None,
        latent: ArrayLike | None = None,
        backbone: str | None = None,
    ) -> Skill:
        """Store a latent as the next version and make it active, with no trial."""
        if latent is None:
            given = arguments.prompt(text=prompt, video=video, demonstration=demonstration, latent=file)
            return registration.from_prompt(self.bank, self.task_library, task, given, backbone)
        if {file, prompt, video, demonstration} != {None}:
            raise AgentRuntimeError(
                "Give exactly one of a text, a video, a demonstration, a latent and a latent file."
            )
        return registration.from_vector(self.bank, self.task_library.bound(task, backbone), latent)

    def export(
        self, task: str, out: File, *, version: int | None = None, backbone: str | None = None
    ) -> Skill:
        """Write a `.safetensors` file, which names its backbone and carries its task, or a bare `.npy`.

        Any other suffix, such as `.zip` for `sb3`, asks for the whole policy as a file of its own library.
        """
        arguments.destination(out, [*skill_files.SUFFIXES, Path(out).suffix.lower()])
        return self.skill_library.export(self.task_library.bound(task, backbone), version, Path(out))

    def export_skills(
        self,
        out: File,
        skills: Sequence[str] | str = (),
        *,
        all_versions: bool = False,
        backbone: str | None = None,
    ) -> list[Exported]:
        """Write a `.zip` of `TASK` or `TASK@N`, or else of every task, with the tasks and their prompts."""
        from agent_runtime.library import exporting

        names = [skills] if isinstance(skills, str) else skills
        fingerprint = None if backbone is None else self.catalog.backbone(backbone).fingerprint
        return exporting.export(self.bank, self.task_library, Path(out), names, fingerprint, all_versions)

    def import_skills(
        self,
        file: File,
        *,
        rename: Mapping[str, str] | None = None,
        prefix: str = "",
        on_clash: ClashChoice = "refuse",
        dry_run: bool = False,
        backbone: str | None = None,
    ) -> ImportReport:
        """Store all of what `export_skills` wrote, or nothing."""
        request = ImportRequest.of({name: value for name, value in locals().items() if name != "file"})
        from agent_runtime.library.importing import Importer

        return Importer(self.bank, self.task_library, self.catalog, request).import_file(Path(file))

    def note(self, task: str, version: int, text: str | None, *, backbone: str | None = None) -> Skill:
        """Give a version a note in place of any that it has. A blank one takes it off."""
        return self.skill_library.annotate(self.task_library.bound(task, backbone), version, text)

    def promote(self, task: str, version: int, *, backbone: str | None = None) -> Skill:
        """Make a version active, with no trial."""
        return self.skill_library.promote(self.task_library.bound(task, backbone), version)

    def rollback(self, task: str, *, backbone: str | None = None) -> Skill:
        """Undo the latest promotion that still stands."""
        return self.skill_library.rollback(self.task_library.bound(task, backbone))

    def history(self, task: str, *, backbone: str | None = None) -> list[Activation]:
        return self.skill_library.history(self.task_library.bound(task, backbone))

    def save_plot(
        self,
        task: str,
        out: File,
        *,
        version: int | None = None,
        evaluated: Evaluation | None = None,
        backbone: str | None = None,
    ) -> None:
        """Plot the tuning runs that led to a skill, and an evaluation of it if one is given."""
        from agent_runtime.media import plot

        bound_task, skill = self.skill_library.open(self.task_library.bound(task, backbone), version)
        versions = self.skill_library.versions(bound_task)
        plot.save_curve(Path(out), skill, versions, None if evaluated is None else vars(evaluated))

    def save_video(
        self,
        task: str,
        out: File,
        *,
        before: int = 0,
        after: int | None = None,
        split: Split = "id",
        seed: int = 0,
        backbone: str | None = None,
        typical: bool = False,
    ) -> None:
        """Show two versions side by side, playing the first worlds that `evaluate` would with this seed.

        With `typical`, it plays 48 worlds and shows the three where both score nearest to their means.
        """
        from agent_runtime.media import footage

        arguments.seed(seed)
        arguments.video_destination(out)
        bound_task, later = self.skill_library.open(self.task_library.bound(task, backbone), after, split)
        skills = [self.skill_library.open(bound_task, before)[1], later]
        policies = [PolicyParams.of(skill, self.bank.files) for skill in skills]
        specs = [
            bound_task.spec_for(bound_task.rollout(params, True, split, deployed=True)) for params in policies
        ]
        titles = [f"Version {skill.version}: {skill.optimizer or 'untuned'}" for skill in skills]
        variant = bound_task.task.variant(split)
        footage.save_comparison(Path(out), self.executor, specs, variant, titles, seed, typical)

    def require_pictures(self, task: str, *, split: Split = "id", backbone: str | None = None) -> None:
        """Raises if no video of the task could be made, so that this is known before long work."""
        self._commands.require_pictures(self.task_library.bound(task, backbone), split)

    def copy_bank(self, destination: File) -> BankReport:
        """Copy the whole bank, as it is at one moment, to a new or empty one. Read the result's `faults`."""
        from latent_store import upkeep

        with closing(Bank(destination)) as other:
            report = upkeep.copy(self.bank, other, self.progress)
        if report.faults:
            log.warning("The copy has faults, of which the first is: %s", report.faults[0])
        return report

    def check_bank(self, *, repair: bool = False) -> BankReport:
        """With `repair`, what is lost is given up, so that the rest can be used."""
        from latent_store import recovery, upkeep

        return (recovery.repair if repair else upkeep.check)(self.bank, self.progress)

    def prune_bank(
        self,
        *,
        dry_run: bool = False,
        keep_megabytes: float = 0,
        feedback: bool = False,
        interrupted: bool = False,
    ) -> PruneReport:
        """Delete removed tasks, and the oldest steps and videos beyond `keep_megabytes`. Scores stay.

        A removed task with labels, demonstrations or a data set goes only with `feedback`, and what an
        unfinished run would resume from only with `interrupted`.
        """
        return self._housekeeping.prune(
            dry_run=dry_run, keep_megabytes=keep_megabytes, feedback=feedback, interrupted=interrupted
        )

    def restore_bank(self, backup: File) -> BankReport:
        """Put a copy of a sound backup in the bank's place. The bank that was there is moved aside."""
        from latent_store import recovery

        with closing(Bank(backup)) as source:
            return recovery.restore(self.bank, source, self.progress)

    def pretrain(
        self, folder: File, *, backbone: str | None = None, settings: Mapping[str, Any] | None = None
    ) -> Path:
        """Build a backbone's weights from nothing, resuming any work in `folder`, and return their file."""
        name = self.catalog.backbone_name(self.config.world, backbone)
        plugin_class = self.catalog.plugin_class("backbone", name)
        with blaming(f"Pretraining {name!r}"):
            return plugin_class.pretrain(Path(folder), dict(settings or {}), self.workers, self.progress)

    def bench(self, name: str, folder: File, *, settings: Mapping[str, Any] | None = None) -> Findings:
        """Run a benchmark on scratch banks under `folder`, resuming any work there."""
        benchmark = self.catalog.build("benchmark", name, settings)
        scratch = partial(
            Runtime,
            self.config,
            workers=self.workers,
            progress=self.progress,
            host=self.catalog.host,
            lent=self.executor,  # Starting workers for each scratch bank would take seconds.
        )
        with blaming(f"The benchmark {name!r}", spared=(BankError,)):
            return benchmark.run(scratch, Path(folder))


def _executor(config: Config, workers: int) -> Executor:
    envs_per_worker = config.envs_per_worker or config.side_by_side
    if config.executor == "ray":
        return RayExecutor(config.ray_address, envs_per_worker)
    return LocalExecutor(workers, envs_per_worker)
