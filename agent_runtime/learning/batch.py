"""What a loss is computed from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


def _empty() -> Tensor:
    import torch

    return torch.empty(0)


@dataclass(frozen=True, eq=False)
class Batch:
    """Some of a round's episodes, under the policy in training.

    `winners`, `losers` and `margins` are shaped (pairs,). `mask`, `advantages` and the members named `step_`
    are (episodes, steps), with 0 after an episode's end. The rest are (episodes,), and summed over steps.
    """

    log_probs: Tensor
    reference_log_probs: Tensor
    """Under the policy that the round began with."""
    kl: Tensor
    """KL(reference || policy)."""
    steps: Tensor
    scores: Tensor
    verdicts: Tensor
    """1 for a good episode, -1 for a bad one, and 0 for neither."""
    winners: Tensor
    """Episode `winners[k]` is preferred to episode `losers[k]`."""
    losers: Tensor
    _: KW_ONLY
    groups: Tensor = field(default_factory=_empty)
    """Episodes with the same number here share their start. The numbers run from 0, with no gaps."""
    step_log_probs: Tensor = field(default_factory=_empty)
    step_reference_log_probs: Tensor = field(default_factory=_empty)
    step_rewards: Tensor = field(default_factory=_empty)
    read_advantages: Callable[[], Tensor] = field(default=_empty, repr=False)

    @property
    def mask(self) -> Tensor:
        """True for the steps that were played."""
        import torch

        return torch.arange(int(self.steps.max())) < self.steps[:, None]

    @property
    def advantages(self) -> Tensor:
        """As `step_advantages` gives them for the whole round. They are computed when first read."""
        return self.read_advantages()

    @property
    def log_ratios(self) -> Tensor:
        return self.log_probs - self.reference_log_probs

    @property
    def margins(self) -> Tensor:
        """For each preference, how much more the winner's log-probability has risen than the loser's."""
        return self.log_ratios[self.winners] - self.log_ratios[self.losers]
