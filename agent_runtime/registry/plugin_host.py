"""Finds plugin classes. Each source loads by itself, so a broken one breaks nothing else."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from agent_runtime.contracts import (
    AgentRuntimeError,
    Backbone,
    Benchmark,
    Logger,
    Optimizer,
    Planner,
    Plugin,
    RewardFunction,
    World,
    hooks,
)
from agent_runtime.contracts.errors import describe, is_shutdown, suggestion
from agent_runtime.registry.class_checks import fault_in
from agent_runtime.registry.condition_functions import ConditionPlugin, as_plugin, fault_in_condition

KINDS: dict[str, type[Plugin]] = {
    "world": World,
    "backbone": Backbone,
    "optimizer": Optimizer,
    "planner": Planner,
    "reward": RewardFunction,
    "logger": Logger,
    "condition": ConditionPlugin,
    "benchmark": Benchmark,
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PluginInfo:
    """A plugin as `plugins` lists it, with its `error` if it could not be loaded."""

    kind: str
    """`unknown` for a source that failed before it could say."""
    name: str
    source: str
    summary: str = ""
    error: str | None = None
    settings: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """A JSON Schema."""
    offline: bool = False
    """Whether it is an optimizer that learns from kept episodes."""


class PluginHost:
    """Finds plugins, and keeps the failure of one from the rest."""

    def __init__(self, extra: Iterable[object] = (), files: Iterable[Path] = ()) -> None:
        self._extra = list(extra)
        self._files = list(files)
        self._classes: dict[str, dict[str, type[Plugin]]] = {}
        self._listing: list[PluginInfo] = []

    def listing(self) -> list[PluginInfo]:
        for kind in KINDS:
            self.classes(kind)
        described = [
            info if info.error else replace(info, settings=_schema(self._classes[info.kind][info.name]))
            for info in self._listing
        ]
        return sorted(described, key=lambda info: ([*KINDS, "unknown"].index(info.kind), info.name))

    def broken(self, kind: str) -> list[PluginInfo]:
        """The failures that may have hidden a plugin of this kind."""
        self.classes(kind)
        return [info for info in self._listing if info.error and info.kind in (kind, "unknown")]

    def warn_of_rivals(self, kind: str, name: str) -> None:
        """Or an author whose plugin took a used name would take the other's results for their own."""
        for info in self.broken(kind):
            if info.name == name and name in self._classes[kind]:
                log.warning("The %s %r of %s is not the one in use. %s", kind, name, info.source, info.error)

    def find(self, kind: str, name: str, aliases: Iterable[str] = ()) -> type[Any]:
        classes = self.classes(kind)
        if name in classes:
            return classes[name]
        broken = self.broken(kind)
        for info in broken:
            if name in (info.name, info.name.removesuffix(".py")):
                raise AgentRuntimeError(f"Plugin {info.name!r} failed to load: {info.error}")
        failures = "".join(f"\nPlugin {info.name!r} failed to load: {info.error}" for info in broken)
        raise AgentRuntimeError(
            f"Unknown {kind} {name!r}. {suggestion(name, [*classes, *aliases])}{failures}"
        )

    def classes(self, kind: str) -> dict[str, type[Plugin]]:
        if kind not in self._classes:
            implementations = getattr(self._manager.hook, f"{kind}s").get_hookimpls()
            self._classes[kind] = {}
            # One by one: pluggy's own call would stop at the first that raises.
            for implementation in implementations:
                source = implementation.plugin_name
                try:
                    for announced in implementation.function():
                        self._admit(kind, announced, source)
                except (Exception, SystemExit) as error:
                    if is_shutdown(error):
                        raise
                    self._listing.append(PluginInfo(kind, source, source, error=describe(error)))
        return self._classes[kind]

    def _admit(self, kind: str, announced: Any, source: str) -> None:
        if kind == "condition":
            announced = as_plugin(announced)
        error = fault_in_condition(announced) if kind == "condition" else fault_in(announced, KINDS[kind])
        name = getattr(announced, "name", None)
        if error is None and announced.name in self._classes[kind]:
            owner = self._classes[kind][announced.name].__module__
            error = f"The name is taken by {owner}. Give it another or, if they are one plugin, load it once."
        elif error is None:
            self._classes[kind][announced.name] = announced
        summary = "" if error else (announced.__doc__ or "").strip().partition("\n")[0]
        offline = not error and kind == "optimizer" and announced.offline
        self._listing.append(
            PluginInfo(kind, name if isinstance(name, str) else source, source, summary, error, {}, offline)
        )

    @cached_property
    def _manager(self) -> pluggy.PluginManager:
        manager = pluggy.PluginManager(hooks.PROJECT)
        manager.add_hookspecs(hooks)
        # Ours come first, so that another package cannot take a built-in's name.
        points = sorted(
            entry_points(group=hooks.PROJECT),
            key=lambda point: (point.dist is None or point.dist.name != "agent-runtime", point.name),
        )
        sources = [(point.name, point.load) for point in points]
        sources += [(getattr(p, "__name__", type(p).__name__), lambda p=p: p) for p in self._extra]
        sources += [(path.name, partial(_load_file, path)) for path in self._files]
        for name, load in sources:
            unique_name = name if not manager.has_plugin(name) else f"{name} ({len(manager.get_plugins())})"
            try:
                if not manager.is_registered(plugin := load()):  # It may be both installed and passed.
                    manager.register(plugin, unique_name)
                    manager.check_pending()
                if not manager.get_hookcallers(plugin):
                    raise AgentRuntimeError("It has no hooks. Give a module with a function under @hookimpl.")
            except (Exception, SystemExit) as error:
                if is_shutdown(error):
                    raise
                manager.unregister(name=unique_name)
                self._listing.append(PluginInfo("unknown", name, name, error=describe(error)))
        return manager


def _load_file(path: Path) -> object:
    from agent_runtime.registry import plugin_files

    return plugin_files.load(path)


def _schema(plugin: type[Plugin]) -> dict[str, Any]:
    try:
        return plugin.Settings.model_json_schema()
    except Exception:  # A setting of a type that JSON lacks, which can still be given from Python.
        return {"properties": {key: {} for key in plugin.Settings.model_fields}}
