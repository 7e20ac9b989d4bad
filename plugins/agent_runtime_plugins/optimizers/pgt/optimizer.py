"""The plugin class."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from agent_runtime.contracts import AnyCase, Backbone, Candidate, Count, Round, Schedule, Task, World
from agent_runtime_plugins.optimizers.pgt import adaptive, latent_search
from agent_runtime_plugins.optimizers.pgt.objective import PgtObjective

DEFAULT_SCHEDULE = Schedule(rounds=16, episodes=256, first_episodes=32)
ROUNDS_IF_HEAVY = 7
KL_AT_256_EPISODES = 0.05
DEFAULT_SPREAD = 0.1
PUBLISHED_SCHEDULE = Schedule(rounds=3, episodes=100, episodes_per_start=1, pairing="extremes")
PUBLISHED_RATE = 0.01
PUBLISHED_EPOCHS = 50


class Pgt(PgtObjective):
    """Preference Goal Tuning: moves the latent toward the episodes that are preferred."""

    name = "pgt"

    class Settings(PgtObjective.Settings):
        preset: Annotated[Literal["default", "pairwise", "adam", "published"], AnyCase] = Field(
            default="default",
            description="`default`, `pairwise`, `published`, or `adam`, which trains the latent as weights "
            "are trained.",
        )
        direction: Annotated[Literal["auto", "gradient", "search"], AnyCase] = Field(
            default="auto",
            description="`gradient` or `search` makes the default preset use that method alone.",
        )
        spread: float | None = Field(
            default=None,
            gt=0,
            le=1000,
            description="The standard deviation of a search's first noise. The default is 0.1.",
        )
        rounds: Count | None = Field(
            default=None, ge=1, le=1000, description="How many rounds to play. By default the preset chooses."
        )
        episodes: Count | None = Field(
            default=None,
            ge=2,
            le=100_000,
            description="How many episodes a round plays. By default the preset chooses.",
        )

        @property
        def is_natural(self) -> bool:
            return self.preset in ("default", "pairwise") and self.train == "latent"

        @property
        def is_adaptive(self) -> bool:
            return (self.preset, self.train) == ("default", "latent")

        @model_validator(mode="after")
        def _nothing_is_ignored(self) -> Self:
            given = self.model_fields_set
            if self.is_natural and (unused := given & {"beta", "learning_rate", "epochs", "batch_size"}):
                raise ValueError(
                    f"{min(unused)} needs preset=published or adam: the default sizes its own steps"
                )
            if not self.is_adaptive and (self.direction != "auto" or self.spread):
                raise ValueError("direction and spread are for the default preset, on the latent")
            if self.preset == "published" and self.train != "latent":
                raise ValueError("the published preset trains the latent alone")
            if self.preset == "published" and (unused := given & {"kl", "batch_size"}):
                raise ValueError(f"the published preset has no {min(unused)}")
            return self

    def __init__(self, settings: Any = None) -> None:
        super().__init__(settings)
        self.needs_gradient = not self.settings.is_adaptive or self.settings.direction == "gradient"

    def without_rewards(self) -> Self:
        if not self.settings.is_adaptive:
            return self
        return type(self)(self.settings.model_copy(update={"preset": "pairwise"}))

    def schedule(self, task: Task, world: World) -> Schedule:
        usual = PUBLISHED_SCHEDULE if self.settings.preset == "published" else super().schedule(task, world)
        if self.settings.is_adaptive:
            is_heavy = world.max_copies is not None
            usual = replace(DEFAULT_SCHEDULE, rounds=ROUNDS_IF_HEAVY) if is_heavy else DEFAULT_SCHEDULE
        return replace(
            usual,
            rounds=self.settings.rounds or usual.rounds,
            episodes=self.settings.episodes or usual.episodes,
            stops_at_plateau=usual.stops_at_plateau and not self.settings.rounds,
            fewest_pairs=0 if self.settings.episodes else usual.fewest_pairs,
            first_episodes=None if self.settings.episodes else usual.first_episodes,
            is_fixed=bool(self.settings.rounds),
        )

    def perturbations(
        self, backbone: Backbone, state: Mapping[str, np.ndarray], count: int, random: np.random.Generator
    ) -> np.ndarray | None:
        if not self._begins_with_search(backbone) or "left_search" in state:
            return None
        spread = (self.settings.spread or DEFAULT_SPREAD) * float(state.get("scale", 1))
        offsets = latent_search.perturbations(spread, count, backbone.latent_size, random)
        if not state and self._may_leave_search(backbone):
            offsets[: count // 2 : 2] = 0  # A quarter of round 1 shows what the search has to beat.
        return offsets

    def settings_used(self, this_round: Round) -> dict[str, Any]:
        settings = self.settings
        schedule = this_round.schedule
        used = super().settings_used(this_round) | {"rounds": schedule.rounds, "episodes": schedule.episodes}
        if settings.preset == "published":
            epochs = settings.epochs if "epochs" in settings.model_fields_set else PUBLISHED_EPOCHS
            rate = settings.learning_rate or PUBLISHED_RATE
            return used | {
                "epochs": epochs,
                "learning_rate": rate,
                "kl": None,
                "batch_size": None,
                "direction": None,
            }
        if settings.is_adaptive:
            searches = self._begins_with_search(this_round.backbone)
            used["spread"] = (settings.spread or DEFAULT_SPREAD) if searches else None
            only_searches = searches and not self._may_leave_search(this_round.backbone)
            used["kl"] = None if only_searches else self._first_kl(schedule)
        else:
            used["direction"] = None
        return used | dict.fromkeys(("beta", "epochs", "batch_size") if settings.is_natural else ())

    def improve(self, this_round: Round) -> Candidate | None:
        from agent_runtime_plugins.optimizers.pgt import pairwise, published

        settings = self.settings
        if settings.is_adaptive:
            first_kl = self._first_kl(this_round.schedule)
            may_leave_search = self._may_leave_search(this_round.backbone)
            return adaptive.improve(this_round, first_kl, settings.spread or DEFAULT_SPREAD, may_leave_search)
        if not this_round.preferences:
            return None
        if settings.preset == "published":
            used = self.settings_used(this_round)
            return published.improve(this_round, settings.beta, used["learning_rate"], used["epochs"])
        if settings.is_natural:
            return pairwise.improve(this_round, self.kl_for(this_round))
        return super().improve(this_round)

    def _first_kl(self, schedule: Schedule) -> float:
        """Fewer episodes give a noisier direction, and so a shorter step."""
        return self.settings.kl or KL_AT_256_EPISODES * math.sqrt(min(1, schedule.episodes_in(1) / 256))

    def _begins_with_search(self, backbone: Backbone) -> bool:
        """A gradient is that of sampled play, and a greedy policy is not judged by that."""
        settings = self.settings
        if not settings.is_adaptive or settings.direction != "auto":
            return bool(settings.direction == "search")
        return not _has_gradient(backbone) or (backbone.deterministic and settings.kl is None)

    def _may_leave_search(self, backbone: Backbone) -> bool:
        return self.settings.direction == "auto" and _has_gradient(backbone)


def _has_gradient(backbone: Backbone) -> bool:
    return backbone.has_gradient and backbone.has_log_prob
