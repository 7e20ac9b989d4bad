"""The plugin class."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from agent_runtime import contracts
from agent_runtime.contracts import AgentRuntimeError, Backbone, Memory, Progress, validate
from agent_runtime.contracts.devices import Device, device_for
from agent_runtime.contracts.distributions import Gaussian
from agent_runtime_plugins.backbones import bundled, words
from agent_runtime_plugins.backbones.metaworld_small.network import LATENT_SIZE, Network
from agent_runtime_plugins.worlds.metaworld.names import ACTION_SIZE, OBSERVATION_SIZE

# Latents belong to these exact weights: better ones ship as another file, under another name.
BUNDLED_WEIGHTS = Path(__file__).with_name("metaworld-small.safetensors")
EXAMPLE_PROMPTS = ("open the drawer", "turn the dial", "sweep the block into the hole")


class MetaWorldSmall(Backbone):
    """A small policy for Meta-World's 50 tasks, prompted by text or a demonstration."""

    name = "metaworld-small"
    worlds = ("metaworld",)
    latent_size = LATENT_SIZE
    blank_action = np.zeros(ACTION_SIZE, np.float32)

    class Settings(contracts.Settings):
        weights: Path = Field(default=BUNDLED_WEIGHTS, description="A file that `pretrain` wrote.")
        device: Device = Field(default="auto", description="For so small a policy, `auto` is the CPU.")

    def __init__(self, settings: Any = None) -> None:
        super().__init__(settings)
        self.module = self._network = bundled.load(Network, self.settings.weights, self.name)
        self._device = device_for(self.settings.device, gains_from_gpu=False)
        self._network.policy.to(self._device)
        self._goal = bundled.HeldGoal(self._network.policy, self._device)

    def perceive(self, observations: np.ndarray) -> Tensor:
        if observations.shape[1:] != (OBSERVATION_SIZE,):
            raise AgentRuntimeError(
                f"{self.name} takes {OBSERVATION_SIZE} values a step, not {observations.shape[1:]}."
            )
        return super().perceive(observations)

    def act(
        self, features: Tensor, previous_actions: Tensor, latents: Tensor, memory: Memory
    ) -> tuple[Gaussian, Memory]:
        mean, spread = self._network.policy(features.to(self._device), self._goal(latents))
        return Gaussian(mean.cpu(), spread.cpu()), memory

    @torch.no_grad()
    def encode_text(self, text: str) -> np.ndarray:
        stems = words.known_stems(text, self._network.vocabulary, self.name, EXAMPLE_PROMPTS)
        return self._network.read([stems])[0].numpy()

    @torch.no_grad()
    def encode_demonstration(self, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
        if actions.shape[1:] != (ACTION_SIZE,) or not 0 < len(actions) <= len(observations):
            raise AgentRuntimeError(
                f"A demonstration needs an observation for each action, and {ACTION_SIZE} values an action."
            )
        taken = torch.tensor(actions, dtype=torch.float32).clamp(-1, 1)
        return self._network.watch(self.perceive(observations[: len(actions)])[None], taken[None])[0].numpy()

    @classmethod
    def pretrain(cls, folder: Path, options: dict[str, Any], workers: int, progress: Progress) -> Path:
        from agent_runtime_plugins.backbones.metaworld_small import pretraining

        recipe = validate(pretraining.Recipe, options, "Pretraining settings")
        return pretraining.run(recipe, folder, workers, progress)
