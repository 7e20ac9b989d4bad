"""What `run` returns: its episodes, summed up."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import mean, median
from typing import Any

from agent_runtime.planning.execution.interpreter import title_of
from agent_runtime.planning.records import FAILURES, Attempt, Outcome
from agent_runtime.planning.scoring import scored
from agent_runtime.planning.script_compiler import CompiledScript
from agent_runtime.runs.statistics import Estimate, Interval, estimate


@dataclass(frozen=True)
class StepRate:
    """One of the script's own steps."""

    step: int
    what: str
    reached: int
    skipped: int
    succeeded: int
    success_rate: float | None
    """Of the episodes that tried it."""
    interval: Interval | None


@dataclass(frozen=True)
class ActivityRate:
    """All tries at one thing by one skill."""

    activity: str
    by: str
    skill: str | None
    version: int | None
    prompt: str | None
    tries: int
    done: int
    failures: dict[str, int]
    mean_steps: float


@dataclass(frozen=True)
class CauseRate:
    """The episodes that failed in one way, at one thing."""

    kind: str
    step: int
    activity: str
    episodes: int
    share: float
    """Of all episodes."""
    example: int
    """The position of the first."""


@dataclass(frozen=True)
class RunResult:
    """What `run` returns."""

    id: int
    script: str
    world: str
    backbone: str
    planner: str
    untuned: bool
    success_rate: float
    interval: Interval | None
    episodes: int
    lost: int
    endings: dict[str, int]
    median_steps: float | None
    """Of the episodes that succeeded."""
    steps: list[StepRate]
    activities: list[ActivityRate]
    events: dict[str, float]
    """The share of episodes in which each happened."""
    successes: list[bool]
    seeds: list[int]
    timeline: list[Attempt]
    """Of the first episode, which the video shows."""
    frames_per_second: int
    provenance: dict[str, Any] | None = None
    causes: list[CauseRate] = field(default_factory=list)
    """Of failure, the commonest first."""
    score: Estimate | None = None
    """By the script's `judged_by`, if it has one."""
    plan_version: int = 0
    """How many improvements of the plan it played with."""


def summed_up(
    run_id: int, compiled: CompiledScript, untuned: bool, outcomes: Sequence[Outcome], lost: int
) -> RunResult:
    script = compiled.work.script
    successes = [outcome.success for outcome in outcomes]
    overall = estimate(successes, is_share=True)
    lengths = [outcome.steps for outcome in outcomes if outcome.success]
    seen = Counter(event for outcome in outcomes for event in outcome.events)
    return RunResult(
        id=run_id,
        script=script.name,
        world=compiled.world_name,
        backbone=compiled.backbone_name,
        planner=compiled.planner.name,
        untuned=untuned,
        success_rate=overall.mean,
        interval=overall.interval,
        episodes=len(outcomes),
        lost=lost,
        endings=dict(Counter(outcome.ending for outcome in outcomes).most_common()),
        median_steps=median(lengths) if lengths else None,
        steps=[_step_rate(index, title_of(step), outcomes) for index, step in enumerate(script.steps)],
        activities=activity_rates(outcomes),
        events={event: seen[event] / len(outcomes) for event in sorted(seen)},
        successes=successes,
        seeds=[outcome.seed for outcome in outcomes],
        timeline=outcomes[0].timeline,
        frames_per_second=compiled.world.frames_per_second,
        provenance=compiled.provenance.record,
        causes=cause_rates(outcomes),
        score=estimate([*scored(script, outcomes).scores.values()]) if script.judged_by else None,
        plan_version=compiled.plan.version,
    )


def cause_rates(outcomes: Sequence[Outcome]) -> list[CauseRate]:
    alike = defaultdict(list)
    for outcome in outcomes:
        if outcome.cause:
            alike[outcome.cause].append(outcome.position)
    rates = [
        CauseRate(cause.kind, cause.step, cause.activity, len(found), len(found) / len(outcomes), found[0])
        for cause, found in alike.items()
    ]
    return sorted(rates, key=lambda rate: -rate.episodes)


def _step_rate(index: int, what: str, outcomes: Sequence[Outcome]) -> StepRate:
    reached = [outcome.results[index] for outcome in outcomes if index < len(outcome.results)]
    tried = [result for result in reached if result is not None]
    rate = estimate(tried, is_share=True) if tried else None
    counts = len(reached), len(reached) - len(tried), sum(tried)
    return StepRate(index + 1, what, *counts, rate.mean if rate else None, rate.interval if rate else None)


def activity_rates(outcomes: Sequence[Outcome]) -> list[ActivityRate]:
    alike = defaultdict(list)
    for outcome in outcomes:
        for attempt in outcome.timeline:
            alike[attempt.activity, attempt.by, attempt.skill, attempt.version, attempt.prompt].append(
                attempt
            )
    return [
        ActivityRate(
            *names,
            tries=len(tries),
            done=sum(attempt.outcome == "done" for attempt in tries),
            failures=dict(
                Counter(attempt.outcome for attempt in tries if attempt.outcome in FAILURES).most_common()
            ),
            mean_steps=mean(attempt.steps for attempt in tries),
        )
        for names, tries in alike.items()
    ]
