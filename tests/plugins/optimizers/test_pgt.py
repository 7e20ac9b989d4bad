"""The loss and its gradient against plain NumPy, one step and one pair at a time."""

import math
import weakref
from dataclasses import replace
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from scipy import stats

import toys
from agent_runtime import AgentRuntimeError
from agent_runtime.contracts import Preferences, Round, Schedule
from agent_runtime.learning import LatentScorer, scoring
from agent_runtime_plugins.optimizers.pgt import pairwise, policy_gradient
from agent_runtime_plugins.optimizers.pgt.loss import pgt_gradient, pgt_loss
from agent_runtime_plugins.optimizers.pgt.natural_gradient import natural_direction
from agent_runtime_plugins.optimizers.pgt.optimizer import Pgt

BACKBONE = toys.Toy()
PAIRS = [(0, 1), (0, 2), (3, 1), (4, 0), (3, 2)]
PREFERENCES = Preferences(*np.array(PAIRS).T)
REFERENCE, LATENT = np.random.default_rng(1).normal(0, 0.5, (2, 6)).astype(np.float32)


@pytest.fixture
def episodes(make_episode, monkeypatch):
    monkeypatch.setattr(scoring, "LATENT_MICRO_BATCH_STEPS", 20)  # Several passes, each with padding.
    stream = np.random.default_rng(0)
    return [
        make_episode(
            features=stream.normal(size=(length + 1, 2)).astype(np.float32),
            actions=stream.integers(3, size=length),
        )
        for length in (4, 9, 1, 7, 6)
    ]


def probabilities(episode, latent):
    weights = {name: value.detach().double().numpy() for name, value in BACKBONE.module.items()}
    state = np.zeros(3)
    previous = toys.STAY
    for seen, action in zip(episode.features(), episode.actions, strict=False):
        inputs = seen @ weights["seen"] + weights["previous"][previous]
        state = np.tanh(inputs + state @ weights["kept"] + latent[3:])
        odds = np.exp(state @ weights["out"] + latent[:3])
        yield odds / odds.sum()
        previous = action


def log_ratio(episode, latent):
    steps = zip(probabilities(episode, latent), probabilities(episode, REFERENCE), strict=True)
    return sum(math.log(new[a] / old[a]) for (new, old), a in zip(steps, episode.actions, strict=True))


def loss_by_hand(episodes, latent, beta):
    gaps = [log_ratio(episodes[won], latent) - log_ratio(episodes[lost], latent) for won, lost in PAIRS]
    return np.mean([-math.log(1 / (1 + math.exp(-beta * gap))) for gap in gaps])


def kl_by_hand(episodes, latent):
    by_step = [
        (old * np.log(old / new)).sum()
        for episode in episodes
        for old, new in zip(probabilities(episode, REFERENCE), probabilities(episode, latent), strict=True)
    ]
    return np.mean(by_step)


def slope(function, at):
    return np.array([(function(at + nudge) - function(at - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(6)])


@pytest.mark.parametrize("beta", [0.1, 2.0])
@pytest.mark.parametrize("latent", [REFERENCE, LATENT])
def test_loss_and_gradient_match_a_computation_by_hand(episodes, latent, beta):
    scores = LatentScorer(BACKBONE, episodes, REFERENCE)(latent, with_gradients=True)
    expected = loss_by_hand(episodes, latent, beta)
    assert float(pgt_loss(scores.log_ratios, PREFERENCES, beta)) == pytest.approx(expected, rel=1e-5)
    differences = slope(lambda at: loss_by_hand(episodes, at, beta), latent)
    assert pgt_gradient(scores, PREFERENCES, beta).numpy() == pytest.approx(differences, rel=1e-3, abs=1e-6)


def test_kl_matches_a_computation_by_hand(episodes):
    scorer = LatentScorer(BACKBONE, episodes, REFERENCE)
    assert scorer.mean_kl(scorer(LATENT)) == pytest.approx(kl_by_hand(episodes, LATENT), rel=1e-5)


@pytest.mark.parametrize(("number", "budget"), [(1, 0.05), (4, 0.0125)])
def test_the_pairwise_step_is_the_natural_gradient_at_the_kl_budget(episodes, number, budget):
    random = np.random.default_rng(0)
    this_round = Round(
        number, Schedule(4), None, BACKBONE, REFERENCE, episodes, PREFERENCES, None, {}, random
    )
    latent = Pgt(Pgt.Settings(preset="pairwise")).improve(this_round).latent

    rows = np.array([slope(partial(log_ratio, episode), REFERENCE) for episode in episodes])
    fisher = rows.T @ rows
    damped = fisher + pairwise.DAMPING * np.linalg.eigvalsh(fisher).mean() * np.eye(6)
    direction = -np.linalg.inv(damped) @ slope(lambda at: loss_by_hand(episodes, at, 0.1), REFERENCE)
    step = latent - REFERENCE
    assert step / np.linalg.norm(step) == pytest.approx(direction / np.linalg.norm(direction), abs=1e-4)
    assert 0.8 * budget < kl_by_hand(episodes, latent) < 1.25 * budget


def test_each_call_passes_an_episode_through_the_policy_once(episodes):
    passed = []

    class Counting(toys.Toy):
        def act(self, features, *others):
            passed.append(len(features))
            return super().act(features, *others)

    scorer = LatentScorer(Counting(), episodes, REFERENCE)
    for latent in (REFERENCE, LATENT, 2 * LATENT):
        scorer(latent, with_gradients=True)
    assert sum(passed) == 3 * len(episodes)


@pytest.mark.parametrize(("micro_batch_steps", "reads_each"), [(None, 1), (20, 3)])
def test_features_are_read_once_unless_the_backbone_is_large(episodes, micro_batch_steps, reads_each):
    backbone = toys.Toy()
    backbone.micro_batch_steps = micro_batch_steps
    counted = [replace(episode, features=Mock(wraps=episode.features)) for episode in episodes]
    scorer = LatentScorer(backbone, counted, REFERENCE)
    for latent in (LATENT, REFERENCE, 2 * LATENT):
        scorer(latent)
    assert {episode.features.call_count for episode in counted} == {reads_each}


def test_without_kl_no_distribution_outlives_its_pass(episodes):
    made = weakref.WeakSet()

    class Watched(toys.Toy):
        def act(self, *inputs):
            distribution, memory = super().act(*inputs)
            made.add(distribution)
            return distribution, memory

    scorer = LatentScorer(Watched(), episodes, REFERENCE)
    scorer(REFERENCE, with_gradients=True, with_kl=False)
    assert not made
    assert scorer.mean_kl(scorer(LATENT)) == pytest.approx(kl_by_hand(episodes, LATENT), rel=1e-5)
    assert made


def test_a_loss_that_is_not_finite_stops_tuning():
    with pytest.raises(AgentRuntimeError, match="not finite"):
        pgt_loss(torch.tensor([0, math.nan, 0, 0, 0]), PREFERENCES, 0.1)


@pytest.mark.parametrize(("size", "dtype"), [(5, torch.float64), (60, torch.float64), (60, torch.float32)])
def test_the_natural_direction_solves_the_damped_fisher_system(size, dtype):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(12, size))
    gradient = rng.normal(size=12) @ rows
    fisher = rows.T @ rows
    expected = np.linalg.solve(fisher / fisher.diagonal().mean() + 10 * np.eye(size), gradient)
    direction = natural_direction(torch.tensor(rows, dtype=dtype), torch.tensor(gradient, dtype=dtype), 10)
    assert direction.numpy() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("micro_batch_steps", [None, 20])
def test_credit_by_step_weighs_each_log_probability_by_its_advantage(
    episodes, monkeypatch, micro_batch_steps
):
    backbone = toys.Toy()
    backbone.micro_batch_steps = micro_batch_steps
    stream = np.random.default_rng(2)
    advantages = [stream.normal(size=len(episode)) for episode in episodes]
    monkeypatch.setattr(policy_gradient, "step_advantages", lambda *_: advantages)
    task = Mock(horizon=9)
    this_round = Round(1, Schedule(), task, backbone, REFERENCE, episodes, PREFERENCES, None, {}, None)

    def weighted(row, latent):
        steps = zip(probabilities(episodes[row], latent), episodes[row].actions, advantages[row], strict=True)
        return sum(advantage * math.log(chances[action]) for chances, action, advantage in steps)

    exact = np.array([slope(partial(weighted, row), REFERENCE) for row in range(len(episodes))])
    found = policy_gradient.gradients(this_round)
    # The first three values reach the action without the memory, so no truncation affects them.
    assert found.by_episode[:, :3].numpy() == pytest.approx(exact[:, :3], abs=1e-4)
    monkeypatch.setattr(policy_gradient, "MIN_SPAN_STEPS", 9)
    assert policy_gradient.gradients(this_round).by_episode.numpy() == pytest.approx(exact, abs=1e-4)

    change, _ = policy_gradient.step(this_round, found, 0.03)
    assert change @ found.by_episode.sum(0).numpy() > 0
    assert 0.8 * 0.03 < kl_by_hand(episodes, REFERENCE + change) < 1.25 * 0.03
    slopes = found.by_episode.numpy() @ change
    assert found.slope_along(change) == pytest.approx(stats.ttest_1samp(slopes, 0).statistic, rel=1e-4)
