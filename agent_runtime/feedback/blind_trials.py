"""`runtime.blind_trials`: a person's side of the promotion trial. Nothing here shows who played what."""

from dataclasses import dataclass, replace
from typing import get_args

from agent_runtime.contracts import Episode, UnknownNameError
from agent_runtime.feedback import blind_verdicts
from agent_runtime.library.episodes import EpisodeLibrary
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.requests import arguments
from latent_store import Bank, BlindTrial, MissingError, StoredEpisode
from latent_store.blind_trials import Choice, TrialState


@dataclass(frozen=True)
class BlindTrialView:
    """A blind trial, without the sides that its candidate is on."""

    id: int
    task: str
    backbone: str
    candidate: int
    rival: int
    state: TrialState
    reason: str | None
    choices: list[Choice | None]
    """One for each pair; None where it has not been judged."""
    created_at: str
    wins_needed: int | None = None
    """For the candidate to win, if no further pair ties. None if it can no longer win."""


class BlindTrialLibrary:
    """The trials that wait for a person's choices."""

    def __init__(self, bank: Bank, tasks: TaskLibrary, archive: EpisodeLibrary) -> None:
        self._bank = bank
        self._tasks = tasks
        self._archive = archive

    def of(self, task: str) -> list[BlindTrialView]:
        full_name = self._tasks.find(task).task.full_name
        with self._bank.read() as transaction:
            return [_view(trial) for trial in transaction.blind_trials.of_task(full_name)]

    def get(self, trial: int) -> BlindTrialView:
        return _view(self._stored(trial))

    def pair(self, trial: int, position: int) -> tuple[Episode, Episode]:
        """The left episode and the right."""
        left, right = map(self._archive.load, self.stored_pair(trial, position))
        return replace(left, id=None), replace(right, id=None)

    def stored_pair(self, trial: int, position: int) -> tuple[StoredEpisode, StoredEpisode]:
        pair = blind_verdicts.pair_of(self._stored(trial), position)
        with self._bank.read() as transaction:
            kept = transaction.episodes.find([pair.left_id, pair.right_id])
        if len(kept) < 2:
            raise MissingError(f"Blind trial {trial} is over, and its episodes are no longer kept.")
        return kept[pair.left_id], kept[pair.right_id]

    def judge(self, trial: int, position: int, choice: Choice | None) -> BlindTrialView:
        """Say which side is better, or take that back with None. A candidate that wins becomes active."""
        if choice not in (None, *get_args(Choice)):
            raise UnknownNameError("choice", str(choice), get_args(Choice))
        trial = self._stored(trial).id
        position = arguments.row_id("position", position)
        with self._bank.write() as transaction:
            return _view(blind_verdicts.judge(transaction, trial, position, choice))

    def dismiss(self, trial: int) -> BlindTrialView:
        """Close it undecided. Its candidate stays in the bank, inactive."""
        trial = self._stored(trial).id
        with self._bank.write() as transaction:
            return _view(blind_verdicts.dismiss(transaction, trial))

    def _stored(self, trial: int) -> BlindTrial:
        with self._bank.read() as transaction:
            return transaction.blind_trials.get(arguments.row_id("trial", trial))


def _view(trial: BlindTrial) -> BlindTrialView:
    return BlindTrialView(
        id=trial.id,
        task=trial.lineage.task,
        backbone=trial.lineage.backbone,
        candidate=trial.candidate,
        rival=trial.rival,
        state=trial.state,
        reason=trial.reason,
        choices=[pair.choice for pair in trial.pairs],
        created_at=trial.created_at,
        wins_needed=blind_verdicts.wins_needed(
            sum(pair.choice != "tie" for pair in trial.pairs), trial.significance
        ),
    )
