"""A run stores each episode as it finishes, so that the same request can pick up where it stopped."""

import hashlib
import itertools
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

import latent_store
from agent_runtime.contracts import AgentRuntimeError, Episode, Progress, Split
from agent_runtime.tuning import episode_files
from agent_runtime.tuning.assignment import Assignment
from agent_runtime.tuning.jobs import Executor, Job, Lost, Played, Start
from latent_store import Bank, EpisodeRecord, Skill, TaskRevision, Transaction, arrays
from latent_store.runs import Source

MOST_LOST_SHARE = 0.05
Result = TypeVar("Result")
OnFinish = Callable[[Transaction, Any], None]
"""Told a run's result inside its last write. If it raises, that write is undone."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workshop:
    """What every run works with."""

    bank: Bank
    executor: Executor
    assignment: Assignment
    revision: TaskRevision
    progress: Progress
    on_finish: OnFinish | None = None


@dataclass(frozen=True, eq=False)
class Player:
    """A latent to play, and its version if it is a skill."""

    latent: np.ndarray
    version: int | None = None

    @classmethod
    def of(cls, skill: Skill) -> "Player":
        return cls(skill.latent, skill.version)


class Run:
    def __init__(self, workshop: Workshop, stored: latent_store.Run) -> None:
        self.workshop, self._stored = workshop, stored
        self._bank, self._assignment = workshop.bank, workshop.assignment
        self.id, self.lost = stored.id, 0

    @property
    def checkpoint(self) -> dict[str, Any]:
        return self._stored.checkpoint

    def checkpoint_arrays(self) -> dict[str, np.ndarray]:
        name = self._stored.checkpoint_file
        return {} if name is None else arrays.unpack(self._bank.files.read(name), name)

    def save(self, changes: dict[str, Any], new_arrays: dict[str, np.ndarray] | None = None) -> None:
        old_file = file = self._stored.checkpoint_file
        if new_arrays is not None:
            [file] = self._bank.files.add(f"runs/{self.id}", [arrays.pack(new_arrays)], arrays.SUFFIX)
        self._stored = latent_store.Run(self.id, self.checkpoint | changes, file)
        with self._bank.write() as bank:
            bank.runs.save(self._stored)
        if old_file is not None and old_file != file:
            self._bank.files.remove(old_file)

    def finish(self, conclude: Callable[[Transaction], Result]) -> Result:
        """The run's last write. What `conclude` does happens once, however often the run was resumed."""
        with self._bank.write() as bank:
            result = conclude(bank)
            bank.runs.finish(self.id)
            if self.workshop.on_finish is not None:
                self.workshop.on_finish(bank, result)
        if self._stored.checkpoint_file is not None:
            self._bank.files.remove(self._stored.checkpoint_file)
        return result

    def scores(
        self, name: str, player: Player, starts: Sequence[Start], split: Split = "id"
    ) -> dict[int, float]:
        """Scores by position. Only outcomes are stored."""
        return {record.position: record.score for record in self.records(name, player, starts, split, False)}

    def episodes(self, name: str, player: Player, starts: Sequence[Start]) -> list[Episode]:
        features: dict[int, np.ndarray] = {}
        records = self.records(name, player, starts, "id", True, features)
        load = partial(episode_files.load, self._bank.files, self._assignment.backbone)
        return [load(record, features.get(record.position)) for record in records]

    def records(
        self,
        name: str,
        player: Player,
        starts: Sequence[Start],
        split: Split,
        keep_steps: bool,
        features: dict[int, np.ndarray] | None = None,
        source: Source = "policy",
    ) -> list[EpisodeRecord]:
        """Play what the batch still lacks. `features` is filled in for the episodes played now."""
        world, backbone = self._assignment.world, self._assignment.backbone
        with self._bank.write() as bank:
            batch = bank.runs.batch(
                self.id,
                name,
                self._assignment.lineage,
                self.workshop.revision.id,
                split,
                player.version,
                player.latent,
                backbone.sampling(),
                source,
            )
            records = {record.position: record for record in bank.runs.episodes(batch)}
        job = Job(world, backbone, self._assignment.task.variant(split), player.latent, keep_steps)
        missing = [start for start in starts if start.position not in records]
        lost: list[Lost] = []
        self.workshop.progress(name, len(records), len(starts))
        with closing(self.workshop.executor.play(job, missing)) as results:
            for arrived in results:
                played = [result for result in arrived if isinstance(result, Played)]
                records |= {record.position: record for record in self._store(batch, played)}
                if features is not None:
                    features |= {
                        one.start.position: one.features for one in played if one.features is not None
                    }
                lost += [result for result in arrived if isinstance(result, Lost)]
                if len(lost) > MOST_LOST_SHARE * len(starts):
                    raise AgentRuntimeError(
                        f"World {world.name!r} lost more than {MOST_LOST_SHARE:.0%} of {len(starts)} "
                        f"episodes, even on retries. The last, with seed {lost[-1].start.seed}: "
                        f"{lost[-1].cause}"
                    )
                self.workshop.progress(name, len(records) + len(lost), len(starts))
        if lost:
            log.warning("%s: %d episodes were lost and are left out (%s).", name, len(lost), lost[-1].cause)
        self.lost += len(lost)
        return [records[position] for position in sorted(records)]

    def _store(self, batch: int, played: list[Played]) -> list[EpisodeRecord]:
        contents = [one.packed for one in played if one.packed is not None]
        files = self._bank.files.add(f"episodes/{batch}", contents, arrays.SUFFIX)
        records = [
            EpisodeRecord(
                **vars(one.start), steps=one.steps, score=one.score, terminated=one.terminated, file=file
            )
            for one, file in itertools.zip_longest(played, files)
        ]
        if not records:
            return []
        with self._bank.write() as bank:
            return bank.runs.add_episodes(batch, records)


@contextmanager
def open_run(workshop: Workshop, request: dict[str, Any]) -> Iterator[Run]:
    """Resume the unfinished run of this very request, unless a live process has it, or start one."""
    assignment = workshop.assignment
    request = request | {
        "task_revision": workshop.revision.id,
        "world": assignment.world.settings.model_dump(mode="json"),
        "fingerprint": assignment.backbone.fingerprint,
        "sampling": assignment.backbone.sampling(),
    }
    digest = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()[:24]
    for copy in itertools.count():
        key = f"{digest}-{copy}"
        lock = workshop.bank.files.lock(key)
        try:
            held = lock.acquire(blocking=False)
        except TimeoutError:
            continue
        with held:
            with workshop.bank.write() as bank:
                unfinished = bank.runs.unfinished(key)
                stored = unfinished or bank.runs.start(key, request)
            if unfinished:
                log.info("Resuming the unfinished %s of %s.", request["command"], assignment.task.full_name)
            yield Run(workshop, stored)
        return
