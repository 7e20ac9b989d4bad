"""The `pairwise` update: one natural-gradient step on the PGT loss, as long as a KL budget allows."""

import torch
from torch import Tensor

from agent_runtime.contracts import Candidate, Preferences, Round
from agent_runtime.learning import (
    LatentScorer,
    LatentScores,
    held_out_metrics,
    probe_rows,
    train_test_split,
)
from agent_runtime_plugins.optimizers.pgt.loss import pgt_gradient
from agent_runtime_plugins.optimizers.pgt.natural_gradient import natural_direction, scale_to_kl

DAMPING = 10.0


def improve(this_round: Round, kl: float) -> Candidate | None:
    """`kl` is in nats a step."""
    backbone = this_round.backbone
    episodes = this_round.episodes
    reference = torch.tensor(this_round.latent)
    scorer = LatentScorer(backbone, episodes, this_round.latent)
    scores = scorer(reference, with_gradients=True, with_kl=False)
    direction = _descent(scores, this_round.preferences)
    if not direction.any():
        return None
    unit = direction / direction.norm()
    probes = [episodes[row] for row in probe_rows(len(episodes))]
    length, measured = scale_to_kl(this_round, probes, unit, kl)
    step = length * unit
    metrics = _validate(this_round, scorer, scores, length) | {"kl": measured}
    return Candidate((reference + step).float().numpy(), metrics)


def _descent(scores: LatentScores, preferences: Preferences) -> Tensor:
    """At the reference every margin is 0, so beta would only scale the gradient."""
    return -natural_direction(scores.gradients, pgt_gradient(scores, preferences, beta=1), DAMPING)


def _validate(
    this_round: Round, scorer: LatentScorer, scores: LatentScores, length: float
) -> dict[str, float]:
    """Held-out metrics of a step as long as the real one, taken without the held-out starts."""
    training, held = train_test_split(this_round.episodes, this_round.preferences, this_round.random)
    if held is None:
        return {}
    seen = LatentScores(
        scores.log_ratios[training.rows], scores.kl[training.rows], scores.gradients[training.rows]
    )
    direction = _descent(seen, training.preferences)
    latent = torch.tensor(this_round.latent) + length * torch.nn.functional.normalize(direction, dim=0)
    return held_out_metrics(scorer.subset(held.rows)(latent, with_kl=False).log_ratios, held.preferences)
