"""Tasks that hold the skills of steps which have only a prompt."""

import logging
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.library import prompt_skills
from agent_runtime.library.tasks import TaskEntry, TaskLibrary
from agent_runtime.planning.script_compiler import CompiledScript
from agent_runtime.planning.selection import task_name_for
from agent_runtime.planning.skill_table import SkillRef, is_scripted
from latent_store import Bank

log = logging.getLogger(__name__)


def missing(compiled: CompiledScript, skills: Collection[str]) -> dict[str, dict[str, Any]]:
    """By full name, the definition of a task for each prompt among these names of skills."""
    return {
        f"{compiled.world_name}.{keys['name']}": {"world": compiled.world_name, "prompt": ref.prompt, **keys}
        for ref, keys in _roles(compiled)
        if ref.task is None and ref.name in skills
    }


def _roles(compiled: CompiledScript) -> Iterator[tuple[SkillRef, dict[str, Any]]]:
    world = compiled.world
    script = compiled.work.script
    skill_table = compiled.work.skill_table
    for need in world.needs:
        if need.name in skill_table.by_need:
            reward = {name: 1 for name in need.until if name in world.events}
            yield (
                skill_table.by_need[need.name],
                {"name": need.task, "reward": reward, "horizon": need.max_steps},
            )
    for way in compiled.recipes:
        if not is_scripted(way, world):
            name = way.event or f"{way.kind}_{way.item}"
            keys = {"name": name, "reward": {way.event: 1} if way.event else {}, "provides": [way.item]}
            yield skill_table.for_recipe(way.item, way.prompt), keys
    for _, step in script.walk():
        if step.prompt:
            yield skill_table.for_prompt(step.prompt), {"name": task_name_for(step.prompt), "reward": {}}


def add(bank: Bank, tasks: TaskLibrary, definition: dict[str, Any], backbone: str | None) -> None:
    """It never replaces a task."""
    entry = TaskEntry(tasks.check(definition, "The step's task"), False, None, Path())
    name = entry.task.full_name
    if any(task.task.full_name == name for task in tasks.all(name)):
        advice = f" Add a task with `provides: {entry.task.provides}`." if entry.task.provides else ""
        raise AgentRuntimeError(
            f"The step {definition['prompt']!r} has no task, and {name} is another's name.{advice}"
        )
    prompt_skills.ensure_prompt_skill(bank, tasks.bind(entry, backbone))
    log.info("Added the task %s, to hold the skill for %r.", name, definition["prompt"])
