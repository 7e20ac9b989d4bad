"""One model for all tasks, kept in `Round.lasting`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from agent_runtime.contracts import Candidate, Round, Weights
from agent_runtime_plugins.optimizers.pgt.on_weights import Full

if TYPE_CHECKING:
    from agent_runtime.contracts.training import Learner, Lesson

Arrays = dict[str, np.ndarray]


def under(kept: Mapping[str, np.ndarray], folder: str) -> Arrays:
    return {
        name.removeprefix(f"{folder}/"): kept[name] for name in sorted(kept) if name.startswith(f"{folder}/")
    }


def put(kept: Arrays, folder: str, arrays: Mapping[str, np.ndarray]) -> None:
    for name in under(kept, folder):
        del kept[f"{folder}/{name}"]
    kept |= {f"{folder}/{name}": values for name, values in arrays.items()}


def of_other_tasks(this_round: Round, folder: str) -> list[Arrays]:
    """What is kept under `folder/TASK`, for each task but the round's."""
    tasks = {name.partition("/")[0] for name in under(this_round.lasting, folder)}
    return [
        under(this_round.lasting, f"{folder}/{task}") for task in sorted(tasks - {this_round.task.full_name})
    ]


class Ensemble(Full):
    """One whole model a task, so nothing is shared or forgotten. The same as `full`."""

    name = "ensemble"


class Naive(Full):
    """One model, trained on each task in turn with no care for the earlier ones."""

    name = "naive"
    shares_weights = True

    def improve(self, this_round: Round) -> Candidate | None:
        from agent_runtime.contracts.training import Learner

        if not self.can_learn(this_round):
            return None
        learner = Learner(this_round, "full", weights=self.start(this_round))
        lesson = replace(self.lesson(this_round, learner), latent=this_round.latent)
        candidate = learner.candidate(self.train(this_round, learner, lesson))
        put(this_round.lasting, "model", candidate.weights or {})
        return candidate

    def start(self, this_round: Round) -> Weights:
        return under(this_round.lasting, "model")

    def train(self, this_round: Round, learner: Learner, lesson: Lesson) -> dict[str, float]:
        """Also keeps whatever later tasks will need of this one."""
        from agent_runtime.contracts.training import fit

        return fit(self, this_round, learner, [lesson])
