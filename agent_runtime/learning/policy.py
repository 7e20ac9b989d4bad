"""A policy in training."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from types import MappingProxyType
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from agent_runtime.contracts.aliases import Aliased
from agent_runtime.contracts.backbone import Backbone
from agent_runtime.contracts.episode import Episode
from agent_runtime.contracts.observations import select
from agent_runtime.contracts.optimizer import Candidate, Round
from agent_runtime.contracts.preferences import Preferences
from agent_runtime.contracts.weights import Weights, with_weights
from agent_runtime.learning.advantages import step_advantages
from agent_runtime.learning.batch import Batch
from agent_runtime.learning.dataset import Experience, PreferenceDataset
from agent_runtime.learning.padded_batches import PaddedBatch, micro_batches, thread_map
from agent_runtime.learning.parts import TrainableParams, as_stored, trainable_params
from agent_runtime.learning.scoring import MicroBatch, in_episode_order

MICRO_BATCH_STEPS = 1024
PROBE_STEPS = 8


@dataclass(frozen=True, eq=False)
class ScoredBatch:
    """A batch, and the way back from it to the parameters."""

    batch: Batch
    graphs: list[tuple[list[int], Callable[[], tuple[Tensor, Tensor]]]]
    """For each micro-batch, its rows, and what gives their log-probabilities by step and their KL."""


class TrainablePolicy(Aliased):
    """A policy with one trainable part, whose tensors are `parameters`. The round's backbone is unchanged."""

    def __init__(
        self, this_round: Round, part: str, rank: int | None = None, weights: Weights | None = None
    ) -> None:
        """It begins with the round's latent, and with the round's weights unless others are given."""
        self._round = this_round
        start = this_round.weights if weights is None else weights
        self._reference = this_round.backbone if weights is None else with_weights(this_round.frozen, start)
        self._latent = torch.tensor(this_round.latent)
        self._reference_latent = torch.tensor(this_round.latent)
        episode = max(this_round.episodes, key=len)
        first_steps = slice(min(PROBE_STEPS, len(episode)))
        self._probe = select(episode.observations(), first_steps), episode.actions[first_steps]
        if part == "latent":
            self._params = TrainableParams(self._reference, {}, start)
            self.parameters = {"latent": self._latent.requires_grad_()}
        else:
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(int(this_round.random.integers(2**63)))
                self._params = trainable_params(this_round.frozen, start, part, rank, self._with_gradient)
            self.parameters = self._params.trained
        self.uses_features = (part == "latent" and weights is None) or self._perceives_alike()
        """Whether the episodes' cached features hold throughout training."""

    def dataset(self, episodes: Sequence[Episode], preferences: Preferences) -> PreferenceDataset:
        this_round = self._round

        @cache
        def advantages() -> Sequence[np.ndarray]:
            return step_advantages(this_round.backbone, episodes, this_round.latent, this_round.task.horizon)

        def advantages_of(row: int) -> np.ndarray:
            return advantages()[row]

        return PreferenceDataset(
            [partial(self._inputs, episode) for episode in episodes],
            [episode.actions for episode in episodes],
            np.array([episode.score for episode in episodes]),
            preferences.verdicts(len(episodes)),
            preferences,
            experience=[
                Experience(episode.seed, episode.rewards, partial(advantages_of, row))
                for row, episode in enumerate(episodes)
            ],
        )

    def candidate(self, metrics: Mapping[str, float]) -> Candidate:
        trained = {key: as_stored(key, tensor) for key, tensor in self._params.trained.items()}
        return Candidate(self._latent.detach().numpy().copy(), metrics, {**self._params.fixed, **trained})

    def score(
        self,
        lesson: PreferenceDataset,
        with_gradients: bool = True,
        reference: Backbone | None = None,
        memo: dict | None = None,
    ) -> ScoredBatch:
        """All of a dataset's episodes at once, so give it a batch's worth.

        The reference is the policy that training began with, unless another is given. A `memo` that is
        passed again with the same dataset spares running that a second time.
        """
        dataset = lesson  # The keyword keeps its released name.
        memo = {} if memo is None else memo
        if "micro_batches" not in memo:
            memo["micro_batches"] = self._micro_batches(dataset, reference or self._reference)
        parts: list[MicroBatch] = memo["micro_batches"]
        latent = self._latent if dataset.latent is None else torch.tensor(dataset.latent)

        def forward(part: MicroBatch, with_graph: bool) -> tuple[Tensor, Tensor, Tensor]:
            with torch.set_grad_enabled(with_graph):
                return part.score(self._params.policy, latent.expand(len(part.rows), -1))

        # A large backbone's micro-batches are run again for their gradients, so that one graph is ever held.
        backbone = self._round.frozen
        keeps_graphs = not backbone.micro_batch_steps
        results = list(
            thread_map(backbone, partial(forward, with_graph=with_gradients and keeps_graphs), parts)
        )
        log_probs, kl, reference_log_probs = (
            in_episode_order(parts, values) for values in zip(*results, strict=True)
        )
        log_probs.requires_grad_(with_gradients)
        with torch.enable_grad():
            totals = log_probs.sum(1)
        given = dataset.reference_log_probs
        experience = dataset.experience or ()
        batch = Batch(
            log_probs=totals,
            reference_log_probs=reference_log_probs.sum(1) if given is None else torch.tensor(given),
            kl=kl.requires_grad_(with_gradients),
            steps=torch.tensor([len(taken) for taken in dataset.actions]),
            scores=torch.tensor(dataset.scores),
            verdicts=torch.tensor(dataset.verdicts),
            winners=torch.tensor(dataset.preferences.winners),
            losers=torch.tensor(dataset.preferences.losers),
            groups=torch.tensor(dataset.groups()),
            step_log_probs=log_probs,
            step_reference_log_probs=reference_log_probs,
            step_rewards=_padded([played.rewards for played in experience]),
            read_advantages=lambda: _padded([played.advantages() for played in experience]),
        )

        @torch.enable_grad()
        def graph_of(index: int) -> tuple[Tensor, Tensor]:
            log_probs, kl, _ = results[index] if keeps_graphs else forward(parts[index], with_graph=True)
            return log_probs, kl

        return ScoredBatch(batch, [(part.rows, partial(graph_of, index)) for index, part in enumerate(parts)])

    def gradients(self, scored: ScoredBatch, loss: Tensor) -> list[Tensor]:
        """Of a loss on the batch, for each of `parameters`. The micro-batches go backward in parallel."""
        leaves = [scored.batch.step_log_probs, scored.batch.kl]
        by_step, by_kl = torch.autograd.grad(loss, leaves, materialize_grads=True)

        def backward(micro_batch: tuple[list[int], Callable[[], tuple[Tensor, Tensor]]]) -> Sequence[Tensor]:
            rows, graph = micro_batch
            log_probs, kl = graph()
            weights = [by_step[rows, : log_probs.shape[1]], by_kl[rows]]
            return torch.autograd.grad(
                [log_probs, kl], [*self.parameters.values()], weights, materialize_grads=True
            )

        totals = [torch.zeros_like(parameter) for parameter in self.parameters.values()]
        for shares in thread_map(self._round.frozen, backward, scored.graphs):
            for total, share in zip(totals, shares, strict=True):
                total += share
        return totals

    def _micro_batches(self, dataset: PreferenceDataset, reference: Backbone) -> list[MicroBatch]:
        backbone = self._round.frozen
        latent = self._reference_latent if dataset.latent is None else torch.tensor(dataset.latent)
        return [
            MicroBatch(
                rows=rows,
                inputs=[dataset.inputs[row] for row in rows],
                actions=[dataset.actions[row] for row in rows],
                are_features=self.uses_features,
                reference=reference,
                reference_latent=latent,
                keeps_tensors=not backbone.micro_batch_steps,
            )
            for rows in micro_batches(backbone, [len(taken) for taken in dataset.actions], MICRO_BATCH_STEPS)
        ]

    def _inputs(self, episode: Episode) -> Any:
        return select(episode.features() if self.uses_features else episode.observations(), slice(-1))

    def _with_gradient(self, policy: Backbone, tensors: dict[str, Tensor]) -> list[str]:
        """Prompt encoders, and a perception that passes on no gradient, are so left out."""
        observations, actions = self._probe
        with torch.enable_grad():
            for tensor in tensors.values():
                tensor.requires_grad_()
            probe = PaddedBatch(policy, [policy.perceive(observations)], [actions])
            total = probe.act(self._reference_latent[None]).log_prob(probe.actions).sum()
            found = (
                torch.autograd.grad(total, [*tensors.values()], allow_unused=True)
                if total.requires_grad
                else ()
            )
        for tensor in tensors.values():
            tensor.requires_grad_(False)
        return [name for name, gradient in zip(tensors, found, strict=False) if gradient is not None]

    @torch.no_grad()
    def _perceives_alike(self) -> bool:
        """Tried with the parameters scrambled, since a gradient would miss a use that is not smooth."""
        cached = self._round.backbone.perceive(self._probe[0])
        is_alike = torch.equal(cached, self._reference.perceive(self._probe[0]))
        saved = [tensor.clone() for tensor in self.parameters.values()]
        noise = torch.Generator().manual_seed(0)
        for tensor in self.parameters.values():
            tensor.add_(torch.randn(tensor.shape, generator=noise).to(tensor))
        is_alike &= torch.equal(cached, self._params.policy.perceive(self._probe[0]))
        for tensor, values in zip(self.parameters.values(), saved, strict=True):
            tensor.copy_(values)
        return is_alike

    # The released name of a member.
    lesson = dataset
    _aliases = MappingProxyType({"lesson": "dataset"})


def _padded(by_episode: Sequence[np.ndarray]) -> Tensor:
    tensors = [torch.tensor(values, dtype=torch.float64) for values in by_episode]
    return pad_sequence(tensors, batch_first=True) if tensors else torch.empty(0)
