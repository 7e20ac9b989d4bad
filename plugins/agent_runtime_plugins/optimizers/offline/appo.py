"""APPO in its practical form (Kang and Oh, 2025)."""

import math

import numpy as np
import torch
from torch import nn

from agent_runtime_plugins.optimizers.offline.actors import Draw, LatentActor, WholeActor
from agent_runtime_plugins.optimizers.offline.experience import Spans
from agent_runtime_plugins.optimizers.offline.networks import LEAKY
from agent_runtime_plugins.optimizers.offline.training import CriticTrainer, Figures, Material

LATENT_TEMPERATURE = 0.001
"""A whole policy's starts at 1. A latent's starts low, or a good skill would first be made random."""


class AppoTrainer(CriticTrainer):
    style = "squashed"
    slope = LEAKY

    def __init__(self, material: Material, actor: WholeActor | LatentActor) -> None:
        super().__init__(material, actor)
        first = 1 if isinstance(actor, WholeActor) else LATENT_TEMPERATURE
        self.log_temperature = nn.Parameter(torch.tensor(math.log(first)))
        self._entropy = actor.usual_entropy() if self.settings.entropy is None else self.settings.entropy

    def figures(self, random: np.random.Generator) -> Figures:
        length = self.settings.segment
        pairs = self.experience.draw_pairs(self.settings.segment_pairs, length, random)
        return self.losses(
            self.actor.draw(random), self.experience.spans(*pairs, length), int(random.integers(2))
        )

    def losses(self, draw: Draw, pairs: Spans, judge: int) -> Figures:
        """`judge` is the critic that the actor goes by."""
        experience, count = self.experience, len(draw.rows)
        rows = torch.cat([draw.rows, draw.rows, pairs.rows.flatten()])
        states, own = experience.states[rows], draw.actions.detach()
        values = self.critics(states, torch.cat([own, experience.actions(rows[count:])]))
        of_own, of_logged, along = values.split([count, count, pairs.rows.numel()], 1)
        gap = (of_own - of_logged).mean()
        expected = self.onward(pairs.rows) + self.signal[pairs.rows]
        residuals = ((along.unflatten(1, pairs.rows.shape) - expected) * pairs.mask).mean(-1)
        mismatch = residuals.diff().abs().mean()
        states = states[:count]
        figures = {
            "critic_loss": 2 * (self.settings.conservatism * gap + mismatch),  # The sum of the twins'.
            "value_loss": (self.value(states) - self.targets(states, own).amin(0)).square().mean(),
            "gap": gap,
        }
        if draw.entropies is not None:
            temperature, entropy = self.log_temperature.detach().exp(), draw.entropies.mean()
            figures |= {
                "actor_loss": -temperature * entropy - self.critics(states, draw.actions, judge).mean(),
                "temperature_loss": self.log_temperature * (entropy.detach() - self._entropy),
                "temperature": temperature,
                "entropy": entropy,
            }
        return figures
