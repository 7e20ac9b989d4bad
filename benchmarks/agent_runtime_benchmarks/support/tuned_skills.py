"""Tuned skills, as several benchmarks need them."""

import time
from dataclasses import asdict
from itertools import accumulate
from pathlib import Path

import numpy as np
from sqlalchemy import func, select

from agent_runtime import Runtime
from agent_runtime.contracts import Split
from agent_runtime.tuning.results import TuneResult
from agent_runtime_benchmarks.support.cells import CellCache
from agent_runtime_benchmarks.support.results import Figures
from latent_store import schema


def tuned(cells: CellCache, task: str, preset: str, seed: int) -> Figures:
    """`latent` is the skill that ends up active, which is the prompt's if the candidate was rejected."""

    def measure(runtime: Runtime, _: Path) -> Figures:
        began = time.monotonic()
        result = runtime.tune(task, optimizer="pgt", settings={"preset": preset}, seed=seed)
        seconds = round(time.monotonic() - began, 1)
        return asdict(result) | {"seconds": seconds, "latent": runtime.skill(task).latent.tolist()}

    return cells.get(f"tune-{preset}", task, {"seed": seed}, measure)


def activate(runtime: Runtime, task: str, latent: list[float], scratch: Path) -> None:
    scratch.mkdir(parents=True, exist_ok=True)
    np.save(scratch / "latent.npy", np.array(latent, np.float32))
    runtime.register(task, file=scratch / "latent.npy")


def latents_on_the_way(runtime: Runtime, result: TuneResult) -> dict[int, np.ndarray]:
    """Those that played the latest run's rounds, by the episodes that had been spent to find them."""
    batches = schema.batches
    latest = select(func.max(batches.c.run_id)).where(batches.c.name.startswith("Round ")).scalar_subquery()
    query = select(batches.c.latent).where(batches.c.run_id == latest, batches.c.name.startswith("Round "))
    with runtime.bank.database.read() as connection:
        stored = connection.execute(query.order_by(batches.c.id)).scalars().all()
    spent = accumulate((report.episodes for report in result.rounds[:-1]), initial=result.race_episodes)
    return {episodes: np.frombuffer(latent, "<f4") for episodes, latent in zip(spent, stored, strict=True)}


def returns_of(
    runtime: Runtime, task: str, latent: np.ndarray, episodes: int, split: Split = "id"
) -> list[float]:
    """On report seeds. The latent becomes the task's active skill."""
    runtime.register(task, latent=latent)
    return runtime.evaluate(task, episodes=episodes, split=split).returns
