"""The work of playing a task: a few episodes side by side, so that one pass of the policy serves them all."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

from agent_runtime.contracts import Backbone
from agent_runtime.contracts.errors import blaming, located
from agent_runtime.contracts.observations import stack
from agent_runtime.rollouts.batched import BatchedEpisodes
from agent_runtime.rollouts.copies import Copies, SerialCopies, VectorCopies
from agent_runtime.rollouts.episode_runner import EpisodeRules, EpisodeRunner
from agent_runtime.rollouts.messages import (
    EpisodeResult,
    EpisodeStart,
    LostEpisode,
    WorkerContext,
)
from agent_runtime.rollouts.observations import suspecting
from agent_runtime.rollouts.policy_params import PolicyParams

if TYPE_CHECKING:
    from agent_runtime.rollouts.actor import Actor

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, kw_only=True)
class TaskRollout(EpisodeRules):
    """The work of playing a task with one policy. Its results are `EpisodeResult`."""

    params: PolicyParams
    greedy: bool = False

    @property
    def setup(self) -> Mapping[str, Any]:
        return self.task.setup

    @property
    def steps_held(self) -> int:
        return self.task.horizon if self.keep_steps else 1

    def play(
        self, worker: WorkerContext, starts: Sequence[EpisodeStart]
    ) -> Iterator[EpisodeResult | LostEpisode]:
        for variation, group in groupby(starts, lambda start: start.variation):
            context = worker.in_setup(self.task.variations[variation]) if variation else worker
            yield from self._play_in(context, list(group))

    def actor(self, backbone: Backbone, starts: Sequence[EpisodeStart]) -> "Actor":
        from agent_runtime.rollouts.actor import Actor  # Here, since the host need not load torch.

        with blaming(f"The backbone {backbone.name!r}"):
            streams = [start.stream for start in starts]
            latents = self.params.latents_at([start.position for start in starts])
            return Actor(self.params.policy(backbone), latents, streams, self.greedy)

    def _play_in(
        self, worker: WorkerContext, starts: list[EpisodeStart]
    ) -> Iterator[EpisodeResult | LostEpisode]:
        """As arrays if it can. What is left is played by the episode, where a fault loses only its own."""
        left = dict.fromkeys(starts)
        copies = None
        try:
            if copies := self._copies(worker, len(starts)):
                episodes = BatchedEpisodes(self.task, starts, self.keep_steps, worker.world.events)
                for result in episodes.play(
                    copies, self.actor(worker.backbone, starts), self.stops_at_success
                ):
                    del left[result.start]
                    yield result
        except (Exception, SystemExit) as error:
            if copies:
                copies.abandon()
            if not isinstance(copies, SerialCopies):
                log.warning("A batch failed, so its episodes are played one by one: %s", located(error))
        if left:
            runners = (
                EpisodeRunner(worker.world, worker.backbone, worker.pool, self, start) for start in left
            )
            yield from play(worker, self, runners)

    def _copies(self, worker: WorkerContext, count: int) -> Copies | None:
        if self.rewards:  # A reward function takes one episode's step, with its `info`.
            return None
        if (env := worker.pool.vector(count)) is not None:
            return VectorCopies(worker, env)
        can_play_again = worker.world.repeatable and worker.world.max_copies is None
        return SerialCopies(worker) if can_play_again and count > 1 else None


def play(
    worker: WorkerContext, rollout: TaskRollout, beginning: Iterable[EpisodeRunner]
) -> Iterator[EpisodeResult | LostEpisode]:
    runners = []
    for runner in beginning:
        runners.append(runner)
        worker.heartbeat()
    culprit = f"The backbone {worker.backbone.name!r}"
    origin = f"The world {worker.world.name!r} gave"
    is_structured = worker.backbone.structured_observations
    actor = rollout.actor(worker.backbone, [runner.start for runner in runners])
    while True:
        yield from (runner.lost for runner in runners if runner.lost)
        runners, _ = _only(runners, actor, lambda runner: not runner.lost)
        if not runners:
            return
        observations = [runner.observation for runner in runners]
        with suspecting(observations, origin, is_structured), blaming(culprit):
            features = actor.perceive(stack(observations))
            for runner, seen in zip(runners, features.numpy(), strict=True):
                runner.note(seen)
        yield from (runner.finish() for runner in runners if runner.is_over)
        runners, rows = _only(runners, actor, lambda runner: not runner.is_over)
        if not runners:
            return
        with suspecting(observations, origin, is_structured), blaming(culprit):
            samples = actor.act(features[rows])
            actions = worker.backbone.to_action(samples)
        for runner, sampled, action in zip(runners, samples, actions, strict=True):
            runner.step(sampled, action)
            worker.heartbeat()


def _only(
    runners: list[EpisodeRunner], actor: "Actor", goes_on: Callable[[EpisodeRunner], bool]
) -> tuple[list[EpisodeRunner], list[int]]:
    rows = [row for row, runner in enumerate(runners) if goes_on(runner)]
    if len(rows) < len(runners):
        actor.keep(rows)
    return [runners[row] for row in rows], rows
