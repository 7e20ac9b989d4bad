"""Any environment that is registered with Gymnasium, as a world."""

from __future__ import annotations

from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from pydantic import Field, JsonValue

from agent_runtime import contracts
from agent_runtime.contracts import Task, World, hookimpl

if TYPE_CHECKING:
    import gymnasium

ENV_ID = r"^[\w./-]+$"
"""With no colon, by which Gymnasium would import a module that a task's author chose."""


class GymnasiumWorld(World):
    """Any registered Gymnasium environment. A task's set-up gives its id and arguments."""

    name = "gymnasium"
    default_reward = MappingProxyType({"reward": 1.0})

    class Setup(contracts.Settings):
        id: str = Field(pattern=ENV_ID, max_length=200, description="Such as CartPole-v1.")
        arguments: dict[str, JsonValue] = Field(default_factory=dict, description="For `gymnasium.make`.")

        def may_name_files(self) -> bool:
            """What an environment makes of a text is its own affair."""
            return not all(isinstance(value, int | float | None) for value in self.arguments.values())

    class Settings(contracts.Settings):
        imports: list[str] = Field(default_factory=list, description="Modules that register environments.")
        events: list[str] = Field(
            default_factory=list, description="Numbers in `info` that tasks may reward."
        )
        repeatable: bool = Field(default=True, description="Whether a seed always gives one start.")

    def __init__(self, settings: Any = None) -> None:
        super().__init__(settings)
        self.events, self.repeatable = self.settings.events, self.settings.repeatable
        self._sound: list[Any] = []

    def check_task(self, task: Task) -> None:
        for variant in (task, *([task.variant("ood")] if task.shifted else [])):
            if (setup := self.Setup.model_validate(variant.setup)) not in self._sound:
                self.make(setup).close()
                self._sound.append(setup)

    def make(self, setup: Any) -> gymnasium.Env:
        from agent_runtime_plugins.worlds.registered_env import made

        return made(setup.id, setup.arguments, self.settings.imports, self.settings.events)


@hookimpl
def worlds() -> list[type[World]]:
    return [GymnasiumWorld]
