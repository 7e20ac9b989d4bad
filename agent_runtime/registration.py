"""Skills that users bring, which become active with no trial."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from agent_runtime import enrolment, prompts, skill_files
from agent_runtime.contracts import Prompt
from agent_runtime.contracts.weights import checked_weights
from agent_runtime.task_library import TaskEntry
from agent_runtime.tuning.assignment import Assignment
from agent_runtime.tuning.latents import checked
from agent_runtime.tuning.players import Player
from agent_runtime.workbench import Workbench
from latent_store import Skill

log = logging.getLogger(__name__)


def from_prompt(workbench: Workbench, task: str, prompt: Prompt, backbone: str | None) -> Skill:
    file = prompt.latent
    read = None if file is None else skill_files.read(Path(file))
    metadata = read.metadata if read else {}
    entry = workbench.tasks.find_or_carried(task, metadata.get("task_definition"), str(file))
    if metadata.get("task", entry.task.full_name) != entry.task.full_name:
        log.warning("%s was made for %r, not %s.", file, metadata["task"], entry.task.full_name)
    assignment = workbench.assign(entry, backbone)
    facts: dict[str, Any] = {
        "optimizer": metadata.get("optimizer") or None,
        "details": {"prompt": prompt.described()},
    }
    if read is None:
        return _store(
            workbench, entry, assignment, prompts.encode(prompt, assignment.backbone), "prompt", facts
        )
    latent = prompts.fitted(read, assignment.backbone, Path(str(file)))
    if weights := checked_weights(read.weights, assignment.backbone, f"The weights in {file}"):
        workbench.bank.prepare()
        facts["weights_file"] = Player(latent, None, weights).store_weights(workbench.bank.files)
    return _store(workbench, entry, assignment, latent, "registered", facts)


def from_vector(workbench: Workbench, task: str, latent: Any, backbone: str | None) -> Skill:
    entry = workbench.tasks.find(task)
    assignment = workbench.assign(entry, backbone)
    vector = checked(latent, assignment.backbone, "The latent")
    return _store(workbench, entry, assignment, vector, "registered", {})


def _store(
    workbench: Workbench,
    entry: TaskEntry,
    assignment: Assignment,
    latent: np.ndarray,
    origin: str,
    facts: dict[str, Any],
) -> Skill:
    lineage = assignment.lineage
    with enrolment.enrolling(workbench.bank, entry, assignment) as (bank, revision):
        version = bank.skills.add(lineage, latent, revision.id, origin, "Registered.", **facts)
        bank.skills.promote(lineage, version, "Registered.")
        return bank.skills.get(lineage, version)
