"""Adam on an objective, with its steps sized so that the policy moves by a given KL.

A learning rate means something different for every part, loss and backbone. A KL means the same for all,
so objectives can be compared at their defaults.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from torch import Tensor

from agent_runtime.contracts.errors import AgentRuntimeError
from agent_runtime.contracts.optimizer import Round
from agent_runtime.learning.batch import Batch
from agent_runtime.learning.dataset import PreferenceDataset
from agent_runtime.learning.held_out import held_out_metrics, train_test_split
from agent_runtime.learning.line_search import KLLineSearch, probe_rows, secant_rule
from agent_runtime.learning.policy import TrainablePolicy

MIN_PLATEAU_ROUND = 3
LINE_SEARCH = KLLineSearch(secant_rule, tolerance=1.2, max_probes=13)
INITIAL_LEARNING_RATE = 1e-3
KL_GROWTH_EXPONENT = 1.5
"""KL is taken to grow as this power of the steps: between a random walk's 1 and a straight line's 2."""
Penalty = Callable[[], Sequence[Tensor]]
"""The gradient of a further term of the loss, for each of the learner's parameters."""

log = logging.getLogger(__name__)


class ObjectiveLike(Protocol):
    """What `fit` uses of an `Objective`, which is built on this module."""

    name: ClassVar[str]
    needs_pairs: ClassVar[bool]
    needs_groups: ClassVar[bool]
    settings: Any

    def loss(self, batch: Batch) -> Tensor: ...

    def dataset_for(self, this_round: Round, learner: TrainablePolicy) -> PreferenceDataset: ...

    def kl_for(self, this_round: Round) -> float: ...


def fit(
    objective: ObjectiveLike,
    this_round: Round,
    learner: TrainablePolicy,
    datasets: Sequence[PreferenceDataset],
    penalty: Penalty | None = None,
) -> dict[str, float]:
    """Trains the learner, and returns metrics, or none if it did not move.

    Each step takes a batch of every dataset, weighed alike.
    """
    validation = _validate(objective, this_round, learner)
    metrics = _train(objective, this_round, learner, datasets, penalty, objective.settings.epochs)
    return metrics and validation | metrics


def _validate(objective: ObjectiveLike, this_round: Round, learner: TrainablePolicy) -> dict[str, float]:
    """For the plateau rule: an epoch without some starts, which is judged on those and then undone."""
    if not this_round.schedule.stops_at_plateau or this_round.number < MIN_PLATEAU_ROUND:
        return {}
    [random] = this_round.random.spawn(1)  # So that training itself draws as it would without this.
    training, held = train_test_split(this_round.episodes, this_round.preferences, random)
    if held is None:
        return {}
    seen, unseen = ([this_round.episodes[row] for row in part.rows] for part in (training, held))
    without = replace(this_round, episodes=seen, preferences=training.preferences, random=random)
    origin = [parameter.detach().clone() for parameter in learner.parameters.values()]
    has_moved = _train(objective, without, learner, [objective.dataset_for(without, learner)], None, 1)
    batch = learner.score(learner.dataset(unseen, held.preferences), with_gradients=False).batch
    for parameter, values in zip(learner.parameters.values(), origin, strict=True):
        parameter.data.copy_(values)
    return held_out_metrics(batch.log_ratios, held.preferences) if has_moved else {}


def _train(
    objective: ObjectiveLike,
    this_round: Round,
    learner: TrainablePolicy,
    datasets: Sequence[PreferenceDataset],
    penalty: Penalty | None,
    epochs: int,
) -> dict[str, float]:
    settings = objective.settings
    random = this_round.random
    loaders = [_endless_batches(objective, dataset, random) for dataset in datasets]
    epoch = max(len(_epoch(objective, dataset, random)) for dataset in datasets)
    steps = epochs * epoch
    parameters = list(learner.parameters.values())
    adam = torch.optim.Adam(parameters, settings.learning_rate or INITIAL_LEARNING_RATE)
    update = _Update(learner, datasets)
    kl = objective.kl_for(this_round)
    is_calibrated = settings.learning_rate is not None
    losses = []
    for _ in range(steps):
        terms = [_gradients(objective, learner, next(loader)) for loader in loaders]
        losses.append(np.mean([loss for loss, _ in terms]))
        extras = penalty() if penalty else [torch.zeros(())] * len(parameters)
        for index, parameter in enumerate(parameters):
            parameter.grad = torch.stack([gradients[index] for _, gradients in terms]).mean(0) + extras[index]
            if not parameter.grad.isfinite().all():
                raise _fault(objective, "a gradient that holds NaN or infinity")
        adam.step()
        if not is_calibrated and not update.is_zero():
            adam.param_groups[0]["lr"] *= update.scale_to(kl / steps**KL_GROWTH_EXPONENT)
            is_calibrated = True
    if update.is_zero():
        if steps:
            log.warning(
                "%r got no gradient for the part %r, so nothing changed.", objective.name, settings.train
            )
        return {}
    if settings.learning_rate is None:
        update.scale_to(kl)
    return {
        "loss": float(np.mean(losses[-epoch:])),
        "kl": update.kl(),
        "learning_rate": adam.param_groups[0]["lr"],
    }


def _epoch(
    objective: ObjectiveLike, dataset: PreferenceDataset, random: np.random.Generator
) -> list[np.ndarray]:
    size = objective.settings.batch_size
    if objective.needs_groups:
        return dataset.batches_of_groups(size, random)
    return dataset.batches(size, objective.needs_pairs, random)


def _endless_batches(
    objective: ObjectiveLike, dataset: PreferenceDataset, random: np.random.Generator
) -> Iterator[PreferenceDataset]:
    epochs = (_epoch(objective, dataset, random) for _ in count())
    return map(dataset.only, chain.from_iterable(epochs))


def _gradients(
    objective: ObjectiveLike, learner: TrainablePolicy, batch: PreferenceDataset
) -> tuple[float, list[Tensor]]:
    scored = learner.score(batch)
    with torch.enable_grad():
        loss = _checked_loss(objective, scored.batch)
    return float(loss.detach()), learner.gradients(scored, loss)


def _checked_loss(objective: ObjectiveLike, batch: Batch) -> Tensor:
    loss = objective.loss(batch)
    if not isinstance(loss, Tensor):
        raise _fault(objective, f"a {type(loss).__name__} as its loss, not a tensor")
    if loss.numel() != 1:
        raise _fault(objective, f"a loss of shape {tuple(loss.shape)}, not one number. Take its mean")
    if not loss.isfinite():
        raise _fault(objective, "a loss that is NaN or infinite")
    if not loss.requires_grad:
        raise _fault(
            objective, "a loss that does not depend on the policy. Build it from the batch's tensors"
        )
    return loss


def _fault(objective: ObjectiveLike, what: str) -> AgentRuntimeError:
    return AgentRuntimeError(f"The optimizer {objective.name!r} gave {what}. No skill was stored.")


class _Update:
    """The change in the learner's parameters since training began, which can be measured and scaled."""

    def __init__(self, learner: TrainablePolicy, datasets: Sequence[PreferenceDataset]) -> None:
        self._learner = learner
        self._parameters = list(learner.parameters.values())
        self._origin = [parameter.detach().clone() for parameter in self._parameters]
        self._probes: list[tuple[PreferenceDataset, dict]] = [
            (dataset.only(probe_rows(len(dataset), len(datasets))), {})
            for dataset in datasets
            if len(dataset)
        ]

    def is_zero(self) -> bool:
        return all(map(torch.equal, self._parameters, self._origin))

    def kl(self) -> float:
        """In nats a step."""
        batches = [self._learner.score(probe, False, memo=memo).batch for probe, memo in self._probes]
        return float(np.mean([float(batch.kl.sum() / batch.steps.sum()) for batch in batches]))

    @torch.no_grad()
    def scale_to(self, kl: float) -> float:
        """Returns the factor."""
        deltas = [
            parameter - origin for parameter, origin in zip(self._parameters, self._origin, strict=True)
        ]

        def kl_at(scale: float) -> float:
            if scale != 1:  # The search starts where the parameters are, and adding would only round them.
                for parameter, origin, delta in zip(self._parameters, self._origin, deltas, strict=True):
                    parameter.copy_(origin + scale * delta)
            return self.kl()

        return LINE_SEARCH.run(kl_at, kl).scale
