"""Who plays what. It is settled before any episode, so that workers need no bank."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from agent_runtime.contracts import Recipe, World
from agent_runtime.rollouts.policy_params import PolicyParams

_ROLES = ("by_item", "by_need", "by_skill", "by_prompt")


@dataclass(frozen=True, eq=False)
class SkillRef:
    """A task's skill, or a plain prompt."""

    task: str | None = None
    version: int | None = None
    prompt: str | None = None
    params: PolicyParams | None = None
    """None for a prompt, which is encoded when it is first wanted."""
    mask: Sequence[str] = ()
    horizon: int = 0
    is_fixed: bool = False
    """Whether a step names this very version, so that nothing may play in its place."""

    @property
    def name(self) -> str:
        return self.task or f'"{self.prompt}"'

    @property
    def key(self) -> str:
        return memory_key(self.task, self.version, self.prompt)


def is_scripted(recipe: Recipe, world: World) -> bool:
    return recipe.kind != "gather" and recipe.kind in world.scripted


def memory_key(task: str | None, version: int | None, prompt: str | None) -> str:
    return f"{task} {version}" if task else f'"{prompt}"' if prompt else "scripted"


@dataclass(frozen=True)
class SkillTable:
    """The skill for each item, need and step of a script."""

    by_item: Mapping[str, SkillRef] = field(default_factory=dict)
    by_need: Mapping[str, SkillRef] = field(default_factory=dict)
    by_skill: Mapping[tuple[str, int | None], SkillRef] = field(default_factory=dict)
    """By a step's `skill` and `version`."""
    by_prompt: Mapping[str, SkillRef] = field(default_factory=dict)
    """For the prompts of steps that `improve` has made a task for."""
    covering: Collection[str] = ()
    """Items whose skill also does the steps that lead up to them."""
    ignored_needs: Collection[str] = ()

    def for_recipe(self, item: str, prompt: str) -> SkillRef:
        return self.by_item.get(item) or SkillRef(prompt=prompt or item.replace("_", " "))

    def for_prompt(self, prompt: str) -> SkillRef:
        return self.by_prompt.get(prompt) or SkillRef(prompt=prompt)

    def skill_refs(self) -> list[SkillRef]:
        return [skill_ref for role in _ROLES for skill_ref in getattr(self, role).values()]

    def by_task(self) -> dict[str, SkillRef]:
        """The skills that a plan may exchange for others."""
        return {ref.task: ref for ref in self.skill_refs() if ref.task and not ref.is_fixed}

    def with_skills(self, by_task: Mapping[str, SkillRef]) -> Self:
        def exchanged(skill_ref: SkillRef) -> SkillRef:
            return skill_ref if skill_ref.is_fixed else by_task.get(skill_ref.task or "", skill_ref)

        roles: dict[str, Any] = {
            role: {key: exchanged(skill_ref) for key, skill_ref in getattr(self, role).items()}
            for role in _ROLES
        }
        return replace(self, **roles)

    def with_params(self, by_task: Mapping[str, PolicyParams]) -> Self:
        held = self.by_task()
        return self.with_skills(
            {task: replace(held[task], params=params) for task, params in by_task.items() if task in held}
        )
