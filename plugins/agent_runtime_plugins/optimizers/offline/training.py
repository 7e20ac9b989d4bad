"""What the methods' steps have in common: one Adam, one backward pass, and a state that can be saved."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from agent_runtime_plugins.optimizers.offline.actors import LatentActor, Style, WholeActor
from agent_runtime_plugins.optimizers.offline.experience import Experience
from agent_runtime_plugins.optimizers.offline.networks import Critic, Value
from agent_runtime_plugins.optimizers.offline.teaching import Labels

Figures = dict[str, Tensor]
"""Those whose names end in `loss` are summed and made small. Each loss reaches its own network alone."""
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


@dataclass(frozen=True)
class Material:
    experience: Experience
    signal: Tensor
    """For each row, its reward or, for DPPO, its segment's score."""
    labels: Callable[[], Labels]
    settings: Any


class Trainer(nn.Module):
    style: ClassVar[Style]
    slope: ClassVar[float] = 0
    dropout: ClassVar[float] = 0

    def __init__(self, material: Material, actor: WholeActor | LatentActor) -> None:
        super().__init__()
        self.experience, self.signal, self.settings = material.experience, material.signal, material.settings
        self.actor = actor

    def figures(self, random: np.random.Generator) -> Figures:
        raise NotImplementedError

    def actor_share(self, done: float) -> float:
        """Of the actor's rate, when this share of all steps is done."""
        return 1

    def prepare(self, saved: dict[str, np.ndarray]) -> None:
        """Goes on from what `saved` gave, if that is not empty."""
        own = list(self.actor.parameters())
        rest = [one for one in self.parameters() if one.requires_grad and id(one) not in map(id, own)]
        self._adam = torch.optim.Adam([{"params": own}, {"params": rest}], self.settings.rate, fused=True)
        for name, parameter in self.named_parameters() if saved else ():
            parameter.data.copy_(torch.tensor(saved[name]))
            if f"{name}:step" in saved:
                self._adam.state[parameter] = {key: torch.tensor(saved[f"{name}:{key}"]) for key in _MOMENTS}

    def saved(self) -> dict[str, np.ndarray]:
        tensors: dict[str, Tensor] = dict(self.named_parameters())
        for name, parameter in self.named_parameters():
            tensors |= {f"{name}:{key}": one for key, one in self._adam.state.get(parameter, {}).items()}
        return {name: one.detach().numpy().copy() for name, one in tensors.items()}

    def step(self, random: np.random.Generator, done: float) -> Figures:
        self._adam.param_groups[0]["lr"] = self.settings.actor_rate * self.actor_share(done)
        figures = self.figures(random)
        self._adam.zero_grad()
        torch.autograd.backward([one for name, one in figures.items() if name.endswith("loss")])
        self._adam.step()
        return figures


class CriticTrainer(Trainer):
    """With twin critics, their slow copies and a value network."""

    def __init__(self, material: Material, actor: WholeActor | LatentActor) -> None:
        super().__init__(material, actor)
        hidden = [self.settings.width] * self.settings.depth
        self.critics = Critic(self.experience, 2, hidden, self.slope)
        self.targets = deepcopy(self.critics).requires_grad_(False)
        self.value = Value(self.experience, hidden, self.slope)
        self._followed = [[one.data for one in side.parameters()] for side in (self.targets, self.critics)]

    @torch.no_grad()
    def onward(self, rows: Tensor) -> Tensor:
        """The discounted value of what follows each transition, which is 0 after an end."""
        values = self.value(self.experience.states[rows + 1])
        return self.settings.discount * self.experience.goes_on[rows] * values

    def step(self, random: np.random.Generator, done: float) -> Figures:
        figures = super().step(random, done)
        torch._foreach_lerp_(self._followed[0], self._followed[1], self.settings.target_rate)
        return figures
