"""The reward model of a task's labels: how well it predicts them, and which pairs it would ask about."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agent_runtime.feedback import stored_episodes
from agent_runtime.library import prompts
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.runs.statistics import Interval, estimate
from latent_store import Bank, Label, StoredEpisode

if TYPE_CHECKING:
    from agent_runtime.learning.reward_model import RewardModel

SHARES = {"better": 1.0, "good": 1.0, "tie": 0.5, "worse": 0.0, "bad": 0.0}
MIN_CANDIDATES = 128
MAX_SUGGESTIONS = 200


@dataclass(frozen=True)
class LabelFit:
    """How well a reward model predicts labels that it was not fitted to. Chance is 0.5."""

    labels: int
    held_out_accuracy: float | None
    """None if every label is a tie, or there is none."""
    interval: Interval | None

    @property
    def beats_chance(self) -> bool:
        return self.interval is not None and self.interval[0] > 0.5

    def __str__(self) -> str:
        if self.held_out_accuracy is None or self.interval is None:
            return "No label prefers one thing to another yet."
        low, high = self.interval
        return (
            f"A reward model of the {self.labels:,} labels predicts {self.held_out_accuracy:.0%} "
            f"[{low:.0%}, {high:.0%}] of those that it has not seen"
            + ("." if self.beats_chance else ", which may be chance. More labels would help.")
        )


def fitted(
    bank: Bank, bound_task: BoundTask, labels: Sequence[Label], kept: Mapping[int, StoredEpisode]
) -> RewardModel:
    """Its episodes are those of `kept`, in that order."""
    from agent_runtime.learning.reward_model import Judgement, RewardModel, Span

    place = {number: index for index, number in enumerate(kept)}

    def span(number: int, start: int | None, steps: int | None) -> Span:
        return Span(place[number], start or 0, steps or kept[number].steps)

    judgements = [
        Judgement(
            span(label.episode, label.segment_start, label.segment_steps),
            None if label.other is None else span(label.other, label.other_start, label.segment_steps),
            SHARES[label.label],
        )
        for label in labels
    ]
    # The prompt's latent, so that the model does not change with the active skill.
    latent = prompts.encode(bound_task.task.prompt, bound_task.backbone, bound_task.entry.folder)
    episodes = stored_episodes.loaded(bank, bound_task, list(kept.values()))
    return RewardModel(bound_task.backbone, latent, episodes, judgements)


def fit_of(model: RewardModel, labels: int) -> LabelFit:
    if not (hits := model.held_out_hits()):
        return LabelFit(labels, None, None)
    accuracy = estimate(hits, is_share=True)
    return LabelFit(labels, accuracy.mean, accuracy.interval)


def check(bank: Bank, bound_task: BoundTask) -> LabelFit:
    lineage = bound_task.lineage
    labels, kept = stored_episodes.labelled(bank, lineage.task, lineage.fingerprint)
    return fit_of(fitted(bank, bound_task, labels, kept), len(labels)) if labels else LabelFit(0, None, None)


def suggest(bank: Bank, bound_task: BoundTask, count: int) -> list[tuple[int, int]]:
    """Pairs of the newest episodes that have no label, by number, with the most informative first."""
    lineage = bound_task.lineage
    labels, kept = stored_episodes.labelled(bank, lineage.task, lineage.fingerprint)
    with bank.read() as transaction:
        candidates = transaction.episodes.of_task(
            lineage.task,
            "policy",
            fingerprint=lineage.fingerprint,
            labelled=False,
            limit=max(MIN_CANDIDATES, 4 * count),
        )
    if len(candidates) < 2:
        return []
    episodes = kept | {episode.id: episode for episode in candidates}
    numbers = list(episodes)
    pairs = fitted(bank, bound_task, labels, episodes).most_informative(range(len(kept), len(numbers)), count)
    return [(numbers[first], numbers[second]) for first, second in pairs]
