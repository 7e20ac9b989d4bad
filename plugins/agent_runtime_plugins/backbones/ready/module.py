"""A torch module of the user's, as a backbone."""

from __future__ import annotations

from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from agent_runtime import contracts
from agent_runtime.contracts import (
    ActionDistribution,
    AgentRuntimeError,
    AnyCase,
    Count,
    Memory,
    Observation,
    Weights,
)
from agent_runtime.contracts.errors import located
from agent_runtime.contracts.observations import stack
from agent_runtime_plugins.backbones.ready import keys, user_code
from agent_runtime_plugins.backbones.ready.base import ReadyBackbone, require_actions, require_other_file
from agent_runtime_plugins.example_observations import example_observation

if TYPE_CHECKING:
    from gymnasium import Space
    from torch import Tensor, nn

DISCRETE_OUTPUTS = ("logits", "q_values")


class ModuleSettings(contracts.Settings):
    source: Path | None = Field(
        default=None,
        description="The Python file that defines the factory. Without it, give the factory's full name.",
    )
    factory: str = Field(description="The class or function that builds the module.")
    arguments: dict[str, JsonValue] = Field(
        default_factory=dict, description="The factory's keyword arguments."
    )
    file: Path | None = Field(
        default=None,
        description="A state dict, as .pt, .pth, .safetensors or .npz. A factory with a parameter `file` "
        "gets the path instead.",
    )
    output: Annotated[Literal["logits", "q_values", "action", "mean_log_std"], AnyCase] = Field(
        description="What the module returns: `logits`, `q_values`, `action`, or `mean_log_std` as a pair "
        "or one tensor."
    )
    actions: Count = Field(ge=1, le=100_000, description="The size of an action, or how many there are.")
    squash: bool = Field(default=False, description="Whether a tanh follows the module's output.")
    low: float | list[float] = Field(default=-1.0, description="The action that a squashed -1 stands for.")
    high: float | list[float] = Field(default=1.0, description="The action that a squashed 1 stands for.")
    keys: list[str] = Field(
        default_factory=list,
        description="The keys of a `Dict` to join into the input, in order, such as `arm/joints`. The "
        "default is all.",
    )
    encoder: str | None = Field(
        default=None,
        description="The member that turns observations into features. It gets a `Dict` whole, and is not "
        "steered.",
    )
    method: str | None = Field(default=None, description="The member that acts, if that is not `forward`.")
    layers: list[str] = Field(
        default_factory=list,
        description="The `Linear` and `Conv2d` layers to steer, by name. The default is every hidden "
        "`Linear` layer.",
    )
    deterministic: bool = Field(default=True, description="Whether it is judged and deployed greedily.")
    temperature: float = Field(
        default=0.1, gt=0, description="`q_values` explore by softmax(Q / temperature)."
    )
    noise: float = Field(
        default=0.1, gt=0, description="The standard deviation with which an `action` explores."
    )
    max_copies: Count | None = Field(default=None, ge=1, description="How many processes may hold it.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.squash and self.output in DISCRETE_OUTPUTS:
            raise ValueError(f"`squash` is for continuous actions, not for {self.output}")
        if not self.squash and (self.low != -1 or self.high != 1):
            raise ValueError("`low` and `high` have no effect without `squash: true`")
        if any(isinstance(bound, list) and len(bound) != self.actions for bound in (self.low, self.high)):
            raise ValueError(f"`low` and `high` are each one number, or a list of {self.actions}")
        return self


class ModuleBackbone(ReadyBackbone):
    """Your own torch module, whose latent is a steering vector in its hidden layers."""

    name = "module"
    Settings = ModuleSettings

    def __init__(self, settings: Any = None) -> None:
        from torch import nn

        from agent_runtime_plugins.backbones.ready import module_layers
        from agent_runtime_plugins.backbones.ready.actions import ActionRange
        from agent_runtime_plugins.backbones.ready.steering import Steering

        super().__init__(settings)
        given = self.settings
        self.deterministic = given.deterministic
        self.max_copies = given.max_copies
        self.structured_observations = bool(given.keys or given.encoder)
        network = self._built()
        self.module = nn.ModuleDict({"network": network}).requires_grad_(False).eval()
        for member in filter(None, (given.encoder, given.method)):
            try:
                self._member(member)
            except AttributeError:
                raise AgentRuntimeError(f"The module {given.factory} has no member {member!r}.") from None
        # A value head has one output.
        head_widths = {1, given.actions * (2 if given.output == "mean_log_std" else 1), given.actions}
        self._layers = module_layers.layers_to_steer(
            network, given.layers, head_widths, given.encoder, given.method
        )
        module_layers.watch(network)
        self._steering = Steering(list(self._layers.values()))
        self.latent_size = self._steering.size
        self._dtype = next(iter(self._layers.values())).weight.dtype
        self._is_discrete = given.output in DISCRETE_OUTPUTS
        self.blank_action = np.array(0) if self._is_discrete else np.zeros(given.actions, np.float32)
        low, high = (np.full(given.actions, bound, np.float32) for bound in (given.low, given.high))
        self._range = ActionRange(low, high, True) if given.squash else None
        self._add_to_fingerprint(
            list(self._layers),
            given.keys,
            given.encoder,
            given.method,
            given.output,
            self._range and vars(self._range),
        )

    def perceive(self, observations: Observation) -> Tensor:
        from agent_runtime_plugins.backbones.ready.module_layers import recording

        given = self.settings
        inputs = self._tensors(keys.joined(observations, given.keys) if given.keys else observations)
        if given.encoder is None:
            return inputs.float()
        with recording() as ran:
            features = self._member(given.encoder)(inputs)
        if steered := [name for name in ran if name in self._layers]:
            raise AgentRuntimeError(
                f"The encoder runs the layer {steered[0]!r}, which rules out steering it. Set `layers`."
            )
        return features.float()

    def act(
        self, features: Tensor, previous_actions: Tensor, latents: Tensor, memory: Memory
    ) -> tuple[ActionDistribution, Memory]:
        from agent_runtime.contracts.distributions import Categorical, Gaussian
        from agent_runtime_plugins.backbones.ready.actions import LOG_STD_RANGE

        given = self.settings
        outputs, _ = self._run(features, latents)
        first, *rest = (part.unflatten(0, features.shape[:2]) for part in self._parts(outputs, features))
        if given.output == "mean_log_std":
            return Gaussian(first, rest[0].clamp(*LOG_STD_RANGE).exp()), memory
        if given.output == "action":
            return Gaussian(first, first.new_tensor(given.noise)), memory
        return Categorical(first / given.temperature if given.output == "q_values" else first), memory

    def represent(
        self, features: Tensor, previous_actions: Tensor, latents: Tensor, memory: Memory
    ) -> tuple[Tensor, Memory]:
        """The input of the last layer that runs."""
        _, ran = self._run(features, latents)
        return [*ran.values()][-1].reshape(*features.shape[:2], -1).float(), memory

    def to_action(self, sampled: np.ndarray) -> np.ndarray:
        return sampled if self._range is None else self._range.fit(sampled)

    def sampling(self) -> dict[str, Any]:
        setting = {"q_values": "temperature", "action": "noise"}.get(self.settings.output)
        return {setting: getattr(self.settings, setting)} if setting else {}

    def check_spaces(self, observation_space: Space, action_space: Space) -> None:
        """It acts once, since nothing else tells what a module takes."""
        import torch
        from gymnasium import spaces

        require_actions(action_space, self.settings.actions, self._is_discrete)
        if not self.structured_observations and observation_space.shape is None:
            try:
                observation_space = spaces.flatten_space(observation_space)
            except NotImplementedError:
                raise AgentRuntimeError(
                    "The observation cannot be flattened. Give the backbone `keys` or an `encoder`."
                ) from None
        try:
            with torch.no_grad():
                features = self.perceive(stack([example_observation(observation_space)])).unsqueeze(1)
                self.act(features, torch.zeros(1, 1), torch.zeros(1, self.latent_size), ())
        except AgentRuntimeError:
            raise
        except Exception as error:
            raise AgentRuntimeError(
                f"The module {self.settings.factory} fails on the task's observations: {located(error)}"
            ) from error

    def export_policy(self, latent: np.ndarray, weights: Weights, path: Path) -> None:
        """A state dict for the same module, in the format that the suffix names."""
        from agent_runtime_plugins.backbones.ready import state_dicts
        from agent_runtime_plugins.backbones.ready.steering import copy_for_export

        require_other_file(path, self.settings.file)
        copy = copy_for_export(self, weights)
        copy._steering.fold(latent)
        state_dicts.write(copy._member(None).state_dict(), path)

    def _built(self) -> nn.Module:
        import torch

        from agent_runtime_plugins.backbones.ready import state_dicts

        given = self.settings
        factory = user_code.find_callable(given.factory, given.source)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)  # Every process must get the same weights.
            network = user_code.call_factory(factory, given.arguments, given.file)
        if not isinstance(network, torch.nn.Module):
            raise AgentRuntimeError(f"{given.factory} gave a {type(network).__name__}, not a torch module.")
        if given.file is not None and not user_code.takes_file(factory):
            state_dicts.load_into(network, given.file)
        return network

    def _member(self, name: str | None) -> Any:
        """Looked up at each use, since an adapter may have taken its place."""
        return attrgetter(f"network.{name}" if name else "network")(self.module)

    def _tensors(self, batch: Observation) -> Any:
        import torch

        if isinstance(batch, dict):
            return {key: self._tensors(part) for key, part in batch.items()}
        if batch.dtype.kind == "U":
            return batch.tolist()
        return torch.tensor(batch, dtype=self._dtype if batch.dtype.kind == "f" else None)

    def _run(self, features: Tensor, latents: Tensor) -> tuple[Any, dict[str, Tensor]]:
        """The module's output for each (episode, step) as one batch, and the inputs of its layers."""
        from agent_runtime_plugins.backbones.ready.module_layers import recording

        with self._steering.applied(latents), recording() as ran:
            outputs = self._member(self.settings.method)(features.flatten(0, 1).to(self._dtype))
        # A layer whose weights are read without calling it would be steered in an exported file alone.
        if idle := [name for name in self._layers if name not in ran]:
            raise AgentRuntimeError(
                f"The module does not call its layer {idle[0]!r} as it acts, so that cannot be steered. "
                f"List those to steer as `layers`. It calls: {', '.join(ran) or 'none'}."
            )
        return outputs, ran

    def _parts(self, outputs: Any, features: Tensor) -> list[Tensor]:
        """The first output and, for `mean_log_std`, the second. Each is (episodes * steps, actions)."""
        import torch

        given = self.settings
        shape = (features.shape[0] * features.shape[1], given.actions)
        count = 2 if given.output == "mean_log_std" else 1
        parts = list(outputs[:count]) if isinstance(outputs, tuple | list) else [outputs]
        if all(isinstance(part, torch.Tensor) for part in parts):
            if len(parts) < count:
                parts = list(parts[0].chunk(count, -1))
            elif count == 2 and parts[1].shape in ((given.actions,), (1, given.actions)):
                parts[1] = parts[1].expand(shape)  # A log standard deviation that no observation changes.
            if [part.shape for part in parts] == [shape] * count:
                return [part.float() for part in parts]
        found = [str(tuple(part.shape)) if hasattr(part, "shape") else type(part).__name__ for part in parts]
        raise AgentRuntimeError(
            f"With `output: {given.output}` and `actions: {given.actions}`, the module must give "
            f"{' and '.join([str(shape)] * count)} for this batch, not {' and '.join(found)}."
        )
