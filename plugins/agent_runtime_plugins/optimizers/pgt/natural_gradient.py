"""A natural-gradient step on the latent, as long as a KL allows."""

from collections.abc import Sequence

import torch
from torch import Tensor

from agent_runtime.contracts import Episode, Round
from agent_runtime.learning import KLLineSearch, LatentScorer, bisection_rule

LINE_SEARCH = KLLineSearch(bisection_rule, tolerance=1.25, max_probes=20)


def natural_direction(scores: Tensor, gradient: Tensor, damping: float) -> Tensor:
    """(F / f + damping I)⁻¹ gradient, where the Fisher matrix is F = RᵀR and f is its mean eigenvalue.

    `scores` is R, shaped (samples, latent_size). With less damping, steps run far along directions that
    the samples say little about.
    """
    samples, size = scores.shape
    mean_eigenvalue = torch.linalg.vector_norm(scores).square() / size
    if not mean_eigenvalue:
        return torch.zeros_like(gradient)
    if size <= samples:
        return torch.linalg.solve(scores.T @ scores / mean_eigenvalue + damping * torch.eye(size), gradient)
    # By Woodbury's identity, so that a long latent needs no matrix of its size squared.
    damped = scores @ scores.T + damping * mean_eigenvalue * torch.eye(samples, dtype=scores.dtype)
    return (gradient - scores.T @ torch.linalg.solve(damped, scores @ gradient)) / damping


def scale_to_kl(this_round: Round, probes: Sequence[Episode], step: Tensor, kl: float) -> tuple[float, float]:
    """By what to multiply `step` to move the policy by `kl` nats a step on `probes`, and the KL measured."""
    scorer = LatentScorer(this_round.backbone, probes, this_round.latent)
    reference = torch.tensor(this_round.latent)
    return LINE_SEARCH.run(lambda scale: scorer.mean_kl(scorer(reference + scale * step)), kl)
