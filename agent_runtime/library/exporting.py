"""`bank export`: skills with their tasks and prompt files, as one file. No backbone is loaded."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent_runtime.formats import skill_files, skill_sets, user_files
from agent_runtime.formats.skill_sets import SharedScore, SharedSkill, SharedTask
from agent_runtime.library import registration
from agent_runtime.library.bound_task import TaskEntry
from agent_runtime.library.prompt_skills import MAX_PROMPT_MEGABYTES, is_task_prompt
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.requests import arguments
from agent_runtime.rollouts.policy_params import PolicyParams
from latent_store import Bank, MissingError, Skill
from latent_store.files import Files


@dataclass(frozen=True)
class Exported:
    """One skill that a set holds."""

    task: str
    version: int
    backbone: str


def export(
    bank: Bank,
    tasks: TaskLibrary,
    out: Path,
    names: Sequence[str],
    fingerprint: str | None,
    all_versions: bool,
) -> list[Exported]:
    """`names` are `TASK` or `TASK@N`, and none stands for every task. `fingerprint` keeps to one backbone."""
    user_files.check_destination(out, skill_sets.SUFFIXES)
    by_task: dict[str, dict[tuple[str, int], Skill]] = defaultdict(dict)
    wanted: Sequence[str | None] = names
    for name in wanted or [None]:
        for skill in _chosen(bank, tasks, name, fingerprint, all_versions):
            by_task[skill.task][skill.fingerprint, skill.version] = skill
    shared = []
    exported = []
    with skill_sets.writing(out) as writer:
        for task, skills in by_task.items():
            entry = tasks.find(task)
            definition, prompt_files = portable(entry)
            for name, content in prompt_files.items():
                writer.add(name, content)
            ordered = [skills[key] for key in sorted(skills)]
            described = [_written(bank, writer, entry, skill) for skill in ordered]
            shared.append(SharedTask(definition=definition, skills=described))
            exported += [Exported(skill.task, skill.version, skill.backbone) for skill in ordered]
        writer.finish(shared)
    return exported


def portable(entry: TaskEntry) -> tuple[dict[str, Any], dict[str, bytes]]:
    """A definition whose prompt's file, if it has one, is named by its content; and that file."""
    definition = entry.task.definition()
    if (given := entry.task.prompt_file) is None:
        return definition, {}
    [kind] = definition["prompt"]
    content = user_files.read_bytes(entry.folder / given, f"{kind} prompt", MAX_PROMPT_MEGABYTES)
    name = Files.name_for("prompts", content, Path(given).suffix.lower())
    return definition | {"prompt": {kind: name}}, {name: content}


def _chosen(
    bank: Bank, tasks: TaskLibrary, name: str | None, fingerprint: str | None, all_versions: bool
) -> list[Skill]:
    task, version = (None, None) if name is None else arguments.skill_name(name)
    full_name = task and tasks.find(task).task.full_name
    with bank.read() as transaction:
        skills = [
            skill for skill in transaction.skills.all(full_name) if fingerprint in (None, skill.fingerprint)
        ]
    if version is not None:
        chosen = [skill for skill in skills if skill.version == version]
    else:
        chosen = [skill for skill in skills if skill.active or (all_versions and not skill.damaged)]
    if not chosen:
        what = "skill" if version is None else f"version {version}"
        whose = f" of {full_name}" if full_name else ""
        raise MissingError(
            f"The bank has no {what}{whose}{' on that backbone' if fingerprint else ''} to export."
        )
    return chosen


def _written(bank: Bank, writer: skill_sets.Writer, entry: TaskEntry, skill: Skill) -> SharedSkill:
    definition = entry.task.definition()
    made_for = registration.made_for(bank, skill)
    weights = PolicyParams.of(skill, bank.files).weights
    file = f"skills/{skill.task}-{skill.version}-{skill.fingerprint[:16]}.safetensors"
    writer.add(file, skill_files.as_safetensors(skill, weights, definition, made_for))
    score = None
    if skill.score and entry.stored and skill.score.task_revision == entry.stored.revision:
        score = SharedScore(**{key: getattr(skill.score, key) for key in SharedScore.model_fields})
    return SharedSkill(
        file=file,
        version=skill.version,
        backbone=skill.backbone,
        fingerprint=skill.fingerprint,
        active=skill.active,
        is_prompt=is_task_prompt(skill),
        optimizer=skill.optimizer,
        note=skill.note,
        score=score,
        made_for=None if made_for == definition else made_for,
    )
