"""Scores whole episodes under a latent, against the latent that played them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from agent_runtime.contracts import ActionDistribution, Backbone, Episode

STEPS_A_PASS = 2048
MOST_THREADS = 8
Result = TypeVar("Result")


@dataclass(frozen=True)
class Scores:
    """One row an episode."""

    log_ratios: Tensor
    """S: the sum over steps of log pi(action; latent) - log pi(action; reference)."""
    kl: Tensor
    """The sum over steps of KL(pi(reference) || pi(latent))."""
    gradients: Tensor
    """dS/dlatent. It has no columns unless gradients were asked for."""


class _Pass:
    """Episodes of about one length, padded to go through the policy together."""

    def __init__(self, backbone: Backbone, episodes: Sequence[Episode], reference: Tensor) -> None:
        self._backbone, self._reference_latent = backbone, reference
        self._features = pad_sequence([torch.tensor(e.features()[:-1]) for e in episodes], batch_first=True)
        self._actions = pad_sequence([torch.tensor(e.actions) for e in episodes], batch_first=True)
        blank = torch.tensor(backbone.blank_action).to(self._actions).expand_as(self._actions[:, :1])
        self._previous = torch.cat([blank, self._actions[:, :-1]], 1)
        self._is_real = (
            torch.arange(self._actions.shape[1]) < torch.tensor([len(e) for e in episodes])[:, None]
        )
        self._reference: ActionDistribution | None = None

    def score(self, latent: Tensor, with_gradients: bool) -> Scores:
        # Each episode has its own copy of the latent, so one backward pass gives each its own gradient.
        copies = latent.repeat(len(self._actions), 1).requires_grad_(with_gradients)
        with torch.set_grad_enabled(with_gradients):
            distribution = self._act(copies)
            log_probs = self._total(distribution.log_prob(self._actions))
            gradients = torch.autograd.grad(log_probs.sum(), copies)[0] if with_gradients else copies[:, :0]
        with torch.no_grad():
            if self._reference is None:
                is_reference = torch.equal(latent, self._reference_latent)
                self._reference = (
                    distribution if is_reference else self._act(self._reference_latent.expand_as(copies))
                )
                self._reference_log_probs = self._total(self._reference.log_prob(self._actions))
            kl = self._total(self._reference.kl(distribution))
            return Scores(log_probs - self._reference_log_probs, kl, gradients.double())

    def _act(self, latents: Tensor) -> ActionDistribution:
        memory = self._backbone.initial_memory(len(latents))
        return self._backbone.act(self._features, self._previous, latents, memory)[0]

    def _total(self, by_step: Tensor) -> Tensor:
        return torch.where(self._is_real, by_step, 0).sum(1, dtype=torch.float64)


class Scorer:
    """Features and the reference distribution are computed once; each call is one pass an episode."""

    def __init__(self, backbone: Backbone, episodes: Sequence[Episode], reference: np.ndarray) -> None:
        self.steps = torch.tensor([len(episode) for episode in episodes])
        longest_first = self.steps.argsort(descending=True, stable=True)
        self._positions = longest_first.argsort()
        self._passes = []
        remaining = longest_first.tolist()
        while remaining:
            count = max(1, STEPS_A_PASS // len(episodes[remaining[0]]))
            self._passes.append(
                _Pass(backbone, [episodes[i] for i in remaining[:count]], torch.tensor(reference))
            )
            del remaining[:count]

    def __call__(self, latent: np.ndarray | Tensor, with_gradients: bool = False) -> Scores:
        values = torch.as_tensor(latent).detach().float()
        parts = _side_by_side(lambda one: one.score(values, with_gradients), self._passes)
        return Scores(
            log_ratios=torch.cat([part.log_ratios for part in parts])[self._positions],
            kl=torch.cat([part.kl for part in parts])[self._positions],
            gradients=torch.cat([part.gradients for part in parts])[self._positions],
        )

    def mean_kl(self, scores: Scores) -> float:
        """In nats a step."""
        return float(scores.kl.sum() / self.steps.sum())


def _side_by_side(work: Callable[[_Pass], Result], passes: list[_Pass]) -> list[Result]:
    """One pass a thread: faster than sharing small matrices, and rounded alike on any number of cores."""
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(
            min(threads, MOST_THREADS), initializer=torch.set_num_threads, initargs=(1,)
        ) as pool:
            return list(pool.map(work, passes))
    finally:
        torch.set_num_threads(threads)
