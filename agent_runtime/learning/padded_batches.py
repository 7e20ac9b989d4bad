"""Runs a policy over whole episodes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from agent_runtime.contracts.backbone import ActionDistribution, Backbone, Memory

MAX_THREADS = 8
Item = TypeVar("Item")
Result = TypeVar("Result")


class PaddedBatch:
    """Episodes of about one length, padded to go through the policy together.

    Each episode's features and actions are shaped (steps, ...), and `actions` is (episodes, steps, ...).
    """

    def __init__(self, backbone: Backbone, features: Sequence[Tensor], actions: Sequence[np.ndarray]) -> None:
        self._backbone = backbone
        self._features = pad_sequence(list(features), batch_first=True)
        self.actions = pad_sequence([torch.tensor(taken) for taken in actions], batch_first=True)
        blank = torch.tensor(backbone.blank_action).to(self.actions).expand_as(self.actions[:, :1])
        self._previous = torch.cat([blank, self.actions[:, :-1]], 1)
        lengths = torch.tensor([len(taken) for taken in actions])
        self.is_real = torch.arange(self.actions.shape[1]) < lengths[:, None]

    def act(self, latents: Tensor) -> ActionDistribution:
        """`latents` is shaped (episodes, latent_size)."""
        memory = self._backbone.initial_memory(len(latents))
        return self._backbone.act(self._features, self._previous, latents, memory)[0]

    def act_in(
        self, steps: slice, rows: Tensor, latents: Tensor, memory: Memory
    ) -> tuple[ActionDistribution, Memory]:
        """Over a span of some episodes, from the memory that they had before it."""
        return self._backbone.act(self._features[rows, steps], self._previous[rows, steps], latents, memory)

    def represent(self, latents: Tensor) -> Tensor:
        """Shaped (episodes, steps, size)."""
        memory = self._backbone.initial_memory(len(latents))
        return self._backbone.represent(self._features, self._previous, latents, memory)[0]

    def unpadded(self, by_step: Tensor) -> Tensor:
        """(episodes, steps) as float64, with 0 in the padding."""
        return torch.where(self.is_real, by_step, 0).double()

    def total(self, by_step: Tensor) -> Tensor:
        """From (episodes, steps) to (episodes,), leaving out the padding."""
        return self.unpadded(by_step).sum(1)


def micro_batches(backbone: Backbone, lengths: Sequence[int], max_steps: int) -> list[list[int]]:
    """The episodes' indices, longest first, in groups that hold at most `max_steps` once padded."""
    max_steps = backbone.micro_batch_steps or max_steps
    remaining = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    groups = []
    while remaining:
        count = max(1, max_steps // lengths[remaining[0]])
        groups.append(remaining[:count])
        del remaining[:count]
    return groups


def thread_map(backbone: Backbone, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """One item a thread: faster than sharing small matrices, and rounded alike on any number of cores.

    A large backbone's items go one by one, as their results are asked for.
    """
    if backbone.micro_batch_steps:
        return map(work, items)
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(
            min(threads, MAX_THREADS), initializer=torch.set_num_threads, initargs=(1,)
        ) as pool:
            return iter(list(pool.map(work, items)))
    finally:
        torch.set_num_threads(threads)
