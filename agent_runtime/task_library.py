"""Tasks by name: those that users added to the bank, then those built into worlds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent_runtime import yaml_files
from agent_runtime.catalog import Catalog
from agent_runtime.contracts import AgentRuntimeError, Task, UnknownNameError, validate
from agent_runtime.contracts.settings import lowered
from latent_store import Bank, TaskRevision


@dataclass(frozen=True)
class TaskEntry:
    task: Task
    builtin: bool
    stored: TaskRevision | None
    """None until this definition is first used."""
    folder: Path
    """Where the path of a video or latent prompt starts."""

    def as_json(self) -> dict[str, Any]:
        revision = None if self.stored is None else self.stored.revision
        return self.task.definition() | {"builtin": self.builtin, "revision": revision}


class TaskLibrary:
    def __init__(self, bank: Bank, catalog: Catalog, default_world: str) -> None:
        self._bank, self._catalog, self._default_world = bank, catalog, default_world

    def full_name(self, name: str) -> str:
        name = lowered(name)
        return name if "." in name else f"{self._default_world}.{name}"

    def all(self) -> list[TaskEntry]:
        return [self.find(name) for name in self._known()]

    def find(self, name: str) -> TaskEntry:
        full_name = self.full_name(name)
        world, _, bare_name = full_name.rpartition(".")
        with self._bank.read() as bank:
            stored = bank.tasks.latest(full_name)
        if stored is None or stored.builtin:
            file = self._catalog.world(world).builtin_tasks().get(bare_name)
            if file is not None:
                task = self.read(file)
                unchanged = stored is not None and stored.definition == task.definition()
                return TaskEntry(task, True, stored if unchanged else None, file.parent)
        if stored is None:
            prefix = "" if "." in name else f"{self._default_world}."
            raise UnknownNameError("task", name, [known.removeprefix(prefix) for known in self._known()])
        task = validate(Task, stored.definition, f"Task {full_name} in the bank")
        return TaskEntry(task, stored.builtin, stored, self._bank.files.folder)

    def find_or_carried(self, name: str, carried: str | None, source: str) -> TaskEntry:
        """The known task of this name or, failing that, the one whose definition came with a skill."""
        try:
            return self.find(name)
        except UnknownNameError:
            if carried is None:
                raise
            task = self.check(yaml_files.parse(carried, source), f"The task in {source}")
            if task.full_name != self.full_name(name):
                raise
        if task.prompt.text is None:
            raise AgentRuntimeError(
                f"This bank has no task {task.full_name}, and {source} does not carry its prompt's file. "
                "Add the task first, with `agent-runtime task add`."
            )
        return TaskEntry(task, False, None, Path())

    def read(self, file: Path) -> Task:
        content = yaml_files.read(file, "task file")
        if content is None:
            raise AgentRuntimeError(f"{file} is empty. A task needs at least a `name` and a `prompt`.")
        return self.check(content, str(file))

    def check(self, definition: Any, source: str) -> Task:
        """Validate a definition against its world, and spell names as the world does."""
        if isinstance(definition, dict) and "world" not in map(lowered, definition):
            definition = definition | {"world": self._default_world}
        task = validate(Task, definition, source)
        try:
            world = self._catalog.world(task.world)
            reward = {
                _spelt("event", name, [*world.events, "reward"]): task.reward[name] for name in task.reward
            }
            mask = [_spelt("action", name, list(world.maskable)) for name in task.mask]
        except AgentRuntimeError as error:
            raise AgentRuntimeError(f"{source}: {error}") from None
        validate(world.Setup, task.setup, f"{source}, setup")
        if task.shifted is not None:
            validate(world.Setup, task.variant("ood").setup, f"{source}, shifted.setup")
        return task.model_copy(update={"reward": reward, "mask": mask})

    def _known(self) -> list[str]:
        with self._bank.read() as bank:
            names = {stored.task for stored in bank.tasks.all_latest()}
        for world in self._catalog.names("world"):
            try:
                names |= {f"{world}.{name}" for name in self._catalog.world(world).builtin_tasks()}
            except AgentRuntimeError:
                if world == self._default_world:
                    raise
        return sorted(names)


def _spelt(kind: str, name: str, known: list[str]) -> str:
    for candidate in known:
        if lowered(candidate) == lowered(name):
            return candidate
    raise UnknownNameError(kind, name, known)
