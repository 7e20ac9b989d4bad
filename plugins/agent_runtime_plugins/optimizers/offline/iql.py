"""Implicit Q-learning (Kostrikov et al., 2021) and Inverse Preference Learning (Hejna and Sadigh, 2023)."""

import math

import numpy as np
import torch
from torch import Tensor

from agent_runtime_plugins.optimizers.offline.actors import Draw, LatentActor, WholeActor
from agent_runtime_plugins.optimizers.offline.experience import Spans
from agent_runtime_plugins.optimizers.offline.teaching import preference_loss
from agent_runtime_plugins.optimizers.offline.training import CriticTrainer, Figures, Material

MOST_WEIGHT = 100


class IqlTrainer(CriticTrainer):
    style = "cloning"

    def actor_share(self, done: float) -> float:
        return (1 + math.cos(math.pi * done)) / 2

    def figures(self, random: np.random.Generator) -> Figures:
        draw = self.actor.draw(random)
        return self.losses(draw) | {"critic_loss": self.critic_loss(draw.rows)}

    def losses(self, draw: Draw) -> Figures:
        """Of the value network and the actor."""
        states, settings = self.experience.states[draw.rows], self.settings
        advantages = self.targets(states, self.experience.actions(draw.rows)).amin(0) - self.value(states)
        sides = torch.where(advantages > 0, settings.expectile, 1 - settings.expectile)
        figures = {"value_loss": (sides * advantages.square()).mean()}
        if draw.log_probs is not None:
            weights = (settings.sharpness * advantages.detach()).exp().clamp(max=MOST_WEIGHT)
            figures |= {"actor_loss": -(weights * draw.log_probs).mean(), "weight": weights.mean()}
        return figures

    def critic_loss(self, rows: Tensor) -> Tensor:
        return (self.implied_rewards(rows) - self.signal[rows]).square().mean()

    def implied_rewards(self, rows: Tensor) -> Tensor:
        return self.critics(self.experience.states[rows], self.experience.actions(rows)) - self.onward(rows)


class IplTrainer(IqlTrainer):
    def __init__(self, material: Material, actor: WholeActor | LatentActor) -> None:
        super().__init__(material, actor)
        self._labels = material.labels()

    def figures(self, random: np.random.Generator) -> Figures:
        draw, labels = self.actor.draw(random), self._labels
        count = labels.batch_size(self.settings.segment_pairs, self.settings.segment)
        chosen = random.integers(len(labels), size=count)
        loss = self.labelled_loss(draw.rows, labels.spans(self.experience, chosen), labels.shares[chosen])
        return self.losses(draw) | {"critic_loss": loss}

    def labelled_loss(self, rows: Tensor, pairs: Spans, shares: Tensor) -> Tensor:
        rewards = self.implied_rewards(torch.cat([rows, pairs.rows.flatten()]))
        unlabelled, labelled = rewards[:, : len(rows)], rewards[:, len(rows) :].unflatten(1, pairs.rows.shape)
        labelled = labelled * pairs.mask
        size = (unlabelled.square().mean() + labelled.square().mean() / pairs.mask.mean()) / 2
        return preference_loss(labelled.sum(-1), shares) / 2 + self.settings.shrinkage * size
