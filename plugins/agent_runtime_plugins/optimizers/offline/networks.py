"""Plain networks. Copies, such as twin critics, are stacked so that one product serves them all."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from agent_runtime_plugins.optimizers.offline.experience import Experience
from agent_runtime_plugins.optimizers.offline.fused import Fused

LEAKY = 0.01


class Stack(nn.Module):
    """From (rows, inputs) to (copies, rows, outputs). It starts as `nn.Linear` layers would."""

    def __init__(self, copies: int, sizes: list[int], slope: float, dropout: float = 0) -> None:
        super().__init__()
        self.slope, self._dropout = slope, dropout
        self._layers: list[tuple[Tensor, ...]] = [
            tuple(
                nn.Parameter(torch.empty(copies, rows, outputs).uniform_(-1, 1) / inputs**0.5)
                for rows in (inputs, 1)
            )
            for inputs, outputs in pairwise(sizes)
        ]
        self.weights, self.biases = (nn.ParameterList(side) for side in zip(*self._layers, strict=True))

    def forward(self, hidden: Tensor, frozen_copy: int | None = None) -> Tensor:
        """With `frozen_copy`, that one alone runs, and only its input gets a gradient."""
        parameters = [one for layer in self._layers for one in layer]
        if frozen_copy is not None:
            parameters = [one.detach()[frozen_copy : frozen_copy + 1] for one in parameters]
        if not self._dropout:
            return Fused.apply(hidden, self.slope, *parameters)
        for index, (weight, bias) in enumerate(zip(parameters[::2], parameters[1::2], strict=True)):
            hidden = (
                functional.dropout(functional.leaky_relu(hidden, self.slope), self._dropout)
                if index
                else hidden
            )
            hidden = hidden @ weight + bias
        return hidden


class Critic(nn.Module):
    """A number for a state and an action. A discrete action may be a vector of probabilities."""

    def __init__(self, experience: Experience, copies: int, hidden: list[int], slope: float) -> None:
        super().__init__()
        self._is_discrete, seen, acted = (
            bool(experience.choices),
            len(experience.used),
            experience.action_size,
        )
        sizes = [seen, *hidden, 1 + acted] if self._is_discrete else [seen + acted, *hidden, 1]
        self.stack = Stack(copies, sizes, slope)

    def forward(self, states: Tensor, actions: Tensor, frozen_copy: int | None = None) -> Tensor:
        """Shaped (copies, ...), for inputs shaped (..., size)."""
        inputs = states if self._is_discrete else torch.cat([states, actions], -1)
        outputs = self.stack(inputs.flatten(0, -2), frozen_copy).unflatten(1, states.shape[:-1])
        if self._is_discrete:
            return outputs[..., 0] + (outputs[..., 1:] * actions).sum(-1)
        return outputs.squeeze(-1)


class Value(nn.Module):
    def __init__(self, experience: Experience, hidden: list[int], slope: float) -> None:
        super().__init__()
        self.stack = Stack(1, [len(experience.used), *hidden, 1], slope)

    def forward(self, states: Tensor) -> Tensor:
        return self.stack(states.flatten(0, -2)).view(states.shape[:-1])
