"""The one door to the host, for the command line and for Python alike.

Methods import what is slow (torch, video, plots) themselves, so that reading the bank stays quick.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from agent_runtime import arguments, enrolment, prompts, skill_files
from agent_runtime.catalog import Catalog
from agent_runtime.config import MOST_EPISODES, MOST_WORKERS, Config
from agent_runtime.contracts import AgentRuntimeError, Episode, Findings, Progress, Split, no_progress
from agent_runtime.contracts.errors import blaming
from agent_runtime.plugin_host import PluginHost, PluginInfo
from agent_runtime.task_library import TaskEntry, TaskLibrary
from agent_runtime.tuning import episode_files, evaluation, tuner
from agent_runtime.tuning.assignment import Assignment
from agent_runtime.tuning.local_executor import LocalExecutor, usable_cores
from agent_runtime.tuning.run import Workshop
from latent_store import Activation, Bank, BankError, Skill

if TYPE_CHECKING:
    from agent_runtime.agent import Agent

File = str | Path


class Runtime:
    """Open one with `Runtime.open`, and close it, or use it in a `with` block."""

    def __init__(
        self, config: Config, bank: File, workers: int, progress: Progress, host: PluginHost
    ) -> None:
        self.config, self._workers, self._progress = config, workers, progress
        self._bank = Bank(bank)
        self._catalog = Catalog(config, host)
        self._tasks = TaskLibrary(self._bank, self._catalog, config.world)
        self._executor = LocalExecutor(workers)

    @classmethod
    def open(
        cls,
        bank: File | None = None,
        config: File | None = None,
        *,
        workers: int | None = None,
        progress: Progress = no_progress,
        plugins: Iterable[object] = (),
    ) -> Self:
        """`plugins` are modules or objects with hooks, loaded beside the installed ones."""
        loaded = Config.load(config)
        count = arguments.whole("workers", workers, 1, MOST_WORKERS) or loaded.workers or usable_cores()
        return cls(
            loaded, loaded.bank_location() if bank is None else bank, count, progress, PluginHost(plugins)
        )

    def close(self) -> None:
        self._executor.close()
        self._bank.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def plugins(self) -> list[PluginInfo]:
        return self._catalog.host.listing()

    def tasks(self) -> list[TaskEntry]:
        return self._tasks.all()

    def task(self, name: str) -> TaskEntry:
        return self._tasks.find(name)

    def demo_task(self) -> str:
        name = self._catalog.world(self.config.world).demo_task
        if name is None:
            raise AgentRuntimeError(
                f"World {self.config.world!r} has no demo. Run `agent-runtime tune TASK`."
            )
        return name

    def add_task(self, file: File, *, backbone: str | None = None) -> TaskEntry:
        """Add a task file, or a new revision of one, once the backbone has accepted its prompt."""
        entry = TaskEntry(self._tasks.read(Path(file)), False, None, Path(file).parent)
        enrolment.enrol(self._bank, entry, self._assign(entry, backbone))
        return self.task(entry.task.full_name)

    def tune(
        self,
        task: str,
        *,
        optimizer: str | None = None,
        settings: Mapping[str, Any] | None = None,
        prompt: str | None = None,
        video: File | None = None,
        rounds: int | None = None,
        episodes: int | None = None,
        seed: int = 0,
        backbone: str | None = None,
    ) -> tuner.TuneResult:
        """Improve the active skill, or start from a prompt. The result is promoted if it wins its trial."""
        overrides = {
            "rounds": arguments.whole("rounds", rounds, 1, arguments.MOST_ROUNDS),
            "episodes": arguments.whole("episodes", episodes, 2, MOST_EPISODES),
        }
        seed = arguments.seed(seed) or 0
        entry = self._scored_task(task)
        plugin = self._catalog.build("optimizer", optimizer or self.config.optimizer, settings)
        assignment = self._assign(entry, backbone)
        given = None if prompt is None and video is None else arguments.prompt(text=prompt, video=video)
        request = tuner.TuneRequest(
            plugin,
            tuner.schedule_for(plugin, assignment, overrides),
            seed,
            self.config.trial.pairs,
            self.config.trial.significance,
            self.config.report_episodes,
            self._workers,
            None if given is None else (given, prompts.encode(given, assignment.backbone)),
        )
        return tuner.tune(self._workshop(entry, assignment), request)

    def evaluate(
        self,
        task: str,
        *,
        version: int | None = None,
        split: Split = "id",
        episodes: int | None = None,
        seed: int = 0,
        backbone: str | None = None,
    ) -> evaluation.Evaluation:
        """Score a skill on report seeds. Two calls with one seed play the same worlds."""
        count = arguments.whole("episodes", episodes, 1, MOST_EPISODES) or self.config.report_episodes
        seed = arguments.seed(seed) or 0
        workshop, skill = self._open_skill(self._scored_task(task), version, backbone, split)
        return evaluation.evaluate(workshop, skill, split, count, seed)

    def collect(
        self,
        task: str,
        *,
        version: int | None = None,
        split: Split = "id",
        episodes: int = 100,
        seed: int | None = None,
        backbone: str | None = None,
        save_clip: File | None = None,
    ) -> evaluation.Evaluation:
        """Play episodes and keep them whole. `save_clip` writes the best as a video to prompt with."""
        episodes = arguments.whole("episodes", episodes, 1, MOST_EPISODES) or 1
        seed = arguments.seed(seed)
        arguments.video_destination(save_clip)
        workshop, skill = self._open_skill(self.task(task), version, backbone, split)
        result, best = evaluation.collect(workshop, skill, split, episodes, seed)
        if save_clip is not None:
            from agent_runtime.media import footage

            footage.save_clip(Path(save_clip), workshop.assignment.world, best.observations())
        return result

    def episodes(self, task: str, *, backbone: str | None = None) -> Iterable[Episode]:
        """The episodes that `collect` and the rounds of `tune` kept, oldest first."""
        assignment = self._assign(self.task(task), backbone)
        with self._bank.read() as bank:
            records = bank.runs.recorded_episodes(assignment.lineage)
        return map(partial(episode_files.load, self._bank.files, assignment.backbone), records)

    def agent(self, task: str, version: int | None = None, *, backbone: str | None = None) -> Agent:
        """The active skill, or a given version. Version 0 is the untuned prompt."""
        from agent_runtime.agent import Agent

        workshop, skill = self._open_skill(self.task(task), version, backbone)
        return Agent(workshop.assignment, skill)

    def skills(self, task: str | None = None, *, backbone: str | None = None) -> list[Skill]:
        """Every stored version, on every backbone unless one is named."""
        with self._bank.read() as bank:
            skills = bank.skills.all(None if task is None else self._tasks.full_name(task))
        if task is not None and not skills:
            self.task(task)  # An unknown task is an error; an unused one is not.
        if backbone is None:
            return skills
        fingerprint = self._catalog.backbone(backbone).fingerprint
        return [skill for skill in skills if skill.fingerprint == fingerprint]

    def skill(self, task: str, version: int | None = None, *, backbone: str | None = None) -> Skill:
        return self._open_skill(self.task(task), version, backbone)[1]

    def register(
        self,
        task: str,
        *,
        file: File | None = None,
        prompt: str | None = None,
        video: File | None = None,
        backbone: str | None = None,
    ) -> Skill:
        """Store a latent as the next version and make it active, with no trial."""
        given = arguments.prompt(text=prompt, video=video, latent=file)
        metadata = {} if file is None else skill_files.read(Path(file)).metadata
        entry = self._tasks.find_or_carried(task, metadata.get("task_definition"), str(file))
        assignment = self._assign(entry, backbone)
        latent, lineage = prompts.encode(given, assignment.backbone), assignment.lineage
        with enrolment.enrolling(self._bank, entry, assignment) as (bank, revision):
            version = bank.skills.add(
                lineage,
                latent,
                revision.id,
                "prompt" if file is None else "registered",
                "Registered.",
                optimizer=metadata.get("optimizer") or None,
                details={"prompt": given.model_dump(exclude_none=True)},
            )
            bank.skills.promote(lineage, version, "Registered.")
            return bank.skills.get(lineage, version)

    def export(
        self, task: str, out: File, *, version: int | None = None, backbone: str | None = None
    ) -> Skill:
        """Write a `.safetensors` file, which names its backbone and carries its task, or a bare `.npy`."""
        arguments.destination(out, skill_files.SUFFIXES)
        workshop, skill = self._open_skill(self.task(task), version, backbone)
        skill_files.write(Path(out), skill, workshop.revision.definition)
        return skill

    def promote(self, task: str, version: int, *, backbone: str | None = None) -> Skill:
        """Make a version active, with no trial."""
        lineage = self._open_skill(self.task(task), version, backbone)[0].assignment.lineage
        with self._bank.write() as bank:
            bank.skills.promote(lineage, version, "Promoted on request.")
            return bank.skills.get(lineage)

    def rollback(self, task: str, *, backbone: str | None = None) -> Skill:
        """Undo the latest promotion that still stands."""
        lineage = self._assign(self.task(task), backbone).lineage
        with self._bank.read() as bank:
            bank.skills.get(lineage)  # Refuses an unused task before a write could create the bank.
        with self._bank.write() as bank:
            return bank.skills.get(lineage, bank.skills.rollback(lineage, "Rolled back on request."))

    def history(self, task: str, *, backbone: str | None = None) -> list[Activation]:
        lineage = self._assign(self.task(task), backbone).lineage
        with self._bank.read() as bank:
            return bank.skills.history(lineage)

    def save_plot(
        self,
        task: str,
        out: File,
        *,
        version: int | None = None,
        evaluated: evaluation.Evaluation | None = None,
        backbone: str | None = None,
    ) -> None:
        """Plot the tuning runs that led to a skill, and an evaluation of it if one is given."""
        from agent_runtime.media import plot

        workshop, skill = self._open_skill(self.task(task), version, backbone)
        with self._bank.read() as bank:
            versions = bank.skills.versions(workshop.assignment.lineage)
        plot.save_curve(Path(out), skill, versions, evaluated)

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
    ) -> None:
        """Show two versions side by side, playing the first worlds that `evaluate` would with this seed."""
        from agent_runtime.media import footage

        arguments.seed(seed)
        arguments.video_destination(out)
        workshop, later = self._open_skill(self.task(task), after, backbone, split)
        skills = [self.skill(task, before, backbone=backbone), later]
        footage.save_comparison(Path(out), self._executor, workshop.assignment, skills, split, seed)

    def pretrain(
        self, folder: File, *, backbone: str | None = None, settings: Mapping[str, Any] | None = None
    ) -> Path:
        """Build a backbone's weights from nothing, resuming any work in `folder`, and return their file."""
        name = self._catalog.backbone_name(self.config.world, backbone)
        plugin_class = self._catalog.plugin_class("backbone", name)
        with blaming(f"Pretraining {name!r}"):
            return plugin_class.pretrain(Path(folder), dict(settings or {}), self._workers, self._progress)

    def bench(self, name: str, folder: File, *, settings: Mapping[str, Any] | None = None) -> Findings:
        """Run a benchmark on scratch banks under `folder`, resuming any work there."""
        benchmark = self._catalog.build("benchmark", name, settings)
        scratch = partial(
            Runtime, self.config, workers=self._workers, progress=self._progress, host=self._catalog.host
        )
        with blaming(f"The benchmark {name!r}", spared=(BankError,)):
            return benchmark.run(scratch, Path(folder))

    def _scored_task(self, name: str) -> TaskEntry:
        entry = self.task(name)
        if not entry.task.reward:
            raise AgentRuntimeError(
                f"Task {entry.task.full_name} has no reward to score episodes by. Add a `reward` to its file."
            )
        return entry

    def _assign(self, entry: TaskEntry, backbone: str | None) -> Assignment:
        world = entry.task.world
        name = self._catalog.backbone_name(world, backbone)
        plugin, played = self._catalog.backbone(name), self._catalog.world(world)
        if plugin.worlds is not None and played.name not in plugin.worlds:
            raise AgentRuntimeError(f"Backbone {name!r} plays {', '.join(plugin.worlds)}, not {world}.")
        return Assignment(entry.task, played, plugin, name)

    def _workshop(self, entry: TaskEntry, assignment: Assignment) -> Workshop:
        revision = enrolment.enrol(self._bank, entry, assignment)
        return Workshop(self._bank, self._executor, assignment, revision, self._progress)

    def _open_skill(
        self, entry: TaskEntry, version: int | None, backbone: str | None, split: Split = "id"
    ) -> tuple[Workshop, Skill]:
        """Checks all that it can before the task's first use writes to the bank."""
        entry.task.variant(split)
        assignment = self._assign(entry, backbone)
        if arguments.whole("version", version, 0, arguments.LARGEST):
            with self._bank.read() as bank:
                bank.skills.get(assignment.lineage, version)
        workshop = self._workshop(entry, assignment)
        with self._bank.read() as bank:
            return workshop, bank.skills.get(assignment.lineage, version)
