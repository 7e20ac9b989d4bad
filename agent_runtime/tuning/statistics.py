"""95% intervals, and the test that decides a promotion."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

Interval = tuple[float, float]
_TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    mean: float
    interval: Interval | None
    """None for a mean of one episode."""


@dataclass(frozen=True)
class Comparison:
    pairs: int
    gain: Estimate
    p_value: float
    """One-sided: how often a skill that is no better would seem this much better."""


def estimate(scores: Sequence[float], is_share: bool = False) -> Estimate:
    """Student's interval for a mean, or Wilson's for a share of successes."""
    from scipy import special

    count, mean = len(scores), float(np.mean(scores))
    if is_share:
        z = float(special.ndtri(1 - _TAIL))
        centre = (mean * count + z * z / 2) / (count + z * z)
        reach = z * math.sqrt(count * mean * (1 - mean) + z * z / 4) / (count + z * z)
        return Estimate(mean, (max(0.0, min(mean, centre - reach)), min(1.0, max(mean, centre + reach))))
    if count < 2:
        return Estimate(mean, None)
    reach = float(special.stdtrit(count - 1, 1 - _TAIL)) * _standard_error(scores)
    return Estimate(mean, (mean - reach, mean + reach))


def estimate_over(groups: Sequence[Sequence[float]]) -> Estimate:
    """The mean of fixed groups' means, each measured a few times, with Welch and Satterthwaite's interval."""
    from scipy import special

    mean = float(np.mean([np.mean(group) for group in groups]))
    if min(map(len, groups)) < 2:
        return Estimate(mean, None)
    shares = np.array([(_standard_error(group) / len(groups)) ** 2 for group in groups])
    if not shares.any():
        return Estimate(mean, (mean, mean))
    freedom = shares.sum() ** 2 / (shares**2 / [len(group) - 1 for group in groups]).sum()
    reach = float(special.stdtrit(freedom, 1 - _TAIL)) * math.sqrt(shares.sum())
    return Estimate(mean, (mean - reach, mean + reach))


def compare(before: Mapping[int, float], after: Mapping[int, float]) -> Comparison:
    """A paired t-test on scores by position. An episode whose partner was lost is left out."""
    from scipy import special

    gains = [after[position] - before[position] for position in sorted(before.keys() & after.keys())]
    gain = estimate(gains)
    if len(set(gains)) > 1:
        p_value = float(special.stdtr(len(gains) - 1, -gain.mean / _standard_error(gains)))
    else:  # With no spread there is no t, so this is the sign test.
        p_value = 0.5 ** len(gains) if gain.mean > 0 else 1.0
    return Comparison(len(gains), gain, p_value)


def sign_test(wins: int, losses: int) -> float:
    """One-sided: how often a fair coin would give at least this many wins."""
    count = wins + losses
    return sum(math.comb(count, heads) for heads in range(wins, count + 1)) / 2**count


def _standard_error(values: Sequence[float]) -> float:
    return float(np.std(values, ddof=1)) / math.sqrt(len(values))
