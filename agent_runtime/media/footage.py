"""Episodes as video: two skills side by side, or one bare clip to prompt with."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, repeat
from pathlib import Path

import numpy as np

from agent_runtime.contracts import AgentRuntimeError, Backbone, Observation, Task, World
from agent_runtime.contracts.observations import select, unstack
from agent_runtime.media import video
from agent_runtime.media.captioned import panel
from agent_runtime.media.outputs import no_pictures
from agent_runtime.rollouts import episode_files, starts
from agent_runtime.rollouts.environments import played_world
from agent_runtime.rollouts.executors import Executor
from agent_runtime.rollouts.messages import EpisodeResult, EpisodeStart, RolloutSpec
from latent_store import arrays

EPISODES_SHOWN = 3
TYPICAL_AMONG = 48
MIN_CLIP_FRAMES = 4
"""A shorter episode holds its last frame, so that it can still serve as a prompt."""
CLIP_WIDTH = 240
MIN_PICTURE_WIDTH = 32
"""An observation that is narrower is more likely a grid of codes, so the world's own drawing is preferred."""


@dataclass(frozen=True, eq=False)
class Footage:
    """The frames of one episode: its observations if those are pictures, or else the world's replay of it."""

    world: World
    backbone: Backbone | None
    """None if the episode cannot be played again."""
    task: Task
    """With the set-up that the episode was played in."""
    seed: int
    steps: dict[str, np.ndarray]
    """The arrays of the episode's file."""

    @property
    def frames_per_second(self) -> int:
        return self._played_world().frames_per_second

    def frames(self) -> Iterator[np.ndarray]:
        """One shows the start, and one follows each action."""
        observations = episode_files.observations_in(self.steps)
        first = self.world.picture(select(observations, 0))
        if (first is None or first.shape[1] < MIN_PICTURE_WIDTH) and (replayed := self._replayed()):
            return replayed
        return (picture_of(self.world, observation) for observation in unstack(observations))

    def _played_world(self) -> World:
        return (
            self.world if self.backbone is None else played_world(self.world, self.task.setup, self.backbone)
        )

    def _replayed(self) -> Iterator[np.ndarray] | None:
        if self.backbone is None:
            return None
        world = self._played_world()
        actions = [self.backbone.to_action(sampled[None])[0] for sampled in self.steps["actions"]]
        taken = [world.to_world_action(action, self.task.mask) for action in actions]
        return world.frames(world.Setup.model_validate(self.task.setup), self.seed, taken)


def save_comparison(
    path: Path,
    executor: Executor,
    specs: Sequence[RolloutSpec],
    task: Task,
    titles: list[str],
    seed: int,
    typical: bool = False,
) -> None:
    """A panel for each spec. They play the first report seeds or typical ones, never the most flattering."""
    chosen = starts.for_report(seed, TYPICAL_AMONG if typical else EPISODES_SHOWN)
    by_spec = [_played(executor, spec, task, chosen) for spec in specs]
    shown = sorted(set(by_spec[0]).intersection(*by_spec))
    if not shown:
        raise AgentRuntimeError(f"World {specs[0].world.name!r} finished no episode for the video.")
    if typical:
        returns = np.array([[episodes[one].steps["rewards"].sum() for episodes in by_spec] for one in shown])
        shown = [shown[row] for row in nearest_to_mean(returns)[:EPISODES_SHOWN]]
    rate = by_spec[0][shown[0]].frames_per_second
    frames = (
        frame
        for position in shown
        for frame in _side_by_side(titles, [episodes[position] for episodes in by_spec], position, rate)
    )
    video.write(path, frames, rate)


def nearest_to_mean(returns: np.ndarray) -> np.ndarray:
    """Orders worlds, which are the rows, by how far their returns lie from each policy's mean."""
    return np.argsort(np.linalg.norm(returns - returns.mean(0), axis=1), kind="stable")


def save_clip(path: Path, footage: Footage, start: int = 0, end: int | None = None) -> None:
    """Of the steps from `start` up to `end`, or of all."""
    steps = len(footage.steps["actions"])
    count = max(MIN_CLIP_FRAMES, min(steps, end or steps) + 1 - start)
    frames = islice(_holding_last(islice(footage.frames(), start, end and end + 1)), count)
    video.write(path, (video.enlarged(frame, CLIP_WIDTH) for frame in frames), footage.frames_per_second)


def _played(
    executor: Executor, spec: RolloutSpec, task: Task, chosen: Sequence[EpisodeStart]
) -> dict[int, Footage]:
    with closing(executor.play(spec, chosen)) as results:
        played = [result for arrived in results for result in arrived if isinstance(result, EpisodeResult)]
    return {
        result.start.position: Footage(
            spec.world, spec.backbone, task, result.start.seed, arrays.unpack(result.packed, "video")
        )
        for result in played
        if result.packed
    }


def _side_by_side(
    titles: list[str], episodes: list[Footage], position: int, rate: int
) -> Iterator[np.ndarray]:
    longest = max(len(episode.steps["rewards"]) for episode in episodes)
    pictures = [_holding_last(episode.frames()) for episode in episodes]
    for tick in range(longest + rate):  # The last frame stays for a second.
        panels = []
        for title, episode, frames in zip(titles, episodes, pictures, strict=True):
            rewards = episode.steps["rewards"][:tick]
            status = f"episode {position + 1}   step {len(rewards)}"
            status += f"   reward {rewards.sum():.4g}" if episode.task.reward else ""
            panels.append(panel(next(frames), title, status))
        yield np.hstack(panels)


def _holding_last(frames: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    for frame in frames:
        yield frame
    yield from repeat(frame)


def picture_of(world: World, observation: Observation) -> np.ndarray:
    picture = world.picture(observation)
    if picture is None:
        raise no_pictures(world)
    return picture
