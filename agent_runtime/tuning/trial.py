"""The promotion trial: a candidate against the active skill, on paired seeds that nothing has seen."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from agent_runtime.config import TrialSettings
from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.feedback import blind_verdicts
from agent_runtime.requests.fields import JudgeName
from agent_runtime.rollouts import starts
from agent_runtime.rollouts.messages import EpisodeStart
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.runs.outcomes import Outcomes
from agent_runtime.runs.run import Run
from agent_runtime.runs.statistics import Interval, PairedTest, paired_test
from agent_runtime.runs.task_rollouts import TaskRollouts
from latent_store import BlindPair

EARLY_LOOKS = {1 / 8: 0.05, 1 / 4: 0.05, 1 / 2: 0.1}
"""By the share of pairs played, the share of the significance level that is spent there.

The last look gets the rest, so the chance of a false win at any of them is within the level.
"""
MIN_PAIRS_PER_LOOK = 64
MIN_PAIRS = 32
RIVAL_STAGE = "Trial: active skill"
CANDIDATE_STAGE = "Trial: candidate"
GUARD_SIGNIFICANCE = 0.05
"""It is fixed, so that a stricter trial does not get a laxer guard."""
PlayBoth = Callable[[Sequence[EpisodeStart]], tuple[Outcomes, Outcomes]]
"""The rival's outcomes and the candidate's. What was played before is not played again."""


@dataclass(frozen=True)
class GuardCheck:
    """What a trial showed of one guarded event. The figures are mean totals an episode."""

    event: str
    rival: float
    candidate: float
    is_worse: bool
    p_value: float
    """Of the candidate being worse, raised to allow for the other looks."""

    @property
    def is_broken(self) -> bool:
        return self.p_value < GUARD_SIGNIFICANCE


@dataclass(frozen=True)
class Trial:
    """The outcome of a trial that scores decided."""

    rival: int
    """The version that the candidate had to beat."""
    first_seed: int
    pairs: int
    gain: float
    interval: Interval | None
    """Like the gain, it flatters a candidate that won early."""
    p_value: float
    """Raised to allow for the other looks."""
    won: bool
    guards: list[GuardCheck] = field(default_factory=list)

    def verdict(self) -> str:
        outcome = "beat" if self.won else "did not beat"
        figures = f"{self.gain:+.3g} an episode over {self.pairs} paired seeds, p = {self.p_value:.2g}"
        broken = [
            f"{check.event} went from {check.rival:.3g} to {check.candidate:.3g}, p = {check.p_value:.2g}"
            for check in self.guards
            if check.is_broken
        ]
        if broken:
            causes = "; ".join(broken)
            return f"broke a guard against version {self.rival}: {causes} (its score: {figures})"
        held = f", and held its guard on {' and '.join(check.event for check in self.guards)}"
        return f"{outcome} version {self.rival} in its trial ({figures}){held if self.guards else ''}"


@dataclass(frozen=True)
class TrialRules:
    """Who decides whether a candidate is promoted, and on how much evidence."""

    judge: JudgeName
    pairs: int
    significance: float
    stop_early: bool
    why_untried: str = ""

    @classmethod
    def of(cls, settings: TrialSettings, judge: JudgeName, share_of_significance: float = 1) -> "TrialRules":
        pairs = {"reward": settings.pairs, "person": settings.blind_pairs, "none": 0}[judge]
        rules = cls(judge, pairs, settings.significance * share_of_significance, settings.stop_early)
        if judge == "person" and blind_verdicts.verdict(0, 0, pairs, rules.significance) is False:
            raise AgentRuntimeError(
                f"No candidate can win {pairs} pairs at a significance of {rules.significance:g}. "
                "Raise trial.blind_pairs."
            )
        return rules

    def episodes_set_aside(self, budget: int) -> int:
        """A trial by reward shrinks to a third of a budget. A person's costs so few that it stays whole."""
        if self.judge != "reward":
            return 2 * self.pairs
        return 2 * min(self.pairs, max(MIN_PAIRS, budget // 6))

    def within(self, episodes: float) -> "TrialRules":
        """With no more pairs than the episodes that training has left allow."""
        return self if episodes >= 2 * self.pairs else replace(self, pairs=int(episodes) // 2)


def fresh_starts(rollouts: TaskRollouts, pairs: int) -> list[EpisodeStart]:
    return starts.varied(reserved_starts(rollouts.run, pairs), rollouts.bound_task.task)


def reserved_starts(run: Run, pairs: int, slot: str = "trial_offset") -> list[EpisodeStart]:
    """`slot` tells apart the trials of a run that holds several."""
    if slot not in run.checkpoint:
        with run.bank.write() as transaction:
            offset = transaction.runs.reserve("trial_seeds", pairs)
        run.save({slot: offset})
    return starts.for_trial(run.checkpoint[slot], pairs)


def blind_pairs(
    rollouts: TaskRollouts, candidate: PolicyParams, rival: PolicyParams, pairs: int
) -> list[BlindPair]:
    """For a person to judge. Both play the same fresh worlds, and a coin gives each its side."""
    chosen = fresh_starts(rollouts, pairs)

    def episode_ids(name: str, params: PolicyParams) -> dict[int, int]:
        records = rollouts.records(
            name, rollouts.bound_task.rollout(params, True, deployed=True), chosen, source="trial"
        )
        return {record.position: record.id or 0 for record in records}

    old = episode_ids(RIVAL_STAGE, rival)
    new = episode_ids(CANDIDATE_STAGE, candidate)
    return [
        secrets.choice([BlindPair(new[n], old[n], "left"), BlindPair(old[n], new[n], "right")])
        for n in sorted(old.keys() & new.keys())
    ]


def decided(
    play: PlayBoth,
    chosen: Sequence[EpisodeStart],
    rival: int,
    significance: float,
    stop_early: bool,
    is_share: bool = False,
    guard: Mapping[str, str] | None = None,
) -> Trial:
    looks = {int(part * len(chosen)): share for part, share in EARLY_LOOKS.items()}
    looks = {count: share for count, share in looks.items() if stop_early and count >= MIN_PAIRS_PER_LOOK}
    p_value = 1.0
    for count, share in (looks | {len(chosen): 1 - sum(looks.values())}).items():
        # A resumed run may hold more than this look's, and must decide as an unbroken one would.
        before, after = (side.first(count) for side in play(chosen[:count]))
        comparison = paired_test(before.scores, after.scores, is_share)
        if p_value >= significance:  # A win stands, while play goes on for a guard's sake.
            p_value = min(1.0, comparison.p_value / share)
        guards = [_checked(event, better, before, after, share) for event, better in (guard or {}).items()]
        is_broken = any(check.is_broken for check in guards)
        is_clear_win = p_value < significance and not any(check.is_worse for check in guards)
        if is_broken or is_clear_win or _is_hopeless(comparison, count / len(chosen)):
            break
    gain = comparison.gain
    won = p_value < significance and gain.mean > 0 and not is_broken
    return Trial(rival, chosen[0].seed, comparison.pairs, gain.mean, gain.interval, p_value, won, guards)


def _checked(event: str, better: str, before: Outcomes, after: Outcomes, share: float) -> GuardCheck:
    rival = before.totals(event)
    candidate = after.totals(event)
    harm = paired_test(candidate, rival) if better == "up" else paired_test(rival, candidate)
    return GuardCheck(
        event,
        fmean(rival.values()),
        fmean(candidate.values()),
        harm.gain.mean > 0,
        min(1.0, harm.p_value / share),
    )


def _is_hopeless(so_far: PairedTest, part: float) -> bool:
    """Giving up can cost a win but never makes a false one. One that is behind at half seldom wins."""
    return so_far.p_value > (0.5 if part >= 1 / 2 else 0.975) and so_far.gain.mean < 0
