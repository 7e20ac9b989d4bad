"""Scores whole episodes under a latent, against the latent that played them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from agent_runtime.contracts import ActionDistribution, Backbone, Episode
from agent_runtime.contracts.training import Pass, passes_of, side_by_side

STEPS_A_PASS = 2048


@dataclass(frozen=True)
class Scores:
    """One row an episode."""

    log_ratios: Tensor
    """S: the sum over steps of log pi(action; latent) - log pi(action; reference)."""
    kl: Tensor
    """The sum over steps of KL(pi(reference) || pi(latent))."""
    gradients: Tensor
    """dS/dlatent. It has no columns unless gradients were asked for."""


class _Pass(Pass):
    def __init__(self, backbone: Backbone, episodes: Sequence[Episode], reference: Tensor) -> None:
        features = [torch.tensor(episode.features()[:-1]) for episode in episodes]
        super().__init__(backbone, features, [episode.actions for episode in episodes])
        self._reference_latent = reference
        self._reference: ActionDistribution | None = None

    def score(self, latent: Tensor, with_gradients: bool) -> Scores:
        # Each episode has its own copy of the latent, so one backward pass gives each its own gradient.
        copies = latent.repeat(len(self.actions), 1).requires_grad_(with_gradients)
        with torch.set_grad_enabled(with_gradients):
            distribution = self.act(copies)
            log_probs = self.total(distribution.log_prob(self.actions))
            gradients = torch.autograd.grad(log_probs.sum(), copies)[0] if with_gradients else copies[:, :0]
        with torch.no_grad():
            if self._reference is None:
                is_reference = torch.equal(latent, self._reference_latent)
                self._reference = (
                    distribution if is_reference else self.act(self._reference_latent.expand_as(copies))
                )
                self._reference_log_probs = self.total(self._reference.log_prob(self.actions))
            kl = self.total(self._reference.kl(distribution))
            return Scores(log_probs - self._reference_log_probs, kl, gradients.double())


class Scorer:
    """Features and the reference distribution are computed once; each call is one pass an episode."""

    def __init__(self, backbone: Backbone, episodes: Sequence[Episode], reference: np.ndarray) -> None:
        self.steps = torch.tensor([len(episode) for episode in episodes])
        groups = passes_of(self.steps.tolist(), STEPS_A_PASS)
        self._positions = torch.tensor([row for group in groups for row in group]).argsort()
        self._passes = [
            _Pass(backbone, [episodes[row] for row in group], torch.tensor(reference)) for group in groups
        ]

    def __call__(self, latent: np.ndarray | Tensor, with_gradients: bool = False) -> Scores:
        values = torch.as_tensor(latent).detach().float()
        parts = side_by_side(lambda one: one.score(values, with_gradients), self._passes)
        return Scores(
            log_ratios=torch.cat([part.log_ratios for part in parts])[self._positions],
            kl=torch.cat([part.kl for part in parts])[self._positions],
            gradients=torch.cat([part.gradients for part in parts])[self._positions],
        )

    def mean_kl(self, scores: Scores) -> float:
        """In nats a step."""
        return float(scores.kl.sum() / self.steps.sum())
