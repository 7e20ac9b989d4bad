"""A Bayesian Bradley-Terry model of reward, linear in what the policy makes of each step."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from agent_runtime.contracts.backbone import Backbone
from agent_runtime.contracts.episode import Episode
from agent_runtime.learning.representations import represent

PRIOR_VARIANCE = 25.0
"""Of each weight, for inputs that are scaled to a total variance of 1."""
THRESHOLD_SCALE = 10.0
"""The input whose weight parts good marks from bad is this large, so that the prior leaves it free."""
NEWTON_STEPS = 30
FOLDS = 5
EPISODES_AT_ONCE = 64


class Span(NamedTuple):
    """Some steps of the episode with this index."""

    episode: int
    start: int
    steps: int


@dataclass(frozen=True)
class Judgement:
    """A comparison of two spans or, with no `second`, a mark on one."""

    first: Span
    second: Span | None
    share: float
    """1 if `first` is better or good, 0 if it is worse or bad, and 0.5 for a tie."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """Laplace's approximation for a logistic regression. `weights` is (size,)."""

    weights: np.ndarray
    precision: np.ndarray


class RewardModel:
    """P(first is better) = sigmoid((its rewards' sum - the second's) / the longer's steps).

    A mark compares an episode with a threshold, which is learnt too.
    """

    def __init__(
        self,
        backbone: Backbone,
        latent: np.ndarray,
        episodes: Sequence[Episode],
        judgements: Sequence[Judgement],
    ) -> None:
        """`latent` is the one with which every episode is read, whichever played it."""
        self._backbone = backbone
        self._latent = latent
        self._longest = max(map(len, episodes))
        spans = {span for judged in judgements for span in (judged.first, judged.second) if span}
        sums = self._read(episodes, sorted(spans))
        self._inputs = np.array([self._input(judged, sums) for judged in judgements]).reshape(
            len(judgements), len(self._mean) + 2
        )
        self._shares = np.array([judged.share for judged in judgements])
        self._posterior = fit_logistic(self._inputs, self._shares)
        self._totals = np.array([sums[_whole(index, episode)] for index, episode in enumerate(episodes)])

    def rewarded(self, episodes: Sequence[Episode]) -> list[Episode]:
        """With the model's rewards, and their sum as the score."""
        weights = self._posterior.weights[:-1] / self._longest
        rewards = (self._standardised(vectors, 1) @ weights for vectors in self._represented(episodes))
        return [
            replace(episode, rewards=by_step, score=float(by_step.sum()))
            for episode, by_step in zip(episodes, rewards, strict=True)
        ]

    def held_out_hits(self) -> list[float]:
        """For each label that is no tie, 1 if a model that was fitted without its fold predicts it."""
        fold_of = np.random.default_rng(0).permutation(len(self._shares)) % FOLDS
        hits: list[float] = []
        for fold in np.unique(fold_of):
            weights = fit_logistic(self._inputs[fold_of != fold], self._shares[fold_of != fold]).weights
            is_held = (fold_of == fold) & (self._shares != 0.5)
            hits += ((self._inputs[is_held] @ weights > 0) == (self._shares[is_held] > 0.5)).tolist()
        return hits

    def most_informative(self, indices: Sequence[int], count: int) -> list[tuple[int, int]]:
        """Pairs of these episodes, each in one at most, whose comparisons would tell most of the weights.

        A comparison tells log(1 + p (1 - p) v) / 2, where v is its logit's variance. Each choice lowers the
        variances as its label would, so the next asks about something else.
        """
        inputs = np.pad(self._totals[list(indices)], ((0, 0), (0, 1))) / self._longest
        logits = inputs @ self._posterior.weights
        covariance = inputs @ np.linalg.solve(self._posterior.precision, inputs.T)
        chances = _sigmoid(logits[:, None] - logits)
        curvatures = chances * (1 - chances)
        is_open = np.triu(np.ones_like(covariance, bool), 1)
        pairs: list[tuple[int, int]] = []
        while len(pairs) < count and is_open.any():
            variances = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
            information = np.where(is_open, curvatures * variances, -np.inf)
            first, second = divmod(int(information.argmax()), len(inputs))
            pairs.append((indices[first], indices[second]))
            shared = covariance[first] - covariance[second]
            covariance -= (
                np.outer(shared, shared) * curvatures[first, second] / (1 + information[first, second])
            )
            is_open[[first, second]] = is_open[:, [first, second]] = False
        return pairs

    def _represented(self, episodes: Sequence[Episode]) -> Iterator[np.ndarray]:
        """A step is judged by the observation that it led to."""
        for first in range(0, len(episodes), EPISODES_AT_ONCE):
            for vectors in represent(
                self._backbone, episodes[first : first + EPISODES_AT_ONCE], self._latent
            ):
                yield vectors[1:].double().numpy()

    def _read(self, episodes: Sequence[Episode], spans: Sequence[Span]) -> dict[Span, np.ndarray]:
        """The summed inputs of the spans and of the whole episodes. It sets how inputs are standardised."""
        wanted = {index: list(group) for index, group in itertools.groupby(spans, lambda span: span.episode)}
        found = {}
        moments = []
        for index, vectors in enumerate(self._represented(episodes)):
            moments.append([vectors.sum(0), np.square(vectors).sum(0)])
            for span in (_whole(index, episodes[index]), *wanted.get(index, ())):
                steps = vectors[span.start : span.start + span.steps]
                found[span] = steps.sum(0), len(steps)
        self._mean, squares = np.sum(moments, 0) / sum(map(len, episodes))
        variances = np.maximum(squares - self._mean**2, 0)
        # With a floor, so that a unit that is nearly always off is not blown up.
        self._scale = np.sqrt(len(variances) * (variances + 0.01 * (variances.mean() or 1)))
        return {span: self._standardised(total[None], steps)[0] for span, (total, steps) in found.items()}

    def _standardised(self, sums: np.ndarray, steps: int) -> np.ndarray:
        """The last input counts steps, so that lasting longer can be good or bad in itself."""
        return np.c_[(sums - steps * self._mean) / self._scale, np.full(len(sums), steps)]

    def _input(self, judged: Judgement, sums: dict[Span, np.ndarray]) -> np.ndarray:
        if judged.second is None:
            return np.append(sums[judged.first] / self._longest, THRESHOLD_SCALE)
        longer = max(judged.first.steps, judged.second.steps)
        return np.append((sums[judged.first] - sums[judged.second]) / longer, 0)


def fit_logistic(inputs: np.ndarray, shares: np.ndarray) -> Posterior:
    """Newton's method, for inputs shaped (labels, size), with a normal prior on the weights."""
    prior = np.eye(inputs.shape[1]) / PRIOR_VARIANCE
    weights = np.zeros(inputs.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = _sigmoid(inputs @ weights)
        precision = prior + (inputs.T * chances * (1 - chances)) @ inputs
        change = np.linalg.solve(precision, inputs.T @ (shares - chances) - prior @ weights)
        largest = np.abs(inputs @ change).max(initial=0)
        weights += change / max(1, largest / 4)  # A whole step can overshoot where a logit changes much.
        if largest < 1e-4:
            break
    return Posterior(weights, precision)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2


def _whole(index: int, episode: Episode) -> Span:
    return Span(index, 0, len(episode))
