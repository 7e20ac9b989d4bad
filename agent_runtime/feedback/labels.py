"""`runtime.labels`: marks on episodes, and comparisons between them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from agent_runtime.contracts import AgentRuntimeError, segments
from agent_runtime.contracts.task import MAX_HORIZON
from agent_runtime.feedback import label_model
from agent_runtime.formats import label_files
from agent_runtime.formats.label_files import Entry
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.requests import arguments
from latent_store import Bank, Label, StoredEpisode, Transaction
from latent_store.labels import SEGMENT_KEYS, WHOLE, Verdict

_REVERSED = {"better": "worse", "worse": "better"}


class LabelLibrary:
    """People's marks on episodes, and their comparisons of episodes and segments."""

    def __init__(self, bank: Bank, tasks: TaskLibrary) -> None:
        self._bank = bank
        self._tasks = tasks

    def add(
        self,
        episode: int,
        label: Verdict,
        other: int | None = None,
        *,
        segment_start: int | None = None,
        other_start: int | None = None,
        segment_steps: int | None = None,
    ) -> Label:
        """Mark an episode good or bad, or say that it is better than, worse than or tied with `other`.

        With the last three, it is a segment of each that is compared.
        """
        episode = arguments.row_id("episode", episode)
        given = zip(SEGMENT_KEYS, (segment_start, other_start, segment_steps), strict=True)
        cuts = tuple(arguments.whole(key, value, 0, MAX_HORIZON) for key, value in given)
        entry = Entry(episode, label, arguments.whole("other", other, 0, arguments.MAX_INT64), segments=cuts)
        with self._bank.read() as transaction:
            transaction.episodes.get(episode)
        with self._bank.write() as transaction:
            [label_id] = _store(transaction, [entry], None)
            return transaction.labels.get(label_id)

    def remove(self, label_id: int) -> Label:
        label_id = arguments.row_id("label", label_id)
        with self._bank.read() as transaction:
            transaction.labels.get(label_id)
        with self._bank.write() as transaction:
            return transaction.labels.remove(label_id)

    def of(self, task: str, *, offset: int = 0, limit: int | None = None) -> list[Label]:
        full_name = self._tasks.find(task).task.full_name
        with self._bank.read() as transaction:
            return transaction.labels.of_task(full_name, offset, limit)

    def segment_pairs(self, task: str, count: int, steps: int | None = None) -> list[dict[str, int]]:
        """Pairs of segments, drawn afresh from the task's kept episodes, as arguments for `add`."""
        count = arguments.whole("count", count, 1, label_files.MAX_LABELS) or 1
        steps = arguments.whole("steps", steps, 1, MAX_HORIZON)
        full_name = self._tasks.find(task).task.full_name
        with self._bank.read() as transaction:
            kept = transaction.episodes.of_task(full_name, ("policy", "dataset"))
        if not kept:
            return []
        lengths = [episode.steps for episode in kept]
        steps = steps or min(segments.DEFAULT_STEPS, max(lengths))
        counts = segments.start_counts(lengths, [episode.terminated for episode in kept], steps)
        rows, starts = segments.draw(counts, 2 * count, np.random.default_rng())
        drawn = [(kept[row].id, int(start)) for row, start in zip(rows, starts, strict=True)]
        keys = ("episode", "segment_start", "other", "other_start", "segment_steps")
        pairs = zip(drawn[::2], drawn[1::2], strict=True)
        return [dict(zip(keys, (*a, *b, steps), strict=True)) for a, b in pairs if a != b]

    def suggest(self, task: str, count: int = 10, *, backbone: str | None = None) -> list[dict[str, int]]:
        """The pairs of unlabelled episodes whose comparison would teach most, as arguments for `add`."""
        count = arguments.whole("count", count, 1, label_model.MAX_SUGGESTIONS) or 1
        pairs = label_model.suggest(self._bank, self._tasks.bound(task, backbone), count)
        return [{"episode": episode, "other": other} for episode, other in pairs]

    def check(self, task: str, *, backbone: str | None = None) -> label_model.LabelFit:
        """How well a reward model of the task's labels predicts those that it has not seen."""
        return label_model.check(self._bank, self._tasks.bound(task, backbone))

    def import_file(self, task: str, file: str | Path) -> int:
        """All of a file's labels or none. Returns how many."""
        full_name = self._tasks.find(task).task.full_name
        entries = _once_each(label_files.read(Path(file)))
        if not entries:
            raise AgentRuntimeError(f"{file} holds no labels.")
        for entry in entries:
            if entry.task is not None and self._tasks.full_name(entry.task) != full_name:
                raise entry.fault(f"This label is for {entry.task[:200]!r}, not {full_name}.")
        with (
            self._bank.read() as transaction
        ):  # So that a faulty file neither creates a bank nor holds up writers.
            _check(transaction, entries, full_name)
        with self._bank.write() as transaction:
            return len(_store(transaction, entries, full_name))

    def export_file(self, task: str, out: str | Path) -> int:
        """Write a `.csv` or `.jsonl` file, and return how many labels it has."""
        labels = self.of(task)
        label_files.write(Path(out), labels)
        return len(labels)


def _once_each(entries: Sequence[Entry]) -> list[Entry]:
    found: dict[frozenset[object], Entry] = {}
    for entry in entries:
        first = found.setdefault(frozenset(entry.sides), entry)
        said = entry.label if entry.sides == first.sides else _REVERSED.get(entry.label, entry.label)
        if said != first.label:
            raise entry.fault(f"This contradicts {first.place}. Keep one of the two.")
    return list(found.values())


def _store(transaction: Transaction, entries: Sequence[Entry], task: str | None) -> list[int]:
    _check(transaction, entries, task)
    return transaction.labels.put(
        [(entry.episode, entry.label, entry.other, entry.segments) for entry in entries]
    )


def _check(transaction: Transaction, entries: Sequence[Entry], task: str | None) -> None:
    named = {number for entry in entries for number in (entry.episode, entry.other) if number is not None}
    kept = transaction.episodes.find(named)
    for entry in entries:
        episode = _labellable(kept, entry.episode, entry)
        if task not in (None, episode.task):
            raise entry.fault(f"Episode {episode.id} belongs to {episode.task}, not {task}.")
        if entry.seed not in (None, episode.seed):
            raise entry.fault(
                f"Episode {episode.id} has seed {episode.seed}, not {entry.seed}. "
                "Episodes are numbered within a bank, so labels fit only the bank that they came from."
            )
        if entry.other is not None:
            other = _labellable(kept, entry.other, entry)
            is_whole = entry.segments == WHOLE
            if other.task != episode.task or (is_whole and other.fingerprint != episode.fingerprint):
                raise entry.fault(f"Episodes {episode.id} and {other.id} are not of one task and backbone.")
            for side, start in () if is_whole else zip((episode, other), entry.segments, strict=False):
                last = start + (1 if side.terminated else entry.segments[2])
                if last > side.steps:
                    raise entry.fault(
                        f"Episode {side.id} has {side.steps} steps, and this segment needs {last}."
                    )


def _labellable(kept: Mapping[int, StoredEpisode], number: int, entry: Entry) -> StoredEpisode:
    if number not in kept or kept[number].source == "trial":
        raise entry.fault(
            f"The bank keeps no episode {number}. `agent-runtime episode list` shows those it has."
        )
    if kept[number].source == "demonstration":
        raise entry.fault(f"Episode {number} is a demonstration, which needs no label.")
    return kept[number]
