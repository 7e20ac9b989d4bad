"""What `compare` measures, and how it is summed up."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from agent_runtime.contracts import Split
from agent_runtime.formats.figures import counted
from agent_runtime.requests.fields import SourceName
from agent_runtime.runs.statistics import Estimate, Interval, clipped, estimate, estimate_over
from agent_runtime.tuning.rounds import RoundReport


@dataclass(frozen=True)
class ComparisonTerms:
    """The same for every optimizer."""

    seeds: list[int]
    rounds: int
    episodes: int
    budget: int
    eval_episodes: int
    source: SourceName
    sequential: bool
    shifted: bool
    """Whether tasks that have a shifted variant are measured on that too."""


@dataclass(frozen=True)
class EvalResult:
    """Its intervals are over episodes."""

    task: str
    split: Split
    untuned: float
    mean: float
    interval: Interval | None
    gain: float
    gain_interval: Interval | None


@dataclass(frozen=True)
class ArmRun:
    """One optimizer's tuning of one task with one seed, and how the tasks stood after it."""

    optimizer: str
    seed: int
    task: str
    readings: list[EvalResult]
    seconds: float
    episodes: int
    skill_bytes: int
    lasting_bytes: int
    metrics: dict[str, float]
    ran: bool = True
    """False if the budget let it finish no round."""
    note: str = ""
    """Why it changed nothing, or did less than all its rounds."""
    rounds: list[RoundReport] = field(default_factory=list)


@dataclass(frozen=True)
class Score:
    """Its intervals are over training seeds or, with only one, over episodes."""

    optimizer: str
    task: str
    after: str
    """The task that was tuned last. It differs from `task` only in a sequence."""
    split: Split
    metric: str
    untuned: float
    mean: float
    interval: Interval | None
    gain: float
    gain_interval: Interval | None
    gains: list[float]
    """For each seed."""
    ran: bool = True
    """False if the optimizer finished no round on any seed, so that these figures are only the prompt's."""


@dataclass(frozen=True)
class Summary:
    """Of one optimizer on one split, at the end. Changes are shares of each task's untuned score."""

    optimizer: str
    split: Split
    relative_gain: Estimate | None
    """None if the optimizer did not run on some task, or if no task's untuned score is above 0.

    Tasks whose untuned score is not above 0 are left out.
    """
    forgetting: Estimate | None
    """In a sequence: what the tasks but the last have lost since each was tuned."""


@dataclass(frozen=True)
class Cost:
    """For one task. The time is a median, so that one slow import does not count, and the rest are means."""

    optimizer: str
    seconds: float
    episodes: float
    skill_bytes: float
    lasting_bytes: float
    """What the optimizer keeps for later tasks, shared out among those that it has learnt."""


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns."""

    tasks: list[str]
    terms: ComparisonTerms
    settings: dict[str, dict[str, Any]]
    """By optimizer."""
    scores: list[Score]
    summaries: list[Summary]
    costs: list[Cost]
    turns: list[ArmRun]
    lost: int
    notes: list[str] = field(default_factory=list)
    """Where an optimizer's own schedule was replaced, or it did less than it was given to do."""
    provenance: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By task."""

    def final(self) -> list[Score]:
        last = self.tasks[-1]
        return [score for score in self.scores if score.after == last or not self.terms.sequential]


def summed_up(
    terms: ComparisonTerms,
    metrics: Mapping[str, str],
    settings: dict[str, dict[str, Any]],
    turns: Sequence[ArmRun],
    lost: int,
) -> Comparison:
    """`metrics` is by task, in order."""
    tasks = list(metrics)
    grouped = dict[tuple[str, str, str, Split], list[EvalResult]]()
    for turn in turns:
        for reading in turn.readings:
            grouped.setdefault((reading.task, turn.optimizer, turn.task, reading.split), []).append(reading)
    keys = [key for key in product(tasks, settings, tasks, ("id", "ood")) if key in grouped]
    ran = {(turn.optimizer, turn.task) for turn in turns if turn.ran}
    scores = [_score(key[1], key[2], metrics[key[0]], grouped[key], key[1:3] in ran) for key in keys]
    summaries = [
        _summary(
            [score for score in scores if (score.optimizer, score.split) == (label, split)],
            tasks,
            terms.sequential,
        )
        for split in dict.fromkeys(score.split for score in scores)
        for label in settings
    ]
    costs = [
        _cost([turn for turn in turns if turn.optimizer == label], tasks, terms.sequential)
        for label in settings
    ]
    remarks = Counter((turn.optimizer, turn.task, turn.note) for turn in turns if turn.note)
    notes = [
        f"{label} on {task}, with {count} of {counted(len(terms.seeds), 'seed')}: {note}"
        for (label, task, note), count in remarks.items()
    ]
    return Comparison(tasks, terms, settings, scores, summaries, costs, list(turns), lost, notes)


def _score(optimizer: str, after: str, metric: str, readings: Sequence[EvalResult], ran: bool) -> Score:
    first = readings[0]
    gains = [reading.gain for reading in readings]
    score = _over_seeds([Estimate(reading.mean, reading.interval) for reading in readings])
    gain = _over_seeds([Estimate(reading.gain, reading.gain_interval) for reading in readings])
    if metric == "success":
        score = clipped(score, 0, 1)
        gain = clipped(gain, -1, 1)
    untuned = _mean(reading.untuned for reading in readings)
    figures = (untuned, score.mean, score.interval, gain.mean, gain.interval if ran else None, gains)
    return Score(optimizer, first.task, after, first.split, metric, *figures, ran)


def _over_seeds(figures: Sequence[Estimate]) -> Estimate:
    """Seeds that agree exactly, or a single one, show no spread. The episodes' own is then all there is."""
    overall = estimate([figure.mean for figure in figures])
    intervals = [figure.interval for figure in figures if figure.interval]
    if overall.interval or not intervals:
        return overall
    return Estimate(overall.mean, (min(low for low, _ in intervals), max(high for _, high in intervals)))


def _summary(scores: Sequence[Score], tasks: list[str], sequential: bool) -> Summary:
    if not all(score.ran for score in scores):
        return Summary(scores[0].optimizer, scores[0].split, None, None)
    relative = {
        (score.task, score.after): np.array(score.gains) / score.untuned
        for score in scores
        if score.untuned > 0
    }
    scaled = [task for task in tasks if (task, task) in relative]
    final = {task: relative[task, tasks[-1] if sequential else task] for task in scaled}
    lost = [relative[task, task] - final[task] for task in scaled if task != tasks[-1]]
    gain = over_tasks(list(final.values()), sequential) if final else None
    forgetting = over_tasks(lost, sequential) if sequential and lost else None
    return Summary(scores[0].optimizer, scores[0].split, gain, forgetting)


def over_tasks(rows: Sequence[np.ndarray], sequential: bool) -> Estimate:
    """A row is a task's value for each seed. In a sequence, a seed's tasks vary together."""
    return (
        estimate(np.mean(rows, 0).tolist()) if sequential else estimate_over([row.tolist() for row in rows])
    )


def _cost(turns: Sequence[ArmRun], tasks: list[str], sequential: bool) -> Cost:
    lasting = [turn.lasting_bytes / len(tasks) for turn in turns if turn.task == tasks[-1]]
    return Cost(
        turns[0].optimizer,
        float(np.median([turn.seconds for turn in turns])),
        _mean(turn.episodes for turn in turns),
        _mean(turn.skill_bytes for turn in turns),
        _mean(lasting if sequential else (turn.lasting_bytes for turn in turns)),
    )


def _mean(values: Iterable[float]) -> float:
    return float(np.mean(list(values)))
