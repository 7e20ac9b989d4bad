"""The default's step where actions have a likelihood: a natural policy gradient, with credit by step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from agent_runtime.contracts import Backbone, Episode, Round
from agent_runtime.learning import PaddedBatch, micro_batches, step_advantages, thread_map
from agent_runtime_plugins.optimizers.pgt.loss import require_finite
from agent_runtime_plugins.optimizers.pgt.natural_gradient import natural_direction, scale_to_kl

DAMPING_STEPS = 8000
"""A round of this many steps has a damping of 1. More steps say more of the weaker directions."""
MIN_DAMPING = 0.3
MAX_DAMPING = 3.0
MIN_SPAN_STEPS = 4
MIN_STEPS_PER_PASS = 64
MAX_GROUP_EPISODES = 64
MAX_GROUP_VALUES = 2**20
"""Of the latents that go through the policy together. A long latent means layers that are as wide."""
MAX_SCORE_VALUES = 2**22
PROBE_STEPS = 1000


@dataclass(frozen=True, eq=False)
class Gradients:
    """Of the log-probabilities of a round's actions, in the latent."""

    by_episode: Tensor
    """(episodes, latent_size). The sum over steps of advantage * d log pi / d latent."""
    scores: Tensor
    """(samples, latent_size). Each is a span's, over the root of its squared advantages' sum.

    So the mean of their outer products estimates the Fisher matrix of one step.
    """

    def slope_along(self, step: np.ndarray) -> float:
        """In standard errors: above 0 if going further would gain, and below if the step went too far."""
        slopes = self.by_episode.numpy().astype(float) @ step
        error = slopes.std() / math.sqrt(max(1, len(slopes) - 1))
        return float(slopes.mean() / error) if error else 0.0


def gradients(this_round: Round) -> Gradients:
    episodes = this_round.episodes
    backbone = this_round.backbone
    latent = this_round.latent
    advantages = step_advantages(backbone, episodes, latent, this_round.task.horizon)
    lengths = [len(episode) for episode in episodes]
    stride = math.ceil(sum(lengths) / MIN_SPAN_STEPS * len(latent) / MAX_SCORE_VALUES)
    # Two groups at least, for two threads. They do not depend on the threads, so neither does rounding.
    size = max(1, min(MAX_GROUP_EPISODES, math.ceil(len(episodes) / 2), MAX_GROUP_VALUES // len(latent)))
    if backbone.micro_batch_steps:
        groups = micro_batches(backbone, lengths, backbone.micro_batch_steps)
    else:
        groups = [list(range(len(episodes)))[first : first + size] for first in range(0, len(episodes), size)]

    def of_group(rows: list[int]) -> Gradients:
        chosen = [episodes[row] for row in rows]
        return _span_by_span(backbone, chosen, latent, [advantages[row] for row in rows], stride)

    parts = list(thread_map(backbone, of_group, groups))
    order = torch.tensor([row for group in groups for row in group]).argsort()
    by_episode = torch.cat([part.by_episode for part in parts])[order]
    require_finite(by_episode)
    return Gradients(by_episode, torch.cat([part.scores for part in parts]))


def step(this_round: Round, found: Gradients, kl: float) -> tuple[np.ndarray, float]:
    """A change of the latent that moves the policy by `kl` nats a step, and the KL that was measured."""
    episodes = this_round.episodes
    steps = sum(map(len, episodes))
    damping = float(np.clip(DAMPING_STEPS / steps, MIN_DAMPING, MAX_DAMPING))

    def guess(gradient: Tensor) -> Tensor:
        direction = natural_direction(found.scores, gradient / gradient.abs().max(), damping)
        predicted_kl = (found.scores @ direction).square().mean() / 2
        return direction * (kl / predicted_kl).sqrt()

    # On one thread, so that rounding does not depend on the machine's cores.
    [change] = thread_map(this_round.backbone, guess, [found.by_episode.sum(0)])
    if not change.isfinite().all():  # The latent had no effect on these actions.
        return np.zeros_like(this_round.latent), 0.0
    count = max(4, PROBE_STEPS * len(episodes) // steps)
    scale, measured = scale_to_kl(this_round, episodes[:: math.ceil(len(episodes) / count)], change, kl)
    return (scale * change).numpy(), measured


@torch.enable_grad()
def _span_by_span(
    backbone: Backbone,
    episodes: Sequence[Episode],
    latent: np.ndarray,
    advantages: Sequence[np.ndarray],
    stride: int,
) -> Gradients:
    """Truncated backpropagation: memory stays small, and each span is one more sample of the Fisher matrix.

    One in `stride` of the samples is kept.
    """
    features = [torch.tensor(episode.features()[:-1]) for episode in episodes]
    batch = PaddedBatch(backbone, features, [episode.actions for episode in episodes])
    weights = pad_sequence([torch.tensor(values).float() for values in advantages], batch_first=True)
    span = max(MIN_SPAN_STEPS, min(backbone.micro_batch_steps or 0, MIN_STEPS_PER_PASS) // len(episodes))
    totals = torch.zeros(len(episodes), len(latent))
    scores = []
    rows = torch.arange(len(episodes))
    memory = backbone.initial_memory(len(episodes))
    for index, first in enumerate(range(0, weights.shape[1], span)):
        goes_on = batch.is_real[rows, first]
        rows = rows[goes_on]
        memory = tuple(part.detach()[goes_on] for part in memory)
        steps = slice(first, first + span)
        # Each episode has its own copy of the latent, so one backward pass gives each its own gradient.
        copies = torch.tensor(latent).repeat(len(rows), 1).requires_grad_()
        distribution, memory = batch.act_in(steps, rows, copies, memory)
        log_probs = torch.where(
            batch.is_real[rows, steps], distribution.log_prob(batch.actions[rows, steps]), 0
        )
        [gradient] = torch.autograd.grad((weights[rows, steps] * log_probs).sum(), copies)
        totals[rows] += gradient
        norms = weights[rows, steps].norm(dim=1, keepdim=True)
        scores.append((gradient / norms)[(norms[:, 0] > 0) & ((rows + index) % stride == 0)])
    return Gradients(totals, torch.cat(scores))
