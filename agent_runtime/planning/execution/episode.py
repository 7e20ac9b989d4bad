"""One episode of a script, apart from whoever steps the world: a worker, or the user's own loop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from agent_runtime.contracts import Backbone, World
from agent_runtime.contracts.errors import blaming
from agent_runtime.planning.execution.interpreter import ScriptInterpreter
from agent_runtime.planning.execution.plan_executor import PlanningContext
from agent_runtime.planning.execution.progress import ConditionFunctions, ProgressTracker
from agent_runtime.planning.execution.rules import StandingRule
from agent_runtime.planning.execution.skill_controller import SkillController, StepCommand
from agent_runtime.planning.records import Cause, Ending, Outcome
from agent_runtime.planning.script.model import Script
from agent_runtime.planning.skill_table import SkillTable
from agent_runtime.rollouts.policy_params import PolicyParams


@dataclass(frozen=True)
class ScriptContext:
    """What the episodes of a script share."""

    world: World
    script: Script
    skill_table: SkillTable
    planning: PlanningContext | None
    conditions: ConditionFunctions = field(default_factory=dict)


class ScriptEpisode:
    """`command` says who is to act next. It is None before the first `decide`, and after the end."""

    def __init__(self, context: ScriptContext, observation: Any, info: Mapping[str, Any]) -> None:
        self._world = context.world
        self._script = script = context.script
        self.tracker = ProgressTracker(context.world, observation, info, context.conditions)
        heeded = context.skill_table.by_need.keys() - context.skill_table.ignored_needs
        needs = [need for need in self._world.needs if need.name in heeded]
        rules = [StandingRule(rule, self.tracker) for rule in script.rules]
        self.controller = SkillController(self.tracker, needs, rules, context.skill_table)
        self._interpreter = ScriptInterpreter(self.controller, context.skill_table, context.planning)
        self._commands = self._interpreter.follow(script.steps)
        self.command: StepCommand | None = None
        self._success = False

    def observe(self, observation: Any, info: Mapping[str, Any], terminated: bool, truncated: bool) -> None:
        """Takes in the result of the last command."""
        self.tracker.update(observation, info)
        if terminated or truncated or self.controller.tick >= (self._script.horizon or 0):
            self.controller.ending = "died" if terminated else "out_of_time"

    def decide(self) -> None:
        try:
            self.command = next(self._commands)
        except StopIteration as end:
            self.command = None
            self._success = end.value

    def outcome(self, position: int, seed: int) -> Outcome:
        ending: Ending = "finished" if self._success else self.controller.ending or "gave_up"
        cause, reason = self._explained(ending)
        return Outcome(
            position,
            seed,
            self._success,
            ending,
            self.controller.tick,
            self._interpreter.results,
            {item: int(count) for item, count in self.tracker.state.inventory.items() if count},
            {event: float(count) for event, count in self.tracker.totals.items() if count},
            self.controller.timeline,
            self._interpreter.plan_log.plans,
            reason=reason,
            cause=cause,
        )

    def _explained(self, ending: Ending) -> tuple[Cause | None, str]:
        if ending == "finished":
            results = self._interpreter.results
            failed = ", ".join(str(number) for number, result in enumerate(results, 1) if result is False)
            return None, "It got past its last step." + (f" Of its steps, {failed} failed." if failed else "")
        if ending == "gave_up":
            assert self._interpreter.failure is not None
            return self._interpreter.failure
        pursued = self.controller.pursued
        acting = self.controller.acting
        assert pursued is not None and acting is not None
        where = f"after {self.controller.tick} steps, in step {pursued.step}: {pursued.what}"
        where += "" if acting is pursued else f", which {acting.what} had interrupted"
        if ending == "out_of_time":
            return Cause(ending, pursued.step, pursued.activity), f"Its time ran out {where}."
        with blaming(f"The world {self._world.name!r}"):
            how = self._world.cause_of_death(self.tracker.state)
        died = f"died {how}".strip()
        return Cause(died, pursued.step, pursued.activity), f"It {died} {where}."


class ScriptActor:
    """Acts for a batch of episodes, each with the skill that its command names."""

    def __init__(self, backbone: Backbone, starts: Sequence[tuple[int, Any]], greedy: bool) -> None:
        """`starts` are each episode's position in its batch, and its stream."""
        from agent_runtime.rollouts.actor import Actor

        self._backbone = backbone
        self._positions = [position for position, _ in starts]
        streams = [stream for _, stream in starts]
        self._actor = Actor(backbone, np.zeros(backbone.latent_size, np.float32), streams, greedy)
        self._params_of = cache(partial(params_of, backbone))
        self._policy_of = cache(partial(PolicyParams.policy, backbone=backbone))

    @property
    def perceived(self) -> Any:
        return self._actor.perceived

    def keep(self, rows: list[int]) -> None:
        self._actor.keep(rows)
        self._positions = [self._positions[row] for row in rows]

    def respond(self, commands: Sequence[StepCommand | None], observations: Sequence[Any]) -> np.ndarray:
        """What the backbone samples for each. That of a scripted command goes unused."""
        with blaming(f"The backbone {self._backbone.name!r}"):
            for row, command in enumerate(commands):
                if command and command.begins and (skill_ref := command.skill_ref):
                    params = self._params_of(skill_ref.params or skill_ref.prompt)
                    latent = params.latents_at([self._positions[row]]).reshape(-1)
                    self._actor.redirect(row, latent, self._policy_of(params), command.keep_memory)
            return self._actor.respond(observations)

    def to_actions(self, sampled: np.ndarray) -> np.ndarray:
        with blaming(f"The backbone {self._backbone.name!r}"):
            return self._backbone.to_action(sampled)


def params_of(backbone: Backbone, skill: PolicyParams | str) -> PolicyParams:
    """Of a skill or a prompt."""
    if isinstance(skill, str):
        return PolicyParams(np.asarray(backbone.encode_text(skill), np.float32))
    return skill
