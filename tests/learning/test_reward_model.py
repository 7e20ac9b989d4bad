from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, special

from agent_runtime.learning.reward_model import PRIOR_VARIANCE, Judgement, RewardModel, Span, fit_logistic
from agent_runtime.testing import toy_task

BACKBONE = toy_task.ToyBackbone()
LATENT = np.zeros(4, np.float32)
EPISODES = toy_task.played(BACKBONE, LATENT, 0, 160)


def liking(span, episodes=EPISODES):
    """The sum of the observations that its steps led to."""
    return episodes[span.episode].observations()[span.start + 1 :][: span.steps].sum()


def judged(kind, index):
    first, second = (Span(2 * index + side, *((2, 3) if kind == "segments" else (0, 6))) for side in (0, 1))
    if kind == "marks":
        return Judgement(first, None, float(liking(first) > 1))
    return Judgement(first, second, float(liking(first) > liking(second)))


@pytest.mark.parametrize("scale", [1, 30])
def test_newtons_method_finds_the_posteriors_mode(scale):
    stream = np.random.default_rng(0)
    inputs = scale * stream.normal(size=(40, 5))
    shares = np.where(stream.random(40) < 0.1, 0.5, inputs[:, 0] > 0)

    def loss(weights):
        logits = inputs @ weights
        likelihood = shares * special.log_expit(logits) + (1 - shares) * special.log_expit(-logits)
        return weights @ weights / (2 * PRIOR_VARIANCE) - likelihood.sum()

    expected = optimize.minimize(loss, np.zeros(5), tol=1e-9).x
    assert fit_logistic(inputs, shares).weights == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kinds", [["whole"], ["segments"], ["marks"], ["whole", "segments", "marks"]])
def test_each_kind_of_label_teaches_the_reward_of_each_step(kinds):
    judgements = [judged(kinds[index % len(kinds)], index) for index in range(80)]
    model = RewardModel(BACKBONE, LATENT, EPISODES, judgements)
    fresh = toy_task.played(BACKBONE, LATENT, 1000, 50)
    rewards = np.concatenate([episode.rewards for episode in model.rewarded(fresh)])
    truth = np.concatenate([episode.observations()[1:, 0] for episode in fresh])
    assert np.corrcoef(rewards, truth)[0, 1] > 0.85 and np.mean(model.held_out_hits()) > 0.8


def test_labels_by_a_coin_are_not_predicted():
    coins = np.random.default_rng(0).integers(2, size=80)
    judgements = [replace(judged("whole", index), share=float(coin)) for index, coin in enumerate(coins)]
    assert np.mean(RewardModel(BACKBONE, LATENT, EPISODES, judgements).held_out_hits()) < 0.62


def test_each_suggested_pair_adds_most_to_the_posteriors_determinant():
    model = RewardModel(BACKBONE, LATENT, EPISODES, [judged("whole", index) for index in range(5)])
    left = list(range(20, 30))
    precision = model._posterior.precision

    def after(pair):
        gap = np.append(model._totals[pair[0]] - model._totals[pair[1]], 0) / 6
        chance = special.expit(gap @ model._posterior.weights)
        return precision + chance * (1 - chance) * np.outer(gap, gap)

    for pair in model.most_informative(left, 3):
        assert pair == max(combinations(left, 2), key=lambda other: np.linalg.slogdet(after(other))[1])
        precision = after(pair)
        left = [index for index in left if index not in pair]
