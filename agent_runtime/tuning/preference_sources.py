"""Where a round's preferences come from: the task's reward, people's labels, or demonstrations."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

import numpy as np

from agent_runtime.contracts import AgentRuntimeError, Episode, Preferences, Schedule
from agent_runtime.feedback import label_model, stored_episodes
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.requests.fields import SourceName
from latent_store import Bank, Label, Lineage

TrainingData = tuple[list[Episode], Preferences]
Play = Callable[[], list[Episode]]
"""Plays one batch with the round's latent."""

MARKS = {"good": 1, "bad": -1}
MAX_BATCHES = 3
ROUNDS_ON_LABELS = 6
ROUNDS_ON_REWARD_MODEL = 8
EPISODES_AGAINST_DEMOS = 64


class BudgetSpentError(Exception):
    """A batch would take the run past its budget."""


class PreferenceSource(Protocol):
    """Gives each round its episodes, and which of them are preferred."""

    name: SourceName
    digest: str
    """Changes when the feedback does, so that a run resumes only on what it began with."""

    def adapt(self, schedule: Schedule) -> Schedule:
        """The optimizer's schedule, as it suits this feedback."""

    def gather(self, schedule: Schedule, play: Play) -> TrainingData: ...


class RewardSource:
    """Fresh episodes, ranked by the task's reward."""

    name: SourceName = "reward"
    digest = ""

    def adapt(self, schedule: Schedule) -> Schedule:
        return schedule

    def gather(self, schedule: Schedule, play: Play) -> TrainingData:
        episodes = list(play())
        preferences = Preferences.from_scores(episodes, schedule.pairing)
        with suppress(BudgetSpentError):
            for _ in range(MAX_BATCHES - 1):
                if len(preferences) >= schedule.fewest_pairs:
                    break
                episodes += play()
                preferences = Preferences.from_scores(episodes, schedule.pairing)
        return episodes, preferences


class LabelSource:
    """Comparisons as given, and every good episode over every bad one. Nothing is played."""

    name: SourceName = "labels"

    def __init__(self, bank: Bank, bound_task: BoundTask, needs_pairs: bool) -> None:
        lineage = bound_task.lineage
        labels, kept = stored_episodes.labelled(bank, lineage.task, lineage.fingerprint)
        pairs = labelled_pairs(labels)
        marks = {label.episode: MARKS[label.label] for label in labels if label.label in MARKS}
        if needs_pairs:
            marks = {episode: marks[episode] for episode in marks.keys() & set(pairs.flat)}
        if not (pairs.size or marks) and any(label.segment_steps for label in labels):
            raise AgentRuntimeError(
                f"The labels of {lineage.task} compare segments, which only offline optimizers and the "
                "default pgt, with a simulator, learn from. `agent-runtime plugins` lists the optimizers."
            )
        if not (pairs.size or marks):
            raise _no_preference(lineage)
        ids = np.unique([*pairs.flat, *marks])
        self._episodes = stored_episodes.loaded(bank, bound_task, [kept[n] for n in ids])
        winners, losers = ids.searchsorted(pairs)
        self._preferences = Preferences(
            winners, losers, {int(ids.searchsorted(n)): marks[n] for n in sorted(marks)}
        )
        self.digest = hashlib.sha256(
            pairs.tobytes() if needs_pairs else repr([pairs.tolist(), marks]).encode()
        ).hexdigest()

    def adapt(self, schedule: Schedule) -> Schedule:
        """Several short steps on the same labels do better than one long one."""
        return replace(schedule, rounds=min(schedule.rounds, ROUNDS_ON_LABELS))

    def gather(self, schedule: Schedule, play: Play) -> TrainingData:
        return list(self._episodes), self._preferences


class RewardModelSource:
    """Fresh episodes, rewarded by a model of all the labels."""

    name: SourceName = "labels"

    def __init__(self, bank: Bank, bound_task: BoundTask) -> None:
        lineage = bound_task.lineage
        labels, kept = stored_episodes.labelled(bank, lineage.task, lineage.fingerprint)
        verdicts = {label.label for label in labels}
        if not (verdicts & {"better", "worse"} or verdicts >= MARKS.keys()):
            raise _no_preference(lineage)
        self._model = label_model.fitted(bank, bound_task, labels, dict(sorted(kept.items())))
        self.fit = label_model.fit_of(self._model, len(labels))
        self.digest = hashlib.sha256(repr([(label.id, label.label) for label in labels]).encode()).hexdigest()

    def adapt(self, schedule: Schedule) -> Schedule:
        """The further play moves from what was labelled, the less the model knows of it."""
        rounds = schedule.rounds if schedule.is_fixed else min(schedule.rounds, ROUNDS_ON_REWARD_MODEL)
        return replace(schedule, rounds=rounds)

    def gather(self, schedule: Schedule, play: Play) -> TrainingData:
        episodes = self._model.rewarded(play())
        return episodes, Preferences.from_scores(episodes, schedule.pairing)


def _no_preference(lineage: Lineage) -> AgentRuntimeError:
    return AgentRuntimeError(
        f"{lineage.task} has no labels that prefer one episode to another on {lineage.backbone}. "
        "It takes a comparison, or both a good and a bad mark. "
        "Label episodes on the page of `agent-runtime serve`, or run `agent-runtime label import`."
    )


def labelled_pairs(labels: Sequence[Label]) -> np.ndarray:
    """Episode ids: a row of winners and a row of losers."""
    labels = [label for label in labels if label.segment_steps is None]
    good, bad = ([label.episode for label in labels if label.label == mark] for mark in ("good", "bad"))
    marked = Preferences.between(good, bad)
    compared: list[tuple[int | None, int | None]]
    compared = [(label.episode, label.other) for label in labels if label.label == "better"]
    compared += [(label.other, label.episode) for label in labels if label.label == "worse"]
    return np.hstack([np.stack([marked.winners, marked.losers]), np.array(compared, int).reshape(-1, 2).T])


class DemonstrationSource:
    """Each beats every episode that the policy plays in the round."""

    name: SourceName = "demos"

    def __init__(self, bank: Bank, bound_task: BoundTask) -> None:
        stored = stored_episodes.demonstrations(bank, bound_task.task.full_name)
        self._shown = stored_episodes.loaded(bank, bound_task, stored)
        self.digest = hashlib.sha256(repr([episode.id for episode in stored]).encode()).hexdigest()

    def adapt(self, schedule: Schedule) -> Schedule:
        """The policy's episodes are only a backdrop here, so a few varied ones do."""
        return replace(
            schedule, episodes=min(schedule.episodes, EPISODES_AGAINST_DEMOS), episodes_per_start=1
        )

    def gather(self, schedule: Schedule, play: Play) -> TrainingData:
        episodes = self._shown + play()
        shown = len(self._shown)
        return episodes, Preferences.between(range(shown), range(shown, len(episodes)))
