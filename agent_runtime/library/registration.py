"""Skills that users bring, which become active with no trial."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from agent_runtime.contracts import AgentRuntimeError, Prompt, Task, validate
from agent_runtime.contracts.weights import checked_weights
from agent_runtime.formats import skill_files, yaml_files
from agent_runtime.library import prompt_skills, prompts
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.requests import arguments
from agent_runtime.rollouts.latents import checked
from agent_runtime.rollouts.policy_params import PolicyParams
from latent_store import Bank, CopiedFrom, Skill

MADE_FOR = "made_for"
_DECISIVE_KEYS = ("reward", "metric", "setup", "horizon", "mask")
"""Those of a task that decide what a skill is good for."""

log = logging.getLogger(__name__)


def from_prompt(bank: Bank, tasks: TaskLibrary, task: str, prompt: Prompt, backbone: str | None) -> Skill:
    file = prompt.latent
    read = None if file is None else skill_files.read(Path(file))
    metadata = read.metadata if read else {}
    entry = tasks.find_or_carried(task, metadata.get("task_definition"), str(file))
    bound_task = tasks.bind(entry, backbone)
    facts: dict[str, Any] = {
        "optimizer": metadata.get("optimizer") or None,
        "details": {"prompt": prompt.described()},
    }
    if read is None:
        return _store(bank, bound_task, prompts.encode(prompt, bound_task.backbone), "prompt", facts)
    latent = prompts.fitted(read, bound_task.backbone, Path(str(file)))
    if weights := checked_weights(read.weights, bound_task.backbone, f"The weights in {file}"):
        bank.prepare()
        facts["weights_file"] = PolicyParams(latent, None, weights).store_weights(bank.files)
    if "task" in metadata and re.fullmatch(r"[0-9]{1,18}", metadata.get("version", "")):
        name = Path(str(file)).name
        facts["copied_from"] = CopiedFrom(metadata["task"][:300], int(metadata["version"]), name)
    facts["note"] = arguments.note(metadata.get("note", "")[: arguments.MAX_NOTE_CHARACTERS])
    carried = _carried_definition(metadata)
    if metadata.get("task", entry.task.full_name) != entry.task.full_name:
        caveat = f"It was made for {metadata['task'][:200]!r}, not {entry.task.full_name}."
    else:
        caveat = _differences(carried, entry.task)
    if caveat:
        facts["details"][MADE_FOR] = carried
    skill = _store(bank, bound_task, latent, "registered", facts, caveat)
    if caveat:
        log.warning("Version %d is active with no trial. %s Check it with `eval`.", skill.version, caveat)
    return skill


def from_vector(bank: Bank, bound_task: BoundTask, latent: Any) -> Skill:
    vector = checked(latent, bound_task.backbone, "The latent")
    return _store(bank, bound_task, vector, "registered", {})


def made_for(bank: Bank, skill: Skill) -> dict[str, Any] | None:
    """The definition of the task that a skill was tuned or registered for. None for a prompt's latent."""
    if skill.origin == "prompt":
        return None
    with bank.read() as transaction:
        return skill.details.get(MADE_FOR) or transaction.tasks.revisions(skill.task)[skill.task_revision]


def warn_if_outdated(bank: Bank, active: Skill, task: Task) -> None:
    if caveat := _differences(made_for(bank, active), task):
        log.warning(
            "Version %d of %s is active. %s Check it with `eval`.", active.version, active.task, caveat
        )


def _differences(definition: dict[str, Any] | None, task: Task) -> str:
    current = task.definition()
    keys = [key for key in _DECISIVE_KEYS if definition and definition.get(key) != current[key]]
    return f"It was made for a definition of the task with another {' and '.join(keys)}." if keys else ""


def _carried_definition(metadata: Mapping[str, str]) -> dict[str, Any] | None:
    """None where the file has none that this release can read."""
    with suppress(KeyError, AgentRuntimeError):
        text = metadata.get(MADE_FOR) or metadata["task_definition"]
        return validate(Task, yaml_files.parse(text, "The skill's task"), "The skill's task").definition()
    return None


def _store(
    bank: Bank,
    bound_task: BoundTask,
    latent: np.ndarray,
    origin: str,
    facts: dict[str, Any],
    caveat: str = "",
) -> Skill:
    lineage = bound_task.lineage
    reason = f"Registered. {caveat}".rstrip()
    with prompt_skills.with_prompt_skill(bank, bound_task) as (transaction, revision):
        version = transaction.skills.add(lineage, latent, revision.id, origin, reason, **facts)
        transaction.skills.promote(lineage, version, reason)
        return transaction.skills.get(lineage, version)
