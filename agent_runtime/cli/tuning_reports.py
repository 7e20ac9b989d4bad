"""Results of `tune`, `eval` and `collect`, for people."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from agent_runtime.cli.output import print_table
from agent_runtime.formats.figures import counted, score

if TYPE_CHECKING:
    from agent_runtime.runs.statistics import Estimate
    from agent_runtime.tuning.evaluation import Evaluation
    from agent_runtime.tuning.results import TuneResult
    from agent_runtime.tuning.rounds import RoundReport


def print_evaluation(result: Evaluation) -> None:
    shifted = ", shifted" if result.split == "ood" else ""
    lost = f" ({result.lost} more were lost)" if result.lost else ""
    figure = score(result.mean, result.interval, result.metric)
    params = "scripted play" if result.scripted else f"version {result.version}"
    params += f" of {result.skill}" if result.skill else ""
    greedy = ", greedy" if result.greedy else ""
    print(f"{result.task}, {params}{shifted}{greedy}: {counted(result.episodes, 'episode')}{lost}")
    print(f"{_metric_name(result.metric)}: {figure}{' (95% interval)' if result.interval else ''}")
    _print_events({"mean": result.events}, {"mean": result.reward_terms})


def _print_events(
    events: Mapping[str, Mapping[str, float]], terms: Mapping[str, Mapping[str, float]]
) -> None:
    """Both are by column, and then by event."""
    first = next(iter(events), None)
    if first is None or set(events[first]) <= {"reward"}:
        return
    term_columns = list(events) if len(terms[first]) > 1 else []  # A single term is the score itself.
    rows = [
        [
            name,
            *(f"{events[column][name]:.4g}" for column in events),
            *(f"{terms[column][name]:+.4g}" if name in terms[column] else "" for column in term_columns),
        ]
        for name in sorted(events[first], key=lambda name: name not in terms[first])
    ]
    headings = [*map(str.capitalize, events), *(f"Its reward, {column}" for column in term_columns)]
    print()
    print_table(["Event, total an episode", *headings], rows)


def print_rounds(rounds: list[RoundReport], metric: str) -> None:
    names = list(dict.fromkeys(name for report in rounds for name in report.metrics))
    rows = [
        [
            report.number,
            report.episodes,
            score(report.mean, None, metric),
            score(average.mean, average.interval, metric) if (average := report.moving_average) else "",
            *(f"{report.metrics[name]:.3g}" if name in report.metrics else "" for name in names),
        ]
        for report in rounds
    ]
    headings = ["Round", "Episodes", "Score", "Moving average"]
    print_table([*headings, *(name.replace("_", " ") for name in names)], rows)


def print_tuning(result: TuneResult) -> None:
    print_rounds(result.rounds, result.metric)
    if result.reward_model is not None:
        print(f"\n{result.reward_model}")
    if result.start is not None:
        _print_scores(result, result.start)
        shown = ["before", "after" if result.promoted else "candidate"]
        _print_events(
            {name: result.events[name] for name in shown if name in result.events}, result.reward_terms
        )
    if result.promoted:
        print(f"\nVersion {result.version} is now active. {result.reason}")
    elif result.blind_trial is not None:
        print(f"\nVersion {result.candidate_version} awaits you in blind trial {result.blind_trial}.")
        print("Run `agent-runtime serve`, and open the task's Trial tab.")
    elif result.candidate_version is not None:
        print(f"\nVersion {result.candidate_version} is kept, inactive. {result.reason}")
    else:
        print(f"\nNothing was stored. {result.reason}")
    if result.advice:
        print(result.advice)
    print(
        f"Used {counted(result.episodes_used, 'episode')}, {result.training_episodes:,} of them for training."
    )


def _print_scores(result: TuneResult, start: Estimate) -> None:
    metric = result.metric
    print(f"\n{_metric_name(metric)} of {result.task} on unseen worlds, with 95% intervals")
    if result.start_version != result.previous_version:
        begun = result.started_from
        origin = f" ({begun.task}@{begun.version})" if begun and begun.task != result.task else ""
        print(f"  start      {score(start.mean, start.interval, metric)}{origin}")
    print(f"  before     {score(result.before, result.before_interval, metric)}")
    if result.candidate is not None and not result.promoted:
        print(f"  candidate  {score(result.candidate.mean, result.candidate.interval, metric)}")
    print(f"  after      {score(result.after, result.after_interval, metric)}")
    if result.promoted and result.gain is not None and result.before is not None:
        relative = f", {result.gain / result.before:+.0%}" if result.before > 0 else ""
        print(f"  gain       {score(result.gain, result.gain_interval, metric, '+')}{relative}")


def _metric_name(metric: str) -> str:
    return "Success rate" if metric == "success" else "Mean reward"
