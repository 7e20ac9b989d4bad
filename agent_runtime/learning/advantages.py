"""Credit for each step: generalised advantage estimation (arXiv 1506.02438), with a linear critic."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from agent_runtime.contracts.backbone import Backbone
from agent_runtime.contracts.episode import Episode
from agent_runtime.learning.padded_batches import thread_map
from agent_runtime.learning.representations import represent

FOLDS = 4
RIDGE = 10.0
"""The critic's penalty, for representations that are scaled to a total variance of 1."""
TIME_SCALE = 20.0
"""The inputs that give the time are this large, so that the penalty hardly holds their weights back."""
GAE_LAMBDA = 0.9


def discount_for(horizon: int) -> float:
    """It looks about a third of an episode ahead."""
    return float(np.clip(1 - 3 / horizon, 0.95, 0.995))


def step_advantages(
    backbone: Backbone, episodes: Sequence[Episode], latent: np.ndarray, horizon: int
) -> list[np.ndarray]:
    """For each episode, how much better each step turned out than was expected. Their mean is 0.

    The critic is a ridge regression of discounted returns on the backbone's `represent` and the time left.
    Each episode is judged by a critic that was fitted to other starts, since its own luck would be learnt.
    """
    given = [episode.advantages for episode in episodes if episode.advantages is not None]
    if len(given) == len(episodes):
        return _centred(given)
    discount = discount_for(horizon)
    inputs = _critic_inputs([vectors[:-1] for vectors in represent(backbone, episodes, latent)], horizon)
    returns = [torch.tensor(_discounted(episode.rewards, discount)) for episode in episodes]
    fold_of = np.unique([episode.seed for episode in episodes], return_inverse=True)[1] % FOLDS
    folds = [np.flatnonzero(fold_of == fold) for fold in range(fold_of.max() + 1)]

    def moments(rows: np.ndarray) -> tuple[Tensor, Tensor]:
        stacked = torch.cat([inputs[row] for row in rows])
        targets = torch.cat([returns[row] for row in rows]).float()
        return (stacked.T @ stacked).double(), (stacked.T @ targets).double()

    grams, products = (
        torch.stack(parts) for parts in zip(*thread_map(backbone, moments, folds), strict=True)
    )

    def values_in(fold: int) -> dict[int, np.ndarray]:
        gram = grams.sum(0) - grams[fold] + RIDGE * torch.eye(grams.shape[1])
        weights = torch.linalg.solve(gram, products.sum(0) - products[fold]).float()
        return {row: (inputs[row] @ weights).numpy() for row in folds[fold].tolist()}

    values = {
        row: found[row] for found in thread_map(backbone, values_in, range(len(folds))) for row in found
    }
    estimates = [
        gae(episode.rewards, values[row], discount, GAE_LAMBDA) for row, episode in enumerate(episodes)
    ]
    return _centred(estimates)


def _centred(estimates: list[np.ndarray]) -> list[np.ndarray]:
    mean = np.concatenate(estimates).mean()
    return [estimate - mean for estimate in estimates]


def gae(rewards: np.ndarray, values: np.ndarray, discount: float, trace_decay: float) -> np.ndarray:
    """A_t = sum over k of (discount * trace_decay)^k delta_(t+k). Nothing is earned after the last step."""
    deltas = rewards + discount * np.append(values[1:], 0) - values
    return _discounted(deltas, discount * trace_decay)


def _discounted(terms: np.ndarray, factor: float) -> np.ndarray:
    sums = accumulate(reversed(terms.tolist()), lambda later, term: term + factor * later)
    return np.array(list(sums)[::-1], float)


def _critic_inputs(representations: list[Tensor], horizon: int) -> list[Tensor]:
    steps = sum(map(len, representations))
    mean = torch.stack([vectors.sum(0) for vectors in representations]).sum(0) / steps
    variance = (
        sum(float((vectors - mean).square().sum(1).double().sum()) for vectors in representations) / steps
    )
    left = 1 - torch.arange(max(map(len, representations))) / horizon
    ending = discount_for(horizon) ** (left * horizon)
    times = TIME_SCALE * torch.stack([torch.ones_like(left), left, left.square(), ending], 1)
    return [
        torch.cat([(vectors - mean) / (variance**0.5 or 1), times[: len(vectors)]], 1)
        for vectors in representations
    ]
