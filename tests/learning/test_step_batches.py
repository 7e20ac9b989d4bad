"""What a loss gets of each step and of each group."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

from agent_runtime.learning import TrainablePolicy, step_advantages
from agent_runtime.testing import check_optimizer

MANUAL = Path(__file__).parents[2] / "docs" / "plugins.md"


def test_a_batch_holds_each_steps_figures_in_the_order_of_its_episodes(make_round):
    this_round = make_round(count=24)
    learner = TrainablePolicy(this_round, "latent")
    dataset = learner.dataset(this_round.episodes, this_round.preferences)
    batches = dataset.batches_of_groups(16, np.random.default_rng(0))
    assert sorted(map(len, batches)) == [8, 16] and sorted(np.concatenate(batches)) == list(range(24))

    rows = np.array([17, 2, 3])
    scored = learner.score(dataset.only(rows))
    batch = scored.batch
    episodes = [this_round.episodes[row] for row in rows]
    advantages = step_advantages(this_round.backbone, this_round.episodes, this_round.latent, 6)
    assert batch.groups.tolist() == [1, 0, 0] and batch.mask.all()
    assert np.array_equal(batch.step_rewards, [episode.rewards for episode in episodes])
    assert np.array_equal(batch.advantages, [advantages[row] for row in rows])

    latent = torch.zeros(1, 4, requires_grad=True)
    features, actions = (
        torch.tensor(episodes[1].features()[None, :-1]),
        torch.tensor(episodes[1].actions[None]),
    )
    expected = this_round.backbone.act(features, actions, latent, ())[0].log_prob(actions)[0, 4]
    assert batch.step_log_probs[1, 4].item() == pytest.approx(expected.item(), abs=1e-6)
    [gradient] = learner.gradients(scored, batch.step_log_probs[1, 4])
    assert gradient.numpy() == pytest.approx(torch.autograd.grad(expected, latent)[0][0].numpy(), abs=1e-6)


def test_the_manuals_grpo_learns():
    [source] = [
        block
        for block in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
        if "Grpo" in block
    ]
    Path("grpo.py").write_text(source)
    check_optimizer(runpy.run_path("grpo.py")["Grpo"])
