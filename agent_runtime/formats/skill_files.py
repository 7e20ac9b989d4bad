"""Skills outside a bank: safetensors that say what they belong to, or a bare `.npy` vector."""

import json
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from agent_runtime.contracts import AgentRuntimeError, Weights
from agent_runtime.formats import array_files, user_files
from latent_store import Skill

SUFFIXES = (".safetensors", ".npy")
FORMAT = "agent-runtime-skill/1"
FORMAT_WITH_WEIGHTS = "agent-runtime-skill/2"
"""Only for skills that have weights, which a reader of the first format would drop."""
MAX_MEGABYTES = {".npy": 64, ".safetensors": 4096}
_WEIGHTS = "weights/"


@dataclass(frozen=True, eq=False)
class SkillFile:
    """What an exported skill or a bare latent file holds."""

    latent: np.ndarray
    metadata: dict[str, str] = field(default_factory=dict)
    weights: Weights = field(default_factory=dict)


def write(
    path: Path,
    skill: Skill,
    weights: Weights,
    task_definition: dict[str, Any],
    made_for: dict[str, Any] | None,
) -> None:
    """`made_for` is the definition that the skill was made under, if that is known."""
    if weights and path.suffix.lower() == ".npy":
        raise AgentRuntimeError(
            f"Version {skill.version} of {skill.task} changes weights too, which a .npy file cannot hold. "
            "Write a .safetensors file."
        )
    with user_files.replacing(path, SUFFIXES) as unfinished:
        if unfinished.suffix == ".npy":
            np.save(unfinished, skill.latent)
        else:
            unfinished.write_bytes(as_safetensors(skill, weights, task_definition, made_for))


def as_safetensors(
    skill: Skill, weights: Weights, task_definition: dict[str, Any], made_for: dict[str, Any] | None
) -> bytes:
    tensors = {"latent": skill.latent} | {_WEIGHTS + name: weights[name] for name in weights}
    metadata = {
        "format": FORMAT_WITH_WEIGHTS if weights else FORMAT,
        "task": skill.task,
        "version": str(skill.version),
        "backbone": skill.backbone,
        "fingerprint": skill.fingerprint,
        "optimizer": skill.optimizer or "",
        "task_definition": json.dumps(task_definition, ensure_ascii=False),
    }
    if skill.note:
        metadata["note"] = skill.note
    if made_for not in (None, task_definition):
        metadata["made_for"] = json.dumps(made_for, ensure_ascii=False)
    return safetensors.numpy.save(tensors, metadata)


def read(path: Path) -> SkillFile:
    content = user_files.read_bytes(
        path, "latent file", MAX_MEGABYTES.get(path.suffix.lower(), MAX_MEGABYTES[".npy"])
    )
    return parse(content, path)


def parse(content: bytes, path: Path) -> SkillFile:
    """`path` gives the format, and is named in errors."""
    if path.suffix.lower() not in SUFFIXES:
        raise AgentRuntimeError(f"{path} must be a .safetensors or .npy file. Pickles are never loaded.")
    try:
        return (
            SkillFile(array_files.read_npy(content))
            if path.suffix.lower() == ".npy"
            else _read_safetensors(content)
        )
    except KeyError as error:
        raise AgentRuntimeError(
            f"{path} holds {error} values, which NumPy lacks. Save it as float32."
        ) from error
    except array_files.FAULTS as error:
        raise AgentRuntimeError(f"Cannot read {path} as a latent: {str(error).rstrip('.')}.") from error


def _read_safetensors(content: bytes) -> SkillFile:
    tensors = safetensors.numpy.load(content)
    (header_size,) = struct.unpack_from("<Q", content)
    metadata = json.loads(content[8 : 8 + header_size]).get("__metadata__") or {}
    if metadata.get("format", "").startswith("agent-runtime") and metadata["format"] not in (
        FORMAT,
        FORMAT_WITH_WEIGHTS,
    ):
        raise ValueError("a newer agent-runtime wrote it, so upgrade agent-runtime")
    if "latent" not in tensors and len(tensors) != 1:
        raise ValueError(f"it holds {len(tensors)} tensors, and none is named 'latent'")
    names = sorted(tensors.keys() - {"latent"}) if metadata.get("format") == FORMAT_WITH_WEIGHTS else []
    weights = {name.removeprefix(_WEIGHTS): tensors[name] for name in names}
    return SkillFile(tensors.get("latent", next(iter(tensors.values()))), metadata, weights)
