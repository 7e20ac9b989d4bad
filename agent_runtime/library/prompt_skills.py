"""A task's first use with a backbone stores its definition, and its prompt's latent as version 0."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from agent_runtime.contracts import Prompt
from agent_runtime.formats import user_files
from agent_runtime.library import prompts
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.library.tasks import TaskEntry
from latent_store import Bank, Lineage, Skill, TaskRevision, Transaction

MAX_PROMPT_MEGABYTES = 256
_TASK_PROMPT = "task_prompt"

log = logging.getLogger(__name__)


def ensure_prompt_skill(bank: Bank, bound_task: BoundTask) -> BoundTask:
    """The same task, with its stored revision. It writes only if something is missing."""
    if bound_task.entry.stored is not None:
        with bank.read() as transaction:
            if _has_prompt(transaction.skills.prompted(bound_task.lineage), bound_task.entry):
                return bound_task
    with with_prompt_skill(bank, bound_task) as (_, revision):
        return replace(bound_task, entry=replace(bound_task.entry, stored=revision))


@contextmanager
def with_prompt_skill(bank: Bank, bound_task: BoundTask) -> Iterator[tuple[Transaction, TaskRevision]]:
    """A write that has stored the task and its prompt. If the block fails, they are not stored either."""
    latent = prompt_latent(bound_task)
    bound_task = replace(bound_task, entry=with_prompt_file_kept(bank, bound_task.entry))
    with bank.write() as transaction:
        yield transaction, store_prompt_skill(transaction, bound_task, latent)


def prompt_latent(bound_task: BoundTask) -> np.ndarray:
    return prompts.encode(bound_task.task.prompt, bound_task.backbone, bound_task.entry.folder)


def store_prompt_skill(transaction: Transaction, bound_task: BoundTask, latent: np.ndarray) -> TaskRevision:
    """Stores the task and the latent of its prompt, where the bank lacks them."""
    entry = bound_task.entry
    lineage = bound_task.lineage
    definition = entry.task.definition()
    revision = entry.stored or transaction.tasks.save(lineage.task, definition, entry.builtin)
    versions = transaction.skills.prompted(lineage)
    if not versions:
        _warn_of_another_model(transaction, lineage)
    if not _has_prompt(versions, entry):
        first_reason = "The task's prompt." if entry.task.prompt else "The policy as it was trained."
        reason = "The task's prompt was edited." if versions else first_reason
        details = {_TASK_PROMPT: definition.get("prompt")}
        version = transaction.skills.add(lineage, latent, revision.id, "prompt", reason, details=details)
        if is_task_prompt(transaction.skills.get(lineage)):
            transaction.skills.promote(lineage, version, reason)
        else:
            log.info("The edited prompt is version %d. It does not replace the active skill.", version)
    return revision


def is_task_prompt(skill: Skill) -> bool:
    return _TASK_PROMPT in skill.details


def _warn_of_another_model(transaction: Transaction, lineage: Lineage) -> None:
    """For a lineage that is new, so any other under its backbone's name has another fingerprint."""
    if any(other.backbone == lineage.backbone for other in transaction.skills.standings([lineage.task])):
        log.warning(
            "The model of backbone %r has changed, so %s starts again from version 0. Its earlier skills "
            "stay in the bank, and apply again if that model is put back.",
            lineage.backbone,
            lineage.task,
        )


def _has_prompt(versions: list[Skill], entry: TaskEntry) -> bool:
    encoded = [skill.details[_TASK_PROMPT] for skill in versions if _TASK_PROMPT in skill.details]
    return encoded[-1:] == [entry.task.definition().get("prompt")]


def with_prompt_file_kept(bank: Bank, entry: TaskEntry) -> TaskEntry:
    """Copy the video or latent of a user's new task into the bank, so that the task outlives the file."""
    if entry.stored is not None or entry.builtin or entry.task.prompt is None or entry.task.prompt.text:
        return entry
    [(kind, given)] = entry.task.prompt.model_dump(exclude_none=True).items()
    content = user_files.read_bytes(entry.folder / given, f"{kind} prompt", MAX_PROMPT_MEGABYTES)
    bank.prepare()
    [name] = bank.files.add("prompts", [content], Path(given).suffix.lower())
    task = entry.task.model_copy(update={"prompt": Prompt(**{kind: name})})
    return replace(entry, task=task, folder=bank.files.folder)
