"""Steps a backbone through a batch of episodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from agent_runtime.contracts import AgentRuntimeError, Backbone
from agent_runtime.contracts.errors import blaming
from agent_runtime.contracts.observations import Observation, stack


class Actor:
    """Each episode samples from its own stream, so that its neighbours in the batch cannot affect it."""

    def __init__(
        self, backbone: Backbone, latent: np.ndarray, streams: Sequence[Any], greedy: bool = False
    ) -> None:
        """`latent` is one for all episodes, or a row for each. `streams` seed their generators.

        If `greedy`, each action is its distribution's mode.
        """
        self.greedy = greedy
        self.backbone = backbone
        self._latents = torch.tensor(latent).expand(len(streams), -1).clone()
        self._policies = [backbone] * len(streams)
        self._streams = [np.random.default_rng(stream) for stream in streams]
        self._memory = backbone.initial_memory(len(streams))
        self._previous = np.stack([backbone.blank_action] * len(streams))
        self.perceived: Any = []
        """The features of each episode's observation, in the latest `respond`."""

    @torch.inference_mode()
    def perceive(self, batch: Observation) -> torch.Tensor:
        return self.backbone.perceive(batch)

    @torch.inference_mode()
    def act(self, features: torch.Tensor) -> np.ndarray:
        previous = torch.from_numpy(self._previous).unsqueeze(1)
        distribution, self._memory = self.backbone.act(
            features.unsqueeze(1), previous, self._latents, self._memory
        )
        self._previous = _sampled(self.backbone, distribution, self._streams, self.greedy)
        return self._previous

    @torch.inference_mode()
    def respond(self, observations: Sequence[Observation]) -> np.ndarray:
        """Perceives and acts, each episode with the policy that `redirect` gave it."""
        if all(policy is self.backbone for policy in self._policies):
            features = self.perceive(stack(observations))
            self.perceived = features.numpy()
            return self.act(features)
        self.perceived = [None] * len(observations)
        actions = self._previous.copy()
        memory = tuple(part.clone() for part in self._memory)
        for policy in dict.fromkeys(self._policies):
            rows = [row for row, own in enumerate(self._policies) if own is policy]
            features = policy.perceive(stack([observations[row] for row in rows])).unsqueeze(1)
            for row, seen in zip(rows, features.numpy(), strict=True):
                self.perceived[row] = seen[0]
            previous = torch.from_numpy(self._previous[rows]).unsqueeze(1)
            distribution, after = policy.act(
                features, previous, self._latents[rows], tuple(part[rows] for part in memory)
            )
            actions[rows] = _sampled(policy, distribution, [self._streams[row] for row in rows], self.greedy)
            for part, new in zip(memory, after, strict=True):
                part[rows] = new
        self._previous = actions
        self._memory = memory
        return actions

    @torch.inference_mode()
    def redirect(self, row: int, latent: np.ndarray, policy: Backbone, keep_memory: bool) -> None:
        """Give one episode another skill."""
        self._latents[row] = torch.tensor(latent)
        self._policies[row] = policy
        if not keep_memory:
            self._memory = tuple(part.clone() for part in self._memory)  # Rows may share their storage.
            for part, blank in zip(self._memory, policy.initial_memory(1), strict=True):
                part[row] = blank[0]
            self._previous = self._previous.copy()
            self._previous[row] = self.backbone.blank_action

    def keep(self, rows: list[int]) -> None:
        """Go on with only these episodes."""
        self._streams = [self._streams[row] for row in rows]
        self._policies = [self._policies[row] for row in rows]
        with blaming(f"The memory of the backbone {self.backbone.name!r}"):
            self._memory = tuple(part[rows] for part in self._memory)
        self._previous = self._previous[rows]
        self._latents = self._latents[rows]


def _sampled(
    backbone: Backbone, distribution: Any, streams: Sequence[np.random.Generator], greedy: bool
) -> np.ndarray:
    culprit = f"The backbone {backbone.name!r}"
    expected = (len(streams), *np.shape(backbone.blank_action))
    advice = "`act` must give a distribution over (episodes, steps, ...), of actions like `blank_action`."
    if greedy and not hasattr(distribution, "mode"):
        raise AgentRuntimeError(f"{culprit} cannot act greedily, since its distribution has no `mode`.")
    try:
        actions = distribution.mode() if greedy else distribution.sample(streams)
    except AgentRuntimeError as error:
        raise AgentRuntimeError(f"{culprit} failed: {error}") from None
    except (AttributeError, IndexError, ValueError) as error:
        raise AgentRuntimeError(f"{culprit} gave nothing to sample from ({error}). {advice}") from error
    if np.shape(actions) != expected:
        raise AgentRuntimeError(f"{culprit} sampled the shape {np.shape(actions)}, not {expected}. {advice}")
    if np.asarray(actions).dtype.kind == "f" and not np.isfinite(actions).all():
        raise AgentRuntimeError(f"{culprit} sampled NaN or infinity. Check the latent and the weights.")
    return actions
