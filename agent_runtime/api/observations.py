"""An observation as the body of a request: a `.npy` file, a `.npz` file of its leaves, or JSON."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from agent_runtime.contracts import AgentRuntimeError, Observation
from agent_runtime.contracts.observations import from_leaves, leaves
from agent_runtime.formats import array_files

MAX_MEGABYTES = 64
MAX_DEPTH = 16
INFO_HEADER = "Agent-Info"
MAX_INFO_ARRAY_SIZE = 64
_ZIP_MAGIC = b"PK"


def encode(observation: Any) -> bytes:
    file = io.BytesIO()
    arrays = leaves(_with_arrays(observation))
    if any(array.dtype.hasobject for array in arrays.values()):
        raise AgentRuntimeError("An observation may hold only numbers and sentences.")
    if "" in arrays:
        np.save(file, arrays[""])
    else:
        np.savez(file, **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def decode(body: bytes) -> Observation:
    try:
        if body.startswith(np.lib.format.MAGIC_PREFIX):
            observation: Observation = array_files.read_npy(body)
        elif body.startswith(_ZIP_MAGIC):
            members = array_files.read_all_npz(body, MAX_MEGABYTES)
            observation = from_leaves({"/" + name.removeprefix("/"): members[name] for name in members})
        else:
            observation = _from_json(json.loads(body)["observation"], MAX_DEPTH)
        arrays = leaves(observation).values()
        kinds = "biufU" if isinstance(observation, dict) else "biuf"
        if not (arrays and all(_is_usable(array, kinds) for array in arrays)):
            raise ValueError("it is not an array of finite numbers")
    except array_files.FAULTS as error:
        raise AgentRuntimeError(
            f"Cannot read the observation ({str(error)[:200]}). "
            'Send the bytes of a .npy or .npz file, or JSON such as {"observation": [0.1, 0.2]}.'
        ) from error
    return observation


def encode_info(info: Mapping[str, Any]) -> str:
    """For a header, and so without large arrays such as a map, which no script goes by."""
    kept = {
        key: value
        for key, value in info.items()
        if not isinstance(value, np.ndarray) or value.size <= MAX_INFO_ARRAY_SIZE
    }
    return json.dumps(to_jsonable_python(kept, fallback=_plain))


def decode_info(body: bytes, header: str | None) -> dict[str, Any] | None:
    """From the header if there is one, and else from a JSON body that `decode` has taken."""
    try:
        if header is not None:
            info = json.loads(header)
        elif body.startswith((np.lib.format.MAGIC_PREFIX, _ZIP_MAGIC)):
            return None
        else:
            info = json.loads(body).get("info")
    except (ValueError, RecursionError) as error:
        raise AgentRuntimeError(f"The info is not JSON ({error}).") from error
    if not isinstance(info, dict | None):
        raise AgentRuntimeError("The info must be a JSON object, as the game's `step` gave it.")
    return info


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else None


def _with_arrays(raw: Any) -> Observation:
    """A tuple of sentences is a vector environment's batch. Any other tuple is a structure."""
    if isinstance(raw, tuple) and not all(isinstance(part, str) for part in raw):
        raw = dict(enumerate(raw))
    return {str(key): _with_arrays(raw[key]) for key in raw} if isinstance(raw, dict) else np.asarray(raw)


def _is_usable(array: np.ndarray, kinds: str) -> bool:
    return (
        array.dtype.kind in kinds
        and array.size > 0
        and (array.dtype.kind != "f" or bool(np.isfinite(array).all()))
    )


def _from_json(given: Any, depth: int) -> Observation:
    if isinstance(given, dict):
        if not depth:
            raise ValueError(f"its dictionaries are nested more than {MAX_DEPTH} deep")
        return {key: _from_json(part, depth - 1) for key, part in given.items()}
    items = np.array(given, object).reshape(-1)
    types = set(map(type, items))
    # NumPy makes every text as long as the longest, at four bytes a character.
    if types == {str} and 4 * len(items) * max(map(len, items)) <= MAX_MEGABYTES * 2**20:
        return np.array(given)
    if not types or not types <= {bool, int, float}:
        raise ValueError("it is not an array of finite numbers")
    values = np.array(given)
    is_bytes = values.dtype.kind == "i" and values.min() >= 0 and values.max() <= 255
    return values.astype(np.uint8 if is_bytes else np.float32)
