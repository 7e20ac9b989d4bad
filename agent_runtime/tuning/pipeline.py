"""The tuning pipeline: rounds, a trial, a report, and one write that stores the outcome."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from agent_runtime.contracts import Prompt
from agent_runtime.rollouts import starts
from agent_runtime.rollouts.messages import EpisodeStart
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.runs.outcomes import Outcomes
from agent_runtime.runs.statistics import Estimate, estimate, paired_test
from agent_runtime.runs.task_rollouts import TaskRollouts
from agent_runtime.tuning import trial
from agent_runtime.tuning.advice import advice_after, why_unchanged
from agent_runtime.tuning.persistent_state import PersistentState
from agent_runtime.tuning.preference_sources import RewardModelSource
from agent_runtime.tuning.results import SkillName, TuneResult
from agent_runtime.tuning.rounds import TrainState, run_rounds
from agent_runtime.tuning.train_config import TrainConfig
from agent_runtime.tuning.trial import Trial, TrialRules
from latent_store import BlindPair, Skill, Transaction


@dataclass(frozen=True, eq=False)
class Start:
    """Where the rounds begin, and the skill that their result must beat."""

    rival: PolicyParams
    params: PolicyParams
    entropy: list[int]
    """Chooses the rounds' seeds."""
    persistent_state: PersistentState
    prompt: Prompt | None = None
    """What `params` encodes, if it is not the rival."""
    skill: Skill | None = None
    """Or whose `params` are, which may be another task."""
    race_episodes: int = 0


@dataclass(eq=False)
class _Evidence:
    """All that was played, which the last write goes by."""

    training: TrainState
    by_version: dict[int, Outcomes]
    start_outcomes: Outcomes
    candidate_outcomes: Outcomes
    trial: Trial | None
    blind_pairs: list[BlindPair]
    weights_file: str | None


class _UnmeasuredError(Exception):
    """Someone has made a skill active whose score the result needs. No episode is played inside a write."""

    def __init__(self, skill: Skill) -> None:
        self.skill = skill


class Pipeline:
    """Carries out one `tune`, from where it starts."""

    def __init__(
        self,
        rollouts: TaskRollouts,
        config: TrainConfig,
        start: Start,
        rules: TrialRules,
        report_episodes: int,
    ) -> None:
        assert start.rival.version is not None
        self._rollouts = rollouts
        self._run = rollouts.run
        self._lineage = rollouts.bound_task.lineage
        self._revision = rollouts.bound_task.revision
        self._task = rollouts.bound_task.task
        self._provenance = rollouts.bound_task.provenance.record
        self._config = config
        self._start = start
        self._rival = start.rival.version
        self._rules = rules
        self._report_starts = starts.for_report(config.request.seed, report_episodes)

    def execute(self) -> TuneResult:
        start = self._start
        training = run_rounds(
            self._rollouts, self._config, start.params, start.entropy, start.persistent_state.arrays
        )
        evidence = self._assess(training)
        with start.persistent_state.replacing(training.persistent_state):
            while True:
                try:
                    return self._run.finish(lambda writing: self._store(writing, evidence))
                except _UnmeasuredError as unmeasured:
                    version = unmeasured.skill.version
                    params = PolicyParams.of(unmeasured.skill, self._run.bank.files)
                    evidence.by_version[version] = self._measure(f"version {version}", params)

    def _assess(self, training: TrainState) -> _Evidence:
        start = self._start
        before = self._measure("before", start.rival)
        is_from_rival = start.params.identity == start.rival.identity
        start_outcomes = before if is_from_rival else self._measure("the start", start.params)
        evidence = _Evidence(training, {self._rival: before}, start_outcomes, Outcomes(), None, [], None)
        if not self._has_candidate(training):
            return evidence
        candidate = replace(training.params, version=None)
        if self._rules.judge == "person":
            evidence.blind_pairs = trial.blind_pairs(
                self._rollouts, candidate, start.rival, self._rules.pairs
            )
        elif self._rules.judge == "reward":
            evidence.trial = self._hold_trial(candidate, start.race_episodes + training.episodes)
        evidence.candidate_outcomes = self._measure("after", candidate)
        evidence.weights_file = candidate.store_weights(self._run.bank.files)
        return evidence

    def _has_candidate(self, training: TrainState) -> bool:
        """Another skill may beat the rival just as it is, as when all its episodes succeed and so tie."""
        return training.is_updated or self._start.skill is not None

    def _hold_trial(self, candidate: PolicyParams, spent: int) -> Trial:
        rules = self._rules.within((self._config.request.budget or math.inf) - spent)

        def play(chosen: Sequence[EpisodeStart]) -> tuple[Outcomes, Outcomes]:
            before = self._rollouts.outcomes(
                trial.RIVAL_STAGE, self._start.rival, chosen, planned=rules.pairs
            )
            return before, self._rollouts.outcomes(
                trial.CANDIDATE_STAGE, candidate, chosen, planned=rules.pairs
            )

        chosen = trial.fresh_starts(self._rollouts, rules.pairs)
        is_share = self._task.metric == "success"
        return trial.decided(
            play, chosen, self._rival, rules.significance, rules.stop_early, is_share, self._task.guard
        )

    def _measure(self, what: str, params: PolicyParams) -> Outcomes:
        if self._rules.judge == "none" or not self._task.reward:
            return Outcomes()
        return self._rollouts.outcomes(f"Measuring {what}", params, self._report_starts)

    def _store(self, transaction: Transaction, evidence: _Evidence) -> TuneResult:
        active = transaction.skills.get(self._lineage)
        if active.version not in evidence.by_version:
            raise _UnmeasuredError(active)
        self._start.persistent_state.save(transaction)
        parent = self._store_start(transaction)
        training = evidence.training
        version = blind_trial = None
        promoted = False
        reason = why_unchanged(training.reports)
        if evidence.trial is not None:
            count = len(self._task.variations)
            subject = f"Over the task's {count} set-ups, it" if count > 1 else "It"
            reason = f"{subject} {evidence.trial.verdict()}."
            if evidence.trial.won and active.version != self._rival:
                reason += f" But version {active.version} became active meanwhile, and stays so."
            version = self._store_candidate(transaction, evidence, parent, reason)
            promoted = evidence.trial.won and transaction.skills.promote(
                self._lineage, version, reason, self._rival
            )
        elif evidence.blind_pairs:
            reason = f"It was put up for a blind trial against version {self._rival}."
            version, blind_trial = self._open_blind_trial(transaction, evidence, parent, reason)
        elif self._has_candidate(training):
            reason = f"It is untried, since {self._rules.why_untried}."
            version = self._store_candidate(transaction, evidence, parent, reason)

        before = evidence.by_version[self._rival]
        after = evidence.candidate_outcomes if promoted else evidence.by_version[active.version]
        trial_pairs = evidence.trial.pairs if evidence.trial else len(evidence.blind_pairs)
        source = self._config.source
        begun = self._start.skill
        result = TuneResult(
            task=self._lineage.task,
            task_revision=self._revision.revision,
            backbone=self._lineage.backbone,
            optimizer=self._config.optimizer.name,
            source=self._config.source.name,
            metric=self._task.metric,
            version=version if promoted and version else active.version,
            previous_version=self._rival,
            start_version=parent,
            candidate_version=version,
            promoted=promoted,
            reason=reason,
            **named_figures("before", self._summary(before)),
            **named_figures("after", self._summary(after)),
            **named_figures("gain", self._gain(before, after)),
            start=self._summary(evidence.start_outcomes),
            candidate=self._summary(evidence.candidate_outcomes),
            episodes_used=self._start.race_episodes + training.episodes + 2 * trial_pairs,
            training_episodes=training.episodes,
            lost=self._run.lost,
            rounds=training.reports,
            trial=evidence.trial,
            blind_trial=blind_trial,
            untried=self._rules.judge == "none" and version is not None,
            provenance=self._provenance,
            **self._breakdown({"before": before, "after": after, "candidate": evidence.candidate_outcomes}),
            started_from=SkillName(begun.task, begun.version)
            if begun
            else SkillName(self._lineage.task, parent),
            race_episodes=self._start.race_episodes,
            reward_model=source.fit if isinstance(source, RewardModelSource) else None,
        )
        is_greedy = self._rollouts.bound_task.backbone.deterministic
        return replace(result, advice=advice_after(result, self._rules.pairs, is_greedy))

    def _summary(self, outcomes: Outcomes) -> Estimate | None:
        scores = list(outcomes.scores.values())
        return estimate(scores, self._task.metric == "success") if scores else None

    def _breakdown(self, by_name: dict[str, Outcomes]) -> dict[str, Any]:
        """`events` and `reward_terms`, each by the name of what was measured."""
        measured = {name: outcomes for name, outcomes in by_name.items() if outcomes.events}
        events = {*self._task.reward, *(self._task.guard or ())}
        events.update(*(outcomes.event_means() for outcomes in measured.values()))
        return {
            "events": {name: outcomes.event_means(events) for name, outcomes in measured.items()},
            "reward_terms": {
                name: outcomes.reward_terms(self._task.reward) for name, outcomes in measured.items()
            },
        }

    def _gain(self, before: Outcomes, after: Outcomes) -> Estimate | None:
        if not before.scores:
            return None
        if after is before:  # The same skill is active, so this is no estimate.
            return Estimate(0.0, (0.0, 0.0))
        return paired_test(before.scores, after.scores, self._task.metric == "success").gain

    def _open_blind_trial(
        self, transaction: Transaction, evidence: _Evidence, parent: int, reason: str
    ) -> tuple[int, int]:
        """The candidate's version and its blind trial. A latent that awaits one gets no second."""
        lineage = self._lineage
        for earlier in transaction.blind_trials.of_task(lineage.task):
            is_alike = earlier.lineage.fingerprint == lineage.fingerprint and earlier.rival == self._rival
            if earlier.state == "open" and is_alike:
                waiting = transaction.skills.get(lineage, earlier.candidate)
                if _holds(waiting, evidence.training.params.latent, evidence.weights_file):
                    return earlier.candidate, earlier.id
        version = self._store_candidate(transaction, evidence, parent, reason)
        return version, transaction.blind_trials.open(
            lineage, version, self._rival, self._rules.significance, evidence.blind_pairs
        )

    def _store_start(self, transaction: Transaction) -> int:
        """The version that tuning started from. A prompt or another task's skill becomes one, inactive."""
        if self._start.skill is not None:
            return transaction.skills.transfer(self._start.skill, self._lineage, self._revision.id)
        if self._start.prompt is None:
            return self._rival
        latent = self._start.params.latent
        for skill in transaction.skills.versions(self._lineage):
            if _holds(skill, latent, None):
                return skill.version
        return transaction.skills.add(
            self._lineage,
            latent,
            self._revision.id,
            "prompt",
            "Given as a start for tuning.",
            details={"prompt": self._start.prompt.described()},
        )

    def _store_candidate(
        self, transaction: Transaction, evidence: _Evidence, parent: int, reason: str
    ) -> int:
        config = self._config
        figures = {
            "start": self._summary(evidence.start_outcomes),
            "candidate": self._summary(evidence.candidate_outcomes),
            "trial": evidence.trial,
        }
        details = {
            "run": self._run.id,
            "seed": config.request.seed,
            "settings": evidence.training.settings,
            "schedule": asdict(config.schedule),
            "source": config.source.name,
            "untried": self._rules.judge == "none",
            "metric": self._task.metric,
            "rounds": [asdict(report) for report in evidence.training.reports],
            **{name: figure and asdict(figure) for name, figure in figures.items()},
            **self._breakdown({"before": evidence.start_outcomes, "after": evidence.candidate_outcomes}),
            "provenance": self._provenance,
        }
        return transaction.skills.add(
            self._lineage,
            evidence.training.params.latent,
            self._revision.id,
            "tuned",
            reason,
            parent=parent,
            optimizer=config.optimizer.name,
            details=details,
            weights_file=evidence.weights_file,
        )


def _holds(skill: Skill, latent: np.ndarray, weights_file: str | None) -> bool:
    return np.array_equal(skill.latent, latent) and skill.weights_file == weights_file


def named_figures(name: str, figure: Estimate | None) -> dict[str, Any]:
    return {name: figure and figure.mean, f"{name}_interval": figure and figure.interval}
