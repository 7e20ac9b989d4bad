"""What a policy makes of each observation, for linear models of value and reward to go by."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from agent_runtime.contracts.backbone import Backbone
from agent_runtime.contracts.episode import Episode
from agent_runtime.learning.padded_batches import PaddedBatch, micro_batches, thread_map
from agent_runtime.learning.scoring import micro_batch_steps

MAX_SIZE = 512


def represent(backbone: Backbone, episodes: Sequence[Episode], latent: np.ndarray) -> list[Tensor]:
    """For each episode, the backbone's `represent` of every observation, shaped (steps + 1, size).

    Longer vectors than `MAX_SIZE` are shortened, always by the same random projection.
    """

    @torch.no_grad()
    def represent_group(rows: list[int]) -> dict[int, Tensor]:
        features = [torch.tensor(episodes[row].features()) for row in rows]
        # The last observation has no action, so one stands in. Only the actions before it are read.
        actions = [np.concatenate([episodes[row].actions, episodes[row].actions[-1:]]) for row in rows]
        vectors = PaddedBatch(backbone, features, actions).represent(
            torch.tensor(latent).expand(len(rows), -1)
        )
        if vectors.shape[-1] > MAX_SIZE:
            vectors = _hashed(vectors, MAX_SIZE)
        return {row: vectors[index, : len(actions[index])].float() for index, row in enumerate(rows)}

    groups = micro_batches(backbone, [len(episode) + 1 for episode in episodes], micro_batch_steps(latent))
    by_row = {row: found[row] for found in thread_map(backbone, represent_group, groups) for row in found}
    return [by_row[row] for row in range(len(episodes))]


def _hashed(vectors: Tensor, size: int) -> Tensor:
    """Feature hashing: each value is added, with a random sign, to one of `size` sums."""
    random = torch.Generator().manual_seed(0)
    count = vectors.shape[-1]
    signs = 2 * torch.randint(2, (count,), generator=random) - 1
    sums = vectors.new_zeros(*vectors.shape[:-1], size)
    return sums.index_add_(-1, torch.randperm(count, generator=random) % size, vectors * signs)
