"""The plugin class."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from agent_runtime import contracts
from agent_runtime.contracts import AgentRuntimeError, Backbone, Memory, Progress, validate
from agent_runtime.contracts.devices import Device, device_for
from agent_runtime.contracts.distributions import Categorical
from agent_runtime_plugins.backbones import bundled, words
from agent_runtime_plugins.backbones.crafter_small.clips import read_clip
from agent_runtime_plugins.backbones.crafter_small.network import LATENT_SIZE, WIDTH, Network
from agent_runtime_plugins.worlds.crafter.names import FRAME_PIXELS

# Latents belong to these exact weights: better ones ship as another file, under another name.
BUNDLED_WEIGHTS = Path(__file__).with_name("crafter-small.safetensors")
EXAMPLE_PROMPTS = ("chop some trees", "dig for coal", "hunt cows", "make a stone pickaxe", "go north")


class CrafterSmall(Backbone):
    """A small recurrent Crafter policy from pixels, prompted by text or a clip."""

    name = "crafter-small"
    worlds = ("crafter",)
    latent_size = LATENT_SIZE
    blank_action = np.array(0)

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
        if observations.shape[1:] != (FRAME_PIXELS, FRAME_PIXELS, 3) or observations.dtype != np.uint8:
            raise AgentRuntimeError(
                f"{self.name} takes Crafter's stock {FRAME_PIXELS}x{FRAME_PIXELS}x3 uint8 frames, "
                f"not {observations.dtype} of shape {observations.shape[1:]}."
            )
        return self._network.reader(observations)

    def initial_memory(self, episodes: int) -> Memory:
        return (torch.zeros(episodes, WIDTH),)

    def act(
        self, features: Tensor, previous_actions: Tensor, latents: Tensor, memory: Memory
    ) -> tuple[Categorical, Memory]:
        features, previous, state = (one.to(self._device) for one in (features, previous_actions, *memory))
        logits, state = self._network.policy(features, previous, self._goal(latents), state)
        return Categorical(logits.cpu()), (state.cpu(),)

    def represent(
        self, features: Tensor, previous_actions: Tensor, latents: Tensor, memory: Memory
    ) -> tuple[Tensor, Memory]:
        """The features are symbols, so a plain network is shown what the policy makes of them."""
        features, previous, state = (one.to(self._device) for one in (features, previous_actions, *memory))
        bias = self._goal(latents).chunk(3, -1)[0]
        grasped, state = self._network.policy.grasp(features, previous, bias, state)
        return grasped.cpu(), (state.cpu(),)

    @torch.no_grad()
    def encode_text(self, text: str) -> np.ndarray:
        stems = words.known_stems(text, self._network.text.vocabulary, self.name, EXAMPLE_PROMPTS)
        return self._network.text([stems])[0].numpy()

    @torch.no_grad()
    def encode_video(self, frames: Iterable[np.ndarray]) -> np.ndarray:
        code, _ = self._network.clip(read_clip(self._network.reader, frames).unsqueeze(0))
        return self._network.clip.latent(code)[0].numpy()

    @classmethod
    def pretrain(cls, folder: Path, options: dict[str, Any], workers: int, progress: Progress) -> Path:
        from agent_runtime_plugins.backbones.crafter_small.pretraining import recipe

        return recipe.run(validate(recipe.Recipe, options, "Pretraining settings"), folder, workers, progress)
