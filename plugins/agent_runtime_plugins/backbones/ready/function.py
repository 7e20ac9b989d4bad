"""Any callable, as a backbone."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from agent_runtime.contracts import AgentRuntimeError, Observation
from agent_runtime.contracts.errors import blaming
from agent_runtime.contracts.observations import select
from agent_runtime_plugins.backbones.ready import user_code
from agent_runtime_plugins.backbones.ready.base import digest_of_file
from agent_runtime_plugins.backbones.ready.black_box import BlackBox
from agent_runtime_plugins.backbones.ready.black_box_settings import BlackBoxSettings


class FunctionSettings(BlackBoxSettings):
    source: Path | None = Field(
        default=None,
        description="The Python file that defines the function or the factory. Without it, give a full name.",
    )
    function: str | None = Field(default=None, description="The policy: function(observations, **inputs).")
    factory: str | None = Field(
        default=None, description="Or a class or function that builds the policy, once in each process."
    )
    arguments: dict[str, JsonValue] = Field(
        default_factory=dict, description="The factory's keyword arguments."
    )
    file: Path | None = Field(default=None, description="The model file, for a factory's parameter `file`.")
    version: str | None = Field(
        default=None, description="A name for the model, such as the one on a server."
    )
    batched: bool = Field(default=True, description="Whether it takes a batch, and not one observation.")

    @model_validator(mode="after")
    def _one_callable(self) -> Self:
        if (self.function is None) == (self.factory is None):
            raise ValueError("give either a `function` or a `factory`")
        if self.arguments and self.factory is None:
            raise ValueError("`arguments` are for a `factory`")
        return self


class FunctionBackbone(BlackBox):
    """Any Python callable, such as a policy server's client. Its latent is one of its inputs."""

    name = "function"
    Settings = FunctionSettings

    def __init__(self, settings: FunctionSettings) -> None:
        self._name = str(settings.function or settings.factory)
        super().__init__(settings, _identity(settings))
        self.takes_batches = settings.batched
        self._policy = user_code.find_callable(self._name, settings.source)
        if settings.factory is not None:
            self._policy = user_code.call_factory(self._policy, settings.arguments, settings.file)
        if not callable(self._policy):
            raise AgentRuntimeError(f"{self._name} gave a {type(self._policy).__name__}, not a callable.")

    def call(self, observations: Observation, inputs: dict[str, np.ndarray]) -> Any:
        with blaming(f"The policy {self._name!r}"):
            if self.takes_batches:
                return self._policy(observations, **inputs)
            return [self._policy(select(observations, 0), **{name: inputs[name][0] for name in inputs})]


def _identity(settings: FunctionSettings) -> Any:
    """With a file or a version to know the model by, its code and address may change and keep its skills."""
    if settings.file is not None or settings.version is not None:
        return [settings.file and digest_of_file(settings.file), settings.version]
    source = settings.source and digest_of_file(settings.source)
    return [settings.function or settings.factory, source, settings.arguments]
