"""Steps a backbone through a batch of episodes."""

from collections.abc import Sequence

import numpy as np
import torch

from agent_runtime.contracts import Backbone


class Actor:
    """Each episode samples from its own stream, so that its neighbours in the batch cannot affect it."""

    def __init__(self, backbone: Backbone, latent: np.ndarray, streams: Sequence[int | None]) -> None:
        self._backbone, self._latents = backbone, torch.tensor(latent).repeat(len(streams), 1)
        self._streams = [np.random.default_rng(stream) for stream in streams]
        self._memory = backbone.initial_memory(len(streams))
        self._previous = np.stack([backbone.blank_action] * len(streams))

    @torch.inference_mode()
    def perceive(self, observations: Sequence[np.ndarray]) -> torch.Tensor:
        return self._backbone.perceive(np.stack(observations))

    @torch.inference_mode()
    def act(self, features: torch.Tensor) -> np.ndarray:
        previous = torch.from_numpy(self._previous).unsqueeze(1)
        distribution, self._memory = self._backbone.act(
            features.unsqueeze(1), previous, self._latents, self._memory
        )
        self._previous = distribution.sample(self._streams)
        return self._previous

    @torch.inference_mode()
    def redirect(self, row: int, latent: np.ndarray, keep_memory: bool) -> None:
        """Give one episode another goal."""
        self._latents[row] = torch.tensor(latent)
        if not keep_memory:
            self._memory = tuple(part.clone() for part in self._memory)  # Rows may share their storage.
            for part, blank in zip(self._memory, self._backbone.initial_memory(1), strict=True):
                part[row] = blank[0]
            self._previous = self._previous.copy()
            self._previous[row] = self._backbone.blank_action

    def keep(self, rows: list[int]) -> None:
        """Go on with only these episodes."""
        self._streams = [self._streams[row] for row in rows]
        self._memory = tuple(part[rows] for part in self._memory)
        self._previous, self._latents = self._previous[rows], self._latents[rows]
