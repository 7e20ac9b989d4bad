"""One critic for a whole plan, so that a skill is credited with what happens after it has handed over."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from agent_runtime.learning.advantages import gae

DISCOUNT = 0.997
GAE_LAMBDA = 0.95
WIDTH = 128
LEARNING_RATE = 1e-3
WEIGHT_DECAY = 0.1
BATCH_STEPS = 256
PASSES = 4
"""Each has fresh targets, and sees this share of the steps, since neighbouring steps are much alike."""
FIRST_PASSES = 12
MIN_UPDATES = 20
TIMES = 2 ** np.arange(2, 13, 0.25)
"""The critic is told which of these numbers of steps have gone by."""


def inputs_of(representations: Tensor, counts: np.ndarray) -> Tensor:
    """For each step of one episode. A scripted step's representation is 0."""
    steps = len(representations)
    held = counts[:steps]
    parts = [held > 0, np.sign(held) * np.log1p(np.abs(held)), np.arange(steps)[:, None] >= TIMES]
    # Scaled down, since its hundreds of values would otherwise drown the few that say most.
    normalised = nn.functional.layer_norm(representations, representations.shape[1:]) / 4
    return torch.cat([normalised, torch.tensor(np.hstack(parts), dtype=torch.float32)], 1)


def advantages_and_weights(
    inputs: Sequence[Tensor],
    rewards: Sequence[np.ndarray],
    weights: Mapping[str, np.ndarray],
    random: np.random.Generator,
) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """Each step's advantage, and the critic's weights after it has learnt from these episodes.

    Episodes are judged before they are learnt from, since the critic would learn their luck. Only the first
    round, which has no weights, is learnt from first.
    """
    steps = torch.cat(list(inputs))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(random.integers(2**63)))
        network = nn.Sequential(nn.Linear(steps.shape[1], WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))
    if weights:
        network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    else:
        _fit(network, steps, rewards, FIRST_PASSES, random)
    _, advantages = _estimates(network, steps, rewards)
    _fit(network, steps, rewards, PASSES, random)
    return advantages, {name: values.numpy() for name, values in network.state_dict().items()}


@torch.no_grad()
def _estimates(
    network: nn.Module, steps: Tensor, rewards: Sequence[np.ndarray]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Every step's value, and each episode's advantages."""
    values = network(steps)[:, 0].numpy()
    by_episode = np.split(values, np.cumsum([len(earned) for earned in rewards])[:-1])
    return values, [
        gae(earned, expected, DISCOUNT, GAE_LAMBDA)
        for earned, expected in zip(rewards, by_episode, strict=True)
    ]


@torch.enable_grad()
def _fit(
    network: nn.Module, steps: Tensor, rewards: Sequence[np.ndarray], passes: int, random: np.random.Generator
) -> None:
    """Regression on TD(lambda) returns."""
    optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    updates = max(MIN_UPDATES, len(steps) // (PASSES * BATCH_STEPS))
    for _ in range(passes):
        values, advantages = _estimates(network, steps, rewards)
        returns = torch.tensor(values + np.concatenate(advantages), dtype=torch.float32)
        for rows in torch.tensor(random.integers(len(steps), size=(updates, BATCH_STEPS))):
            loss = (network(steps[rows])[:, 0] - returns[rows]).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
