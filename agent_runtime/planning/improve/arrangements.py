"""Other ways to play a plan with the skills that the bank has, raced on shared starts."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agent_runtime.planning.improve.drafts import Draft
from agent_runtime.planning.improve.player import PlanPlayer
from agent_runtime.planning.improve.rewards import PlanReward
from agent_runtime.planning.records import Outcome
from agent_runtime.planning.script_compiler import CompiledScript
from agent_runtime.planning.skill_table import SkillRef, SkillTable
from agent_runtime.rollouts import starts
from agent_runtime.runs.statistics import PairedTest, paired_test
from agent_runtime.tuning.results import SkillName

MIN_STARTS = 16
STAGES = 3
SIGNIFICANCE = 0.1
"""Lax, since the race only chooses what to put on trial."""


@dataclass(frozen=True)
class Change:
    """One way to arrange a plan otherwise."""

    description: str
    draft: Draft
    group: str
    """Of the changes in a group, one at most is made."""


def changes(compiled: CompiledScript, survey: Sequence[Outcome], added: Sequence[str]) -> list[Change]:
    """`added` are the tasks that have been made for the survey's prompts."""
    attempts = [attempt for outcome in survey for attempt in outcome.timeline]
    skill_table = compiled.work.skill_table
    found = list(_coverings(compiled, {*added, *(attempt.skill for attempt in attempts)}))
    if compiled.work.script.survival is None:  # Else the script has chosen its needs.
        for need in skill_table.by_need:
            if need in skill_table.ignored_needs:
                found.append(Change(f"heed {need}", Draft(ignored_needs=[need]), need))
            elif any(attempt.activity == need for attempt in attempts):
                found.append(Change(f"ignore {need}", Draft(ignored_needs=[need]), need))
    own = skill_table.by_task()
    for task, skill_ref in compiled.active_skills.by_task().items():
        if (skill_ref.version or 0) > (own[task].version or 0):
            found.append(
                Change(f"play the active skill of {_bare(task)}", _played_by(skill_ref, [task]), task)
            )
    return found


def _coverings(compiled: CompiledScript, acted: set[str | None]) -> Iterator[Change]:
    """A policy that is asked for a later item may do the earlier steps too, and pick up things on its way."""
    skill_table = compiled.work.skill_table
    skills = {item: skill_ref for item, skill_ref in skill_table.by_item.items() if skill_ref.task in acted}
    crafted = [
        *dict.fromkeys(way.item for way in compiled.recipes if way.kind == "craft" and way.item in skills)
    ]
    book = compiled.world.recipes()
    if book is None or not crafted:
        return
    if skill_table.covering:
        yield Change("ask for each step by itself", Draft(covering=[]), "covering")
    else:
        yield Change("ask for each crafted item at once", Draft(covering=crafted), "covering")
    goals = [item for _, step in compiled.work.script.walk() for item in step.obtain or () if item in skills]
    for item in dict.fromkeys([*crafted, *goals]):
        earlier = {way.item for way in book.bearing_on([item])} - {item}
        if tasks := [skills[one].task or "" for one in crafted if one in earlier]:
            draft = replace(_played_by(skills[item], tasks), covering=crafted)
            yield Change(f"let {_bare(skills[item].task)} do all that leads up to it", draft, "covering")


def race(
    player: PlanPlayer, found: Sequence[Change], reward: PlanReward, episodes: int, entropy: list[int]
) -> tuple[Draft, list[str]]:
    """The changes that seem to help, together, and their descriptions.

    Each is tried alone, by successive halving: only the better half goes on to a stage's fresh starts.
    """
    running = list(found[: max(0, episodes // MIN_STARTS - 1)])
    stages = max(1, min(STAGES, episodes // (MIN_STARTS * (len(running) + 1))))
    skill_table = player.compiled.work.skill_table
    scores: dict[str, dict[int, float]] = defaultdict(dict)

    def play(name: str, tried: Sequence[Change], stage: int) -> dict[int, float]:
        """Its scores so far, by seed."""
        chosen = starts.for_training([*entropy, stage], episodes // (stages * (len(running) + 1)))
        table = _together(tried, skill_table).applied_to(skill_table)
        outcomes = player.outcomes(f"Race {stage} of {stages}: {name}", table, chosen)
        scores[name] |= {outcome.seed: reward.total(outcome) for outcome in outcomes}
        return scores[name]

    tests: list[tuple[PairedTest, Change]] = []
    for stage in range(1, stages + 1) if running else ():
        as_it_is = play("the plan as it is", [], stage)
        tests = [(paired_test(as_it_is, play(one.description, [one], stage)), one) for one in running]
        tests.sort(key=lambda pair: -pair[0].gain.mean)
        running = [change for _, change in tests[: math.ceil(len(tests) / 2)]]
    best: dict[str, Change] = {}
    for test, change in tests:
        if test.p_value < SIGNIFICANCE:
            best.setdefault(change.group, change)
    return _together([*best.values()], skill_table), [change.description for change in best.values()]


def _together(made: Sequence[Change], skill_table: SkillTable) -> Draft:
    """A change's `ignored_needs` are those that it switches. Of two skills for a task, the first wins."""
    drafts = [change.draft for change in reversed(made)]
    switched = {need for draft in drafts for need in draft.ignored_needs or ()}
    return Draft(
        {task: params for draft in drafts for task, params in draft.params.items()},
        {task: origin for draft in drafts for task, origin in draft.origins.items()},
        next((draft.covering for draft in drafts if draft.covering is not None), None),
        sorted(switched.symmetric_difference(skill_table.ignored_needs)),
    )


def _played_by(skill_ref: SkillRef, tasks: Sequence[str]) -> Draft:
    assert skill_ref.task and skill_ref.params
    origin = SkillName(skill_ref.task, skill_ref.version or 0)
    return Draft(dict.fromkeys(tasks, skill_ref.params), dict.fromkeys(tasks, origin))


def _bare(task: str | None) -> str:
    return (task or "").partition(".")[2]
