"""Any environment that is registered with Gymnasium, as a world."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field, JsonValue, model_validator

from agent_runtime import contracts
from agent_runtime.contracts import (
    AgentRuntimeError,
    Backbone,
    Check,
    Observation,
    Task,
    World,
    hookimpl,
    suggestion,
)
from agent_runtime.contracts.errors import blaming
from agent_runtime_plugins.example_observations import example_observation

if TYPE_CHECKING:
    import gymnasium

    from agent_runtime_plugins.worlds.registered_env import EnvFacts, EnvRecipe

ENV_ID = r"^[\w./-]+$"
"""With no colon, by which Gymnasium would import a module that a task's author chose."""

MAX_WRAPPERS = 32
Arguments = dict[str, JsonValue]

log = logging.getLogger(__name__)


class WrapperSettings(contracts.Settings):
    """A wrapper that tasks may name."""

    factory: str = Field(pattern=r"^\w+([.:]\w+)+$", description="Such as gymnasium.wrappers.ClipAction.")
    arguments: Arguments = Field(default_factory=dict, description="A task's own take their place.")

    @model_validator(mode="before")
    @classmethod
    def _bare_factory(cls, given: Any) -> Any:
        return {"factory": given} if isinstance(given, str) else given


class GymnasiumWorld(World):
    """Any registered Gymnasium environment. A task's set-up gives its id, arguments and wrappers."""

    name = "gymnasium"
    default_reward = MappingProxyType({"reward": 1.0})

    class Setup(contracts.Settings):
        id: str = Field(pattern=ENV_ID, max_length=200, description="Such as CartPole-v1.")
        arguments: Arguments = Field(default_factory=dict, description="For `gymnasium.make`.")
        wrappers: list[str | Annotated[dict[str, Arguments], Field(min_length=1, max_length=1)]] = Field(
            default_factory=list,
            max_length=MAX_WRAPPERS,
            description="The config's names for them, innermost first, each alone or with its arguments.",
        )

        def named_wrappers(self) -> list[tuple[str, Arguments]]:
            return [
                (entry, {}) if isinstance(entry, str) else next(iter(entry.items()))
                for entry in self.wrappers
            ]

        def may_name_files(self) -> bool:
            """What an environment or a wrapper makes of a text is its own affair."""
            groups = [self.arguments, *(arguments for _, arguments in self.named_wrappers())]
            return not all(
                isinstance(value, int | float | None) for group in groups for value in group.values()
            )

    class Settings(contracts.Settings):
        imports: list[str] = Field(
            default_factory=list,
            description="Modules to import because they register environments. They may lie beside "
            "runtime.yaml.",
        )
        wrappers: dict[str, WrapperSettings] = Field(
            default_factory=dict,
            description="The wrappers that tasks may use, each under a name of your choice.",
        )
        events: list[str] = Field(
            default_factory=list, description="Numbers in `info` that a short random episode would not show."
        )
        repeatable: bool = Field(default=True, description="Whether a seed always gives one start.")
        vectorized: bool = Field(
            default=False,
            description="Whether to use an environment's own vector form. It is faster, but cannot repeat a "
            "start or be filmed.",
        )
        config_folder: Path = Field(default=Path(), description="Where modules that are not installed are.")

    def __init__(self, settings: Any = None) -> None:
        super().__init__(settings)
        self.events = self.settings.events
        # A vector environment takes one seed for all its copies, so an episode's own decides nothing.
        self.repeatable = self.settings.repeatable and not self.settings.vectorized
        self._facts: dict[str, EnvFacts] = {}
        self._events_seen: dict[str, set[str]] = {}
        self._warned: set[tuple[str, int]] = set()
        self._played: EnvFacts | None = None
        """Those of the set-up that `for_setup` was given."""
        self._is_flattenable = True
        self._counts_from_zero = False

    @classmethod
    def checkup(cls, settings: Any) -> Iterator[Check]:
        from agent_runtime_plugins.worlds.registered_checks import import_checks, rendering_checks

        factories = [wrapper.factory for wrapper in settings.wrappers.values()]
        yield from import_checks([*settings.imports, *factories], settings.config_folder)
        yield from rendering_checks()

    def check_task(self, task: Task) -> None:
        for setup in task.variations:
            self._facts_of(self.Setup.model_validate(setup))
        for variant in (task, *([task.variant("ood")] if task.shifted else [])):
            limit = self._facts_of(self.Setup.model_validate(variant.setup)).max_steps
            is_cut = limit is not None and variant.horizon > max(limit, Task.model_fields["horizon"].default)
            if is_cut and (task.name, variant.horizon) not in self._warned:
                self._warned.add((task.name, variant.horizon))
                log.warning(
                    "%s has a horizon of %d, but its environment stops after %d steps. To go on, give it the "
                    "argument max_episode_steps.",
                    task.full_name,
                    variant.horizon,
                    limit,
                )

    def events_for(self, setup: Any) -> list[str]:
        from agent_runtime_plugins.worlds.registered_env import events_seen

        if (key := setup.model_dump_json()) not in self._events_seen:
            with self.make_structured(setup) as env, blaming(f"Trying {setup.id} for its events"):
                self._events_seen[key] = events_seen(env)
        return sorted({*self.events, *self._events_seen[key]})

    def spaces(self, setup: Any) -> tuple[gymnasium.Space, gymnasium.Space]:
        facts = self._facts_of(setup)
        return facts.observations, facts.actions

    def for_setup(self, setup: Any, backbone: Backbone) -> World:
        from agent_runtime.contracts.distributions import counts_from_zero
        from agent_runtime_plugins.worlds.registered_observations import is_flattenable, require_flattenable

        facts = self._facts_of(setup)
        if not backbone.structured_observations:
            require_flattenable(facts.observations, setup.id)
        world = copy(self)
        world._played = facts
        world._is_flattenable = is_flattenable(facts.observations)
        world.frames_per_second = max(1, round(facts.frames_per_second or self.frames_per_second))
        if np.any(getattr(facts.actions, "start", 0)):
            example = example_observation(facts.observations)
            shown = example if backbone.structured_observations else world.flat_observation(example)
            world._counts_from_zero = counts_from_zero(backbone, shown)
        return world

    def flat_observation(self, observation: Observation) -> Observation:
        from agent_runtime_plugins.worlds.registered_observations import ARRAY_SPACES, flatten

        if self._played is None or isinstance(self._played.observations, ARRAY_SPACES):
            return super().flat_observation(observation)
        if not self._is_flattenable:
            return observation
        return flatten(self._played.observations, observation)

    def to_world_action(self, action: np.ndarray, mask: Sequence[str]) -> Any:
        from agent_runtime_plugins.worlds.registered_env import fitted

        return (
            action if self._played is None else fitted(action, self._played.actions, self._counts_from_zero)
        )

    def to_world_actions(self, actions: np.ndarray, mask: Sequence[str]) -> Any:
        from agent_runtime_plugins.worlds.registered_env import fitted_batch

        if self._played is None or type(self).to_world_action is not GymnasiumWorld.to_world_action:
            return [self.to_world_action(action, mask) for action in actions]
        return fitted_batch(actions, self._played.actions, self._counts_from_zero)

    def modules_used(self, setup: Any) -> list[str]:
        factories = [factory.replace(":", ".") for factory, _ in self._recipe(setup).wrappers]
        homes = [factory.rpartition(".")[0] for factory in factories]
        return [*self.settings.imports, *homes, *self._facts_of(setup).modules]

    def make(self, setup: Any) -> gymnasium.Env:
        from agent_runtime_plugins.worlds.registered_env import make_flat

        return make_flat(self._recipe(setup), self.settings.events)

    def make_structured(self, setup: Any) -> gymnasium.Env:
        from agent_runtime_plugins.worlds.registered_env import make_structured

        if type(self).make is not GymnasiumWorld.make:  # A subclass's own environment must be the one played.
            return self.make(setup)
        return make_structured(self._recipe(setup), self.settings.events)

    def make_vector(self, setup: Any, count: int) -> gymnasium.vector.VectorEnv | None:
        if not self.settings.vectorized or setup.wrappers or type(self).make is not GymnasiumWorld.make:
            return None
        from agent_runtime_plugins.worlds.registered_vector import own_vector_env

        self._facts_of(setup)  # It imports what registers the environment.
        return own_vector_env(setup.id, setup.arguments, count)

    def frames(self, setup: Any, seed: int, actions: Sequence[Any]) -> Iterator[np.ndarray] | None:
        from agent_runtime_plugins.worlds.registered_frames import replayed

        facts = self._facts_of(setup)
        if not (facts.can_render and self.repeatable) or type(self).make is not GymnasiumWorld.make:
            return None
        return replayed(self._recipe(setup), seed, actions, facts.uses_mujoco, self.deadline_seconds)

    def _facts_of(self, setup: Any) -> EnvFacts:
        from agent_runtime_plugins.worlds.registered_env import EnvFacts

        if (key := setup.model_dump_json()) not in self._facts:
            with self.make_structured(setup) as env:
                self._facts[key] = EnvFacts.of(env)
        return self._facts[key]

    def _recipe(self, setup: Any) -> EnvRecipe:
        from agent_runtime_plugins.worlds.registered_env import EnvRecipe

        given = self.settings
        wrappers = []
        for name, arguments in setup.named_wrappers():
            if name not in given.wrappers:
                raise AgentRuntimeError(
                    f"There is no wrapper {name!r:.100} under worlds.gymnasium.wrappers in runtime.yaml. "
                    f"{suggestion(name, given.wrappers)}".rstrip()
                )
            wrappers.append((given.wrappers[name].factory, given.wrappers[name].arguments | arguments))
        return EnvRecipe(setup.id, setup.arguments, given.imports, given.config_folder, wrappers)


@hookimpl
def worlds() -> list[type[World]]:
    return [GymnasiumWorld]
