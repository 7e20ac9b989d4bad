"""Tasks by name: those that users added to the bank, then those built into worlds."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from agent_runtime.contracts import (
    AgentRuntimeError,
    Backbone,
    Task,
    UnknownNameError,
    World,
    suggestion,
    validate,
)
from agent_runtime.contracts.errors import blaming
from agent_runtime.contracts.settings import ignored_keys, lowered
from agent_runtime.contracts.texts import composed, well_formed
from agent_runtime.formats import yaml_files
from agent_runtime.library.bound_task import BoundTask, TaskEntry
from agent_runtime.registry.catalog import Catalog
from agent_runtime.rollouts.messages import PluginSpec
from latent_store import Bank, TaskRevision
from latent_store.files import task_key

log = logging.getLogger(__name__)


class RemovedTaskError(UnknownNameError):
    """The task is in the bank, and out of use until it is restored."""

    def __init__(self, full_name: str) -> None:
        super().__init__("task", full_name, ())
        self.args = (
            f"The task {full_name} was removed. `agent-runtime task restore {full_name}` brings it back.",
        )


class TaskLibrary:
    """Finds and checks tasks, and binds them to what plays them. It only reads the bank."""

    def __init__(self, bank: Bank, catalog: Catalog, default_world: str) -> None:
        self._bank = bank
        self._catalog = catalog
        self._default_world = default_world
        self._builtins: dict[str, Task] = {}
        self._files: dict[str, Mapping[str, Path]] = {}

    def full_name(self, name: str, world: str | None = None) -> str:
        name = composed(lowered(name))
        return name if "." in name else f"{world or self._default_world}.{name}"

    def all(self, search: str = "") -> list[TaskEntry]:
        entries = (self._entry(name, stored) for name, stored in self._listed(search, "", None))
        return [entry for entry in entries if entry is not None]

    def as_json(self, search: str, after: str, limit: int) -> list[dict[str, Any]]:
        """Users' tasks are given as stored, since checking them again would take most of the time."""
        found = []
        for name, stored in self._listed(search, after, limit):
            if stored is not None and not stored.builtin:
                found.append(stored.definition | {"builtin": False, "revision": stored.revision})
            elif entry := self._entry(name, stored):
                found.append(entry.as_json())
        return found

    def _listed(self, search: str, after: str, limit: int | None) -> list[tuple[str, TaskRevision | None]]:
        """By full name: those that hold `search` and come after `after`."""
        search = lowered(search)
        with self._bank.read() as transaction:
            stored = {
                revision.task: revision for revision in transaction.tasks.all_latest(search, after, limit)
            }
            builtins = self._builtin_names() - transaction.tasks.removed().keys()
        names = {*stored, *(name for name in builtins if search in name and name > after)}
        return [(name, stored.get(name)) for name in sorted(names)[:limit]]

    def get(self, full_name: str) -> TaskEntry | None:
        """None if the name is free."""
        with self._bank.read() as transaction:
            if transaction.tasks.is_removed(full_name):
                raise RemovedTaskError(full_name)
            stored = transaction.tasks.latest(full_name)
        return self._entry(full_name, stored)

    def find(self, name: str, world: str | None = None) -> TaskEntry:
        full_name = self.full_name(name, world)
        if (entry := self.get(full_name)) is not None:
            return entry
        with self._bank.read() as transaction:
            known = {*transaction.tasks.names(), *self._builtin_names()}
        if full_name.endswith((".yaml", ".yml")):
            raise AgentRuntimeError(f"Add {name} with `agent-runtime task add`, then give the task's name.")
        prefix = "" if "." in name else f"{world or self._default_world}."
        raise UnknownNameError("task", name, [known_name.removeprefix(prefix) for known_name in known])

    def bind(self, entry: TaskEntry, backbone: str | None) -> BoundTask:
        task = entry.task
        with blaming(f"The world {task.world!r}"):
            self._catalog.world(task.world).check_task(task)
        world, policy, backbone_name = self._catalog.world_and_backbone(task.world, backbone or task.backbone)
        _check_spaces(task, world, policy, backbone_name)
        named = {*task.reward, *task.taught_reward, *(task.guard or ())}
        computed = named - {"reward", *world.events}
        if others := computed - set(self._catalog.names("reward")):
            computed -= others.intersection(_events_of(task, world))
        rewards = {name: PluginSpec.of(self._catalog.build("reward", name)) for name in sorted(computed)}
        return BoundTask(entry, world, policy, backbone_name, rewards)

    def bound(self, name: str, backbone: str | None, *, needs_reward: bool = False) -> BoundTask:
        entry = self.find(name)
        if needs_reward and not entry.task.reward:
            raise AgentRuntimeError(
                f"Task {entry.task.full_name} has no reward to score episodes by. "
                "Add a `reward` to its file, or tune it --from labels or demos."
            )
        return self.bind(entry, backbone)

    def pinned(self, tasks: Iterable[BoundTask]) -> ExitStack:
        """For a `with` block in which the tasks' stored episodes are read, and so must not be deleted."""
        with ExitStack() as pins:
            for bound_task in tasks:
                pins.enter_context(self._bank.files.pinned(task_key(bound_task.task.full_name)))
            return pins.pop_all()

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
        self.check_reach(task, source)
        if task.prompt_file:
            raise AgentRuntimeError(
                f"This bank has no task {task.full_name}, and {source} does not carry its prompt's file. "
                "Add the task first, with `agent-runtime task add`."
            )
        return TaskEntry(task, False, None, Path())

    def read(self, file: Path) -> Task:
        content = yaml_files.read(file, "task file")
        if content is None:
            raise AgentRuntimeError(f"{file} is empty. A task needs at least a `name`.")
        return self.check(content, str(file))

    def check(self, definition: Any, source: str) -> Task:
        """Validate a definition against its world, and spell names as the world does."""
        if isinstance(definition, dict) and "world" not in map(lowered, definition):
            definition = definition | {"world": self._default_world}
        task = validate(Task, definition, source)
        if (mended := well_formed(task.definition())) != task.definition():
            log.warning("%s holds half of a surrogate pair, which is not text. It is read as U+FFFD.", source)
            task = validate(Task, {key: mended[key] for key in mended.keys() & task.model_fields_set}, source)
        try:
            world = self._catalog.world(task.world)
        except AgentRuntimeError as error:
            raise AgentRuntimeError(f"{source}: {error}") from None
        places = ["setup", *(f"vary.{index}" for index in range(len(task.vary or ()))), "shifted.setup"]
        for place, setup in zip(places, task.setups, strict=False):
            validate(world.Setup, setup, f"{source}, {place}")
        try:
            return self._spelt_as_in(world, task)
        except AgentRuntimeError as error:
            raise AgentRuntimeError(f"{source}: {error}") from None

    def _spelt_as_in(self, world: World, task: Task) -> Task:
        given = task.reward if "reward" in task.model_fields_set else world.default_reward
        taught = task.teacher.reward if task.teacher else {}
        events = [*world.events, "reward", *self._catalog.names("reward")]
        if not set(map(lowered, [*given, *taught, *(task.guard or ())])) <= set(map(lowered, events)):
            self.check_reach(task, "The task")  # Finding more events plays the set-up.
            events += _events_of(task, world)

        def spelt(by_event: Mapping[str, Any]) -> dict[str, Any]:
            renamed = {_spelt("event", name, events): by_event[name] for name in by_event}
            if len(renamed) < len(by_event) and by_event is given:
                raise AgentRuntimeError("an event is rewarded twice, in different letter case.")
            return renamed

        changes = {
            "reward": spelt(given),
            "teacher": task.teacher and task.teacher.model_copy(update={"reward": spelt(taught)}),
            "guard": task.guard and spelt(task.guard),
            "mask": [_spelt("action", name, list(world.maskable)) for name in task.mask],
        }
        return task.model_copy(update=changes)

    def warn_of_mistakes(self, task: Task) -> None:
        """Of keys that are valid, and can have no effect."""
        world = self._catalog.world(task.world)
        book = world.recipes() if task.provides else None
        for item in task.provides:
            if lowered(item) not in (book.ways if book else ()):
                hint = suggestion(item, book.ways) if book else "It has no recipes."
                log.warning(
                    "%s provides %r, which no plan of its world can need. %s",
                    task.full_name,
                    item[:100],
                    hint,
                )
        for setup in (task.setup, *(task.vary or ()), task.shifted.setup if task.shifted else {}):
            for key, hint in ignored_keys(world.Setup.model_validate(task.setup | setup), setup):
                log.warning("The world has no use for the set-up key %r. %s", key, hint)
        if task.shifted and task.variant("ood").model_dump() == task.model_dump():
            log.warning("The shifted variant of %s is the same as the task.", task.full_name)

    def check_reach(self, task: Task, source: str) -> None:
        model = self._catalog.world(task.world).Setup
        given = [model.model_validate(setup) for setup in task.setups if setup]
        self._catalog.check_reach(given, f"{source}: a value in its set-up")

    def _entry(self, full_name: str, stored: TaskRevision | None) -> TaskEntry | None:
        world, _, bare_name = full_name.rpartition(".")
        if stored is None or stored.builtin:
            file = self._builtin_files(world).get(bare_name)
            if file is not None:
                if full_name not in self._builtins:
                    keys = {"world": world} | yaml_files.read(file, "task file")
                    self._builtins[full_name] = self.check(keys, str(file))
                task = self._builtins[full_name]
                unchanged = stored is not None and stored.definition == task.definition()
                return TaskEntry(task, True, stored if unchanged else None, file.parent)
        if stored is None:
            return None
        task = validate(Task, stored.definition, f"Task {full_name} in the bank")
        return TaskEntry(task, stored.builtin, stored, self._bank.files.folder)

    def _builtin_files(self, world: str) -> Mapping[str, Path]:
        if world != self._default_world and world not in self._catalog.names("world"):
            return {}
        if world not in self._files:
            self._files[world] = self._catalog.world(world).builtin_tasks()
        return self._files[world]

    def _builtin_names(self) -> set[str]:
        names = set()
        for world in self._catalog.names("world"):
            try:
                names |= {f"{world}.{name}" for name in self._builtin_files(world)}
            except AgentRuntimeError:
                if world == self._default_world:
                    raise
        return names


def _events_of(task: Task, world: World) -> list[str]:
    with blaming(f"The world {world.name!r}"):
        setups = map(world.Setup.model_validate, task.variations)
        return sorted({name for setup in setups for name in world.events_for(setup)})


def _check_spaces(task: Task, world: World, backbone: Backbone, backbone_name: str) -> None:
    if type(backbone).check_spaces is Backbone.check_spaces:
        return
    for setup in task.setups:
        with blaming(f"The world {world.name!r}"):
            spaces = world.spaces(world.Setup.model_validate(setup))
        try:
            if spaces is not None:
                backbone.check_spaces(*spaces)
        except AgentRuntimeError as error:
            raise AgentRuntimeError(
                f"Backbone {backbone_name!r} cannot play {task.full_name}. {error}"
            ) from None


def _spelt(kind: str, name: str, known: list[str]) -> str:
    if name in known:
        return name
    for candidate in known:
        if lowered(candidate) == lowered(name):
            return candidate
    raise UnknownNameError(kind, name, known)
