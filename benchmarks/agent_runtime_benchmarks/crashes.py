"""`bench crashes`: kills a busy host again and again, then checks all that it acknowledged."""

import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from agent_runtime import Client, HostError, Runtime, contracts
from agent_runtime.contracts import Benchmark, Findings
from agent_runtime_benchmarks.cells import Cells, Figures
from agent_runtime_benchmarks.served import finish, served
from agent_runtime_benchmarks.tables import table

CONFIG = {"trial": {"pairs": 64}, "report_episodes": 16, "workers": 1}
TUNED, REGISTERED = "collect_sapling", "eat_cow"
LABELLED_EPISODES = 120
SECONDS_BETWEEN_WRITES = 0.05


class _Load:
    """Writes until the host dies, and notes each write that was answered."""

    def __init__(self, seed: int) -> None:
        self.skills: dict[int, np.ndarray] = {}
        self.labels: set[int] = set()
        self.jobs: set[int] = set()
        self.refusals: list[str] = []
        self._random = np.random.default_rng(seed)
        self._pairs = ((a, b) for a in range(1, LABELLED_EPISODES + 1) for b in range(1, a))

    def register(self, client: Client) -> None:
        latent = self._random.normal(size=512).astype(np.float32)
        self.skills[client.register(REGISTERED, latent=latent).version] = latent

    def label(self, client: Client) -> None:
        if pair := next(self._pairs, None):
            self.labels.add(client.label(pair[0], "better", pair[1]).id)

    def submit(self, client: Client) -> None:
        """Keeps a tuning job on the go. The rest are cancelled, or the queue would never drain."""
        is_busy = any(next(client.jobs(task=TUNED, state=state), None) for state in ("queued", "running"))
        job = client.submit("tune", TUNED, rounds=1, episodes=32)
        self.jobs.add(job.id)
        if is_busy:
            with suppress(HostError):
                client.cancel(job.id)
        time.sleep(10 * SECONDS_BETWEEN_WRITES)

    def keep_up(self, write: Callable[[Client], None], url: str) -> None:
        with Client(url) as client:
            try:
                while True:
                    write(client)
                    time.sleep(SECONDS_BETWEEN_WRITES)
            except HostError as error:
                self.refusals += [str(error)] * (error.status is not None)


class Crashes(Benchmark):
    """Kills a host under load with SIGKILL, and counts what it lost."""

    name = "crashes"

    class Settings(contracts.Settings):
        kills: int = Field(default=20, ge=1, le=10_000)
        longest_life: float = Field(default=16, gt=0, le=3600, description="Seconds before a kill.")
        seed: int = Field(default=0, ge=0)

    def run(self, open_runtime: Callable[[Path], Any], folder: Path) -> Findings:
        cell = Cells(open_runtime, folder).get(
            "crashes", f"crafter.{TUNED}", vars(self.settings), self._measure
        )
        figures = cell["figures"]
        return Findings(figures, table(("What", "Count"), [(key, f"{n:,}") for key, n in figures.items()]))

    def _measure(self, _: Runtime, scratch: Path) -> Figures:
        folder, chance = scratch / str(time.time_ns()), random.Random(self.settings.seed)
        load = _Load(self.settings.seed)
        with served(folder, CONFIG) as (_process, url), Client(url) as client:
            finish(client, client.submit("collect", "collect_drink", episodes=LABELLED_EPISODES).id)
        for _kill in range(self.settings.kills):
            with served(folder, CONFIG) as (process, url):
                writes = (load.register, load.label, load.submit)
                threads = [threading.Thread(target=load.keep_up, args=(write, url)) for write in writes]
                for thread in threads:
                    thread.start()
                time.sleep(chance.uniform(0, self.settings.longest_life))
                process.kill()
                for thread in threads:
                    thread.join()
        with served(folder, CONFIG) as (_process, url), Client(url) as client:
            return {"figures": {"Kills": self.settings.kills} | _audit(client, load)}


def _audit(client: Client, load: _Load) -> dict[str, int]:
    jobs = [client.wait(job.id) for job in list(client.jobs(task=TUNED))]
    succeeded = [job for job in jobs if job.result]
    claimed = {job.result["candidate_version"] for job in succeeded if job.result}
    versions = len(client.skills(REGISTERED))
    return {
        "Skills acknowledged": len(load.skills),
        "Skills lost or changed": sum(
            version >= versions or not np.array_equal(client.skill(REGISTERED, version).latent, latent)
            for version, latent in load.skills.items()
        ),
        "Labels acknowledged": len(load.labels),
        "Labels lost": len(load.labels - {label.id for label in client.labels("collect_drink")}),
        "Jobs acknowledged": len(load.jobs),
        "Jobs lost": len(load.jobs - {job.id for job in jobs}),
        "Jobs failed": sum(job.state == "failed" for job in jobs),
        "Jobs that succeeded after a kill": sum(job.attempts > 1 for job in succeeded),
        "Candidates that no succeeded job accounts for": sum(
            skill.origin == "tuned" and skill.version not in claimed for skill in client.skills(TUNED)
        ),
        "Writes refused": len(load.refusals),
    }
