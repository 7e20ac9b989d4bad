"""Skills outside a bank: safetensors that say what they belong to, or a bare `.npy` vector."""

import io
import json
import math
import struct
from dataclasses import dataclass, field
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import safetensors.numpy

from agent_runtime import user_files
from agent_runtime.contracts import AgentRuntimeError
from latent_store import Skill

SUFFIXES = (".safetensors", ".npy")
FORMAT = "agent-runtime-skill/1"
MOST_MEGABYTES = 64


@dataclass(frozen=True, eq=False)
class SkillFile:
    latent: np.ndarray
    metadata: dict[str, str] = field(default_factory=dict)


def write(path: Path, skill: Skill, task_definition: dict[str, Any]) -> None:
    metadata = {
        "format": FORMAT,
        "task": skill.task,
        "version": str(skill.version),
        "backbone": skill.backbone,
        "fingerprint": skill.fingerprint,
        "optimizer": skill.optimizer or "",
        "task_definition": json.dumps(task_definition, ensure_ascii=False),
    }
    with user_files.replacing(path, SUFFIXES) as unfinished:
        if unfinished.suffix == ".npy":
            np.save(unfinished, skill.latent)
        else:
            unfinished.write_bytes(safetensors.numpy.save({"latent": skill.latent}, metadata))


def read(path: Path) -> SkillFile:
    content = user_files.read_bytes(path, "latent file", MOST_MEGABYTES)
    if path.suffix.lower() not in SUFFIXES:
        raise AgentRuntimeError(f"{path} must be a .safetensors or .npy file. Pickles are never loaded.")
    try:
        return _read_npy(content) if path.suffix.lower() == ".npy" else _read_safetensors(content)
    except (
        ValueError,
        KeyError,
        SyntaxError,
        TokenError,
        struct.error,
        safetensors.SafetensorError,
    ) as error:
        raise AgentRuntimeError(f"Cannot read {path} as a latent: {str(error).rstrip('.')}.") from error


def _read_npy(content: bytes) -> SkillFile:
    file = io.BytesIO(content)
    formats = np.lib.format
    read_header = (
        formats.read_array_header_1_0 if formats.read_magic(file) == (1, 0) else formats.read_array_header_2_0
    )
    shape, _, dtype = read_header(file)
    # NumPy would allocate whatever the header claims.
    if not dtype.hasobject and math.prod(shape) * dtype.itemsize > len(content):
        raise ValueError("the file is cut short")
    if dtype.hasobject:
        raise ValueError("it holds pickled objects, which are never loaded")
    return SkillFile(np.load(io.BytesIO(content), allow_pickle=False))


def _read_safetensors(content: bytes) -> SkillFile:
    tensors = safetensors.numpy.load(content)
    (header_size,) = struct.unpack_from("<Q", content)
    metadata = json.loads(content[8 : 8 + header_size]).get("__metadata__") or {}
    if metadata.get("format", "").startswith("agent-runtime") and metadata["format"] != FORMAT:
        raise ValueError("a newer agent-runtime wrote it, so upgrade agent-runtime")
    if "latent" not in tensors and len(tensors) != 1:
        raise ValueError(f"it holds {len(tensors)} tensors, and none is named 'latent'")
    return SkillFile(tensors.get("latent", next(iter(tensors.values()))), metadata)
