"""Where the before-and-after videos of skills are kept."""

from latent_store import Skill
from latent_store.files import video_prefix


def comparison_file(skill: Skill) -> str:
    return f"{video_prefix(skill.task, skill.fingerprint)}{skill.version}.mp4"
