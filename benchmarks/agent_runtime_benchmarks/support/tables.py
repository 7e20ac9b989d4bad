"""Figures with intervals, and Markdown tables of them."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from agent_runtime.formats.figures import score
from agent_runtime.runs.statistics import estimate, paired_test


def change(before: Mapping[Any, float], after: Mapping[Any, float]) -> dict[str, Any]:
    """Paired by seed. The relative gain is None where the score before is not above 0."""
    gain = paired_test(before, after).gain
    start = estimate(list(before.values())).mean
    return {
        "before": start,
        "after": estimate(list(after.values())).mean,
        "gain": gain.mean,
        "interval": gain.interval,
        "relative": gain.mean / start if start > 0 else None,
    }


def is_better(figures: Mapping[str, Any]) -> bool:
    """Significantly. A skill compared with itself, as after a rejected candidate, has no interval."""
    return figures["interval"] is not None and figures["interval"][0] > 0


def is_worse(figures: Mapping[str, Any]) -> bool:
    return figures["interval"] is not None and figures["interval"][1] < 0


CHANGE_HEADINGS = ("Before", "After", "Gain [95% interval]", "Relative")


def change_columns(figures: Mapping[str, Any], metric: str) -> list[str]:
    return [
        score(figures["before"], None, metric),
        score(figures["after"], None, metric),
        score(figures["gain"], figures["interval"], metric, "+"),
        percent(figures["relative"]),
    ]


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:+.0%}"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def change_over_runs(before: Sequence[float], runs: Sequence[Sequence[float]]) -> dict[str, Any]:
    """Of several trainings' mean on each world. `each` has every training's own mean."""
    means = [fmean(scores) for scores in zip(*runs, strict=True)]
    return change(dict(enumerate(before)), dict(enumerate(means))) | {"each": [fmean(run) for run in runs]}
