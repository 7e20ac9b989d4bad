"""In a worker: plays a few episodes of a script side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from agent_runtime.contracts import World
from agent_runtime.planning.execution.episode import ScriptActor, ScriptContext, ScriptEpisode
from agent_runtime.planning.execution.plan_executor import PlanningContext
from agent_runtime.planning.execution.progress import ConditionFunctions
from agent_runtime.planning.execution.skill_controller import StepCommand
from agent_runtime.planning.execution.trajectories import Trajectory, TrajectoryRecorder
from agent_runtime.planning.memory import PlanStatistics
from agent_runtime.planning.records import Outcome
from agent_runtime.planning.script.model import Script
from agent_runtime.planning.skill_table import SkillTable
from agent_runtime.rollouts.environments import EnvironmentSession
from agent_runtime.rollouts.messages import EpisodeStart, LostEpisode, PluginSpec, WorkerContext
from agent_runtime.rollouts.observations import shown, suspecting


@dataclass(frozen=True, eq=False)
class ScriptEpisodeResult:
    """A finished episode of a script, as a worker sends it."""

    start: EpisodeStart
    outcome: Outcome
    video: bytes | None
    trajectory: Trajectory | None = None


@dataclass(frozen=True, eq=False)
class ScriptRollout:
    """The work of playing a script whose names have all been checked."""

    script: Script
    skill_table: SkillTable
    planner: PluginSpec
    plan_statistics: PlanStatistics
    conditions: ConditionFunctions = field(default_factory=dict)
    """Those of plugins that the script names."""
    films_first: bool = False
    keeps_actions: bool = False
    counted: Sequence[str] | None = None
    """If given, actions are sampled, and trajectories are kept with the counts of these items and events."""
    steps_held = 1

    @property
    def setup(self) -> Mapping[str, Any]:
        return self.script.setup

    def context(self, world: World) -> ScriptContext:
        book = world.recipes()
        planning = (
            PlanningContext(world, book, self.planner.build(), self.skill_table, self.plan_statistics)
            if book
            else None
        )
        own = {name: world.conditions[name] for name in world.conditions if name not in world.items}
        return ScriptContext(world, self.script, self.skill_table, planning, {**self.conditions, **own})

    def play(
        self, worker: WorkerContext, starts: Sequence[EpisodeStart]
    ) -> Iterator[ScriptEpisodeResult | LostEpisode]:
        context = self.context(worker.world)
        episodes = [_WorkerEpisode(self, worker, context, start) for start in starts]
        backbone = worker.backbone
        is_greedy = backbone.deterministic and self.counted is None
        actor = ScriptActor(backbone, [(start.position, start.stream) for start in starts], is_greedy)
        is_structured = backbone.structured_observations
        while True:
            rows = [row for row, episode in enumerate(episodes) if episode.command]
            if len(rows) < len(episodes):
                yield from (episode.finish() for episode in episodes if not episode.command)
                episodes = [episodes[row] for row in rows]
                actor.keep(rows)
            if not episodes:
                return
            observations = [shown(worker.world, episode.observation, is_structured) for episode in episodes]
            with suspecting(observations, f"The world {worker.world.name!r} gave", is_structured):
                samples = actor.respond([episode.command for episode in episodes], observations)
                actions = actor.to_actions(samples)
            features = actor.perceived
            for episode, *step in zip(episodes, actions, samples, features, strict=True):
                episode.step(*step)


class _WorkerEpisode:
    """An episode with its environment. `command` is None once it is over, or lost to the world's fault."""

    def __init__(
        self, work: ScriptRollout, worker: WorkerContext, context: ScriptContext, start: EpisodeStart
    ) -> None:
        self._work = work
        self._worker = worker
        self._start = start
        self._session = EnvironmentSession(worker.pool)
        self._actions: list[Any] = []
        self._film = None
        self._recorder = None
        with self._session:
            self._episode = ScriptEpisode(context, *self._session.reset(start.seed))
        if self._session.fault:
            return
        if work.counted is not None:
            self._recorder = TrajectoryRecorder(self._episode.tracker, work.counted)
        if work.films_first and start.position == 0 and worker.world.picture(self.observation) is not None:
            from agent_runtime.media.captioned import CaptionedFilm

            self._film = CaptionedFilm(worker.world)
        self._decide()

    @property
    def command(self) -> StepCommand | None:
        return None if self._session.fault else self._episode.command

    @property
    def observation(self) -> Any:
        return self._episode.tracker.state.observation

    def step(self, proposed: np.ndarray, sampled: np.ndarray, features: np.ndarray) -> None:
        """`proposed` is what the backbone's `to_action` makes of the action that it sampled."""
        assert self.command is not None
        with self._session:
            action = self.command.world_action(self._worker.world, proposed)
            observation, _, terminated, truncated, info = self._session.step(action)
            self._episode.observe(observation, info, terminated, truncated)
        if self._session.fault:
            return
        if self._recorder:
            self._recorder.add(self.command, features, sampled)
        if self._work.keeps_actions:
            self._actions.append(to_jsonable_python(action, fallback=lambda part: np.asarray(part).tolist()))
        self._decide()

    def finish(self) -> ScriptEpisodeResult | LostEpisode:
        if self._session.fault:
            return LostEpisode(self._start, self._session.fault)
        outcome = self._episode.outcome(self._start.position, self._start.seed)
        self._session.release()
        if self._work.keeps_actions:
            outcome.entrances = self._episode.controller.handovers
            outcome.actions = self._actions
        video = self._film.end(self.observation, outcome.last_caption, outcome.steps) if self._film else None
        return ScriptEpisodeResult(
            self._start, outcome, video, self._recorder.trajectory() if self._recorder else None
        )

    def _decide(self) -> None:
        self._episode.decide()
        controller = self._episode.controller
        if self._film and self.command and (acting := controller.acting):
            self._film.add(self.observation, acting.what, acting.credit, controller.tick)
        self._worker.heartbeat()
