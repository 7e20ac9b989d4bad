"""Brings a world's observations into the form that a Stable-Baselines3 policy was trained on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.vec_env import VecNormalize

from agent_runtime.contracts import AgentRuntimeError, Observation

WHOLE = ""
"""The key of an observation that is one array."""


class Preprocessor:
    """Does what `VecTransposeImage`, `VecNormalize` and the policy's own preprocessing did in training."""

    def __init__(self, policy: Any, statistics: VecNormalize | None) -> None:
        self._space = policy.observation_space
        self._scales_images = policy.normalize_images
        self._is_dict = isinstance(self._space, spaces.Dict)
        self._shapes = {key: part.shape for key, part in _parts(self._space).items()}
        self.moments: dict[str, tuple[np.ndarray, np.ndarray, float]] = {}
        """For each key that is normalised: the mean, the standard deviation, and where it is clipped."""
        if statistics is not None and statistics.norm_obs:
            for key, running in _parts(statistics.obs_rms).items():
                if running.mean.shape != self._shapes.get(key):
                    raise AgentRuntimeError(
                        f"The statistics are for {_named(key)} of shape {running.mean.shape}, and the policy "
                        f"takes {self._space}. Give `normalize` the file that was saved with this policy."
                    )
                std = np.sqrt(running.var + statistics.epsilon)
                self.moments[key] = running.mean, std, float(statistics.clip_obs)

    def __call__(self, observations: Observation) -> Any:
        """A batch, as the policy's features extractor takes it."""
        tensors = {}
        for key, values in self._matched(observations).items():
            values = self._arranged(key, values)
            if key in self.moments:
                mean, std, limit = self.moments[key]
                values = ((values - mean) / std).clip(-limit, limit).astype(np.float32)
            tensors[key] = torch.tensor(values)
        return preprocess_obs(tensors if self._is_dict else tensors[WHOLE], self._space, self._scales_images)

    def check(self, space: spaces.Space) -> None:
        ours = _parts(self._space)
        for key, part in self._matched(space).items():
            if part.shape is None or (isinstance(ours[key], spaces.Discrete) and part != ours[key]):
                raise AgentRuntimeError(f"The policy takes {ours[key]} as {_named(key)}, not {part}.")
            self._arranged(key, np.empty((0, *part.shape)))

    def _matched(self, given: Any) -> dict[str, Any]:
        """Keys that the policy was not trained on are left out."""
        parts = _parts(given)
        if not parts.keys() >= self._shapes.keys():
            raise AgentRuntimeError(
                f"The policy takes {_described(self._shapes)}, and the observation is {_described(parts)}. "
                "Give the task the wrappers that the policy was trained with."
            )
        return {key: parts[key] for key in self._shapes}

    def _arranged(self, key: str, batch: np.ndarray) -> np.ndarray:
        wanted = self._shapes[key]
        shape = batch.shape[1:]
        if shape == wanted:
            return batch
        if len(shape) == 3 and (shape[2], *shape[:2]) == wanted:  # An image with its channels last.
            return np.moveaxis(batch, -1, 1)
        # Gymnasium stacks frames on a new first axis, where `VecFrameStack` joins them along their channels.
        if len(shape) == 4 and (shape[0] * shape[1], *shape[2:]) == wanted:
            return batch.reshape(len(batch), *wanted)
        if len(shape) == 4 and (shape[0] * shape[3], *shape[1:3]) == wanted:
            return np.moveaxis(batch, -1, 2).reshape(len(batch), *wanted)
        if len(shape) >= 2 and (*shape[1:-1], shape[0] * shape[-1]) == wanted:
            return np.moveaxis(batch, 1, -2).reshape(len(batch), *wanted)
        lacks_one = len(shape) == 1 and wanted == (shape[0] + 1,)
        hint = " One more number is usually the time left, from TimeFeatureWrapper." if lacks_one else ""
        raise AgentRuntimeError(
            f"The policy takes {_named(key)} of shape {wanted}, not {shape}. Check the task's environment, "
            f"and give it the wrappers that the policy was trained with, as docs/policies.md shows.{hint}"
        )


def _parts(whole: Any) -> Mapping[str, Any]:
    if isinstance(whole, spaces.Dict):
        return whole.spaces
    return whole if isinstance(whole, dict) else {WHOLE: whole}


def _named(key: str) -> str:
    return "an observation" if key == WHOLE else f"observation[{key!r}]"


def _described(parts: Mapping[str, Any]) -> str:
    return "one array" if WHOLE in parts else f"a dictionary of {', '.join(parts)}"
