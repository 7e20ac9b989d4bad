"""Feedback for which nothing is played: the episodes that the bank keeps for a task."""

import hashlib
import logging
from dataclasses import replace

import numpy as np

from agent_runtime.contracts import AgentRuntimeError, Preferences, Schedule, SegmentPair
from agent_runtime.feedback import stored_episodes
from agent_runtime.feedback.label_model import SHARES
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.requests.fields import SourceName
from agent_runtime.tuning.preference_sources import MARKS, Play, TrainingData, labelled_pairs
from latent_store import Bank, Label, StoredEpisode

log = logging.getLogger(__name__)


class StoredSource:
    """The newest episodes of any backbone, and all that people have labelled or demonstrated."""

    def __init__(
        self, bank: Bank, bound_task: BoundTask, source: SourceName, limit: int, offline: bool
    ) -> None:
        """An `offline` optimizer compares segments by reward for itself, and so gets no ranking."""
        self.name = source
        task = bound_task.task.full_name
        with bank.read() as transaction:
            kept = [
                episode
                for episode in transaction.episodes.of_task(task, ("policy", "dataset"))
                if episode.split == "id"
            ]
        labels, named = stored_episodes.labelled(bank, task) if source == "labels" else ([], {})
        rewarded = bound_task.task.taught_reward if offline else bound_task.task.reward
        kept, left_out = stored_episodes.current(
            bank, bound_task, kept, rewarded if source == "stored" else {}, ranks=not offline
        )
        if not (kept or named):
            raise AgentRuntimeError(
                f"The bank keeps no episodes of {task} to learn from. Play some with `agent-runtime "
                f"collect`, or bring them with `agent-runtime dataset import`. {left_out}".rstrip()
            )
        if source == "labels" and not labels:
            raise AgentRuntimeError(
                f"{task} has no labels. Give some on the page of `agent-runtime serve`, or import them."
            )
        shown = stored_episodes.demonstrations(bank, task) if source == "demos" else []
        if left_out:
            log.warning("%s", left_out)
        stored_episodes.warn_of_other_worlds(bound_task, kept[:limit])
        self._starts_repeat = bound_task.world.repeatable
        by_id = {episode.id: episode for episode in (*kept[:limit], *shown)} | named
        # Not by number, which depends on the order in which workers finished.
        stored = sorted(
            by_id.values(),
            key=lambda episode: (episode.seed, episode.steps, episode.score, episode.stream, episode.id),
        )
        self._episodes = stored_episodes.loaded(bank, bound_task, stored)
        self._given = _labelled(labels, stored) if labels else _shown(stored) if shown else None
        if offline and self._given is None:
            self._given = Preferences.between([], [])
        facts = [sorted(by_id), [label.id for label in labels]]
        self.digest = hashlib.sha256(repr(facts).encode()).hexdigest()

    def adapt(self, schedule: Schedule) -> Schedule:
        return schedule

    def gather(self, schedule: Schedule, play: Play) -> TrainingData:
        if self._given is None:
            # Where a seed does not decide the start, sharing one means nothing.
            ranked = (
                self._episodes
                if self._starts_repeat
                else [replace(episode, seed=0) for episode in self._episodes]
            )
            self._given = Preferences.from_scores(ranked, schedule.pairing)
        return list(self._episodes), self._given


def _labelled(labels: list[Label], stored: list[StoredEpisode]) -> Preferences:
    """A tie of whole episodes is one of segments that are as long as the longer."""
    place = {episode.id: index for index, episode in enumerate(stored)}
    winners, losers = np.vectorize(place.__getitem__, otypes=[int])(labelled_pairs(labels))
    segments = [
        SegmentPair(
            place[label.episode],
            label.segment_start or 0,
            place[label.other],
            label.other_start or 0,
            label.segment_steps or max(stored[place[side]].steps for side in (label.episode, label.other)),
            SHARES[label.label],
        )
        for label in labels
        if label.other is not None and (label.segment_steps or label.label == "tie")
    ]
    marks = {place[label.episode]: MARKS[label.label] for label in labels if label.label in MARKS}
    if not (len(winners) or any(segment.share != 0.5 for segment in segments)):
        raise AgentRuntimeError(
            f"No label of {stored[0].task} prefers one thing to another: they all tie, or are marks of one "
            "kind. Label some pairs that differ."
        )
    return Preferences(winners, losers, marks, segments)


def _shown(stored: list[StoredEpisode]) -> Preferences:
    is_shown = np.array([episode.source == "demonstration" for episode in stored])
    return Preferences.between(np.flatnonzero(is_shown).tolist(), np.flatnonzero(~is_shown).tolist())
