"""A policy that Stable-Baselines3 or sb3-contrib saved, as a backbone."""

from __future__ import annotations

import logging
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from agent_runtime import contracts
from agent_runtime.contracts import ActionDistribution, AgentRuntimeError, Memory, Observation, Weights
from agent_runtime.contracts.observations import as_observation, stack
from agent_runtime_plugins.backbones.ready.base import (
    ReadyBackbone,
    require_actions,
    require_extra,
    require_other_file,
)

if TYPE_CHECKING:
    from gymnasium import Space
    from torch import Tensor

    from agent_runtime_plugins.backbones.ready.sb3_actor import Sb3Actor

PROBES = 4
STATISTICS_SUFFIX = ".vecnormalize.pkl"

log = logging.getLogger(__name__)


class Sb3Backbone(ReadyBackbone):
    """A Stable-Baselines3 zip, whose latent is a steering vector in the actor's hidden layers."""

    name = "sb3"
    structured_observations = True
    module: Sb3Actor

    class Settings(contracts.Settings):
        file: Path = Field(description="The zip that `model.save` wrote.")
        normalize: Path | None = Field(
            default=None,
            description="The file that `VecNormalize.save` wrote. A policy that was trained with one needs "
            "it.",
        )
        deterministic: bool = Field(default=True, description="Whether it is judged and deployed greedily.")
        temperature: float = Field(default=0.1, gt=0, description="DQN explores by softmax(Q / temperature).")
        noise: float = Field(
            default=0.1, gt=0, description="The spread of TD3's exploration, before the tanh."
        )

    def __init__(self, settings: Any = None) -> None:
        require_extra("stable_baselines3", "sb3")
        from gymnasium import spaces

        from agent_runtime_plugins.backbones.ready import sb3_files
        from agent_runtime_plugins.backbones.ready.actions import ActionRange
        from agent_runtime_plugins.backbones.ready.sb3_actor import Sb3Actor
        from agent_runtime_plugins.backbones.ready.sb3_observations import Preprocessor
        from agent_runtime_plugins.backbones.ready.steering import Steering

        super().__init__(settings)
        given = self.settings
        self.deterministic = given.deterministic
        self._model = sb3_files.read_model(given.file)
        self._statistics = given.normalize and sb3_files.read_statistics(given.normalize)
        self._lacks_statistics = self._model.was_normalized and given.normalize is None
        policy = self._model.policy
        try:
            self.module = Sb3Actor(policy, given.temperature, given.noise)
            self._preprocessor = Preprocessor(policy, self._statistics)
        except AgentRuntimeError as error:
            raise AgentRuntimeError(f"{given.file}: {error}") from None
        except AttributeError as error:
            raise self._unusual_policy() from error
        self._steering = Steering(self.module.steerable_layers())
        self.latent_size = self._steering.size
        actions = policy.action_space
        self._range = None
        self.blank_action = np.zeros(actions.shape, np.int64)
        if isinstance(actions, spaces.Box):
            self._range = ActionRange(actions.low, actions.high, policy.squash_output)
            self.blank_action = np.zeros(actions.low.size, np.float32)
        self._add_to_fingerprint(
            policy.activation_fn.__name__,
            policy.normalize_images,
            self._preprocessor.moments,
            self._range and vars(self._range),
        )
        self._require_library_actions()

    def perceive(self, observations: Observation) -> Tensor:
        return self.module.extractor(self._preprocessor(observations))

    def initial_memory(self, episodes: int) -> Memory:
        return self.module.initial_memory(episodes)

    def act(
        self, features: Tensor, previous_actions: Tensor, latents: Tensor, memory: Memory
    ) -> tuple[ActionDistribution, Memory]:
        with self._steering.applied(latents):
            hidden, memory = self.module.last_hidden(features, memory)
            return self.module.distribution(hidden), memory

    def represent(
        self, features: Tensor, previous_actions: Tensor, latents: Tensor, memory: Memory
    ) -> tuple[Tensor, Memory]:
        with self._steering.applied(latents):
            return self.module.last_hidden(features, memory)

    def to_action(self, sampled: np.ndarray) -> np.ndarray:
        return sampled if self._range is None else self._range.fit(sampled)

    def sampling(self) -> dict[str, Any]:
        return dict(self.module.exploration)

    def check_spaces(self, observation_space: Space, action_space: Space) -> None:
        from gymnasium import spaces

        self._preprocessor.check(observation_space)
        if self._lacks_statistics:
            self._lacks_statistics = False  # Said once, and here, since workers build the backbone too.
            log.warning(
                "%s was trained under VecNormalize. If that scaled its observations, it plays badly without "
                "them: name their file as the backbone's `normalize`.",
                self.settings.file.name,
            )
        ours = self._model.policy.action_space
        if isinstance(ours, spaces.Box | spaces.Discrete):
            require_actions(action_space, spaces.flatdim(ours), isinstance(ours, spaces.Discrete))
        elif action_space != ours:
            raise AgentRuntimeError(f"The policy acts in {ours}, and the environment takes {action_space}.")

    def export_policy(self, latent: np.ndarray, weights: Weights, path: Path) -> None:
        """Observation statistics, if it has any, go beside the zip, with the suffix .vecnormalize.pkl."""
        from agent_runtime_plugins.backbones.ready import sb3_files
        from agent_runtime_plugins.backbones.ready.steering import copy_for_export

        if path.suffix.lower() != ".zip":
            raise AgentRuntimeError(
                f"{path} must end in .zip for a whole model, or in .safetensors or .npy for a skill."
            )
        statistics_path = path.with_suffix(STATISTICS_SUFFIX)
        require_other_file(path, self.settings.file)
        require_other_file(statistics_path, self.settings.normalize)
        copy = copy_for_export(self, weights)
        copy._steering.fold(latent)
        sb3_files.write_model(copy._model, path)
        if copy._statistics is not None:
            sb3_files.write_statistics(copy._statistics, statistics_path)
            log.info("Wrote its observation statistics to %s. Keep them with the zip.", statistics_path)

    def _require_library_actions(self) -> None:
        """A subclass of the library's policy may compute its actions in a way of its own."""
        import torch

        from agent_runtime_plugins.backbones.ready.sb3_observations import Preprocessor

        policy = self._model.policy
        space = deepcopy(policy.observation_space)
        space.seed(0)
        batch = stack([as_observation(space.sample()) for _ in range(PROBES)])
        with torch.no_grad():
            features = self.module.extractor(Preprocessor(policy, None)(batch)).unsqueeze(1)
            hidden, _ = self.module.last_hidden(features, self.initial_memory(PROBES))
            distribution: Any = self.module.distribution(hidden)
        try:
            theirs, _ = policy.predict(batch, deterministic=True)
        except ValueError:  # Samples of a vast but finite space overflow, and then show nothing.
            return
        if np.isfinite(theirs).all() and not np.allclose(
            self.to_action(distribution.mode()), theirs, atol=1e-4
        ):
            raise self._unusual_policy()

    def _unusual_policy(self) -> AgentRuntimeError:
        return AgentRuntimeError(
            f"{self.settings.file} holds a {type(self._model.policy).__name__} that does not act as the "
            "library's own policies do. Use the `module` or `function` backbone for it."
        )
