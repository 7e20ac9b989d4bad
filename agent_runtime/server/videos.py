"""Where the before-and-after videos of skills are kept."""

import hashlib

from latent_store import Skill


def comparison_file(skill: Skill) -> str:
    lineage = hashlib.sha256(f"{skill.task} {skill.fingerprint}".encode()).hexdigest()[:16]
    return f"videos/{lineage}-{skill.version}.mp4"
