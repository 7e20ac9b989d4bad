"""The plugin class."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field
from safetensors import SafetensorError
from torch import Tensor

from agent_runtime import contracts
from agent_runtime.contracts import AgentRuntimeError, Backbone, Memory, Progress, validate
from agent_runtime.contracts.distributions import Categorical
from agent_runtime_plugins.backbones.crafter_small.clips import read_clip
from agent_runtime_plugins.backbones.crafter_small.network import LATENT_SIZE, WIDTH, Network
from agent_runtime_plugins.backbones.crafter_small.words import stem, words
from agent_runtime_plugins.worlds.crafter.names import FRAME_PIXELS

# Latents belong to these exact weights: better ones ship as another file, under another name.
BUNDLED_WEIGHTS = Path(__file__).with_name("crafter-small.safetensors")
EXAMPLE_PROMPTS = ("chop some trees", "dig for coal", "hunt cows", "make a stone pickaxe", "go north")

log = logging.getLogger(__name__)


class CrafterSmall(Backbone):
    """A small recurrent Crafter policy from pixels, prompted by text or a clip."""

    name = "crafter-small"
    worlds = ("crafter",)
    latent_size = LATENT_SIZE
    blank_action = np.array(0)

    class Settings(contracts.Settings):
        weights: Path = Field(default=BUNDLED_WEIGHTS, description="A file that `pretrain` wrote.")

    def __init__(self, settings: Any = None) -> None:
        super().__init__(settings)
        try:
            self.module = self._network = Network.load(self.settings.weights)
        except (OSError, SafetensorError, KeyError, RuntimeError) as error:
            raise AgentRuntimeError(
                f"Cannot load {self.settings.weights} as {self.name} weights ({str(error).splitlines()[0]}). "
                "Give a file that `agent-runtime pretrain` wrote."
            ) from error

    def perceive(self, observations: np.ndarray) -> Tensor:
        if observations.shape[1:] != (FRAME_PIXELS, FRAME_PIXELS, 3) or observations.dtype != np.uint8:
            raise AgentRuntimeError(
                f"{self.name} takes Crafter's stock {FRAME_PIXELS}x{FRAME_PIXELS}x3 uint8 frames, "
                f"not {observations.dtype} of shape {observations.shape[1:]}."
            )
        return self._network.reader(torch.tensor(observations))

    def initial_memory(self, episodes: int) -> Memory:
        return (torch.zeros(episodes, WIDTH),)

    def act(
        self, features: Tensor, previous_actions: Tensor, latents: Tensor, memory: Memory
    ) -> tuple[Categorical, Memory]:
        policy = self._network.policy
        logits, state = policy(features, previous_actions, policy.goal(latents).unsqueeze(1), memory[0])
        return Categorical(logits), (state,)

    @torch.no_grad()
    def encode_text(self, text: str) -> np.ndarray:
        stems = {word: stem(word) for word in words(text)}
        unknown = [word for word in stems if stems[word] not in self._network.text.vocabulary]
        if len(unknown) == len(stems):
            examples = ", ".join(map(repr, EXAMPLE_PROMPTS))
            raise AgentRuntimeError(f"{self.name} knows no word of {text!r}. Try prompts like {examples}.")
        if unknown:
            log.warning("%s does not know, and ignores: %s", self.name, ", ".join(unknown))
        return self._network.text([[stems[word] for word in stems if word not in unknown]])[0].numpy()

    @torch.no_grad()
    def encode_video(self, frames: Iterable[np.ndarray]) -> np.ndarray:
        code, _ = self._network.clip(read_clip(self._network.reader, frames).unsqueeze(0))
        return self._network.clip.latent(code)[0].numpy()

    @classmethod
    def pretrain(cls, folder: Path, options: dict[str, Any], workers: int, progress: Progress) -> Path:
        from agent_runtime_plugins.backbones.crafter_small.pretraining import recipe

        return recipe.run(validate(recipe.Recipe, options, "Pretraining settings"), folder, workers, progress)
