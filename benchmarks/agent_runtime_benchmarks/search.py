"""`bench search`: what `latent search` costs as the bank grows."""

import time
from collections import defaultdict
from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from pydantic import Field
from sqlalchemy import Table, insert

from agent_runtime import Runtime, contracts
from agent_runtime.contracts import Findings
from agent_runtime.library.shortlist import shortlist
from agent_runtime.requests.commands import DEFAULT_SEARCH_EPISODES, MIN_SEARCH_EPISODES
from agent_runtime.tuning.search import challengers_for
from agent_runtime_benchmarks.support.benchmark import RecordedBenchmark
from agent_runtime_benchmarks.support.cells import CellCache
from agent_runtime_benchmarks.support.results import Figures
from agent_runtime_benchmarks.support.tables import table
from latent_store import schema
from latent_store.skills import checksum_of, latent_bytes

RELATED = "crafter.collect_stone"
UNRELATED = "crafter.collect_drink"
NEW_TASK = {
    "world": "crafter",
    "name": "quarry",
    "prompt": "explore",
    "setup": {"inventory": {"stone_pickaxe": 1}},
    "reward": {"collect_stone": 1, "collect_coal": 2},
}
TIMINGS = 5
DETAILS_BYTES = 5000
"""About what a tuned skill has."""


class Search(RecordedBenchmark):
    """Searches banks of several sizes for a new Crafter task. One real skill in each is related to it."""

    name = "search"
    caches_timings = True

    class Settings(contracts.Settings):
        skills: list[int] = Field(default=[100, 10_000], description="Each belongs to a task of its own.")
        episodes: int = Field(default=DEFAULT_SEARCH_EPISODES, ge=MIN_SEARCH_EPISODES)

    def measure(self, cells: CellCache) -> Findings:
        rows = []
        for skills in self.settings.skills:
            sizes = {"skills": skills, "episodes": self.settings.episodes}
            rows.append(cells.get(f"search-{skills}", RELATED, sizes, partial(_measure, sizes)))
        lines = [
            (
                f"{row['skills']:,}",
                f"{row['shortlist_seconds']:.3f}",
                row["episodes"],
                f"{row['seconds']:.1f}",
                f"{row['ranking'][0]['task']}@{row['ranking'][0]['version']}",
                f"{row['ranking'][0]['gain']:+.1f}",
            )
            for row in rows
        ]
        headings = ("Skills", "Shortlist, s", "Episodes", "Whole search, s", "Winner", "Its gain")
        return Findings({"rows": rows}, table(headings, lines))


def _measure(sizes: Figures, runtime: Runtime, scratch: Path) -> Figures:
    runtime.evaluate(RELATED, episodes=16)
    runtime.evaluate(UNRELATED, episodes=16)
    runtime.add_task(NEW_TASK)
    _fill(runtime, sizes["skills"])
    bound_task, own = runtime.skill_library.open(runtime.task_library.bound("crafter.quarry", None), None)
    seconds = []
    for _ in range(TIMINGS):
        began = time.perf_counter()
        shortlist(runtime.bank, bound_task, own, challengers_for(sizes["episodes"]))
        seconds.append(time.perf_counter() - began)
    began = time.perf_counter()
    result = runtime.search(own.task, episodes=sizes["episodes"])
    whole = time.perf_counter() - began
    return asdict(result) | {
        "skills": len(runtime.skills()),
        "shortlist_seconds": median(seconds),
        "seconds": whole,
    }


def _fill(runtime: Runtime, skills: int) -> None:
    """With made-up variants of the unrelated task, each with a definition, a latent and events of its own."""
    random = np.random.default_rng(0)
    model = runtime.skill(UNRELATED)
    assert model.score is not None
    definition = runtime.task(UNRELATED).task.definition()
    events = list(runtime.catalog.world("crafter").events)
    rows: dict[Table, list[Figures]] = defaultdict(list)
    for number in range(len(runtime.skills()) + 1, skills + 1):
        task = f"crafter.task_{number}"
        keys = {"name": f"task_{number}", "reward": {str(random.choice(events)): 1.0}}
        latent = latent_bytes(
            model.latent + random.normal(0, model.latent.std() / 4, len(model.latent)).astype("f")
        )
        totals = {name: mean * random.uniform(0.5, 1.5) for name, mean in model.score.events.items()}
        rows[schema.task_revisions].append(
            {"id": number, "task": task, "revision": 1, "definition": definition | keys, "builtin": False}
        )
        rows[schema.lineages].append(
            vars(model.lineage) | {"id": number, "task": task, "versions": 1, "active_version": 0}
        )
        rows[schema.skills].append(
            {
                "id": number,
                "lineage_id": number,
                "task_revision_id": number,
                "version": 0,
                "latent": latent,
                "checksum": checksum_of(latent),
                "origin": "registered",
                "reason": "",
                "details": {"padding": "x" * DETAILS_BYTES},
            }
        )
        rows[schema.scores].append({"skill_id": number, "score": asdict(model.score) | {"events": totals}})
    with runtime.bank.database.write() as write:
        for filled, values in rows.items():
            write.execute(insert(filled), values)
