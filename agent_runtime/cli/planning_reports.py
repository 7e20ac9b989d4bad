"""Results of `plan`, `run` and `improve`, for people."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent_runtime.cli.output import print_table, printable
from agent_runtime.formats.figures import counted, score
from agent_runtime.planning.records import Outcome, credit

if TYPE_CHECKING:
    from agent_runtime.planning.improve import ImproveResult
    from agent_runtime.planning.plan import PlanResult
    from agent_runtime.planning.results import RunResult

MAX_TIMELINE = 40
MAX_CAUSES = 10


def print_plan(plan: PlanResult, as_tree: bool) -> None:
    print(f"Goal: {_counts(plan.goal)}")
    if not plan.steps:
        print("It is held already.")
    elif as_tree:
        _print_tree(plan)
    else:
        rows = [
            (
                number,
                step.kind,
                step.count,
                step.item,
                step.source,
                _counts(step.uses),
                ", ".join(step.needs),
                _doer(step),
            )
            for number, step in enumerate(plan.steps, 1)
        ]
        print_table(("", "Step", "Count", "Item", "From", "Uses", "Needs", "By"), rows)
    if plan.note:
        print(printable(plan.note))


def _print_tree(plan: PlanResult) -> None:
    from rich.console import Console
    from rich.text import Text
    from rich.tree import Tree

    shown: set[str] = set()

    def grow(parent: Tree, item: str, label: str) -> None:
        steps = [step for step in plan.steps if step.item == item]
        ways = ", ".join(
            dict.fromkeys(step.kind + (f" from {step.source}" if step.source else "") for step in steps)
        )
        made = sum(step.count for step in steps)
        held = plan.have.get(item, 0)
        sources = [f"{held} held"] * bool(held) + [f"{ways}, {made} in all"] * bool(steps)
        branch = parent.add(
            Text(f"{label}: {'see above' if steps and item in shown else '; '.join(sources)}")
        )
        if item not in shown:
            shown.add(item)
            for used in dict.fromkeys(name for step in steps for name in step.uses):
                grow(branch, used, f"{sum(step.uses.get(used, 0) for step in steps)} {used}")
            for tool in dict.fromkeys(name for step in steps for name in step.needs):
                grow(branch, tool, f"with {tool}")

    root = Tree("", hide_root=True)
    for item, count in plan.goal.items():
        grow(root, item, f"{count} {item}")
    Console(soft_wrap=True).print(root)


def _print_episode(outcome: Outcome, is_whole: bool) -> None:
    print(f"Episode {outcome.position}, with seed {outcome.seed}")
    timeline = outcome.timeline if is_whole else outcome.timeline[:MAX_TIMELINE]
    rows = [
        (
            f"{attempt.start}-{attempt.end}",
            attempt.step,
            attempt.what,
            _doer(attempt),
            _spaced(attempt.outcome)
            + (f". {attempt.explanation}" if is_whole and attempt.explanation else ""),
        )
        for attempt in timeline
    ]
    print_table(("Time", "Step", "Doing", "By", "Outcome"), rows)
    if left_out := len(outcome.timeline) - len(timeline):
        print(f"... and {left_out} more, which --show {outcome.position} gives.")
    for plan in outcome.plans if is_whole else ():
        print(printable(f"At {plan.start}, the plan for {plan.goal}: {', '.join(plan.steps)}. {plan.reason}"))
    if outcome.reason:
        print(printable(outcome.reason))
    print()


def _print_causes(result: RunResult) -> None:
    print("\nCauses of failure")
    rows = [
        (cause.episodes, f"{cause.share:.0%}", _spaced(cause.kind), cause.step, cause.activity, cause.example)
        for cause in result.causes[:MAX_CAUSES]
    ]
    print_table(("Episodes", "Share", "Cause", "Step", "Doing", "First episode"), rows)
    if rest := result.causes[MAX_CAUSES:]:
        print(
            f"... and {counted(sum(cause.episodes for cause in rest), 'episode')} more, which --json gives."
        )


def print_run(result: RunResult, shown: Outcome | None, is_whole: bool, video: Path | None) -> None:
    """An episode that `is_whole` comes with its explanations and plans."""
    if shown:
        _print_episode(shown, is_whole)
    print("All tries")
    tries = [
        (
            activity.activity,
            _doer(activity),
            activity.tries,
            activity.done,
            f"{activity.mean_steps:.0f}",
            _spaced(_counts(activity.failures)),
        )
        for activity in result.activities
    ]
    print_table(("Doing", "By", "Tries", "Done", "Mean time", "Failures"), tries)

    print("\nThe script's steps")
    steps = [
        (step.step, step.what, step.reached, step.skipped, score(step.success_rate, step.interval, "success"))
        for step in result.steps
    ]
    print_table(("Step", "Doing", "Reached", "Skipped", "Success"), steps)
    if result.causes:
        _print_causes(result)

    lost = f" ({result.lost} more were lost)" if result.lost else ""
    untuned = (
        ", untuned" if result.untuned else f", version {result.plan_version}" * bool(result.plan_version)
    )
    played = counted(result.episodes, "episode")
    print(f"\nRun {result.id} of {printable(result.script)}{untuned}: {played}{lost}")
    print(f"Endings: {_spaced(_counts(result.endings))}")
    print(f"Success rate: {score(result.success_rate, result.interval, 'success')} (95% interval)")
    if result.score:
        print(f"Score: {score(result.score.mean, result.score.interval, 'mean')} (95% interval)")
    if video:
        print(f"Wrote {video}")


def print_improvement(result: ImproveResult) -> None:
    metric = result.metric
    blame = [(share.skill, share.failures, share.steps) for share in result.blame]
    print_table(("Skill", "Failures before improving", "Steps played"), blame)
    print()
    turns = [
        (
            turn.number,
            turn.change,
            f"{turn.episodes:,}",
            *(score(side.mean, None, metric) if side else "" for side in (turn.before, turn.after)),
            "yes" if turn.kept else "no",
        )
        for turn in result.turns
    ]
    print_table(("Turn", "Change", "Episodes", "Trial, without", "Trial, with", "Kept"), turns)
    measure = "Success rate" if metric == "success" else "Score"
    print(f"\n{measure} of the plan for {printable(result.script)} on unseen worlds, with 95% intervals")
    print(f"  before  {score(result.before, result.before_interval, metric)}")
    print(f"  after   {score(result.after, result.after_interval, metric)}")
    if result.promoted:
        print(f"  gain    {score(result.gain, result.gain_interval, metric, '+')}")
        kept = {task for turn in result.turns if turn.kept for task in turn.versions}
        played = ", ".join(f"{task}@{version}" for task, version in result.skills.items() if task in kept)
        if not result.plan_version:
            print(f"\n{played} is now active.")
        else:
            plays = f" It plays {played}." if played else ""
            print(f"\nThe plan is now at version {result.plan_version}.{plays} No other plan has changed.")
    else:
        print(f"\nThe plan is as it was. {printable(result.reason)}")
    print(f"Used {counted(result.episodes_used, 'episode')}, of {result.steps_used:,} steps.")


def _doer(step: Any) -> str:
    return credit(step.by, step.skill, step.version, step.prompt)


def _counts(items: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {item}" for item, count in items.items())


def _spaced(text: str) -> str:
    return text.replace("_", " ")
