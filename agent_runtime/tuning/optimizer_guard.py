"""Calls an optimizer, and trusts nothing that it gives."""

import logging
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple, get_args

import numpy as np
from pydantic_core import to_jsonable_python

from agent_runtime.config import MAX_EPISODES
from agent_runtime.contracts import (
    AgentRuntimeError,
    Backbone,
    Candidate,
    Optimizer,
    Round,
    Schedule,
    Task,
    World,
)
from agent_runtime.contracts.backbone import digest_of
from agent_runtime.contracts.errors import blaming
from agent_runtime.contracts.preferences import Pairing
from agent_runtime.contracts.weights import checked_weights
from agent_runtime.rollouts.latents import checked
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.tuning.preference_sources import BudgetSpentError
from latent_store import BankError

log = logging.getLogger(__name__)


class Answer(NamedTuple):
    """What plays next, the finite metrics, and whether the optimizer is done."""

    params: PolicyParams
    metrics: dict[str, float]
    is_final: bool = False


class Stopwatch:
    """Adds up the time spent in an optimizer."""

    seconds = 0.0

    @contextmanager
    def running(self, direction: int = 1) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self.seconds += direction * (time.perf_counter() - began)

    def paused(self) -> Any:
        return self.running(-1)


def schedule_of(optimizer: Optimizer, task: Task, world: World) -> Schedule:
    with blaming(_name(optimizer)):
        schedule = optimizer.schedule(task, world)
    if not isinstance(schedule, Schedule):
        raise AgentRuntimeError(
            f"{_name(optimizer)} gave {type(schedule).__name__} as its schedule, not a Schedule."
        )
    for key, least in (("rounds", 0), ("episodes", 0), ("episodes_per_start", 1), ("fewest_pairs", 0)):
        if not (isinstance(value := getattr(schedule, key), Integral) and int(value) >= least):
            raise AgentRuntimeError(
                f"{_name(optimizer)} scheduled {key}={value!r}. Give a whole number from {least}."
            )
    first = schedule.first_episodes
    if first is not None and not (isinstance(first, Integral) and first >= 2):
        raise AgentRuntimeError(
            f"{_name(optimizer)} scheduled first_episodes={first!r}. Give a whole number from 2."
        )
    if schedule.pairing not in get_args(Pairing):
        log.warning(
            "%s scheduled pairing=%r, and gets 'all'. The other is 'extremes'.",
            _name(optimizer),
            schedule.pairing,
        )
        return replace(schedule, pairing="all")
    return schedule


def settings_used(optimizer: Optimizer, this_round: Round) -> tuple[dict[str, Any], list[str]]:
    """With a warning for each that was given and is not used as given."""
    with blaming(_name(optimizer)):
        used = to_jsonable_python(dict(optimizer.settings_used(this_round)))
    given = optimizer.settings.model_dump(mode="json", include=optimizer.settings.model_fields_set)
    warnings = [
        f"{_name(optimizer)} "
        + (
            f"has no use for {key} in this run."
            if used.get(key) is None
            else f"uses {key}={used[key]}, not {value}."
        )
        for key, value in given.items()
        if value not in (None, used.get(key))
    ]
    return used, warnings


def to_play(optimizer: Optimizer, backbone: Backbone, latent: Any, count: Any, weights: Any) -> PolicyParams:
    asked = f"{_name(optimizer)} asked to play"
    if not (isinstance(count, Integral) and 0 <= int(count) <= MAX_EPISODES):
        raise AgentRuntimeError(f"{asked} {count!r} episodes. Ask for a whole number up to {MAX_EPISODES:,}.")
    return PolicyParams(
        checked(latent, backbone, f"{asked} a latent that"),
        None,
        checked_weights(weights, backbone, f"{asked} weights that"),
    )


def perturbations(
    optimizer: Optimizer,
    backbone: Backbone,
    state: Mapping[str, np.ndarray],
    count: int,
    random: np.random.Generator,
) -> np.ndarray | None:
    with blaming(_name(optimizer)):
        given = optimizer.perturbations(backbone, state, count, random)
        offsets = None if given is None else np.asarray(given, np.float32)
    expected = (count, backbone.latent_size)
    if offsets is not None and not (offsets.shape == expected and np.isfinite(offsets).all()):
        raise AgentRuntimeError(f"{_name(optimizer)} must give finite perturbations of the shape {expected}.")
    return offsets


def ask(optimizer: Optimizer, this_round: Round, params: PolicyParams, watch: Stopwatch) -> Answer:
    culprit = _name(optimizer)
    backbone = this_round.frozen
    candidate = None
    digests = {
        policy: policy.fingerprint if policy is backbone else digest_of(policy.module)
        for policy in (backbone, this_round.backbone)
    }
    try:
        with blaming(culprit, spared=(BankError, BudgetSpentError)), watch.running():
            candidate = optimizer.improve(this_round)
    except BudgetSpentError:
        log.warning(
            "%s asked for more episodes than the budget allows, so this round changes nothing.", culprit
        )
    if any(digest_of(policy.module) != digest for policy, digest in digests.items()):
        raise AgentRuntimeError(f"{culprit} changed the frozen backbone. Its result was discarded.")
    for kept in (this_round.state, this_round.persistent_state):
        _make_storable(kept, culprit)
    if candidate is None:
        return Answer(params, {})
    if not isinstance(candidate, Candidate):
        raise AgentRuntimeError(f"{culprit} returned {type(candidate).__name__}, not a Candidate or None.")
    with blaming(f"{culprit} gave a candidate that"):
        latent = checked(candidate.latent, backbone, f"{culprit} gave a latent that")
        given = params.weights if candidate.weights is None else candidate.weights
        weights = checked_weights(given, backbone, f"{culprit} gave weights that")
        for name, value in candidate.metrics.items():
            if math.prod(np.shape(value)) != 1:
                raise AgentRuntimeError(
                    f"{culprit} gave the metric {name!r} the shape {np.shape(value)}, not one number."
                )
        metrics = {str(name): float(value) for name, value in candidate.metrics.items()}
    finite = {name: value for name, value in metrics.items() if math.isfinite(value)}
    return Answer(PolicyParams(latent, None, weights), finite, bool(candidate.is_final))


def _make_storable(kept: dict[str, np.ndarray], culprit: str) -> None:
    for name, value in kept.items():
        with blaming(f"{culprit} keeps {name!r}, and making an array of it"):
            kept[name] = np.asarray(value)
        if not isinstance(name, str) or kept[name].dtype.kind not in "biuf":
            raise AgentRuntimeError(
                f"{culprit} keeps {name!r} in its state, which takes only arrays of numbers, by name."
            )


def _name(optimizer: Optimizer) -> str:
    return f"The optimizer {optimizer.name!r}"
