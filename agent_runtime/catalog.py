"""Builds plugins, with the settings that the config and the caller give them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agent_runtime.config import Config
from agent_runtime.contracts import AgentRuntimeError, Backbone, World, validate
from agent_runtime.contracts.backbone import digest_of
from agent_runtime.contracts.errors import blaming
from agent_runtime.contracts.settings import lowered
from agent_runtime.plugin_host import PluginHost


class Catalog:
    def __init__(self, config: Config, host: PluginHost) -> None:
        self._config, self.host = config, host
        self._worlds: dict[str, World] = {}
        self._backbones: dict[str, Backbone] = {}

    def names(self, kind: str) -> list[str]:
        return sorted({*self.host.classes(kind), *self._entries(kind)})

    def plugin_class(self, kind: str, name: str) -> type[Any]:
        entries = self._entries(kind)
        if name not in entries:
            return self.host.find(kind, name, entries)
        try:
            return self.host.find(kind, str(lowered(entries[name].get("plugin", name))))
        except AgentRuntimeError as error:
            raise AgentRuntimeError(f"{self._source(kind, name)}: {error}") from None

    def build(self, kind: str, name: str, overrides: Mapping[str, Any] | None = None) -> Any:
        name = lowered(name)
        self._check_entries(kind)
        plugin_class, settings = self.plugin_class(kind, name), self._settings(kind, name, overrides or {})
        with blaming(f"The {kind} {name!r}"):
            return plugin_class(settings)

    def world(self, name: str) -> World:
        if name not in self._worlds:
            self._worlds[name] = self.build("world", name)
        return self._worlds[name]

    def backbone_name(self, world: str, asked: str | None) -> str:
        configured = self._config.backbone if world == self._config.world else None
        name = asked or configured or self.world(world).default_backbone or self._config.backbone
        if name is None:
            raise AgentRuntimeError(f"World {world!r} has no default backbone. Name one with --backbone.")
        return lowered(name)

    def backbone(self, name: str) -> Backbone:
        """Loaded once, and frozen. One that a faulty optimizer has altered is loaded afresh."""
        name = lowered(name)
        held = self._backbones.get(name)
        if held is None or digest_of(held.module) != held.fingerprint:
            held = self._backbones[name] = self.build("backbone", name)
            held.module.requires_grad_(False).eval()
            held.fingerprint  # noqa: B018 - taken now, while the weights are as loaded.
        return held

    def _entries(self, kind: str) -> dict[str, dict[str, Any]]:
        return {name: entry or {} for name, entry in getattr(self._config, f"{kind}s").items()}

    def _source(self, kind: str, name: str) -> str:
        return f"{self._config.file}, {kind}s.{name}"

    def _check_entries(self, kind: str) -> None:
        """A misspelt entry would otherwise be ignored without a word."""
        if not self.host.broken(kind):
            for name in self._entries(kind):
                self.plugin_class(kind, name)

    def _settings(self, kind: str, name: str, overrides: Mapping[str, Any]) -> Any:
        overrides = lowered(dict(overrides))
        entry = self._entries(kind).get(name, {})
        configured = {key: entry[key] for key in entry.keys() - {"plugin", *overrides}}
        source = f"Settings of {kind} {name!r}" if overrides or not entry else self._source(kind, name)
        settings = validate(self.plugin_class(kind, name).Settings, configured | overrides, source)
        paths = {
            key: self._config.locate(value)
            for key, value in settings
            if key in configured and isinstance(value, Path)
        }
        return settings.model_copy(update=paths)
