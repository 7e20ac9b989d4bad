"""Scores whole episodes under a policy, against a reference policy."""

import ctypes
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from agent_runtime.contracts.backbone import ActionDistribution, Backbone
from agent_runtime.contracts.episode import Episode
from agent_runtime.learning.padded_batches import PaddedBatch, micro_batches, thread_map

LATENT_MICRO_BATCH_STEPS = 2048
MAX_SHORT_LATENT = 4096
"""A longer latent gets smaller micro-batches, since its layers are as wide, and float32 gradients."""


def micro_batch_steps(latent: np.ndarray) -> int:
    return LATENT_MICRO_BATCH_STEPS * MAX_SHORT_LATENT // max(len(latent), MAX_SHORT_LATENT)


@dataclass(eq=False)
class MicroBatch:
    """Episodes that go through a policy together. It remembers what the reference made of them."""

    rows: list[int]
    """The episodes' places among all that are scored."""
    inputs: list[Callable[[], np.ndarray]]
    actions: list[np.ndarray]
    are_features: bool
    """False if the inputs are observations, which each policy must perceive."""
    reference: Backbone
    reference_latent: Tensor
    keeps_tensors: bool
    """False for a large backbone, for which only the log-probabilities are kept between calls."""
    _padded_features: PaddedBatch | None = None
    _distribution: ActionDistribution | None = None
    reference_log_probs: Tensor | None = None

    def score(
        self, policy: Backbone, latents: Tensor, with_kl: bool = True, is_reference: bool = False
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The log-probabilities, KL(reference || policy) and the reference's log-probabilities.

        The KL is a sum over steps, shaped (episodes,). The others are (episodes, steps), with 0 as padding.
        `latents` is (episodes, latent_size). If the policy and latents are the reference's own,
        `is_reference` spares running them twice.
        """
        read_inputs = cache(lambda: [read() for read in self.inputs])
        reference = self._distribution
        if not is_reference and (self.reference_log_probs is None or (with_kl and reference is None)):
            with torch.no_grad():
                padded = self._padded(self.reference, read_inputs)
                reference = padded.act(self.reference_latent.expand_as(latents))
                self.reference_log_probs = padded.unpadded(reference.log_prob(padded.actions))
        padded = self._padded(policy, read_inputs)
        distribution = padded.act(latents)
        log_probs = padded.unpadded(distribution.log_prob(padded.actions))
        if self.reference_log_probs is None:
            self.reference_log_probs = log_probs.detach()
        if not with_kl:  # Only KL needs a distribution, which would pin several kB a step.
            return log_probs, torch.zeros_like(log_probs[:, 0]), self.reference_log_probs
        if reference is None:
            reference = distribution
        if self.keeps_tensors:
            self._distribution = reference
        return log_probs, padded.total(reference.kl(distribution)), self.reference_log_probs

    def _padded(self, policy: Backbone, read_inputs: Callable[[], list[np.ndarray]]) -> PaddedBatch:
        is_reusable = self.keeps_tensors and self.are_features and policy is self.reference
        if is_reusable and self._padded_features is not None:
            return self._padded_features
        to_features = torch.tensor if self.are_features else policy.perceive
        padded = PaddedBatch(policy, [to_features(episode) for episode in read_inputs()], self.actions)
        if is_reusable:
            self._padded_features = padded
        return padded


def in_episode_order(batches: Sequence[MicroBatch], parts: Iterable[Tensor]) -> Tensor:
    """Joins one tensor for each micro-batch along the first axis, without their gradients.

    A second axis is padded with 0.
    """
    order = torch.tensor([row for batch in batches for row in batch.rows]).argsort()
    rows = [row for part in parts for row in part.detach()]
    return (pad_sequence(rows, batch_first=True) if rows[0].ndim else torch.stack(rows))[order]


@dataclass(frozen=True)
class LatentScores:
    """What a latent makes of some episodes, with one row for each."""

    log_ratios: Tensor
    """(episodes,). S: the sum over steps of log pi(action; latent) - log pi(action; reference)."""
    kl: Tensor
    """(episodes,). The sum over steps of KL(pi(reference) || pi(latent)), or 0 if it was not asked for."""
    gradients: Tensor
    """(episodes, latent_size). dS/dlatent. It has no columns unless gradients were asked for."""


class LatentScorer:
    """Scores episodes under any latent, against a reference latent. Both are shaped (latent_size,).

    Unlike `TrainablePolicy`, it gives each episode's own gradient, as a Fisher matrix needs.
    """

    def __init__(self, backbone: Backbone, episodes: Sequence[Episode], reference: np.ndarray) -> None:
        self._backbone = backbone
        self._episodes = episodes
        self._reference = reference
        self.steps = torch.tensor([len(episode) for episode in episodes])
        self._is_long = len(reference) > MAX_SHORT_LATENT
        self._batches = [
            MicroBatch(
                rows=rows,
                inputs=[partial(_features_acted_on, episodes[row]) for row in rows],
                actions=[episodes[row].actions for row in rows],
                are_features=True,
                reference=backbone,
                reference_latent=torch.tensor(reference),
                keeps_tensors=not backbone.micro_batch_steps,
            )
            for rows in micro_batches(backbone, self.steps.tolist(), micro_batch_steps(reference))
        ]

    def __call__(
        self, latent: np.ndarray | Tensor, with_gradients: bool = False, with_kl: bool = True
    ) -> LatentScores:
        values = torch.as_tensor(latent).detach().float()

        dtype = torch.float32 if self._is_long else torch.float64
        gradients = torch.empty(len(self.steps), len(values) * with_gradients, dtype=dtype)

        def score(batch: MicroBatch) -> tuple[Tensor, Tensor]:
            # Each episode has its own copy of the latent, so one backward pass gives each its own gradient.
            copies = values.repeat(len(batch.rows), 1).requires_grad_(with_gradients)
            is_reference = torch.equal(values, batch.reference_latent)
            with torch.set_grad_enabled(with_gradients):
                log_probs, kl, reference_log_probs = batch.score(
                    self._backbone, copies, with_kl, is_reference
                )
                if with_gradients:
                    gradients[batch.rows] = torch.autograd.grad(log_probs.sum(), copies)[0].to(dtype)
            if self._is_long:
                _release_freed_memory()
            return log_probs.detach().sum(1) - reference_log_probs.sum(1), kl.detach()

        results = thread_map(self._backbone, score, self._batches)
        log_ratios, kl = (in_episode_order(self._batches, parts) for parts in zip(*results, strict=True))
        return LatentScores(log_ratios, kl, gradients)

    def subset(self, rows: np.ndarray) -> "LatentScorer":
        """A scorer of some of the episodes. What the reference has made of them is not computed again."""
        scorer = LatentScorer(self._backbone, [self._episodes[row] for row in rows], self._reference)
        known = [batch.reference_log_probs for batch in self._batches]
        if all(log_probs is not None for log_probs in known):
            log_probs = in_episode_order(self._batches, cast(list[Tensor], known))[rows]
            for batch in scorer._batches:
                batch.reference_log_probs = log_probs[batch.rows, : len(batch.actions[0])]
        return scorer

    def mean_kl(self, scores: LatentScores) -> float:
        """In nats a step."""
        return float(scores.kl.sum() / self.steps.sum())


def _features_acted_on(episode: Episode) -> np.ndarray:
    return episode.features()[:-1]


def _release_freed_memory() -> None:
    """glibc cannot reuse a freed block that a small result has split, so each micro-batch would add one."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
