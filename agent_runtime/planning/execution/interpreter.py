"""Follows a script through one episode."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from agent_runtime.formats.figures import counted
from agent_runtime.planning import goals
from agent_runtime.planning.execution.plan_executor import PlanExecutor, PlanLog, PlanningContext
from agent_runtime.planning.execution.progress import Watch
from agent_runtime.planning.execution.rules import StandingRule, is_skipped
from agent_runtime.planning.execution.skill_controller import (
    EpisodeOverError,
    SkillController,
    StepCommand,
    StepGenerator,
    Subgoal,
)
from agent_runtime.planning.records import Cause
from agent_runtime.planning.script import conditions
from agent_runtime.planning.script.model import ScriptStep
from agent_runtime.planning.skill_table import SkillRef, SkillTable

DEFAULT_REPLANS = 10
DEFAULT_MAX_STEPS = 1000
Commands = Generator[StepCommand, None, bool]
"""A `StepGenerator` whose rules have been followed."""


class _RuleFailedError(Exception):
    """Unwinds a script, from a rule with `on_failure: stop`."""


def title_of(step: ScriptStep) -> str:
    if step.obtain:
        return f"obtain {goals.described(step.obtain)}"
    doing = step.skill or (f'"{step.prompt}"' if step.prompt else counted(len(step.steps or ()), "step"))
    return f"{doing} until {conditions.described(step.until)}" if step.until else doing


class ScriptInterpreter:
    """Goes through a script's steps, conditions, repeats, fallbacks and rules."""

    def __init__(
        self, controller: SkillController, skill_table: SkillTable, planning: PlanningContext | None
    ) -> None:
        self._controller = controller
        self._tracker = controller.tracker
        self._skill_table = skill_table
        self._planning = planning
        self.plan_log = PlanLog(dict(planning.plan_statistics.efforts) if planning else {})
        self.results: list[bool | None] = []
        self.failure: tuple[Cause, str] | None = None
        """Why the latest step to fail did so, also as a sentence."""

    def follow(self, steps: Sequence[ScriptStep]) -> Commands:
        try:
            return (yield from self._with_rules(self._script(steps)))
        except (EpisodeOverError, _RuleFailedError):
            return False

    def _script(self, steps: Sequence[ScriptStep]) -> StepGenerator:
        for number, step in enumerate(steps, 1):
            self._controller.step_number = number
            self.results.append(False)
            self.results[-1] = yield from self._step(step)
            if self.results[-1] is False and step.on_failure == "stop":
                return False
        return True

    def _with_rules(self, doing: StepGenerator) -> Commands:
        """`doing` stands still while a rule is followed, so none of its limits can cut the rule short."""
        with closing(doing):
            while True:
                try:
                    command = next(doing)
                except StopIteration as end:
                    return end.value
                if isinstance(command, StandingRule):
                    yield from self._follow_rule(command)
                else:
                    yield command

    def _follow_rule(self, standing: StandingRule) -> Generator[StepCommand, None, None]:
        try:
            with self._controller.following(standing):
                has_worked = yield from self._with_rules(self._sequence([standing.rule]))
        except EpisodeOverError:
            return  # The step that it interrupted may have been done meanwhile.
        if not has_worked:
            raise _RuleFailedError

    def _sequence(self, steps: Sequence[ScriptStep]) -> StepGenerator:
        for step in steps:
            if (yield from self._step(step)) is False and step.on_failure == "stop":
                return False
        return True

    def _step(self, step: ScriptStep) -> Generator[StepCommand | StandingRule, None, bool | None]:
        """None if it is skipped, and has no `else`."""
        if not is_skipped(step, self._tracker):
            has_worked = yield from self._repeats(step)
        elif step.else_:
            has_worked = yield from self._sequence(step.else_)
        else:
            return None
        return has_worked or (bool(step.fallback) and (yield from self._sequence(step.fallback)))

    def _repeats(self, step: ScriptStep) -> StepGenerator:
        for _ in range(step.repeat):
            began = self._controller.tick
            if not (yield from self._tries(step)):
                return False
            # A pass that took no step changed nothing, so neither would the rest.
            if self._controller.tick == began or is_skipped(step, self._tracker):
                break
        return True

    def _tries(self, step: ScriptStep) -> StepGenerator:
        until = Watch(step.until, self._tracker)
        once = self._obtain if step.obtain else self._group if step.steps else self._skill
        for _ in range(1 + (0 if step.obtain else step.retries or 0)):
            began = self._controller.tick
            if (yield from once(step, until)):
                return True
            if self._controller.tick == began:
                break
        return False

    def _obtain(self, step: ScriptStep, until: Watch) -> StepGenerator:
        assert self._planning is not None
        plan_executor = PlanExecutor(step.obtain, self._controller, self._planning, self.plan_log)
        doing = plan_executor.carry_out(DEFAULT_REPLANS if step.retries is None else step.retries)
        if (
            yield from self._bounded(
                doing, lambda: until.is_met() or self._tracker.meets(plan_executor.target), step.max_steps
            )
        ):
            return True
        last = plan_executor.last_attempt
        if last and plan_executor.why_given_up:
            return self._fail(step, last.outcome, plan_executor.why_given_up, last.activity)
        where = f", in {plan_executor.doing}" if plan_executor.doing else ""
        return self._fail(step, "timed_out", f"Its {step.max_steps} steps ran out{where}.")

    def _skill(self, step: ScriptStep, until: Watch) -> StepGenerator:
        skill_ref = (
            self._skill_table.by_skill[step.skill, step.version]
            if step.skill
            else self._skill_table.for_prompt(step.prompt or "")
        )
        max_steps = step.max_steps or (DEFAULT_MAX_STEPS if step.until else skill_ref.horizon)
        subgoal = Subgoal(
            title_of(step),
            step.skill or SkillRef(prompt=step.prompt).name,
            skill_ref,
            until.target,
            deadline=self._controller.elapsed + max_steps,
            keep_memory=step.keep_memory,
            until=until if step.until and not until.target else None,
        )
        if (yield from self._bounded(self._perform(subgoal), until.is_met, max_steps)) or not step.until:
            return True
        return self._fail(step, "timed_out", f"Its {max_steps} steps ran out, with {until.status()}.")

    def _perform(self, subgoal: Subgoal) -> StepGenerator:
        return (yield from self._controller.attempt(subgoal)).outcome == "done"

    def _group(self, step: ScriptStep, until: Watch) -> StepGenerator:
        deadline = self._controller.elapsed + (step.max_steps or math.inf)
        if (yield from self._bounded(self._passes(step, until), until.is_met, step.max_steps)):
            return True
        if self._controller.elapsed >= deadline:
            status = f", with {until.status()}" if step.until else ""
            self._fail(step, "timed_out", f"Its {step.max_steps} steps ran out{status}.")
        return False

    def _passes(self, step: ScriptStep, until: Watch) -> StepGenerator:
        """With an `until`, it goes round until `_bounded` finds that met."""
        while True:
            began = self._controller.tick
            has_worked = yield from self._sequence(step.steps or ())
            if not (step.until and has_worked):
                return has_worked
            if self._controller.tick == began:
                return self._fail(
                    step,
                    "stalled",
                    "Each of its steps was skipped or had nothing that it could do, so going round again "
                    f"would change nothing. It ended with {until.status()}.",
                )

    def _bounded(
        self, doing: StepGenerator, is_met: Callable[[], bool], max_steps: int | None
    ) -> StepGenerator:
        """Ends it, even in the middle of a need, once its condition is met or its time is up."""
        controller = self._controller
        deadline = controller.elapsed + (max_steps or math.inf)
        with closing(doing):
            while controller.is_in_routine or not is_met():
                is_late = controller.elapsed >= deadline
                if is_late and controller.ending == "died":
                    raise EpisodeOverError
                if is_late:
                    return is_met()
                try:
                    command = next(doing)
                except StopIteration as end:
                    return end.value or is_met()
                yield command
        return True

    def _fail(self, step: ScriptStep, kind: str, explanation: str, activity: str | None = None) -> bool:
        """`activity` is that of the attempt at fault, if one is."""
        controller = self._controller
        title = controller.in_rule(title_of(step))
        cause = Cause(kind, controller.step_number, activity or title)
        self.failure = cause, f"In step {cause.step}, {title} failed. {explanation}"
        return False
