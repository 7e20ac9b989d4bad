"""The default's round: judge the last step by this round's play, and then undo it or take the next."""

import math
from collections.abc import Iterable, MutableMapping

import numpy as np

from agent_runtime.contracts import Candidate, Round
from agent_runtime.contracts.optimizer import ROUNDS_PER_STAGE
from agent_runtime_plugins.optimizers.pgt import latent_search

State = MutableMapping[str, np.ndarray]

COLLAPSE = -3.0
"""A round has collapsed if it scores this many standard errors below the one before."""
SHRINKAGE_AFTER_COLLAPSE = 1 / 3
SLOPE_RATE = 0.15
NEUTRAL_SLOPE = 0.3
"""Steps grow at a steeper slope than this. It is above 0 so that, where all is noise, they shrink."""
MAX_KL = 5.0
MAX_CHANGE = 20.0
"""Of any value in one step, over the start's largest. A nearly certain policy has no KL to stop it."""
MAX_SPREAD = 100.0
LAST_STEP_SHARE = 0.7
"""No round checks the last step, so it is shorter."""
CLEAR_GAIN = 2.0
"""In standard errors."""
LARGE_GAIN = 0.2
"""As a share of the score or, if that is larger, of its standard deviation."""


def improve(this_round: Round, first_kl: float, first_spread: float, may_leave_search: bool) -> Candidate:
    """`state` holds each round's scores, the last step and where it began, and `scale`.

    That is the length of steps, as a share of the first's. A KL grows as its square.
    """
    state = this_round.state
    latent = this_round.latent
    number = this_round.number
    is_search = this_round.episodes[0].perturbation is not None
    state.setdefault("start", latent)
    state.setdefault("scale", np.array(1.0))
    state[f"scores/{number}"] = np.array([episode.score for episode in this_round.episodes])
    if is_search and number == 1:
        state["unperturbed"] = np.array([e.score for e in this_round.episodes if not np.any(e.perturbation)])

    if is_search and may_leave_search and _search_has_failed(state, number):
        state.update(left_search=np.array(number), scale=np.array(1.0))
        state.pop("step", None)
        return Candidate(state["start"], {"search_dropped": 1})
    if "step" in state and _gain(state, [number - 1], [number]).z < COLLAPSE:
        state["scale"] = state["scale"] * SHRINKAGE_AFTER_COLLAPSE
        del state["step"]
        return Candidate(state["origin"], {"undone": 1})

    is_final = _is_plateau(state, number)
    is_last = number > 1 and (is_final or number == this_round.schedule.rounds)
    change, metrics = (
        _search_step(this_round, first_spread) if is_search else _gradient_step(this_round, first_kl)
    )
    if is_last:
        change = LAST_STEP_SHARE * change
    state.update(origin=latent, step=change)
    return Candidate(latent + change, metrics, is_final=is_final)


def _search_step(this_round: Round, first_spread: float) -> tuple[np.ndarray, dict[str, float]]:
    state = this_round.state
    metrics = {"spread": first_spread * float(state["scale"])}
    change, growth = latent_search.step(this_round.episodes, state.get("step"))
    state["scale"] = np.minimum(state["scale"] * growth, max(1, MAX_SPREAD / first_spread))
    return change, metrics


def _gradient_step(this_round: Round, first_kl: float) -> tuple[np.ndarray, dict[str, float]]:
    from agent_runtime_plugins.optimizers.pgt import policy_gradient  # Here, since it loads torch.

    state = this_round.state
    if np.ptp(state[f"scores/{this_round.number}"]) == 0:
        return np.zeros_like(this_round.latent), {}
    gradients = policy_gradient.gradients(this_round)
    metrics = {}
    if "step" in state and state["step"].any():
        metrics["slope"] = gradients.slope_along(state["step"])
        growth = 2 ** np.clip(SLOPE_RATE * (metrics["slope"] - NEUTRAL_SLOPE), -1, 1)
        state["scale"] = np.minimum(state["scale"] * growth, max(1, math.sqrt(MAX_KL / first_kl)))
    change, metrics["kl"] = policy_gradient.step(this_round, gradients, first_kl * float(state["scale"]) ** 2)
    limit = MAX_CHANGE * max(1, np.abs(state["start"]).max())
    return change / max(1, float(np.abs(change).max() / limit)), metrics


class _Gain:
    """Of later episodes over earlier ones."""

    def __init__(self, earlier: np.ndarray, later: np.ndarray) -> None:
        self.mean = later.mean() - earlier.mean()
        self.scale = max(abs(later.mean()), later.std())
        # With the pooled spread, since a few episodes that happen to tie have none of their own.
        self.error = np.concatenate([earlier, later]).std() * math.sqrt(1 / len(earlier) + 1 / len(later))
        self.z = self.mean / self.error if self.error else 0.0


def _gain(state: State, earlier: Iterable[int], later: Iterable[int]) -> _Gain:
    """Each side is a list of rounds."""
    return _Gain(*(np.concatenate([state[f"scores/{n}"] for n in rounds]) for rounds in (earlier, later)))


def _search_has_failed(state: State, number: int) -> bool:
    """It has the first stage to show a clear gain. Where luck hides that, a gradient does better."""
    if number != ROUNDS_PER_STAGE or not state["unperturbed"].size:
        return False
    return bool(_Gain(state["unperturbed"], state[f"scores/{number}"]).z < CLEAR_GAIN)


def _is_plateau(state: State, number: int) -> bool:
    """Whether the latest stage shows no clear gain on the one before, and rules out a large one."""
    first = number - 2 * ROUNDS_PER_STAGE + 1
    if number % ROUNDS_PER_STAGE or first <= state.get("left_search", 0):
        return False
    middle = first + ROUNDS_PER_STAGE
    gain = _gain(state, range(first, middle), range(middle, number + 1))
    return bool(gain.z < CLEAR_GAIN and gain.mean + 3 * gain.error < LARGE_GAIN * gain.scale)
