"""Changes to a plan that no trial has confirmed yet."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from agent_runtime.planning.skill_table import SkillTable
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.tuning.results import SkillName
from agent_runtime.tuning.rounds import Arrays, packed_params, prefixed, unpacked_params, within


@dataclass(frozen=True)
class Draft:
    """What is left out, or None, stays as the plan has it."""

    params: Mapping[str, PolicyParams] = field(default_factory=dict)
    """By task."""
    origins: Mapping[str, SkillName] = field(default_factory=dict)
    """The stored skill that each of `params` began as, which may be another task's."""
    covering: list[str] | None = None
    ignored_needs: list[str] | None = None

    def applied_to(self, skill_table: SkillTable) -> SkillTable:
        choices: dict[str, Any] = {"covering": self.covering, "ignored_needs": self.ignored_needs}
        chosen = replace(skill_table, **{key: value for key, value in choices.items() if value is not None})
        return chosen.with_params(self.params)

    def with_tuned(self, params: Mapping[str, PolicyParams], skill_table: SkillTable) -> Self:
        """`skill_table` is the plan's own."""
        own = {task: SkillName(task, skill_table.by_task()[task].version or 0) for task in params}
        return replace(self, params={**self.params, **params}, origins={**own, **self.origins})

    def packed(self) -> tuple[dict[str, Any], Arrays]:
        origins = {task: [origin.task, origin.version] for task, origin in self.origins.items()}
        arrays: Arrays = {}
        for task, params in self.params.items():
            arrays |= prefixed(task, packed_params(params))
        return {"origins": origins, "covering": self.covering, "ignored_needs": self.ignored_needs}, arrays

    @classmethod
    def unpacked(cls, figures: Mapping[str, Any], arrays: Arrays) -> Self:
        origins = {task: SkillName(*origin) for task, origin in figures["origins"].items()}
        params = {task: unpacked_params(within(arrays, task)) for task in origins}
        return cls(params, origins, figures["covering"], figures["ignored_needs"])
