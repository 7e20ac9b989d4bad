"""`latent search`: a shortlist of the bank's skills races against a task's own, on shared starts.

Heats keep the best third of the challengers until one is left. It then meets the task's active skill in a
final, on starts that had no part in choosing it.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from agent_runtime.formats.figures import counted
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.library.shortlist import shortlist
from agent_runtime.requests.commands import DEFAULT_SEARCH_EPISODES, SearchRequest
from agent_runtime.rollouts import starts
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.runs.outcomes import Scores
from agent_runtime.runs.run import RunContext
from agent_runtime.runs.statistics import Interval, estimate, paired_test
from agent_runtime.runs.task_rollouts import TaskRollouts
from agent_runtime.tuning.evaluation import params_on
from latent_store import BankError, Skill

REDUCTION = 3
MIN_STARTS_A_HEAT = 4
MAX_CHALLENGERS = 27
SIGNIFICANCE = 0.1
"""Laxer than a trial's: an equal skill makes an equal start, and a much worse one cannot pass either way."""
_ENTROPY = 3
"""Sets a race's seeds apart from those of `collect` and of the rounds."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Placing:
    """How one skill did in a race."""

    task: str
    version: int
    mean: float
    interval: Interval | None
    """Like the mean, it flatters a skill that went far, since luck helped it to."""
    episodes: int
    gain: float
    """Over the task's active skill, on the starts that both played."""
    own: bool
    """Whether it is the task's active skill."""


@dataclass(frozen=True, eq=False)
class Race:
    """The outcome of a race."""

    winner: Skill
    """The task's active skill, unless a challenger beat it in the final."""
    params: PolicyParams
    """The winner's. Its `version` is None if it is another task's."""
    ranking: list[Placing]
    """The winner, and then the rest by their gain."""
    episodes: int
    verdict: str


@dataclass(frozen=True)
class SearchResult:
    """What `latent search` returns."""

    task: str
    backbone: str
    metric: str
    ranking: list[Placing]
    """The winner, and then the rest by their gain."""
    episodes: int
    verdict: str


@dataclass(eq=False)
class _Entrant:
    skill: Skill
    params: PolicyParams
    scores: Scores = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.skill.task}@{self.skill.version}"


def search(request: SearchRequest, bound_task: BoundTask, own: Skill, context: RunContext) -> SearchResult:
    key = request.resume_key(task=bound_task.conditions(), backbone=None, version=own.version)
    with context.run(key, own.task) as run:
        found = race(TaskRollouts(run, bound_task), request.episodes, [request.seed], plays_alone=True)
        result = SearchResult(
            own.task,
            bound_task.backbone_name,
            bound_task.task.metric,
            found.ranking,
            found.episodes,
            found.verdict,
        )
        return run.finish(lambda _: result)


def race(
    rollouts: TaskRollouts,
    max_episodes: int = DEFAULT_SEARCH_EPISODES,
    entropy: Sequence[int] = (),
    *,
    plays_alone: bool = False,
) -> Race:
    """Plays at most `max_episodes` within the caller's run, and resumes with it. The task needs a reward.

    `entropy` chooses the starts, among training seeds. If the bank has no challenger, or the episodes allow
    none, nothing is played and the ranking is empty, unless the active skill `plays_alone`.
    """
    task = rollouts.bound_task.task
    own, *challengers = entrants = _entrants(rollouts, challengers_for(max_episodes))
    chosen = starts.varied(starts.for_training([_ENTROPY, *entropy], max_episodes // 2), task)
    played = 0
    used = 0

    def advance(running: list[_Entrant], more: int) -> None:
        nonlocal played, used
        played += more
        used += more * len(running)
        for entrant in running:
            outcomes = rollouts.outcomes(
                f"Racing {entrant.name}", entrant.params, chosen[:played], planned=max_episodes
            )
            # A resumed run may hold more than this heat's, and must decide as an unbroken one would.
            entrant.scores = outcomes.first(played).scores

    winner = own
    if challengers:
        fields = _heat_sizes(len(challengers))
        for size in fields:
            # An even number each, so that a race plays the same total whatever its field.
            advance([own, *challengers], max_episodes // (4 * len(fields) * (size + 1)) * 2)
            ranked = sorted(challengers, key=lambda entrant: _gain(own, entrant), reverse=True)
            challengers = ranked[: math.ceil(size / REDUCTION)]
        [finalist] = challengers
        in_heats = played
        advance([own, finalist], (max_episodes - used) // 2)
        fresh = {position: score for position, score in finalist.scores.items() if position >= in_heats}
        final = paired_test(own.scores, fresh, task.metric == "success")
        if final.p_value < SIGNIFICANCE and _gain(own, finalist) > 0:
            winner = finalist
        verdict = (
            f"{finalist.name} {'beat' if winner is finalist else 'did not beat'} {own.name} in the final "
            f"({final.gain.mean:+.3g} an episode over {counted(final.pairs, 'paired seed')}, "
            f"p = {final.p_value:.2g})."
        )
    else:
        verdict = f"No other skill could be raced against {own.name}."
        if plays_alone:
            advance([own], min(len(chosen), DEFAULT_SEARCH_EPISODES // 8))
    placings = {entrant: _placing(entrant, own, task.metric) for entrant in entrants if entrant.scores}
    order = sorted(placings, key=lambda entrant: (entrant is not winner, -placings[entrant].gain))
    return Race(winner.skill, winner.params, [placings[entrant] for entrant in order], used, verdict)


def challengers_for(max_episodes: int) -> int:
    """The most whose heats fit in half of the episodes. The rest are the final's."""
    if max_episodes < 2 * MIN_STARTS_A_HEAT:
        return 0
    return max(
        count
        for count in range(1, MAX_CHALLENGERS + 1)
        if len(_heat_sizes(count)) * (count + 1) * MIN_STARTS_A_HEAT <= max_episodes / 2
    )


def _heat_sizes(challengers: int) -> list[int]:
    return [challengers, *_heat_sizes(math.ceil(challengers / REDUCTION))] if challengers > 1 else []


def _entrants(rollouts: TaskRollouts, challengers: int) -> list[_Entrant]:
    """The task's own comes first. They are saved with the run, since the bank may grow before it resumes."""
    run = rollouts.run
    lineage = rollouts.bound_task.lineage
    if "entrants" not in run.checkpoint:
        with run.bank.read() as transaction:
            own = transaction.skills.get(lineage)
        skills = [own, *shortlist(run.bank, rollouts.bound_task, own, challengers)]
        run.save({"entrants": [[skill.task, skill.version] for skill in skills]})
    entrants: list[_Entrant] = []
    for task, version in run.checkpoint["entrants"]:
        try:
            with run.bank.read() as transaction:
                transaction.tasks.require_not_removed(task)
                skill = transaction.skills.get(replace(lineage, task=task), version)
            entrants.append(_Entrant(skill, params_on(lineage.task, skill, run.bank.files)))
        except BankError as error:
            if not entrants:
                raise
            log.warning("%s@%d is left out of the race. %s", task, version, error)
    return entrants


def _gain(own: _Entrant, entrant: _Entrant) -> float:
    shared = own.scores.keys() & entrant.scores.keys()
    return fmean([entrant.scores[position] - own.scores[position] for position in shared] or [0])


def _placing(entrant: _Entrant, own: _Entrant, metric: str) -> Placing:
    figure = estimate(list(entrant.scores.values()), metric == "success")
    skill = entrant.skill
    episodes = len(entrant.scores)
    return Placing(
        skill.task, skill.version, figure.mean, figure.interval, episodes, _gain(own, entrant), entrant is own
    )
