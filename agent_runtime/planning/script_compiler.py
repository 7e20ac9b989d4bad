"""From a parsed script to work that can be played: every name is checked before any episode begins."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from agent_runtime.contracts import (
    AgentRuntimeError,
    Backbone,
    Planner,
    Plugin,
    Recipe,
    UnknownNameError,
    World,
)
from agent_runtime.contracts.settings import ignored_keys
from agent_runtime.formats.yaml_files import plain_key
from agent_runtime.planning import goals
from agent_runtime.planning.execution.rollout import ScriptRollout
from agent_runtime.planning.script import parser
from agent_runtime.planning.script.conditions import STEPS, ConditionChecker
from agent_runtime.planning.script.model import JudgedBy, Location, ScriptStep
from agent_runtime.planning.script.parser import ParsedScript
from agent_runtime.planning.selection import SkillSelector
from agent_runtime.planning.skill_table import SkillRef, SkillTable
from agent_runtime.registry.catalog import Catalog
from agent_runtime.registry.provenance import Provenance, of_play
from agent_runtime.rollouts.messages import PluginSpec, RolloutSpec
from latent_store.plans import PlanVersion

AnyStep = TypeVar("AnyStep", bound=ScriptStep)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CompiledScript:
    """A script, with everything that plays it."""

    world_name: str
    world: World
    backbone: Backbone
    backbone_name: str
    planner: Planner
    work: ScriptRollout
    plan: PlanVersion
    active_skills: SkillTable
    """What would play, if the plan had never been improved."""
    recipes: Sequence[Recipe]
    """All that its plans could use."""
    condition_plugins: Sequence[Plugin] = ()

    def spec(self, **changes: Any) -> RolloutSpec:
        work = replace(self.work, **changes)
        return RolloutSpec(
            self.world, self.backbone, work, self.provenance.modules, self.planner.deadline_seconds
        )

    @cached_property
    def provenance(self) -> Provenance:
        return of_play(
            self.world, [self.work.script.setup], self.backbone, {}, [self.planner, *self.condition_plugins]
        )

    def fixed_conditions(self) -> dict[str, Any]:
        """What decides how its episodes go, apart from the bank."""
        return {
            "script": self.work.script.definition(),
            "provenance": self.provenance.record,
            "backbone": self.backbone.settings.model_dump(mode="json"),
            "world": self.world.settings.model_dump(mode="json"),
            "fingerprint": self.backbone.fingerprint,
            "sampling": self.backbone.sampling(),
            "planner": [self.planner.name, self.planner.settings.model_dump(mode="json")],
        }

    def conditions(self) -> dict[str, Any]:
        """All that decides how its episodes go."""
        latents = b"".join(
            skill_ref.params.identity for skill_ref in self.work.skill_table.skill_refs() if skill_ref.params
        )
        return self.fixed_conditions() | {
            "skills": [
                [skill_ref.key, list(skill_ref.mask), skill_ref.horizon]
                for skill_ref in self.work.skill_table.skill_refs()
            ],
            "covering": sorted(self.work.skill_table.covering),
            "ignored_needs": sorted(self.work.skill_table.ignored_needs),
            "latents": hashlib.sha256(latents).hexdigest(),
            "memory": asdict(self.work.plan_statistics),
        }


def compile_script(
    parsed: ParsedScript,
    catalog: Catalog,
    select: Callable[[str, str | None], SkillSelector],
    backbone: str | None,
    planner: Planner,
) -> CompiledScript:
    """`select` takes the names of a world and a backbone."""
    script = parsed.script
    name = catalog.world_name(script.world)
    with parsed.at("world"):
        world = catalog.world(name)
    with parsed.at("backbone") if script.backbone and not backbone else nullcontext():
        selector = select(name, backbone or script.backbone)
    setup = parser.validated(world.Setup, script.setup, parsed.place, "setup")
    for key, hint in ignored_keys(setup, script.setup):
        log.warning("The world has no use for the set-up key %r. %s", key, hint)
    catalog.check_reach(setup, "A value in the script's set-up")
    needs = {need.name: need for need in world.needs}
    for index, need in enumerate(script.survival or ()):
        with parsed.at("survival", index):
            if need not in needs:
                raise UnknownNameError("need", need, needs)
    checker = _Checker(catalog, parsed, selector, planner)
    steps = checker.checked(script.steps, ("steps",))
    rules = checker.checked(script.rules, ("rules",))
    horizon = script.horizon or world.script_horizon
    script = script.model_copy(update={"world": name, "horizon": horizon, "steps": steps, "rules": rules})
    if script.judged_by:
        script = script.model_copy(update={"judged_by": checker.judged_by(script.judged_by)})

    aims = [step.obtain for _, step in script.walk() if step.obtain]
    recipes = catalog.recipes(name).bearing_on(item for aim in aims for item in aim) if aims else []
    chosen = needs if script.survival is None else script.survival
    by_need = {need: selector.for_need(needs[need]) for need in chosen}
    by_prompt = selector.for_prompts(step.prompt for _, step in script.walk() if step.prompt)
    active = SkillTable(selector.for_items(recipes), by_need, checker.by_skill, by_prompt)
    skill_table, plan = selector.improved(active, script.key)
    statistics = selector.statistics_for(recipes, skill_table, aims)
    functions = {name: type(plugin).function for name, plugin in checker.plugins.items()}
    work = ScriptRollout(script, skill_table, PluginSpec.of(planner), statistics, functions)
    plugins = list(checker.plugins.values())
    return CompiledScript(
        name, world, selector.backbone, selector.backbone_name, planner, work, plan, active, recipes, plugins
    )


class _Checker:
    def __init__(
        self, catalog: Catalog, parsed: ParsedScript, selector: SkillSelector, planner: Planner
    ) -> None:
        self._catalog = catalog
        self._parsed = parsed
        self._selector = selector
        self._planner = planner
        world = selector.world
        # A later name hides an earlier one, so that nothing new can change what a script means.
        names = (STEPS, *world.conditions, *world.items, *world.events)
        self._names = {plain_key(name): name for name in names}
        counted = frozenset((*world.items, *world.events))
        self._conditions = ConditionChecker(self._name, counted, self._check_cap, parsed.at)
        self.by_skill: dict[tuple[str, int | None], SkillRef] = {}
        self.plugins: dict[str, Any] = {}
        """The conditions that are named, and that the world does not have."""

    def checked(self, steps: Sequence[AnyStep], within: Location) -> list[AnyStep]:
        """With goals as counts by item, and names as the world spells them."""
        return [self._step(step, (*within, index)) for index, step in enumerate(steps)]

    def judged_by(self, given: JudgedBy) -> JudgedBy:
        """With events as the world spells them."""
        events = {plain_key(event): event for event in self._selector.world.events}

        def spelt(name: str, *location: int | str) -> str:
            with self._parsed.at("judged_by", *location):
                if plain_key(name) not in events:
                    raise UnknownNameError("event", name, events.values())
            return events[plain_key(name)]

        reward = {spelt(name, "reward", name): weight for name, weight in given.reward.items()}
        achievements = [spelt(name, "achievements", index) for index, name in enumerate(given.achievements)]
        return given.model_copy(update={"reward": reward, "achievements": list(dict.fromkeys(achievements))})

    def _step(self, step: AnyStep, location: Location) -> AnyStep:
        changes: dict[str, Any] = {
            field: self._conditions.checked(condition, *location, field.rstrip("_"))
            for field, condition in step
            if field in ("until", "if_", "unless", "when")
        }
        if step.obtain is not None:
            for item, count in step.obtain.items() if isinstance(step.obtain, dict) else ():
                with self._parsed.at(*location, "obtain", item):
                    self._goal({item: count or 1})
            with self._parsed.at(*location, "obtain"):
                changes["obtain"] = self._goal(step.obtain)
        elif step.skill and (step.skill, step.version) not in self.by_skill:
            with self._parsed.at(*location, "skill"):
                self.by_skill[step.skill, step.version] = self._selector.skill(step.skill, step.version)
        elif step.prompt:
            with self._parsed.at(*location, "prompt"):
                self._selector.check_prompt(step.prompt)
        elif step.steps:
            changes["steps"] = self.checked(step.steps, (*location, "steps"))
        changes["else_"] = self.checked(step.else_, (*location, "else"))
        changes["fallback"] = self.checked(step.fallback, (*location, "on_failure"))
        return step.model_copy(update=changes)

    def _name(self, given: str) -> str:
        name = plain_key(given)
        if name in self._names:
            return self._names[name]
        added = self._catalog.names("condition")
        if name not in added and not self._catalog.host.broken("condition"):
            raise UnknownNameError("item or event or condition", given, [*self._names.values(), *added])
        self._catalog.host.find("condition", name, self._names.values())  # It says what failed to load.
        self.plugins[name] = self._catalog.build("condition", name)
        return name

    def _check_cap(self, name: str, least: Any) -> None:
        if book := self._selector.world.recipes():
            goals.check_caps({name: least}, book)

    def _goal(self, given: Any) -> dict[str, int]:
        """What will be held is not known yet, so only a goal that no inventory could help is refused."""
        book = self._catalog.recipes(self._selector.world_name)
        goal = goals.goal_from(given, book, self._planner)
        for item in goal:
            if not book.ways[item]:
                raise AgentRuntimeError(f"Cannot obtain {item}: it has no recipe or natural source.")
        return goal
