"""Carries out single attempts in one episode, and lets needs and rules interrupt them.

Each piece of work is a generator that yields one command for each of the world's steps, so that many
episodes can share a pass of the policy.
"""

import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from agent_runtime.contracts import AgentState, Need, World
from agent_runtime.planning.execution.progress import ProgressTracker, Watch
from agent_runtime.planning.execution.rules import StandingRule
from agent_runtime.planning.records import Attempt, Ending, Handover
from agent_runtime.planning.skill_table import SkillRef, SkillTable


@dataclass(frozen=True)
class StepCommand:
    """The backbone acts for `skill_ref` or, with none, the world is given `action`."""

    skill_ref: SkillRef | None
    begins: bool = False
    keep_memory: bool = False
    action: Any = None

    def world_action(self, world: World, sampled: Any) -> Any:
        return world.to_world_action(sampled, self.skill_ref.mask) if self.skill_ref else self.action


Yielded = StepCommand | StandingRule
"""A rule takes no step itself. It asks whoever drives the generator to follow it first."""
StepGenerator = Generator[Yielded, None, bool]
"""Returns whether it succeeded."""
Failure = tuple[str, str]
"""An attempt's outcome, and its explanation."""


class EpisodeOverError(Exception):
    """Unwinds a script whose episode has ended."""


@dataclass(frozen=True)
class Subgoal:
    """What an attempt is to do. With no target, it is done when its time is up."""

    what: str
    activity: str
    skill_ref: SkillRef | None
    target: Mapping[str, float]
    budget: float = math.inf
    """In its own steps."""
    deadline: float = math.inf
    """In the controller's `elapsed`."""
    keep_memory: bool = False
    routine: Iterator[Any] | None = None
    recipe: str | None = None
    obstacle: Callable[[], Failure | None] | None = None
    """Says why there is no point in going on."""
    lasts: Callable[[AgentState], bool] | None = None
    """It is done as soon as this is false."""
    until: Watch | None = None
    """In place of a target, if it is no matter of gaining things."""
    resume: Callable[[Mapping[str, int]], Generator[Yielded, None, Failure | None]] | None = None
    """Gets ready again after a rule, given what was held before that."""


class SkillController:
    """Says who acts at each of an episode's steps, and keeps its timeline."""

    def __init__(
        self,
        tracker: ProgressTracker,
        needs: Sequence[Need],
        rules: Sequence[StandingRule],
        skill_table: SkillTable,
    ) -> None:
        self.tracker = tracker
        self._interruptions: list[Need | StandingRule] = [
            *(standing for standing in rules if standing.rule.urgent),
            *needs,
            *(standing for standing in rules if not standing.rule.urgent),
        ]
        self._skill_table = skill_table
        self.step_number = 0
        self.ending: Ending | None = None
        """`died` or `out_of_time`, once the episode is over."""
        self.timeline: list[Attempt] = []
        self.handovers: list[Handover] = []
        self._ignored_until = dict.fromkeys((need.name for need in needs), 0)
        self._rule: StandingRule | None = None
        self._steps_in_rules = 0
        self.acting: Attempt | None = None
        self.pursued: Attempt | None = None
        """`acting` or, if that sees to a need, the attempt that the need broke into."""
        self.is_in_routine = False
        """A routine is played to its end, since it may have tidying to do after its target is met."""

    @property
    def tick(self) -> int:
        return self.tracker.state.steps

    @property
    def elapsed(self) -> int:
        """The clock of time limits, which is put back after each rule."""
        return self.tick - self._steps_in_rules

    @contextmanager
    def following(self, standing: StandingRule) -> Iterator[None]:
        """Attempts in the block are this rule's, and only what is more urgent interrupts them."""
        outer = self._rule
        began = self.tick
        elapsed = self.elapsed
        self._rule = standing
        try:
            yield
        finally:
            self._rule = outer
            self._steps_in_rules = self.tick - elapsed
            standing.rearm(self.tick - began)

    def in_rule(self, title: str) -> str:
        return f"{self._rule.title}: {title}" if self._rule else title

    def attempt(self, subgoal: Subgoal, need: Need | None = None) -> Generator[Yielded, None, Attempt]:
        """Nothing interrupts a routine. `need` is the one that it sees to."""
        record = self.record(subgoal, need)
        record.wanted = sum(self.tracker.lacking(subgoal.target).values())
        interruptions = self._more_urgent_than(need or self._rule) if subgoal.skill_ref else ()
        pursued = self.pursued if need else record
        self.is_in_routine = subgoal.routine is not None
        try:
            while not self._is_settled(subgoal, record):
                if self.ending:
                    raise EpisodeOverError
                due = next(filter(self._is_due, interruptions), None)
                if isinstance(due, StandingRule):
                    yield from self._give_way(due, subgoal, record)
                elif due:
                    self.pursued = pursued
                    yield from self._serve_need(due)
                elif command := self._command(subgoal, record):
                    self.acting = record
                    self.pursued = pursued
                    record.steps += 1
                    yield command
        finally:
            self.is_in_routine = False
            self._close(subgoal, record)
        return record

    def record(self, subgoal: Subgoal, need: Need | None = None) -> Attempt:
        skill_ref = subgoal.skill_ref or SkillRef()
        by: Any = "learned" if subgoal.skill_ref else "scripted"
        names = (
            self.step_number,
            subgoal.what if need else self.in_rule(subgoal.what),
            subgoal.activity if need else self.in_rule(subgoal.activity),
            by,
            skill_ref.task,
            skill_ref.version,
            skill_ref.prompt,
        )
        self.timeline.append(Attempt(*names, self.tick, self.tick, recipe=subgoal.recipe))
        return self.timeline[-1]

    def _command(self, subgoal: Subgoal, record: Attempt) -> StepCommand | None:
        if subgoal.skill_ref is None:
            for action in subgoal.routine or ():
                return StepCommand(None, action=action)
            self.is_in_routine = False
            if not self._is_settled(subgoal, record):
                self._time_out(subgoal, record)
            return None
        if self.acting is record:
            return StepCommand(subgoal.skill_ref)
        self.handovers.append(
            Handover(self.tick, subgoal.skill_ref.name, self.tracker.lacking(subgoal.target))
        )
        return StepCommand(subgoal.skill_ref, True, subgoal.keep_memory and record.start == self.tick)

    def _more_urgent_than(self, served: Need | StandingRule | None) -> Sequence[Need | StandingRule]:
        return self._interruptions[: self._interruptions.index(served) if served else None]

    def _is_due(self, interruption: Need | StandingRule) -> bool:
        if not self.tracker.knows_inventory:
            return False
        if isinstance(interruption, StandingRule):
            return interruption.is_due()
        is_heeded = self.tick >= self._ignored_until[interruption.name]
        return is_heeded and interruption.arises(self.tracker.state)

    def _give_way(
        self, standing: StandingRule, subgoal: Subgoal, record: Attempt
    ) -> Generator[Yielded, None, None]:
        began = self.tick
        held = self.tracker.state.inventory
        yield standing
        if subgoal.resume and self.tick > began and not (self.ending or self._is_settled(subgoal, record)):
            record.outcome, record.explanation = (yield from subgoal.resume(held)) or ("", "")

    def _serve_need(self, need: Need) -> Generator[Yielded, None, None]:
        target = self.tracker.target(need.until)
        lasts = None if need.until else need.arises
        subgoal = Subgoal(
            need.name, need.name, self._skill_table.by_need[need.name], target, need.max_steps, lasts=lasts
        )
        record = yield from self.attempt(subgoal, need)
        # A need that took no step would arise again at once, for ever.
        self._ignored_until[need.name] = self.tick + max(
            need.respite * (record.outcome != "done"), not record.steps
        )

    def _is_settled(self, subgoal: Subgoal, record: Attempt) -> bool:
        if record.outcome:
            return True
        if self.is_in_routine and not self.ending:
            return False
        if self._is_done(subgoal):
            record.outcome = "done"
        elif self.ending == "died":
            return False
        elif subgoal.obstacle and (failure := subgoal.obstacle()):
            record.outcome, record.explanation = failure
        elif record.steps >= subgoal.budget or self.elapsed >= subgoal.deadline:
            self._time_out(subgoal, record)
        return bool(record.outcome)

    def _is_done(self, subgoal: Subgoal) -> bool:
        if subgoal.until:
            return subgoal.until.is_met()
        if subgoal.lasts:
            return not subgoal.lasts(self.tracker.state)
        return self.tracker.meets(subgoal.target)

    def _time_out(self, subgoal: Subgoal, record: Attempt) -> None:
        if subgoal.until:
            record.outcome = "timed_out"
            record.explanation = f"It ended with {subgoal.until.status()}."
            return
        got = self._got(subgoal, record)
        record.outcome = "too_slow" if got else "not_found" if subgoal.target else "done"
        if subgoal.target:
            record.explanation = f"It got {got:g} of {record.wanted:g} in {record.steps} steps."

    def _got(self, subgoal: Subgoal, record: Attempt) -> float:
        return max(0, record.wanted - sum(self.tracker.lacking(subgoal.target).values()))

    def _close(self, subgoal: Subgoal, record: Attempt) -> None:
        record.end = self.tick
        record.got = self._got(subgoal, record)
        if self._is_settled(subgoal, record):
            return
        if self.ending and self.acting is record:
            held = ", ".join(
                f"{count} {item}" for item, count in self.tracker.state.inventory_before.items() if count
            )
            record.outcome = self.ending
            record.explanation = f"The episode ended. Just before, it held {held or 'nothing'}."
        else:
            record.outcome = "stopped"
