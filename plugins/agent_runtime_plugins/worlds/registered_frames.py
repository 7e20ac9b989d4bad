"""Draws an episode in a process of its own, since a graphics driver may crash or hang whatever loads it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe
from typing import Any

import numpy as np

from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.contracts.errors import located
from agent_runtime_plugins.worlds.registered_env import EnvRecipe, make_structured

OPENGL_FIX = "Install OSMesa (`apt install libosmesa6`) or an EGL driver, or set MUJOCO_GL."
CAMERA_ARGUMENTS = frozenset({"camera_id", "camera_name", "default_camera_config"})
FREE_CAMERA = -1
_working_backend: list[str] = []
"""The value of MUJOCO_GL that last drew a frame, to be tried first."""


def replayed(
    recipe: EnvRecipe, seed: int, actions: Sequence[Any], uses_mujoco: bool, deadline_seconds: float
) -> Iterator[np.ndarray]:
    """The first frame, and one after each action."""
    recipe = replace(recipe, arguments={**recipe.arguments, "render_mode": "rgb_array"})
    failures = []
    for backend in _opengl_backends() if uses_mujoco else [None]:
        with closing(_drawn((recipe, seed, list(actions)), backend, deadline_seconds)) as frames:
            try:
                first = next(frames)
            except AgentRuntimeError as error:
                failures.append(f"With {backend}: {error}" if backend else str(error))
                continue
            if backend:
                _working_backend[:] = [backend]
            yield first
            try:
                yield from frames
            except AgentRuntimeError as error:
                raise AgentRuntimeError(f"{recipe.id} could not be drawn to the end. {error}") from None
            return
    fix = [OPENGL_FIX] if uses_mujoco else []
    raise AgentRuntimeError(" ".join([f"{recipe.id} could not be drawn.", *failures, *fix]))


def _opengl_backends() -> Sequence[str | None]:
    if os.environ.get("MUJOCO_GL") or sys.platform != "linux":
        return [None]
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return list(dict.fromkeys([*_working_backend, *(["glfw"] if has_display else []), "egl", "osmesa"]))


def _drawn(episode: tuple[EnvRecipe, int, list[Any]], backend: str | None, deadline_seconds: float) -> Any:
    variables = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", **os.environ}
    variables["PYTHONPATH"] = os.pathsep.join(folder or "." for folder in sys.path)
    if backend:
        variables["MUJOCO_GL"] = backend
        variables.pop("PYOPENGL_PLATFORM", None)  # MuJoCo sets it to match.
    ours, theirs = Pipe()
    with ours, tempfile.TemporaryFile() as output:
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=variables,
                pass_fds=[theirs.fileno()],
            )
        try:
            ours.send(episode)
            while ours.poll(deadline_seconds):
                message = ours.recv()
                if message is None:
                    return
                if isinstance(message, str):
                    raise AgentRuntimeError(message.rstrip(".") + ".")
                yield message
            raise AgentRuntimeError(f"It drew nothing for {deadline_seconds:g} seconds.")
        except (EOFError, OSError):
            status = process.wait()
            output.seek(0)
            last_lines = output.read().decode(errors="replace").strip().splitlines()[-1:]
            raise AgentRuntimeError(
                " ".join([f"Its process ended with status {status}.", *last_lines])
            ) from None
        finally:
            process.kill()
            process.wait()


def _draw(host: Connection) -> None:
    """Sends each frame and then None, or else what went wrong."""
    recipe, seed, actions = host.recv()
    try:
        with make_structured(recipe) as env:
            env.reset(seed=seed)
            simulator: Any = env.unwrapped
            if _is_mujoco(simulator):
                _simplify(simulator.model)
                if CAMERA_ARGUMENTS.isdisjoint(recipe.arguments):
                    _follow_the_robot(simulator)
            host.send(_checked(env.render()))
            for action in actions:
                env.step(action)
                host.send(_checked(env.render()))
    except Exception as error:
        host.send(located(error))
    else:
        host.send(None)


def _is_mujoco(env: Any) -> bool:
    return "mujoco" in sys.modules and isinstance(getattr(env, "model", None), sys.modules["mujoco"].MjModel)


def _simplify(model: Any) -> None:
    """Shadows, reflections and multisampling take most of a frame's time where there is no GPU."""
    model.light_castshadow[:] = False
    model.mat_reflectance[:] = 0
    model.vis.quality.offsamples = 0


def _follow_the_robot(env: Any) -> None:
    """Gymnasium 1.4 passes over a model's tracking camera by default, so a runner leaves the picture."""
    cameras = [env.model.camera(number).name for number in range(env.model.ncam)]
    renderer = getattr(env, "mujoco_renderer", None)
    if "track" in cameras and renderer is not None and renderer.camera_id == FREE_CAMERA:
        renderer.camera_id = cameras.index("track")


def _checked(frame: Any) -> np.ndarray:
    if not (isinstance(frame, np.ndarray) and frame.shape[2:] in ((3,), (4,)) and frame.dtype == np.uint8):
        found = f"{frame.dtype} of shape {frame.shape}" if isinstance(frame, np.ndarray) else f"{frame!r:.50}"
        raise AgentRuntimeError(f"Its `render` must give uint8 values shaped (height, width, 3), not {found}")
    return np.ascontiguousarray(frame[..., :3])


if __name__ == "__main__":
    _draw(Connection(int(sys.argv[1])))
