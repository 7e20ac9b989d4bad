"""The three stages of pretraining. Each leaves files in the folder, and is skipped or resumed from them."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

import safetensors.torch
import torch
from pydantic import Field

from agent_runtime.contracts import AgentRuntimeError, Progress, Settings
from agent_runtime_plugins.backbones.crafter_small.pretraining import cloning, literacy, play
from agent_runtime_plugins.backbones.crafter_small.pretraining.windows import Windows

SHARD_FRAMES = 100_000


class Recipe(Settings):
    """The defaults built the bundled weights."""

    reader_steps: int = Field(default=6000, ge=10)
    frames: int = Field(default=2_600_000, ge=1000, description="Frames of scripted play to record.")
    steps: int = Field(default=18_000, ge=10, description="Updates of the policy, of 2,048 frames each.")
    seed: int = Field(default=0, ge=0)
    bfloat16: bool = Field(default=True, description="Turn off on a CPU that has to emulate it.")


def run(recipe: Recipe, folder: Path, workers: int, progress: Progress) -> Path:
    _claim(folder, recipe)
    reader_file = folder / "reader.safetensors"
    if not reader_file.exists():
        reader = literacy.train_reader(recipe.reader_steps, recipe.seed, progress)
        safetensors.torch.save_file(reader.state_dict(), reader_file.with_suffix(".part"))
        reader_file.with_suffix(".part").replace(reader_file)
    shards = _record(recipe, reader_file, workers, progress)
    torch.set_num_threads(workers)
    network = cloning.train(
        Windows(shards),
        recipe.steps,
        recipe.seed,
        recipe.bfloat16,
        folder / "checkpoint.safetensors",
        progress,
    )
    network.reader.load_state_dict(safetensors.torch.load_file(reader_file))
    weights = folder / "weights.safetensors"
    network.save(weights)
    return weights


def _claim(folder: Path, recipe: Recipe) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    record = folder / "recipe.json"
    if record.exists() and Recipe.model_validate_json(record.read_bytes()) != recipe:
        raise AgentRuntimeError(
            f"{folder} holds work for other settings ({record.read_text()}). Use those, or another folder."
        )
    record.write_text(recipe.model_dump_json())


def _record(recipe: Recipe, reader_file: Path, workers: int, progress: Progress) -> list[Path]:
    sizes = {
        reader_file.with_name(f"play-{index:03}.safetensors"): min(SHARD_FRAMES, recipe.frames - start)
        for index, start in enumerate(range(0, recipe.frames, SHARD_FRAMES))
    }
    os.environ.setdefault("NUMBA_NUM_THREADS", "1")
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        jobs = [
            pool.submit(play.record_shard, reader_file, shard, frames, f"{recipe.seed}/{shard.stem}")
            for shard, frames in sizes.items()
            if not shard.exists()
        ]
        for done, job in enumerate(as_completed(jobs), len(sizes) - len(jobs) + 1):
            job.result()
            progress("Recording scripted play", done, len(sizes))
    finally:
        pool.shutdown(cancel_futures=True)
    return list(sizes)
