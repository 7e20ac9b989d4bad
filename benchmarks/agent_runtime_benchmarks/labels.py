"""`bench labels`: what a few dozen labels buy, on preferences that no reward can express."""

import random
import statistics
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

from pydantic import Field

from agent_runtime import Runtime, contracts
from agent_runtime.contracts import Episode, Findings
from agent_runtime.formats.figures import score
from agent_runtime.runs.statistics import estimate
from agent_runtime_benchmarks.support.benchmark import RecordedBenchmark
from agent_runtime_benchmarks.support.cells import Cell, CellCache, open_with_config
from agent_runtime_benchmarks.support.results import Figures
from agent_runtime_benchmarks.support.tables import table
from agent_runtime_plugins.backbones.crafter_small import reading
from agent_runtime_plugins.worlds.crafter.names import ACTIONS
from latent_store.blind_trials import Choice
from latent_store.labels import Verdict

TASK = {"name": "wander", "world": "crafter", "prompt": "explore", "horizon": 60}
NAME = "crafter.wander"
VERDICTS: dict[Choice, Verdict] = {"left": "better", "right": "worse", "tie": "tie"}
CONDITIONS = ((False, 0.0), (True, 0.0), (True, 0.2))
"""Whether the reward model suggests the pairs, and the share of labels that are wrong."""
SUGGESTED_AT_ONCE = 10


def _by_water(episode: Episode) -> float:
    """The percentage of frames with water in view."""
    return 100 * float((episode.features()[:, reading.TILES] == reading.SYMBOL_IDS["water"]).any(1).mean())


def _northward(episode: Episode) -> float:
    """Moves north, less moves south."""
    up, down = ((episode.actions == ACTIONS.index(name)).sum() for name in ("move_up", "move_down"))
    return float(up - down)


PREFERENCES = {"stay by water": _by_water, "head north": _northward}


class _Labeller:
    def __init__(self, preference: Callable[[Episode], float], wrong: float, seed: int) -> None:
        self._preference = preference
        self._wrong = wrong
        self._rng = random.Random(seed)

    def choose(self, left: Episode, right: Episode) -> Choice:
        lead = self._preference(left) - self._preference(right)
        errs = self._rng.random() < self._wrong
        return "tie" if lead == 0 else "left" if (lead > 0) != errs else "right"


class Labels(RecordedBenchmark):
    """Tunes from a scripted labeller's comparisons, some of them wrong."""

    name = "labels"

    class Settings(contracts.Settings):
        labels: list[int] = Field(default=[50], min_length=1)
        repeats: int = Field(default=6, ge=1, le=1000, description="Each with its own episodes and labels.")
        episodes: int = Field(default=128, ge=2, le=100_000, description="To score each skill.")

    def measure(self, cells: CellCache) -> Findings:
        inputs = self.settings.model_dump(exclude={"repeats"})
        rows = []
        for preference in PREFERENCES:
            repeats = cells.get_all(
                [
                    Cell(
                        f"{preference.split()[-1]}-{seed}",
                        TASK,
                        inputs,
                        partial(self._measure, preference, seed),
                    )
                    for seed in range(self.settings.repeats)
                ]
            )
            rows += [
                _summary(preference, same) for same in zip(*(cell["rows"] for cell in repeats), strict=True)
            ]
        headings = (
            "Preference",
            "Labels",
            "Pairs",
            "Wrong",
            "Held-out accuracy",
            "Before",
            "Candidate's gain [95% interval]",
            "Promoted",
        )
        lines = [
            [
                row["preference"],
                row["labels"],
                "suggested" if row["suggested"] else "of one start",
                f"{row['wrong']:.0%}",
                f"{row['accuracy']:.0%}",
                f"{row['before']:.1f}",
                score(row["gain"], row["interval"], "mean", "+"),
                f"{row['promoted']} of {row['repeats']}",
            ]
            for row in rows
        ]
        return Findings({"rows": rows}, table(headings, lines))

    def _measure(self, preference: str, seed: int, runtime: Runtime, scratch: Path) -> Figures:
        before = self._mean_of(runtime, 0, preference, seed)
        rows = []
        for index, ((is_suggested, wrong), count) in enumerate(product(CONDITIONS, self.settings.labels)):
            labeller = _Labeller(PREFERENCES[preference], wrong, seed)
            # A bank of its own, so that no earlier episode or label is in it.
            with open_with_config(runtime.config, scratch / f"{index}.db", runtime.workers) as own:
                own.add_task(TASK)
                _label(own, labeller, count, is_suggested, seed)
                figures = _tune_from_labels(own, labeller)
                figures |= {
                    "before": before,
                    "after": self._mean_of(own, figures["version"], preference, seed),
                }
            rows.append({"labels": count, "suggested": is_suggested, "wrong": wrong} | figures)
        return {"rows": rows}

    def _mean_of(self, runtime: Runtime, version: int, preference: str, seed: int) -> float:
        episodes = _play(runtime, version, self.settings.episodes, 2 * seed + 1)
        return statistics.mean(map(PREFERENCES[preference], episodes))


def _play(runtime: Runtime, version: int, count: int, seed: int, per_start: int = 1) -> list[Episode]:
    runtime.collect(NAME, version=version, episodes=count, seed=seed, per_start=per_start)
    return [runtime.archive.load(record) for record in runtime.archive.of(NAME, limit=count)]


def _label(runtime: Runtime, labeller: _Labeller, count: int, is_suggested: bool, seed: int) -> None:
    """Of twice as many episodes as are needed, so that the model has a choice."""
    shown = {episode.id or 0: episode for episode in _play(runtime, 0, 4 * count, 2 * seed, 2)}
    same_start = list(zip(list(shown)[::2], list(shown)[1::2], strict=True))
    for first in range(0, count, SUGGESTED_AT_ONCE):
        size = min(SUGGESTED_AT_ONCE, count - first)
        pairs = same_start[first : first + size]
        if is_suggested:
            pairs = [(pair["episode"], pair["other"]) for pair in runtime.labels.suggest(NAME, size)]
        for left, right in pairs:
            runtime.labels.add(left, VERDICTS[labeller.choose(shown[left], shown[right])], right)


def _tune_from_labels(runtime: Runtime, labeller: _Labeller) -> Figures:
    result = runtime.tune(NAME, source="labels")
    trial = runtime.blind_trials.get(result.blind_trial or 0)
    while trial.state == "open":
        position = trial.choices.index(None)
        choice = labeller.choose(*runtime.blind_trials.pair(trial.id, position))
        trial = runtime.blind_trials.judge(trial.id, position, choice)
    accuracy = (result.reward_model or runtime.labels.check(NAME)).held_out_accuracy
    return {"version": trial.candidate, "promoted": trial.state == "won", "accuracy": accuracy}


def _summary(preference: str, repeats: tuple[Figures, ...]) -> Figures:
    gain = estimate([repeat["after"] - repeat["before"] for repeat in repeats])
    return {
        "preference": preference,
        "labels": repeats[0]["labels"],
        "suggested": repeats[0]["suggested"],
        "wrong": repeats[0]["wrong"],
        "accuracy": statistics.mean(repeat["accuracy"] for repeat in repeats),
        "before": statistics.mean(repeat["before"] for repeat in repeats),
        "gain": gain.mean,
        "interval": gain.interval,
        "promoted": sum(repeat["promoted"] for repeat in repeats),
        "repeats": len(repeats),
    }
