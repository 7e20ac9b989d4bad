"""Credit by step, against sums written out and against a task whose answer is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_runtime.learning import representations, step_advantages
from agent_runtime.learning.advantages import gae
from agent_runtime.testing import toy_task

LATENT = np.zeros(4, np.float32)


@settings(derandomize=True, max_examples=30)
@given(st.integers(1, 12), st.floats(0, 1), st.floats(0, 1))
def test_gae_is_the_discounted_sum_of_td_errors(steps, discount, decay):
    rewards, values = np.random.default_rng(steps).normal(size=(2, steps))
    after = [*values[1:], 0]
    expected = [
        sum(
            (discount * decay) ** (k - t) * (rewards[k] + discount * after[k] - values[k])
            for k in range(t, steps)
        )
        for t in range(steps)
    ]
    assert gae(rewards, values, discount, decay) == pytest.approx(expected)


def test_the_paid_action_gets_the_credit_and_the_time_left_gets_none():
    backbone = toy_task.ToyBackbone()
    episodes = toy_task.played(backbone, LATENT, 0, 400)
    advantages = np.array(step_advantages(backbone, episodes, LATENT, toy_task.TASK.horizon))
    is_paid = np.array([episode.actions for episode in episodes]) == toy_task.PAID
    assert advantages[is_paid].mean() - advantages[~is_paid].mean() == pytest.approx(1, abs=0.1)
    assert np.abs(advantages.mean(0)).max() < 0.05


def test_a_long_representation_is_shortened_alike_for_every_episode(monkeypatch):
    backbone = toy_task.ToyBackbone()
    episodes = toy_task.played(backbone, LATENT, 0, 3)
    whole = np.concatenate(representations.represent(backbone, episodes, LATENT))
    monkeypatch.setattr(representations, "MAX_SIZE", 2)
    short = np.concatenate(
        [representations.represent(backbone, [episode], LATENT)[0] for episode in episodes]
    )
    assert short.shape == (3 * 7, 2) and short.any(0).all()
    assert whole @ np.linalg.lstsq(whole, short, rcond=None)[0] == pytest.approx(short, abs=1e-4)
