"""The default's step where it only plays: an evolution strategy, on mirrored pairs of latents."""

import math
from collections.abc import Sequence

import numpy as np

from agent_runtime.contracts import Episode

SPREAD_RATIO = 1.5
"""Pairs take turns at this much less and more than the spread, so that play shows which is better."""
STEP_SHARE = 0.5
AGREEMENT_RATE = 0.2
MAX_GROWTH = 2.0


def perturbations(spread: float, count: int, size: int, random: np.random.Generator) -> np.ndarray:
    """Shaped (count, size). Each odd row is the opposite of the one before."""
    pairs = math.ceil(count / 2)
    spreads = spread * SPREAD_RATIO ** np.where(np.arange(pairs) % 2, 1.0, -1.0)
    noise = random.standard_normal((pairs, size), np.float32) * spreads[:, None].astype(np.float32)
    return np.stack([noise, -noise], 1).reshape(-1, size)[:count]


def step(episodes: Sequence[Episode], previous: np.ndarray | None) -> tuple[np.ndarray, float]:
    """A change of the latent toward the better of each pair, and by what to multiply the spread.

    It goes by ranks, so neither the reward's scale nor one wild score matters.
    """
    tried = np.array([episode.perturbation for episode in episodes])
    scores = np.array([episode.score for episode in episodes])
    ordered = np.sort(scores)
    ranks = (ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")) / (2 * len(scores))
    start_of = np.unique([episode.seed for episode in episodes], return_inverse=True)[1]
    leads = ranks - (np.bincount(start_of, ranks) / np.bincount(start_of))[start_of]
    if np.allclose(leads, 0):  # No perturbation was large enough to matter.
        return np.zeros_like(tried[0]), MAX_GROWTH
    lengths = np.linalg.norm(tried, axis=1)
    change = STEP_SHARE * leads @ tried / np.linalg.norm(leads)
    # In a short latent the pairs agree so well that their sum would go beyond all that was tried.
    change *= lengths.mean() / max(lengths.mean(), np.linalg.norm(change))
    best_ranks = ranks - leads + np.abs(leads)
    is_wide = lengths > np.median(lengths)
    lead_of_wide = best_ranks[is_wide].mean() - best_ranks[~is_wide].mean() if is_wide.any() else 0
    growth = math.exp(2 * lead_of_wide + AGREEMENT_RATE * _agreement(change, previous))
    return change.astype(np.float32), float(np.clip(growth, 1 / MAX_GROWTH, MAX_GROWTH))


def _agreement(change: np.ndarray, previous: np.ndarray | None) -> float:
    """Their cosine, in standard errors. Steps that keep their direction are too short."""
    if previous is None or not previous.any():
        return 0.0
    return float(change @ previous / np.linalg.norm(change) / np.linalg.norm(previous)) * math.sqrt(
        len(change)
    )
