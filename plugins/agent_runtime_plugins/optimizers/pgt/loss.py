"""The PGT loss (arXiv 2412.02125): -E log sigmoid(beta * (S(winner) - S(loser)))."""

import torch
from torch import Tensor
from torch.nn import functional

from agent_runtime.contracts import AgentRuntimeError, Preferences
from agent_runtime.learning import LatentScores


def margins(log_ratios: Tensor, preferences: Preferences) -> Tensor:
    return log_ratios[preferences.winners] - log_ratios[preferences.losers]


def loss_of_margins(gaps: Tensor, beta: float) -> Tensor:
    return -functional.logsigmoid(beta * gaps).mean()


def pgt_loss(log_ratios: Tensor, preferences: Preferences, beta: float) -> Tensor:
    loss = loss_of_margins(margins(log_ratios, preferences), beta)
    require_finite(loss)
    return loss


def pgt_gradient(scores: LatentScores, preferences: Preferences, beta: float) -> Tensor:
    """The loss's gradient in the latent, by the chain rule through each episode's S."""
    log_ratios = scores.log_ratios.clone().requires_grad_()
    with torch.enable_grad():
        [weights] = torch.autograd.grad(pgt_loss(log_ratios, preferences, beta), log_ratios)
    gradient = weights.to(scores.gradients) @ scores.gradients
    require_finite(gradient)
    return gradient


def require_finite(values: Tensor) -> None:
    if not values.isfinite().all():
        raise AgentRuntimeError(
            "The PGT loss or its gradient is not finite, so tuning stopped and no skill was stored. "
            "Check the backbone's output, or take smaller steps."
        )
