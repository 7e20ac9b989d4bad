"""Crafter's rollouts and a whole `tune`, beside the policy alone and another checkout of the product."""

import json
import math
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from agent_runtime import AgentRuntimeError, Runtime
from agent_runtime.rollouts.messages import PluginSpec
from agent_runtime_benchmarks.support.profiling import profile_command
from agent_runtime_benchmarks.support.results import Figures

OURS = "This version"
BASELINE = "The baseline"
POLICY = "The policy alone"
WORLD = "The world alone"
BATCH = 128
"""As many as a worker plays at once."""
FRAMES_KEPT = 16
TUNE_CONFIG = {"trial": {"stop_early": False}}
"""With a fixed number of rounds too, every version plays as many episodes."""
SAME_UPDATE = {OURS: ("--set", "preset=pairwise")}
"""The default of version 0.1.0."""


def rollout_rates(
    runtime: Runtime, task: str, episodes: int, repeats: int, baseline: Path | None, scratch: Path
) -> dict[str, float]:
    """Steps a second."""
    bound_task = runtime.task_library.bound(task, None)
    specs = PluginSpec.of(bound_task.world), PluginSpec.of(bound_task.backbone)
    horizon = bound_task.task.horizon
    batches = max(1, episodes // BATCH)

    def alone(work: Callable[..., int], seed: int) -> int:
        calls = [partial(work, *specs, horizon, seed * episodes + batch * BATCH) for batch in range(batches)]
        return sum(count for _, count in runtime.executor.call(calls))

    with ExitStack() as stack:
        timers: dict[str, Callable[[int], float]] = {}
        for name, checkout in _versions(baseline).items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch))).absolute()
            script = str(Path(__file__).with_name("timed_eval.py"))
            command = [sys.executable, "-P", script, "skills.db", task, str(episodes), str(runtime.workers)]
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                cwd=folder,
                env=os.environ | _variables(checkout),
            )
            timers[name] = partial(_eval_rate, stack.enter_context(process), folder / "skills.db")
        for name, work in ((POLICY, _policy_alone), (WORLD, _world_alone)):
            timers[name] = partial(rate, partial(alone, work))
        return median_rates(timers, repeats)


def median_rates(timers: Mapping[str, Callable[[int], float]], repeats: int) -> dict[str, float]:
    """Each timer gives a rate for a seed, and they take turns. A first turn warms up, and is left out."""
    _, *turns = ({name: timer(seed) for name, timer in timers.items()} for seed in range(repeats + 1))
    return {name: statistics.median(turn[name] for turn in turns) for name in timers}


def rate(play: Callable[[int], int], seed: int) -> float:
    """`play` returns the steps that it took."""
    began = time.perf_counter()
    return play(seed) / (time.perf_counter() - began)


def whole_tunes(
    task: str, rounds: int, repeats: int, workers: int, baseline: Path | None, scratch: Path
) -> Figures:
    """Each version's command from start to end, as medians of timings that take turns."""
    with tempfile.TemporaryDirectory(dir=scratch.absolute()) as folder:
        config = Path(folder, "runtime.yaml")
        config.write_text(json.dumps(TUNE_CONFIG | {"workers": workers}))

        def profile(name: str, bank: str, *arguments: str) -> Figures:
            return _profiled(Path(folder), name, versions[name], bank, arguments)

        versions = _versions(baseline)
        starts = {
            name: {
                start: profile(name, start, "eval", task, "--episodes", "1")["seconds"]
                for start in ("cold_start", "warm_start")
            }
            for name in versions
        }
        turns = [
            {
                name: profile(
                    name, str(turn), "tune", task, "--rounds", str(rounds), *SAME_UPDATE.get(name, ())
                )
                for name in versions
            }
            for turn in range(repeats)
        ]
    return {
        name: {key: statistics.median_low(turn[name][key] for turn in turns) for key in turns[0][name]}
        | starts[name]
        | {"each_seconds": [turn[name]["seconds"] for turn in turns]}
        for name in versions
    }


def default_tunes(
    tasks: list[str], scored: int, workers: int, baseline: Path | None, scratch: Path
) -> Figures:
    """By task and version: one `tune` with no option, and the returns of the skill that it leaves active."""
    versions = _versions(baseline)
    with tempfile.TemporaryDirectory(dir=scratch.absolute()) as name:
        folder = Path(name)
        (folder / "runtime.yaml").write_text(json.dumps({"workers": workers}))
        for version, checkout in versions.items():  # So that no timing includes compiling the game.
            _profiled(folder, version, checkout, "warm", ("eval", tasks[0], "--episodes", "1"))

        def tuned(task: str, version: str) -> Figures:
            figures = _profiled(folder, version, versions[version], task, ("tune", task))
            with Runtime.open(bank=folder / f"{version} {task}.db", workers=workers) as runtime:
                return figures | {"returns": runtime.evaluate(task, episodes=scored, seed=1).returns}

        return {task: {version: tuned(task, version) for version in versions} for task in tasks}


def _profiled(
    folder: Path, version: str, checkout: Path | None, bank: str, arguments: Sequence[str]
) -> Figures:
    """A whole command, under the config in `folder`."""
    path = folder / f"{version} {bank}.db"
    program = [sys.executable, "-P", "-m", "agent_runtime", "--config", str(folder / "runtime.yaml")]
    variables = _variables(checkout) | {"NUMBA_CACHE_DIR": str(folder / version)}
    figures = profile_command([*program, "--bank", str(path), *arguments], variables)
    return figures | {"episodes": _row(path, "SELECT count(*) FROM episodes")[0]}


def _versions(baseline: Path | None) -> dict[str, Path | None]:
    if baseline is not None and not (baseline / "agent_runtime").is_dir():
        raise AgentRuntimeError(f"The baseline {baseline} is no checkout. Make one with `git worktree add`.")
    return {OURS: None} | ({BASELINE: baseline.absolute()} if baseline else {})


def _variables(checkout: Path | None) -> dict[str, str]:
    folders = [checkout, checkout / "plugins", checkout / "benchmarks"] if checkout else []
    return {"AGENT_RUNTIME_BANK": ""} | (
        {"PYTHONPATH": os.pathsep.join(map(str, folders))} if folders else {}
    )


def _eval_rate(process: Any, bank: Path, seed: int) -> float:
    print(seed, file=process.stdin, flush=True)
    seconds = process.stdout.readline()
    if not seconds:
        raise AgentRuntimeError("A timed `eval` failed. Its own error is above.")
    return latest_steps(bank) / float(seconds)


def latest_steps(bank: Path) -> int:
    """Of the latest batch of episodes."""
    return _row(bank, "SELECT sum(steps) FROM episodes WHERE batch_id = (SELECT max(id) FROM batches)")[0]


def _row(bank: Path, query: str) -> Any:
    with closing(sqlite3.connect(bank)) as connection:
        return connection.execute(query).fetchone()


@cache
def _built(plugin_class: Any, settings: str) -> Any:
    return plugin_class(plugin_class.Settings.model_validate_json(settings))


def _kept(spec: PluginSpec) -> Any:
    plugin_class: Any = spec.plugin_class
    return _built(plugin_class, spec.settings.model_dump_json())


def _world_alone(world_spec: PluginSpec, _: PluginSpec, horizon: int, seed: int) -> int:
    """It makes new maps, takes random actions and draws every frame."""
    world = _kept(world_spec)
    env = world.make_vector(world.Setup(), BATCH)
    env.reset(seed=seed)
    for actions in np.random.default_rng(seed).integers(env.single_action_space.n, size=(horizon, BATCH)):
        env.step(actions)
    return horizon * BATCH


@cache
def _frames(world: Any, horizon: int) -> list[np.ndarray]:
    """From all through an episode of random play, since reading a frame costs more when it is dark."""
    env = world.make_vector(world.Setup(), BATCH)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.single_action_space.n, size=(horizon, BATCH))
    stride = math.ceil(horizon / FRAMES_KEPT)
    return [frames.copy() for frames in islice((env.step(row)[0] for row in actions), 0, None, stride)]


def _policy_alone(world_spec: PluginSpec, backbone_spec: PluginSpec, horizon: int, _: int) -> int:
    """From frames to action probabilities, with nothing sampled."""
    import torch

    backbone = _kept(backbone_spec)
    backbone.module.requires_grad_(False).eval()
    frames = _frames(_kept(world_spec), horizon)
    latents = torch.zeros(BATCH, backbone.latent_size)
    previous = torch.zeros(BATCH, 1, dtype=torch.long)
    memory = backbone.initial_memory(BATCH)
    with torch.inference_mode():
        for batch in islice(cycle(frames), horizon):
            memory = backbone.act(backbone.perceive(batch)[:, None], previous, latents, memory)[1]
    return horizon * BATCH
