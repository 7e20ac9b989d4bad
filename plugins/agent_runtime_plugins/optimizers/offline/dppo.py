"""Direct Preference-based Policy Optimization (An et al., 2023), which has no reward and no critic."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from agent_runtime_plugins.optimizers.offline.actors import WholeActor
from agent_runtime_plugins.optimizers.offline.experience import Spans
from agent_runtime_plugins.optimizers.offline.training import Figures, Trainer

TEMPERATURE = 0.1
ACTION_RANGE = 2


class DppoTrainer(Trainer):
    style = "plain"
    dropout = 0.25

    def learn(self, random: np.random.Generator) -> Figures:
        length = self.settings.segment
        episodes, starts = self.experience.draw_pairs(self.settings.segment_pairs, length, random)
        segments = self.experience.spans(episodes.flatten(), starts.flatten(), length)
        assert isinstance(self.actor, WholeActor)
        own = self.actor.at(segments.rows.flatten()).actions.unflatten(0, segments.rows.shape)
        return self.learn_from(own, segments)

    def learn_from(self, own: Tensor, segments: Spans) -> Figures:
        """Every two of the segments are a pair, in the order of their scores."""
        logged, mask = map(torch.from_numpy, (self.experience.actions(segments.rows), segments.mask))
        gaps = torch.linalg.vector_norm(own - logged, dim=-1) / ACTION_RANGE
        distances = (gaps * mask).sum(-1) / mask.sum(-1)
        scores = self.signal[segments.rows[:, 0]]
        is_better = torch.from_numpy(scores[:, None] > scores)
        losses = softplus((distances[:, None] - self.settings.conservatism * distances) / TEMPERATURE)
        loss = (losses * is_better).sum() / is_better.sum().clamp(min=1)
        loss.backward()
        return {"actor_loss": loss.item(), "distance": distances.mean().item()}
