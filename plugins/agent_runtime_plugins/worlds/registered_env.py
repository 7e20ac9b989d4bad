"""Fits a Gymnasium environment to the host: arrays in, arrays out, and events from `info`."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.contracts.errors import describe

ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def made(
    env_id: str, arguments: Mapping[str, Any], imports: Sequence[str], events: Sequence[str] = ()
) -> gymnasium.Env:
    try:
        for module in imports:
            import_module(module)
        env = gymnasium.make(env_id, **arguments)
        if not isinstance(env.observation_space, ARRAY_SPACES):
            env = gymnasium.wrappers.FlattenObservation(env)
    except gymnasium.error.UnregisteredEnv as error:
        raise AgentRuntimeError(
            f"{error} If a package registers it, name that under worlds.gymnasium.imports in runtime.yaml."
        ) from error
    except Exception as error:
        raise AgentRuntimeError(f"Gymnasium could not make {env_id}: {describe(error)}") from error
    if not isinstance(env.action_space, ARRAY_SPACES):
        env.close()
        raise AgentRuntimeError(
            f"{env_id} takes {env.action_space}, but an action must be one array. Wrap it."
        )
    return _Hosted(env, events)


class _Hosted(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, events: Sequence[str]) -> None:
        super().__init__(env)
        self._events = events

    def step(self, action: Any) -> Any:
        space = self.env.action_space
        action = np.asarray(action, space.dtype).reshape(space.shape or ())
        if isinstance(space, spaces.Box):
            action = action.clip(space.low, space.high)
        *rest, info = self.env.step(action.item() if isinstance(space, spaces.Discrete) else action)
        return *rest, {**info, "events": {name: float(info[name]) for name in self._events if name in info}}
