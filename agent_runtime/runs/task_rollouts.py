"""Plays a task for a run, and stores each episode as it finishes."""

import hashlib
import itertools
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from agent_runtime.contracts import Episode, Split
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.rollouts import episode_files
from agent_runtime.rollouts.feature_cache import FeatureCache, FeatureReader
from agent_runtime.rollouts.messages import EpisodeResult, EpisodeStart
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.rollouts.task_rollout import TaskRollout
from agent_runtime.runs.outcomes import Outcomes
from agent_runtime.runs.run import Run
from latent_store import EpisodeRecord, arrays
from latent_store.runs import Source


class TaskRollouts:
    """A batch is known by its name and its policy, so a resumed run plays only what a batch still lacks."""

    def __init__(self, run: Run, bound_task: BoundTask) -> None:
        self.run = run
        self.bound_task = bound_task
        self._bank = run.bank

    def stage(self, name: str) -> str:
        """What progress reports call a piece of work."""
        return name

    def outcomes(
        self,
        name: str,
        params: PolicyParams,
        starts: Sequence[EpisodeStart],
        split: Split = "id",
        planned: int = 0,
    ) -> Outcomes:
        """Of the policy as it is deployed. No steps are stored."""
        rollout = self.bound_task.rollout(params, False, split, deployed=True)
        return Outcomes.of(self.records(name, rollout, starts, split=split, planned=planned))

    def episodes(
        self, name: str, params: PolicyParams, starts: Sequence[EpisodeStart], deployed: bool = False
    ) -> list[Episode]:
        """Whole episodes, to train on."""
        features: dict[int, FeatureReader] = {}
        records = self.records(
            name, self.bound_task.rollout(params, True, deployed=deployed), starts, features=features
        )
        return self.loaded(params, records, features)

    def loaded(
        self, params: PolicyParams, records: Sequence[EpisodeRecord], features: Mapping[int, FeatureReader]
    ) -> list[Episode]:
        files = self._bank.files
        policy = params.policy(self.bound_task.backbone)
        feature_cache = FeatureCache(files.folder)
        episodes = [
            episode_files.load(files, policy, record, feature_cache, features.get(record.position))
            for record in records
        ]
        if params.perturbations is None:
            return episodes
        return [
            replace(episode, perturbation=params.perturbations[record.position])
            for episode, record in zip(episodes, records, strict=True)
        ]

    def records(
        self,
        name: str,
        rollout: TaskRollout,
        starts: Sequence[EpisodeStart],
        *,
        split: Split = "id",
        source: Source = "policy",
        features: dict[int, FeatureReader] | None = None,
        planned: int = 0,
    ) -> list[EpisodeRecord]:
        """`features` is filled in for the episodes that are played now."""
        bound_task = self.bound_task
        params = rollout.params
        sampling = bound_task.backbone.sampling() | ({"greedy": True} if rollout.greedy else {})
        batch_name = name
        if params.perturbations is not None:
            sampling["perturbed"] = True
            batch_name += f", perturbed by {hashlib.sha256(params.perturbations.tobytes()).hexdigest()[:16]}"
        with self._bank.write() as transaction:
            batch = transaction.runs.batch(
                self.run.id,
                batch_name,
                bound_task.lineage,
                bound_task.revision.id,
                split,
                params.version,
                params.latent,
                sampling,
                source,
                params.weights_digest,
                bound_task.provenance.record,
            )
            records = {record.position: record for record in transaction.runs.episodes(batch)}
        feature_cache = FeatureCache(self._bank.files.folder)
        spec = bound_task.spec_for(rollout)
        with closing(self.run.play(self.stage(name), batch, spec, starts, records, planned)) as arrivals:
            for results in arrivals:
                records |= {record.position: record for record in self._store(batch, results)}
                for result in results:
                    if features is not None and result.features is not None:
                        features[result.start.position] = feature_cache.keep(result.features)
        return [records[position] for position in sorted(records)]

    def _store(self, batch: int, results: list[EpisodeResult]) -> list[EpisodeRecord]:
        if not results:
            return []
        contents = [result.packed for result in results if result.packed is not None]
        files = self._bank.files.add(f"episodes/{batch}", contents, arrays.SUFFIX)
        records = [
            EpisodeRecord(
                **vars(result.start),
                steps=result.steps,
                score=result.score,
                terminated=result.terminated,
                file=file,
                events=result.events,
            )
            for result, file in itertools.zip_longest(results, files)
        ]
        with self._bank.write() as transaction:
            return transaction.runs.add_episodes(batch, records)
