"""`bank import`: a set of skills with their tasks. All is checked first, and then stored in one write."""

import logging
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from agent_runtime.contracts import AgentRuntimeError, Task, UnknownNameError, validate
from agent_runtime.contracts.settings import lowered
from agent_runtime.contracts.texts import composed
from agent_runtime.contracts.weights import checked_weights
from agent_runtime.formats import skill_files, skill_sets
from agent_runtime.formats.skill_sets import SharedSkill, SharedTask
from agent_runtime.library import prompt_skills, prompts, registration
from agent_runtime.library.bound_task import BoundTask, TaskEntry
from agent_runtime.library.exporting import portable
from agent_runtime.library.tasks import RemovedTaskError, TaskLibrary
from agent_runtime.registry.catalog import Catalog
from agent_runtime.requests import arguments
from agent_runtime.requests.commands import ImportRequest
from agent_runtime.rollouts.policy_params import PolicyParams
from latent_store import Bank, ConflictError, CopiedFrom, Score, Skill, Transaction
from latent_store.files import Files

MAX_CLASHES_LISTED = 10
Action = Literal["added", "unchanged", "skipped", "kept", "replaced"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImportedTask:
    """What an import did with one task of a set."""

    task: str
    source: str
    """Its full name in the set."""
    action: Action
    clash: str | None
    skills: int
    """How many of its skills were new to the bank."""


@dataclass(frozen=True)
class ImportReport:
    """What an import did or, in a dry run, would do."""

    dry_run: bool
    tasks: list[ImportedTask]


@dataclass(frozen=True, eq=False)
class _Arrival:
    """A skill that fits its backbone here."""

    shared: SharedSkill
    params: PolicyParams
    held_as: int | None
    """The version here that acts as it does."""


@dataclass(frozen=True, eq=False)
class _Lineage:
    """The skills that come for one backbone."""

    bound_task: BoundTask
    prompt_latent: np.ndarray
    arrivals: list[_Arrival]
    active: Skill | None
    """The one that the bank has."""
    is_prompt_active: bool
    """In the bank that they come from, where none of them had then beaten it."""

    @property
    def lead(self) -> _Arrival | None:
        """The one to make active: that which was so in its own bank, or else the newest."""
        if self.is_prompt_active:
            return None
        return max(self.arrivals, key=lambda new: (new.shared.active, new.shared.version), default=None)

    def clashes(self, is_replacing: bool) -> bool:
        """One that the bank holds inactive was turned down here, and only a replacement reopens that."""
        if self.lead is None or self.active is None:
            return False
        if self.lead.held_as is None:
            return not prompt_skills.is_task_prompt(self.active)
        return is_replacing and self.lead.held_as != self.active.version


@dataclass(frozen=True, eq=False)
class _Plan:
    outcome: ImportedTask
    other_definition: dict[str, Any] | None
    """The set's, if the bank keeps its own."""
    lineages: list[_Lineage]
    state: Any
    """What the bank held of the task when this was decided."""


class Importer:
    """One import."""

    def __init__(self, bank: Bank, tasks: TaskLibrary, catalog: Catalog, request: ImportRequest) -> None:
        self._bank = bank
        self._tasks = tasks
        self._catalog = catalog
        self._request = request

    def import_file(self, file: Path) -> ImportReport:
        with skill_sets.reading(file) as reader, tempfile.TemporaryDirectory() as folder:
            carried = [self._checked(shared, reader) for shared in reader.tasks]
            names = self._names(carried, file)
            plans = [
                self._plan(shared, task.full_name, self._unpacked(task, name, reader, Path(folder)), reader)
                for shared, task, name in zip(reader.tasks, carried, names, strict=True)
            ]
            self._refuse_clashes([plan.outcome for plan in plans], file)
            if not self._request.dry_run:
                self._store([plan for plan in plans if plan.lineages], file.name)
        return ImportReport(self._request.dry_run, [plan.outcome for plan in plans])

    def _checked(self, shared: SharedTask, reader: skill_sets.Reader) -> Task:
        source = f"The task {shared.definition.get('name')!r:.100} in {reader.path}"
        task = self._tasks.check(shared.definition, source)
        self._tasks.check_reach(task, source)
        return task

    def _names(self, carried: list[Task], file: Path) -> list[str]:
        """Within their worlds, as they will be here."""
        known = {name for task in carried for name in (task.name, task.full_name)}
        renames = {composed(lowered(old)): lowered(new) for old, new in self._request.rename.items()}
        for unknown in sorted(renames.keys() - known):
            raise UnknownNameError(f"task of {file.name}", unknown, [task.name for task in carried])
        names = []
        for task in carried:
            new = renames.get(task.full_name, renames.get(task.name, self._request.prefix + task.name))
            keys = {"world": task.world, "name": new.removeprefix(f"{task.world}.")}
            names.append(validate(Task, keys, f"The new name of {task.full_name}").name)
        counts = Counter(f"{task.world}.{name}" for task, name in zip(carried, names, strict=True))
        for name in [name for name, count in counts.items() if count > 1]:
            raise AgentRuntimeError(f"Two tasks of {file.name} would both be named {name}.")
        return names

    def _unpacked(self, task: Task, name: str, reader: skill_sets.Reader, folder: Path) -> TaskEntry:
        """Under its new name, with its prompt's file in `folder`."""
        definition: dict[str, Any] = task.definition() | {"name": name}
        if task.prompt_file is not None:
            [kind] = definition["prompt"]
            content = reader.read(task.prompt_file, prompt_skills.MAX_PROMPT_MEGABYTES)
            suffix = Path(task.prompt_file).suffix.lower()
            file = Files.name_for(
                "prompts", content, suffix if suffix[1:].isalnum() and len(suffix) < 20 else ""
            )
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_bytes(content)
            definition["prompt"] = {kind: file}
        return TaskEntry(Task.model_validate(definition), False, None, folder)

    def _plan(self, shared: SharedTask, source: str, theirs: TaskEntry, reader: skill_sets.Reader) -> _Plan:
        name = theirs.task.full_name
        choice = self._request.on_clash
        with self._bank.read() as transaction:
            state = _state(transaction, name)

        def left_out(clash: str | None) -> _Plan:
            return _Plan(ImportedTask(name, source, "skipped", clash, 0), None, [], state)

        by_backbone = self._by_backbone(shared, theirs.task)
        if not by_backbone:
            return left_out(None)
        names_here = {skill.backbone: here for here, skills in by_backbone.items() for skill in skills}
        if theirs.task.backbone in names_here:
            theirs = replace(
                theirs, task=theirs.task.model_copy(update={"backbone": names_here[theirs.task.backbone]})
            )
        try:
            ours = self._tasks.get(name)
        except RemovedTaskError:
            if choice in ("keep", "replace"):
                raise
            return left_out("a removed task has its name")
        differences = [] if ours is None else _differences(portable(ours)[0], theirs.task.definition())
        clash = f"the task here has another {' and '.join(differences)}" if differences else None
        if clash and choice in ("refuse", "skip"):
            return left_out(clash)
        entry = theirs if ours is None or (differences and choice == "replace") else ours
        lineages = [
            self._lineage(self._tasks.bind(entry, backbone), skills, reader)
            for backbone, skills in by_backbone.items()
        ]
        if not clash and any(lineage.clashes(choice == "replace") for lineage in lineages):
            clash = "the task here has an active skill of its own"
        if clash and choice in ("refuse", "skip"):
            return left_out(clash)
        new = sum(arrival.held_as is None for lineage in lineages for arrival in lineage.arrivals)
        action: Action = "added" if new or ours is None else "unchanged"
        if clash:
            action = "kept" if choice == "keep" else "replaced"
        outcome = ImportedTask(name, source, action, clash, new)
        other_definition = theirs.task.definition() if differences and entry is ours else None
        return _Plan(outcome, other_definition, [] if action == "unchanged" else lineages, state)

    def _by_backbone(self, shared: SharedTask, task: Task) -> dict[str, list[SharedSkill]]:
        """By the name here of the backbone that has their fingerprint."""
        asked = self._request.backbone
        found = defaultdict(list)
        for skill in shared.skills:
            if asked is None:
                found[self._backbone_for(skill, task)].append(skill)
            elif self._catalog.backbone(asked).fingerprint == skill.fingerprint:
                found[lowered(asked)].append(skill)
            else:
                log.warning(
                    "%s@%d is left out, since it is not for %r.", task.full_name, skill.version, asked
                )
        return found

    def _backbone_for(self, skill: SharedSkill, task: Task) -> str:
        known = self._catalog.names("backbone")
        for name in (lowered(skill.backbone), self._catalog.default_backbone(task.world)):
            if name in known and self._catalog.backbone(name).fingerprint == skill.fingerprint:
                return name
        raise AgentRuntimeError(
            f"{task.full_name}@{skill.version} was made for the backbone {skill.backbone!r} with fingerprint "
            f"{skill.fingerprint}, and neither one of that name nor the world's default has it here. "
            "A latent means nothing to other weights: name the backbone with --backbone, which leaves out "
            "the skills of any other."
        )

    def _lineage(
        self, bound_task: BoundTask, skills: list[SharedSkill], reader: skill_sets.Reader
    ) -> _Lineage:
        backbone = bound_task.backbone
        prompt_latent = prompt_skills.prompt_latent(bound_task)
        with self._bank.read() as transaction:
            versions = transaction.skills.versions(bound_task.lineage)
        arrivals: dict[bytes, _Arrival] = {}
        for shared in sorted(skills, key=lambda skill: skill.version):
            arguments.note(shared.note)
            path = reader.path / shared.file.lstrip("/")
            file = skill_files.parse(reader.read(shared.file), path)
            weights = checked_weights(file.weights, backbone, f"The weights in {path}")
            params = PolicyParams(prompts.fitted(file, backbone, path), None, weights)
            # Another machine may round a prompt's latent differently.
            is_our_prompt = shared.is_prompt and np.allclose(params.latent, prompt_latent, atol=1e-5)
            if not is_our_prompt and (shared.active or params.identity not in arrivals):
                arrivals[params.identity] = _Arrival(shared, params, self._held(params, versions))
        active = next((skill for skill in versions if skill.active), None)
        is_prompt_active = any(skill.active for skill in skills) and not any(
            arrival.shared.active for arrival in arrivals.values()
        )
        return _Lineage(bound_task, prompt_latent, list(arrivals.values()), active, is_prompt_active)

    def _held(self, params: PolicyParams, versions: list[Skill]) -> int | None:
        for skill in sorted(versions, key=lambda skill: not skill.active):
            is_alike = not skill.damaged and np.array_equal(skill.latent, params.latent)
            if is_alike and PolicyParams.of(skill, self._bank.files).identity == params.identity:
                return skill.version
        return None

    def _refuse_clashes(self, outcomes: list[ImportedTask], file: Path) -> None:
        clashes = [f"{outcome.task}: {outcome.clash}." for outcome in outcomes if outcome.clash]
        if clashes and self._request.on_clash == "refuse":
            more = len(clashes) - MAX_CLASHES_LISTED
            lines = [*clashes[:MAX_CLASHES_LISTED], *([f"And {more:,} more."] if more > 0 else [])]
            raise ConflictError(
                "\n  ".join([f"Nothing was imported, since {file.name} clashes with the bank.", *lines])
                + "\nGive other names with --rename or --prefix, or choose --on-clash skip, keep or replace."
            )
        if all(outcome.action == "skipped" and not outcome.clash for outcome in outcomes):
            raise AgentRuntimeError(
                f"No skill in {file.name} is for the backbone {self._request.backbone!r}."
            )

    def _store(self, plans: list[_Plan], file_name: str) -> None:
        """Files go first. If the write never happens, nothing names them, and a later prune takes them."""
        if not plans:
            return
        bank = self._bank
        bank.prepare()
        weights_files: dict[_Arrival, str | None] = {}
        for lineage in (lineage for plan in plans for lineage in plan.lineages):
            prompt_skills.with_prompt_file_kept(
                bank, lineage.bound_task.entry
            )  # It keeps the name that it has.
            new = [arrival for arrival in lineage.arrivals if arrival.held_as is None]
            weights_files |= {arrival: arrival.params.store_weights(bank.files) for arrival in new}
        with bank.write() as transaction:
            for plan in plans:
                if _state(transaction, plan.outcome.task) != plan.state:
                    raise ConflictError(
                        f"{plan.outcome.task} has just changed, so nothing was imported. Try again."
                    )
                for lineage in plan.lineages:
                    _store_lineage(transaction, plan, lineage, weights_files, file_name)
        for lineage in (
            lineage for plan in plans if plan.outcome.action != "kept" for lineage in plan.lineages
        ):
            with bank.read() as transaction:
                active = transaction.skills.get(lineage.bound_task.lineage)
            registration.warn_if_outdated(bank, active, lineage.bound_task.task)


def _store_lineage(
    transaction: Transaction,
    plan: _Plan,
    incoming: _Lineage,
    weights_files: Mapping[_Arrival, str | None],
    file_name: str,
) -> None:
    lineage = incoming.bound_task.lineage
    revision = prompt_skills.store_prompt_skill(transaction, incoming.bound_task, incoming.prompt_latent)
    is_kept = plan.outcome.action == "kept"
    for arrival in incoming.arrivals:
        shared = arrival.shared
        version = arrival.held_as
        reason = f"Imported from {file_name}."
        if version is None:
            made_for = shared.made_for or plan.other_definition
            version = transaction.skills.add(
                lineage,
                arrival.params.latent,
                revision.id,
                "imported",
                reason,
                optimizer=shared.optimizer,
                details={registration.MADE_FOR: made_for} if made_for else {},
                weights_file=weights_files[arrival],
                copied_from=CopiedFrom(plan.outcome.source, shared.version, file_name),
                note=arguments.note(shared.note),
            )
            if shared.score and plan.other_definition is None:
                score = Score(**dict(shared.score), task_revision=revision.revision)
                transaction.skills.set_score(lineage, version, score)
        is_due = arrival.held_as is None or plan.outcome.action == "replaced"
        if arrival is incoming.lead and is_due and not is_kept:
            transaction.skills.promote(lineage, version, reason)


def _differences(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    return [key for key in ours | theirs if ours.get(key) != theirs.get(key)]


def _state(transaction: Transaction, task: str) -> Any:
    tasks = transaction.tasks
    return tasks.latest(task), tasks.is_removed(task), transaction.skills.standings([task])
