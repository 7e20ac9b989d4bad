"""Demonstrations as files: observations and the actions between them."""

import io
from pathlib import Path

import numpy as np
import safetensors.numpy

from agent_runtime import array_files, user_files
from agent_runtime.contracts import AgentRuntimeError

SUFFIXES = (".npz", ".safetensors")
MOST_MEGABYTES = 256
_OURS, _RECORDED = ("observations", "actions"), ("image", "action")


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Observations and actions."""
    content = user_files.read_bytes(path, "demonstration", MOST_MEGABYTES)
    if path.suffix.lower() not in SUFFIXES:
        raise AgentRuntimeError(f"{path} must be a .npz or .safetensors file. Pickles are never loaded.")
    try:
        if path.suffix.lower() == ".npz":
            arrays = array_files.read_npz(content, _OURS + _RECORDED, MOST_MEGABYTES)
        else:
            arrays = {name.lower(): array for name, array in safetensors.numpy.load(content).items()}
    except array_files.FAULTS as error:
        raise AgentRuntimeError(f"Cannot read {path} as arrays: {str(error).rstrip('.')}.") from error
    if arrays.keys() >= set(_OURS):
        return arrays["observations"], arrays["actions"]
    if arrays.keys() >= set(_RECORDED):
        # A recorder of this kind files each action with the frame that it led to.
        return arrays["image"], np.atleast_1d(arrays["action"])[1:]
    raise AgentRuntimeError(f"{path} needs the arrays `observations` and `actions`, or `image` and `action`.")


def as_npz(steps: dict[str, np.ndarray]) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, **steps)  # type: ignore[arg-type]
    return file.getvalue()
