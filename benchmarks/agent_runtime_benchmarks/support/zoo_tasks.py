"""Agents of the RL Baselines Zoos, and wishes that they were not trained for."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from agent_runtime import AgentRuntimeError
from agent_runtime_benchmarks.support.results import Figures

SPEEDS = (2, 2.5, 3, 3.5, 4, 5)
FILES = {
    "cheetah": "sac-HalfCheetah-v3.zip",
    "hopper": "sac-Hopper-v3.zip",
    "pick": "her-FetchPickAndPlace-v1.npz",
    "lander": "ppo-LunarLander-v2.zip",
}
PICK_AND_PLACE = {
    "plugin": "module",
    "factory": f"{__name__}.from_tensorflow",
    "output": "mean_log_std",
    "actions": 4,
    "squash": True,
    "keys": ["observation", "achieved_goal", "desired_goal"],
}


class SpeedErrors(gymnasium.Wrapper):
    """Counts, as events, how far the forward speed is from each of `SPEEDS`."""

    def step(self, action: Any) -> Any:
        *outcome, info = self.env.step(action)
        return *outcome, info | {_error_from(speed): abs(info["x_velocity"] - speed) for speed in SPEEDS}


def _error_from(speed: float) -> str:
    return f"off_{round(100 * speed)}"


def _task(name: str, backbone: str, horizon: int, **setup: Any) -> Figures:
    return {"name": name, "world": "gymnasium", "backbone": backbone, "horizon": horizon, "setup": setup}


def cheetah_at(speed: float) -> Figures:
    task = _task(f"cheetah_{round(100 * speed)}", "cheetah", 100, id="HalfCheetah-v5", wrappers=["speeds"])
    return task | {"reward": {_error_from(speed): -1}}


WIND = {"enable_wind": True, "wind_power": 20, "turbulence_power": 2}
TASKS = {
    "cheetah": cheetah_at(3),
    "hopper": _task("thrifty_hopper", "hopper", 150, id="Hopper-v5", arguments={"ctrl_cost_weight": 1.5}),
    "pick": _task("stay_at_goal", "pick", 50, id="FetchPickAndPlace-v4") | {"reward": {"is_success": 1}},
    "lander": _task("land_in_wind", "lander", 600, id="LunarLander-v3", arguments=WIND),
}


def entries(folder: Path, names: list[str]) -> Figures:
    """The keys of runtime.yaml that these agents need."""
    backbones = {}
    for name in names:
        file = folder.absolute() / FILES[name]
        if not file.is_file():
            raise AgentRuntimeError(
                f"There is no {file}. Name the zoos' files' folder: --set policies=FOLDER."
            )
        backbones[name] = (PICK_AND_PLACE if name == "pick" else {"plugin": "sb3"}) | {"file": str(file)}
    world = {
        "imports": ["gymnasium_robotics"] if "pick" in names else [],
        "wrappers": {"speeds": f"{__name__}.SpeedErrors"},
    }
    return {"backbones": backbones, "worlds": {"gymnasium": world}, "report_episodes": 2}


def from_tensorflow(file: Path) -> Any:
    """The actor of a SAC agent of the first Stable Baselines. It gives the mean, then the log deviation."""
    import torch
    from torch import nn

    with np.load(file) as arrays:

        def layer(*names: str) -> nn.Linear:
            kernel, bias = (
                np.concatenate([arrays[f"model/pi/{name}/{part}:0"] for name in names], -1)
                for part in ("kernel", "bias")
            )
            linear = nn.Linear(*kernel.shape)
            linear.load_state_dict({"weight": torch.tensor(kernel.T), "bias": torch.tensor(bias)})
            return linear

        return nn.Sequential(layer("fc0"), nn.ReLU(), layer("fc1"), nn.ReLU(), layer("dense", "dense_1"))
