"""A task's skills: finding, exporting and promoting them."""

import logging
from pathlib import Path

from agent_runtime.contracts import AgentRuntimeError, Backbone, Split
from agent_runtime.contracts.errors import blaming
from agent_runtime.formats import skill_files, user_files
from agent_runtime.library import registration
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.library.prompt_skills import ensure_prompt_skill
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.requests import arguments
from agent_runtime.requests.commands import EvalRequest
from agent_runtime.rollouts.policy_params import PolicyParams
from latent_store import Activation, Bank, ConflictError, Lineage, Skill, Transaction

log = logging.getLogger(__name__)


class SkillLibrary:
    """The stored versions of each task, on each backbone."""

    def __init__(self, bank: Bank, tasks: TaskLibrary) -> None:
        self._bank = bank
        self._tasks = tasks

    def check(self, bound_task: BoundTask, version: int | None, split: Split = "id") -> None:
        """Refuses what `open` would, before a task's first use writes to the bank."""
        bound_task.task.variant(split)
        if version := arguments.whole("version", version, 0, arguments.MAX_INT64):
            with self._bank.read() as transaction:
                transaction.skills.get(bound_task.lineage, version)

    def open(
        self, bound_task: BoundTask, version: int | None, split: Split = "id"
    ) -> tuple[BoundTask, Skill]:
        """The task as it is stored, and a version that can play: the active one, unless one is given."""
        self.check(bound_task, version, split)
        bound_task = ensure_prompt_skill(self._bank, bound_task)
        with self._bank.read() as transaction:
            skill = transaction.skills.get(bound_task.lineage, None if version is None else int(version))
        skill.require_sound()
        return bound_task, skill

    def named(self, bound_task: BoundTask, name: str) -> Skill:
        """The skill `TASK` or `TASK@N` of any task, on the backbone of `bound_task`."""
        task, version = arguments.skill_name(name)
        entry = self._tasks.find(task, bound_task.task.world)
        other = entry.task
        lineage = Lineage(other.full_name, bound_task.backbone.fingerprint, bound_task.backbone_name)
        with self._bank.read() as transaction:
            if (
                version
                or other.world != bound_task.task.world
                or transaction.skills.standings([lineage.task])
            ):
                skill = transaction.skills.get(lineage, version)
                skill.require_sound()
                return skill
        return self.open(self._tasks.bind(entry, bound_task.backbone_name), version)[1]  # Its first use.

    def to_score(self, bound_task: BoundTask, request: EvalRequest) -> Skill | None:
        """The skill that the request's `skill` names, if it has one."""
        if request.skill is None:
            return None
        if request.version is not None:
            raise AgentRuntimeError("Give a version or a skill, not both. A skill's version is TASK@N.")
        bound_task.task.variant(request.split)
        return self.named(bound_task, request.skill)

    def annotate(self, bound_task: BoundTask, version: int, note: str | None) -> Skill:
        note = arguments.note(note)
        bound_task, skill = self.open(bound_task, version)
        with self._bank.write() as transaction:
            transaction.skills.set_note(bound_task.lineage, skill.version, note)
            return transaction.skills.get(bound_task.lineage, skill.version)

    def all(self, task: str | None) -> list[Skill]:
        with self._bank.read() as transaction:
            skills = transaction.skills.all(None if task is None else self._tasks.full_name(task))
            is_removed = bool(task and skills) and transaction.tasks.is_removed(skills[0].task)
        if task is not None and (is_removed or not skills):
            self._tasks.find(task)  # An unknown task is an error; an unused one is not.
        return skills

    def versions(self, bound_task: BoundTask) -> list[Skill]:
        with self._bank.read() as transaction:
            return transaction.skills.versions(bound_task.lineage)

    def history(self, bound_task: BoundTask) -> list[Activation]:
        with self._bank.read() as transaction:
            return transaction.skills.history(bound_task.lineage)

    def export(self, bound_task: BoundTask, version: int | None, out: Path) -> Skill:
        backbone = bound_task.backbone
        is_policy_file = out.suffix.lower() not in skill_files.SUFFIXES
        if type(backbone).export_policy is Backbone.export_policy:
            user_files.check_destination(out, skill_files.SUFFIXES)
        bound_task, skill = self.open(bound_task, version)
        weights = PolicyParams.of(skill, self._bank.files).weights
        if is_policy_file:
            with blaming(f"The backbone {bound_task.backbone_name!r}"):
                backbone.export_policy(skill.latent, weights, out)
        else:
            made_for = registration.made_for(self._bank, skill)
            skill_files.write(out, skill, weights, bound_task.revision.definition, made_for)
        return skill

    def promote(self, bound_task: BoundTask, version: int, if_active: int | None = None) -> Skill:
        bound_task, skill = self.open(bound_task, version)
        with self._bank.write() as transaction:
            _require_active(transaction, bound_task.lineage, if_active)
            transaction.skills.promote(bound_task.lineage, skill.version, "Promoted on request.")
            promoted = transaction.skills.get(bound_task.lineage)
        registration.warn_if_outdated(self._bank, promoted, bound_task.task)
        return promoted

    def rollback(self, bound_task: BoundTask, if_active: int | None = None) -> Skill:
        lineage = bound_task.lineage
        with self._bank.read() as transaction:
            transaction.skills.get(lineage)  # Refuses an unused task before a write could create the bank.
        with self._bank.write() as transaction:
            _require_active(transaction, lineage, if_active)
            version = transaction.skills.rollback(lineage, "Rolled back on request.")
            skill = transaction.skills.get(lineage, version)
        if skill.damaged:
            log.warning("Version %d is damaged, and cannot play. Roll back again.", skill.version)
        registration.warn_if_outdated(self._bank, skill, bound_task.task)
        return skill


def _require_active(transaction: Transaction, lineage: Lineage, expected: int | None) -> None:
    """For a caller who acts on what they saw a while ago."""
    if expected is not None and (active := transaction.skills.get(lineage).version) != expected:
        raise ConflictError(f"Version {active} has become active meanwhile, so nothing was changed.")
