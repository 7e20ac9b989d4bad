"""Builds plugins, with the settings that the config and the caller give them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from agent_runtime.config import Config
from agent_runtime.contracts import (
    AgentRuntimeError,
    Backbone,
    Logger,
    Optimizer,
    Planner,
    RecipeBook,
    UnknownNameError,
    World,
    validate,
)
from agent_runtime.contracts.backbone import digest_of
from agent_runtime.contracts.errors import blaming
from agent_runtime.contracts.settings import ignored_keys, lowered
from agent_runtime.registry.plugin_host import KINDS, PluginHost, PluginInfo

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NamedOptimizer:
    """An optimizer, with the name that the config knows it by. That may differ from the plugin's."""

    name: str
    optimizer: Optimizer
    loggers: Sequence[Logger] = ()
    """Those that are told of its rounds."""


class Catalog:
    """Plugins by the names that the config and callers use. Worlds and backbones are built once."""

    def __init__(self, config: Config, host: PluginHost, is_remote: bool = False) -> None:
        """Callers that are remote are on the network, and so may not name this machine's files."""
        self._config = config
        self.host = host
        self._is_remote = is_remote
        self._worlds: dict[str, World] = {}
        self._backbones: dict[str, Backbone] = {}

    def names(self, kind: str) -> list[str]:
        return sorted({*self.host.classes(kind), *self._entries(kind)})

    def described(self, name: str) -> list[PluginInfo]:
        stands_for = {kind: lowered(self._entries(kind).get(name, {}).get("plugin", name)) for kind in KINDS}
        listing = self.host.listing()
        if found := [info for info in listing if info.name == stands_for.get(info.kind, name)]:
            return found
        raise UnknownNameError("plugin", name, [info.name for info in listing])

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
        self.host.warn_of_rivals(kind, name)
        plugin_class = self.plugin_class(kind, name)
        settings = self.settings(kind, name, overrides or {})
        with blaming(f"The {kind} {name!r}"):
            return plugin_class(settings)

    def world(self, name: str) -> World:
        if name not in self._worlds:
            self._worlds[name] = self.build("world", name)
        return self._worlds[name]

    def default_backbone(self, world: str) -> str | None:
        config = self._config
        configured = config.backbone if world == config.world else None
        only_entry = next(iter(config.backbones)) if len(config.backbones) == 1 else None
        return configured or self.world(world).default_backbone or config.backbone or only_entry

    def backbone_name(self, world: str, asked: str | None) -> str:
        name = asked or self.default_backbone(world)
        if name is None:
            raise AgentRuntimeError(
                f"World {world!r} has no default backbone. Name one with --backbone, "
                "or as the task's `backbone`."
            )
        return lowered(name)

    def backbone(self, name: str) -> Backbone:
        """Loaded once, and frozen."""
        name = lowered(name)
        if name not in self._backbones:
            built = self.build("backbone", name)
            if self._config.device == "cuda" and "device" not in built.Settings.model_fields:
                log.warning(
                    "The backbone %r has no setting `device`, so `device: cuda` does not apply to it.", name
                )
            built.module.requires_grad_(False).eval()
            built.fingerprint  # noqa: B018 - taken now, while the weights are as loaded.
            self._backbones[name] = built
        return self._backbones[name]

    def world_and_backbone(self, world: str, backbone: str | None) -> tuple[World, Backbone, str]:
        """A world, the backbone that plays it, and the config's name for that."""
        name = self.backbone_name(world, backbone)
        policy = self.backbone(name)
        played = self.world(world)
        if policy.worlds is not None and played.name not in policy.worlds:
            raise AgentRuntimeError(f"Backbone {name!r} plays {', '.join(policy.worlds)}, not {world}.")
        return played.suited_to(policy), policy, name

    def world_name(self, asked: str | None) -> str:
        return lowered(asked or self._config.world)

    def recipes(self, world: str) -> RecipeBook:
        book = self.world(world).recipes()
        if book is None:
            raise AgentRuntimeError(f"World {world!r} has no recipes to plan with.")
        return book

    def planner(self, name: str | None) -> Planner:
        return self.build("planner", name or self._config.planner)

    def optimizer(
        self, name: str | None, train: str | None, settings: Mapping[str, Any] | None
    ) -> NamedOptimizer:
        """`train` is short for the setting of that name."""
        name = lowered(name or self._config.optimizer)
        settings = lowered(dict(settings or {}))
        if train is not None:
            if "train" not in self.plugin_class("optimizer", name).Settings.model_fields:
                raise AgentRuntimeError(f"The optimizer {name!r} has no choice of a part to train.")
            if lowered(settings.setdefault("train", train)) != lowered(train):
                raise AgentRuntimeError(
                    f"The part to train is given as both {train} and {settings['train']}."
                )
        loggers = [self.build("logger", logger) for logger in self._entries("logger")]
        return NamedOptimizer(name, self.build("optimizer", name, settings), loggers)

    def drop_altered_backbones(self) -> None:
        """So that one which a faulty optimizer has changed is loaded afresh."""
        held = self._backbones.items()
        self._backbones = {
            name: backbone for name, backbone in held if digest_of(backbone.module) == backbone.fingerprint
        }

    def check_reach(self, given: Any, source: str) -> None:
        """`given` is a caller's settings, as validated."""
        if self._is_remote and _holds_path(given):
            raise AgentRuntimeError(
                f"{source} may name a file on the host, so a path or a free text is not taken over HTTP. "
                "Give it on the host itself: in runtime.yaml, or in a file for the command line."
            )

    def _entries(self, kind: str) -> dict[str, dict[str, Any]]:
        entries = getattr(self._config, f"{kind}s", {})  # Conditions have no settings.
        return {name: entry or {} for name, entry in entries.items()}

    def _source(self, kind: str, name: str) -> str:
        return f"{self._config.file}, {kind}s.{name}"

    def _check_entries(self, kind: str) -> None:
        """A misspelt entry would otherwise be ignored without a word."""
        if not self.host.broken(kind):
            for name in self._entries(kind):
                self.plugin_class(kind, name)

    def settings(self, kind: str, name: str, overrides: Mapping[str, Any]) -> Any:
        overrides = lowered(dict(overrides))
        entry = self._entries(kind).get(name, {})
        configured = {key: entry[key] for key in entry.keys() - {"plugin", *overrides}}
        source = f"Settings of {kind} {name!r}" if overrides or not entry else self._source(kind, name)
        model = self.plugin_class(kind, name).Settings
        if kind == "backbone" and "device" in model.model_fields and self._config.device != "auto":
            configured = {"device": self._config.device} | configured
        settings = validate(model, configured | overrides, source)
        for key, hint in ignored_keys(settings, configured | overrides):
            if key in configured | overrides:
                raise AgentRuntimeError(f"{source}: unknown key {key!r}. {hint}".rstrip())
            log.warning("%s: the key %r has no effect. %s", source, key, hint)
        self.check_reach([value for key, value in settings if key.lower() in overrides], source)
        paths = {
            key: self._config.locate(value)
            for key, value in settings
            if (key in configured or key == "config_folder") and isinstance(value, Path)
        }
        return settings.model_copy(update=paths)


def _holds_path(value: Any) -> bool:
    if isinstance(value, BaseModel):
        if getattr(value, "may_name_files", bool)():
            return True
        value = [getattr(value, key) for key in value.model_fields_set]
    elif isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple | set | frozenset):
        return any(map(_holds_path, value))
    return isinstance(value, Path)
