"""A third-party optimizer for agent-runtime."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from agent_runtime.contracts import Batch, Objective, hookimpl

if TYPE_CHECKING:
    from torch import Tensor


class Hinge(Objective):
    """Pushes each winner ahead of its loser, until it leads by a margin."""

    name = "hinge"

    class Settings(Objective.Settings):
        margin: float = Field(default=5, gt=0, description="The lead that is enough, in nats.")

    def loss(self, batch: Batch) -> Tensor:
        return (self.settings.margin - batch.margins).relu().mean()


@hookimpl
def optimizers() -> list[type[Objective]]:
    return [Hinge]
