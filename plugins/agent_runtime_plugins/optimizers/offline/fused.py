"""A stack's two passes on a CPU, with all but the matrix products done in one sweep a layer.

At these sizes PyTorch's own biases, activations and single outputs take as long as the products do.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

_kernel = numba.njit(cache=True, fastmath={"reassoc", "contract", "nsz"}, nogil=True)


@_kernel
def _activate(hidden: np.ndarray, bias: np.ndarray, slope: np.float32) -> None:
    for copy in range(hidden.shape[0]):
        for row in range(hidden.shape[1]):
            values, shifts = hidden[copy, row], bias[copy, 0]
            for unit in range(len(values)):
                value = values[unit] + shifts[unit]
                values[unit] = value if value > 0 else slope * value


@_kernel
def _single_output(hidden: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    outputs = np.empty((hidden.shape[0], hidden.shape[1], 1), np.float32)
    for copy in range(hidden.shape[0]):
        for row in range(hidden.shape[1]):
            values, weights, total = hidden[copy, row], weight[copy], bias[copy, 0, 0]
            for unit in range(len(values)):
                total += values[unit] * weights[unit]
            outputs[copy, row, 0] = total
    return outputs


@_kernel
def _back_through_activation(gradient: np.ndarray, hidden: np.ndarray, slope: np.float32) -> np.ndarray:
    """In place. Returns the bias's gradient."""
    of_bias = np.zeros((hidden.shape[0], 1, hidden.shape[2]), np.float32)
    for copy in range(hidden.shape[0]):
        for row in range(hidden.shape[1]):
            values, slopes, sums = hidden[copy, row], gradient[copy, row], of_bias[copy, 0]
            for unit in range(len(values)):
                slopes[unit] *= np.float32(1) if values[unit] > 0 else slope
                sums[unit] += slopes[unit]
    return of_bias


@_kernel
def _back_from_single_output(gradient: np.ndarray, hidden: np.ndarray, weight: np.ndarray) -> tuple:
    """The gradients of `hidden` and of the weight."""
    of_hidden, of_weight = np.empty_like(hidden), np.zeros_like(weight)
    for copy in range(hidden.shape[0]):
        for row in range(hidden.shape[1]):
            values, weights, share = hidden[copy, row], weight[copy], gradient[copy, row, 0]
            slopes, sums = of_hidden[copy, row], of_weight[copy]
            for unit in range(len(values)):
                sums[unit] += share * values[unit]
                slopes[unit] = share * weights[unit]
    return of_hidden, of_weight


class Fused(torch.autograd.Function):
    """`apply(inputs, slope, weight, bias, weight, bias, ...)`, with two layers or more."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, slope: float, *parameters: Tensor) -> Tensor:
        weights, biases = ([one.detach() for one in parameters[side::2]] for side in (0, 1))
        layers, rate = [inputs.detach().expand(len(weights[0]), -1, -1)], np.float32(slope)
        for weight, bias in zip(weights[:-1], biases, strict=False):
            layers.append(torch.bmm(layers[-1], weight))
            _activate(layers[-1].numpy(), bias.numpy(), rate)
        context.kept = layers, weights, rate
        if weights[-1].shape[-1] > 1:
            return torch.baddbmm(biases[-1], layers[-1], weights[-1])
        return torch.from_numpy(
            _single_output(layers[-1].numpy(), weights[-1].flatten(1).numpy(), biases[-1].numpy())
        )

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (layers, weights, rate), (wants_inputs, _, wants_weights, *_) = context.kept, context.needs_input_grad
        gradient = gradient.contiguous()
        found: list[Tensor | None] = [gradient.sum(1, keepdim=True)]
        for index in reversed(range(len(weights))):
            hidden, weight = layers[index], weights[index]
            if index and weight.shape[-1] == 1:
                arrays = _back_from_single_output(gradient.numpy(), hidden.numpy(), weight.flatten(1).numpy())
                gradient = torch.from_numpy(arrays[0])
                found.append(torch.from_numpy(arrays[1][..., None]))
            else:
                found.append(torch.bmm(hidden.mT, gradient) if wants_weights else None)
                gradient = torch.bmm(gradient, weight.mT) if index or wants_inputs else gradient
            if index:
                found.append(
                    torch.from_numpy(_back_through_activation(gradient.numpy(), hidden.numpy(), rate))
                )
        return gradient.sum(0) if wants_inputs else None, None, *reversed(found)
