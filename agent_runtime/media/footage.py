"""Episodes as video: two skills side by side, or one bare clip to prompt with."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from agent_runtime.contracts import AgentRuntimeError, Split, World
from agent_runtime.media import video
from agent_runtime.tuning import starts
from agent_runtime.tuning.assignment import Assignment
from agent_runtime.tuning.jobs import Executor, Job, Played
from latent_store import Skill, arrays

EPISODES_SHOWN = 3
PANEL_WIDTH, CLIP_WIDTH, CAPTION_HEIGHT, MARGIN = 360, 240, 48, 8
Steps = dict[str, np.ndarray]


def save_comparison(
    path: Path, executor: Executor, assignment: Assignment, skills: Sequence[Skill], split: Split, seed: int
) -> None:
    """The first report seeds, never the most flattering ones."""
    reels = [_film(executor, assignment, skill, split, seed) for skill in skills]
    shown = sorted(set(reels[0]).intersection(*reels))
    if not shown:
        raise AgentRuntimeError(f"World {assignment.world.name!r} finished no episode for the video.")
    titles = [f"Version {skill.version}: {skill.optimizer or 'untuned'}" for skill in skills]
    frames = (
        frame
        for position in shown
        for frame in _side_by_side(assignment.world, titles, [reel[position] for reel in reels], position)
    )
    video.write(path, frames, assignment.world.frames_per_second)


def save_clip(path: Path, world: World, observations: np.ndarray) -> None:
    frames = (video.enlarged(_picture(world, observation), CLIP_WIDTH) for observation in observations)
    video.write(path, frames, world.frames_per_second)


def _film(
    executor: Executor, assignment: Assignment, skill: Skill, split: Split, seed: int
) -> dict[int, Steps]:
    job = Job(assignment.world, assignment.backbone, assignment.task.variant(split), skill.latent, True)
    with closing(executor.play(job, starts.for_report(seed, EPISODES_SHOWN))) as results:
        played = [result for arrived in results for result in arrived if isinstance(result, Played)]
    return {one.start.position: arrays.unpack(one.packed, "video") for one in played if one.packed}


def _side_by_side(
    world: World, titles: list[str], episodes: list[Steps], position: int
) -> Iterator[np.ndarray]:
    title_font, font = ImageFont.load_default(17), ImageFont.load_default(14)
    longest = max(len(episode["rewards"]) for episode in episodes)
    for tick in range(longest + world.frames_per_second):  # The last frame stays for a second.
        panels = []
        for title, episode in zip(titles, episodes, strict=True):
            step = min(tick, len(episode["rewards"]))
            picture = video.enlarged(_picture(world, episode["observations"][step]), PANEL_WIDTH)
            panel = Image.fromarray(np.pad(picture, ((CAPTION_HEIGHT, MARGIN), (MARGIN, MARGIN), (0, 0))))
            status = f"episode {position + 1}   step {step}   reward {episode['rewards'][:step].sum():g}"
            draw = ImageDraw.Draw(panel)
            draw.text((MARGIN, 5), title, "white", title_font)
            draw.text((MARGIN, 27), status, "silver", font)
            panels.append(np.asarray(panel))
        yield np.hstack(panels)


def _picture(world: World, observation: np.ndarray) -> np.ndarray:
    picture = world.picture(observation)
    if picture is None:
        raise AgentRuntimeError(f"World {world.name!r} gives no pictures, so there is no video to write.")
    return picture
