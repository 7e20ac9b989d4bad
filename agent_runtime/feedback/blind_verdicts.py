"""Counts a person's choices in a blind trial, and closes it once its outcome is certain."""

from collections import Counter

from agent_runtime.formats.figures import counted
from agent_runtime.runs.statistics import sign_test
from latent_store import ConflictError, MissingError, Transaction
from latent_store.blind_trials import BlindPair, BlindTrial, Choice


def pair_of(trial: BlindTrial, position: int) -> BlindPair:
    if not 0 <= position < len(trial.pairs):
        raise MissingError(f"Blind trial {trial.id} has pairs 0 to {len(trial.pairs) - 1}, not {position}.")
    return trial.pairs[position]


def judge(transaction: Transaction, trial_id: int, position: int, choice: Choice | None) -> BlindTrial:
    """Record a choice, or take one back with None. The trial closes once its outcome is certain."""
    trial = transaction.blind_trials.get(trial_id)
    pair_of(trial, position)
    if trial.state != "open":
        raise ConflictError(f"Blind trial {trial_id} is over. {trial.reason}")
    transaction.blind_trials.choose(trial_id, position, choice)
    _close_if_settled(transaction, transaction.blind_trials.get(trial_id))
    return transaction.blind_trials.get(trial_id)


def verdict(wins: int, losses: int, unjudged: int, significance: float) -> bool | None:
    """A sign test on all the pairs, or None while those left could still turn it.

    Stopping only when nothing can change the outcome leaves the error rate that of the whole test.
    """
    if sign_test(wins, losses + unjudged) < significance:
        return True
    return None if sign_test(wins + unjudged, losses) < significance else False


def wins_needed(untied: int, significance: float) -> int | None:
    """Of so many pairs. None if even all of them would not do."""
    return next((wins for wins in range(untied + 1) if sign_test(wins, untied - wins) < significance), None)


def dismiss(transaction: Transaction, trial_id: int) -> BlindTrial:
    trial = transaction.blind_trials.get(trial_id)
    if trial.state != "open":
        raise ConflictError(f"Blind trial {trial_id} is over. {trial.reason}")
    reason = f"The trial of version {trial.candidate} against version {trial.rival} was dismissed."
    transaction.blind_trials.close(trial_id, "superseded", reason)
    return transaction.blind_trials.get(trial_id)


def _close_if_settled(transaction: Transaction, trial: BlindTrial) -> None:
    choices = Counter(pair.choice for pair in trial.pairs)
    wins = sum(pair.choice == pair.candidate_side for pair in trial.pairs)
    losses = choices["left"] + choices["right"] - wins
    won = verdict(wins, losses, choices[None], trial.significance)
    if won is None:
        return
    reason = (
        f"You preferred version {trial.candidate} in {counted(wins, 'pair')} and version {trial.rival} in "
        f"{losses}, with {choices['tie']} tied."
    )
    if not won:
        needed = wins_needed(len(trial.pairs) - choices["tie"], trial.significance)
        reason += (
            f" It needed {needed}, since fewer could be chance."
            if needed
            else " So few pairs differed that any outcome could be chance."
        )
    played_under = transaction.skills.get(trial.lineage, trial.candidate).task_revision
    if (latest := transaction.tasks.latest(trial.lineage.task)) and latest.revision != played_under:
        reason += f" It was played under revision {played_under} of the task, now at {latest.revision}."
    if not won:
        transaction.blind_trials.close(trial.id, "lost", reason)
    elif transaction.skills.promote(trial.lineage, trial.candidate, reason, trial.rival):
        transaction.blind_trials.close(trial.id, "won", reason)
    else:
        active = transaction.skills.get(trial.lineage).version
        reason += f" But version {active} became active meanwhile, and stays so."
        transaction.blind_trials.close(trial.id, "superseded", reason)
