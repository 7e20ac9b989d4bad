"""Chooses a skill for every item, need and step, and recalls how each has done."""

import hashlib
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from agent_runtime.contracts import AgentRuntimeError, Need, Prompt, Recipe, UnknownNameError
from agent_runtime.contracts.settings import lowered
from agent_runtime.library import prompts
from agent_runtime.library.tasks import TaskEntry, TaskLibrary
from agent_runtime.planning import goals, memory
from agent_runtime.planning.skill_table import SkillRef, SkillTable, is_scripted, memory_key
from agent_runtime.registry.catalog import Catalog
from agent_runtime.rollouts.policy_params import PolicyParams
from latent_store import Bank, BankError, Lineage, MissingError
from latent_store.memory import Try
from latent_store.plans import PlanVersion

MAX_NAMED_CHARACTERS = 40

log = logging.getLogger(__name__)


def task_name_for(prompt: str) -> str:
    """The name of the task that holds the skill of a step's prompt."""
    words = re.findall("[a-z0-9]+", prompt)[:8]
    is_plain = " ".join(words) == prompt and len(prompt) <= MAX_NAMED_CHARACTERS
    digest = [] if is_plain else [hashlib.sha256(prompt.encode()).hexdigest()[:6]]
    return "_".join(filter(None, ["prompt", "_".join(words)[:MAX_NAMED_CHARACTERS], *digest]))


class SkillSelector:
    """It only reads the bank. A task that was never used is played from its prompt, as version 0."""

    def __init__(
        self,
        bank: Bank,
        tasks: TaskLibrary,
        catalog: Catalog,
        world: str,
        backbone: str | None,
        *,
        untuned: bool = False,
        uses_memory: bool = True,
    ) -> None:
        self._bank = bank
        self._tasks = tasks
        self.world_name = world
        self._untuned = untuned
        self._uses_memory = uses_memory
        self.world, self.backbone, self.backbone_name = catalog.world_and_backbone(world, backbone)

    def skill(self, name: str, version: int | None = None) -> SkillRef:
        entry = self._tasks.find(name, self.world_name)
        if entry.task.world != self.world_name:
            raise AgentRuntimeError(f"{entry.task.full_name} is not a task of world {self.world_name!r}.")
        return replace(self._skill_ref(entry, version), is_fixed=version is not None)

    def for_prompts(self, texts: Iterable[str]) -> dict[str, SkillRef]:
        """Of those that `improve` has made a task for."""
        found = {}
        for text in dict.fromkeys(texts):
            with suppress(AgentRuntimeError, BankError):
                entry = self._tasks.find(task_name_for(text), self.world_name)
                if entry.task.prompt == Prompt(text=text):
                    found[text] = self._skill_ref(entry, None)
        return found

    def improved(self, skill_table: SkillTable, key: str) -> tuple[SkillTable, PlanVersion]:
        """With what `improve` has chosen for the plan of this key."""
        if self._untuned:
            return skill_table, PlanVersion(key, self.backbone.fingerprint)
        with self._bank.read() as transaction:
            plan = transaction.plans.newest(key, self.backbone.fingerprint)
        own = {
            task: self._skill_ref(self._tasks.find(task), plan.skills[task])
            for task in skill_table.by_task().keys() & plan.skills.keys()
        }
        chosen = replace(skill_table, covering=plan.covering, ignored_needs=plan.ignored_needs)
        return chosen.with_skills(own), plan

    def for_need(self, need: Need) -> SkillRef:
        try:
            return self.skill(need.task)
        except UnknownNameError:
            return SkillRef(prompt=need.prompt)

    def for_items(self, recipes: Iterable[Recipe]) -> dict[str, SkillRef]:
        """Of several tasks that provide an item, the quickest so far. Failing that, the user's own."""
        learned = defaultdict(list)
        for recipe in recipes:
            if not is_scripted(recipe, self.world):
                learned[recipe.item].append(recipe)
        chosen = {}
        for item, ways in learned.items():
            entries = sorted(self._providers.get(item, ()), key=lambda entry: entry.builtin)
            if rivals := [skill_ref for entry in entries if (skill_ref := self._if_playable(entry))]:
                chosen[item] = min(rivals, key=lambda skill_ref: self._effort(skill_ref, ways))
        return chosen

    def statistics_for(
        self, recipes: Iterable[Recipe], skill_table: SkillTable, aims: Iterable[Mapping[str, int]]
    ) -> memory.PlanStatistics:
        if not self._uses_memory:
            return memory.PlanStatistics()
        tries = {
            recipe: self._tries.get((self._key(recipe, skill_table), recipe.name), []) for recipe in recipes
        }
        with self._bank.read() as transaction:
            precedents = {
                goal: transaction.memory.best_plans(
                    self.world_name, self.backbone.fingerprint, goal, memory.PRECEDENTS
                )
                for goal in map(goals.described, aims)
            }
        return memory.plan_statistics_of(tries, precedents)

    def _key(self, recipe: Recipe, skill_table: SkillTable) -> str:
        return (
            memory_key(None, None, None)
            if is_scripted(recipe, self.world)
            else skill_table.for_recipe(recipe.item, recipe.prompt).key
        )

    def _effort(self, skill_ref: SkillRef, ways: Sequence[Recipe]) -> float:
        return min(memory.effort_of(way, self._tries.get((skill_ref.key, way.name), [])) for way in ways)

    def _if_playable(self, entry: TaskEntry) -> SkillRef | None:
        try:
            return self._skill_ref(entry, None)
        except AgentRuntimeError as error:
            log.warning("%s is left out of plans: %s", entry.task.full_name, error)
            return None

    def _skill_ref(self, entry: TaskEntry, version: int | None) -> SkillRef:
        task = entry.task
        lineage = Lineage(task.full_name, self.backbone.fingerprint, self.backbone_name)
        skill = None
        with self._bank.read() as transaction, suppress(*([] if version else [MissingError])):
            skill = transaction.skills.get(lineage, version)
            skill = transaction.skills.get(lineage, 0) if self._untuned else skill
        if skill:
            params = PolicyParams.of(skill, self._bank.files)
        else:
            params = PolicyParams(prompts.encode(task.prompt, self.backbone, entry.folder), 0)
        return SkillRef(task.full_name, params.version, None, params, task.mask, task.horizon)

    def check_prompt(self, text: str) -> None:
        prompts.encode(Prompt(text=text), self.backbone)

    @cached_property
    def _providers(self) -> dict[str, list[TaskEntry]]:
        found = defaultdict(list)
        for entry in self._tasks.all(f"{self.world_name}."):
            if entry.task.world == self.world_name and entry.task.backbone in (None, self.backbone_name):
                for item in entry.task.provides:
                    found[lowered(item)].append(entry)
        return found

    @cached_property
    def _tries(self) -> dict[tuple[str, str], list[Try]]:
        if not self._uses_memory:
            return {}
        with self._bank.read() as transaction:
            return transaction.memory.tries(self.world_name, self.backbone.fingerprint)
