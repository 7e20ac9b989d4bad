"""Finds plugin classes. Each source loads by itself, so a broken one breaks nothing else."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from typing import Any

import pluggy

from agent_runtime.contracts import (
    AgentRuntimeError,
    Backbone,
    Benchmark,
    Optimizer,
    Planner,
    Plugin,
    World,
    hooks,
)
from agent_runtime.contracts.errors import describe, suggestion

KINDS: dict[str, type[Plugin]] = {
    "world": World,
    "backbone": Backbone,
    "optimizer": Optimizer,
    "planner": Planner,
    "benchmark": Benchmark,
}


@dataclass(frozen=True)
class PluginInfo:
    kind: str
    """`unknown` for a source that failed before it could say."""
    name: str
    source: str
    summary: str = ""
    error: str | None = None


class PluginHost:
    def __init__(self, extra: Iterable[object] = ()) -> None:
        self._extra = list(extra)
        self._classes: dict[str, dict[str, type[Plugin]]] = {}
        self._listing: list[PluginInfo] = []

    def listing(self) -> list[PluginInfo]:
        for kind in KINDS:
            self.classes(kind)
        return sorted(self._listing, key=lambda info: ([*KINDS, "unknown"].index(info.kind), info.name))

    def broken(self, kind: str) -> list[PluginInfo]:
        """The failures that may have hidden a plugin of this kind."""
        self.classes(kind)
        return [info for info in self._listing if info.error and info.kind in (kind, "unknown")]

    def find(self, kind: str, name: str, aliases: Iterable[str] = ()) -> type[Any]:
        classes = self.classes(kind)
        if name in classes:
            return classes[name]
        failures = "".join(
            f"\nPlugin {info.name!r} failed to load: {info.error}" for info in self.broken(kind)
        )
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
                    self._listing.append(PluginInfo(kind, source, source, error=describe(error)))
        return self._classes[kind]

    def _admit(self, kind: str, announced: Any, source: str) -> None:
        name = getattr(announced, "name", None)
        if not (inspect.isclass(announced) and issubclass(announced, KINDS[kind]) and isinstance(name, str)):
            error = f"{announced!r} must be a subclass of {KINDS[kind].__name__} with a `name`."
        elif name != name.lower():
            error = "Its name must be in lower case."
        elif inspect.isabstract(announced):
            error = f"It does not define {', '.join(sorted(vars(announced)['__abstractmethods__']))}."
        elif name in self._classes[kind]:
            error = f"The name is taken by {self._classes[kind][name].__module__}."
        else:
            self._classes[kind][name], error = announced, None
        summary = "" if error else (announced.__doc__ or "").strip().partition("\n")[0]
        self._listing.append(
            PluginInfo(kind, name if isinstance(name, str) else source, source, summary, error)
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
        for name, load in sources:
            unique_name = name if not manager.has_plugin(name) else f"{name} ({len(manager.get_plugins())})"
            try:
                if not manager.is_registered(plugin := load()):  # It may be both installed and passed.
                    manager.register(plugin, unique_name)
                    manager.check_pending()
                if not manager.get_hookcallers(plugin):
                    raise AgentRuntimeError("It has no hooks. Give a module with a function under @hookimpl.")
            except (Exception, SystemExit) as error:
                manager.unregister(name=unique_name)
                self._listing.append(PluginInfo("unknown", name, name, error=describe(error)))
        return manager
