"""`tune`: rounds, a trial, a report, and one write that stores the outcome."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from agent_runtime.contracts import Optimizer, Prompt, Schedule
from agent_runtime.contracts.errors import blaming
from agent_runtime.tuning import starts
from agent_runtime.tuning.assignment import Assignment
from agent_runtime.tuning.local_executor import usable_cores
from agent_runtime.tuning.rounds import RoundReport, run_rounds
from agent_runtime.tuning.run import Player, Run, Workshop, open_run
from agent_runtime.tuning.statistics import Estimate, Interval, compare, estimate
from agent_runtime.tuning.trial import Trial, hold_trial
from latent_store import Skill, Transaction


@dataclass(frozen=True, eq=False)
class TuneRequest:
    optimizer: Optimizer
    schedule: Schedule
    seed: int
    trial_pairs: int
    significance: float
    report_episodes: int
    threads: int
    prompt: tuple[Prompt, np.ndarray] | None = None
    """A prompt and its latent, to start from in place of the active skill."""


@dataclass(frozen=True)
class TuneResult:
    """Scores are on report seeds, which neither the rounds nor the trial saw."""

    task: str
    task_revision: int
    backbone: str
    optimizer: str
    metric: str
    version: int
    """The version that is active now."""
    previous_version: int
    start_version: int
    candidate_version: int | None
    """None if the rounds changed nothing."""
    promoted: bool
    reason: str
    before: float
    before_interval: Interval | None
    after: float
    """The score of the skill that is active now."""
    after_interval: Interval | None
    gain: float
    gain_interval: Interval | None
    start: Estimate
    """The score of what was tuned: the given prompt, or else the skill that was active."""
    candidate: Estimate | None
    episodes_used: int
    """By the rounds and the trial."""
    training_episodes: int
    lost: int
    rounds: list[RoundReport]
    trial: Trial | None


def schedule_for(
    optimizer: Optimizer, assignment: Assignment, overrides: Mapping[str, int | None]
) -> Schedule:
    with blaming(f"The optimizer {optimizer.name!r}"):
        schedule = optimizer.schedule(assignment.task, assignment.world)
    changes: dict[str, Any] = {key: value for key, value in overrides.items() if value is not None}
    if "episodes" in changes:
        changes["fewest_pairs"] = 0
    if not assignment.world.repeatable:
        changes["episodes_per_start"] = 1
    return replace(schedule, **changes)


def tune(workshop: Workshop, request: TuneRequest) -> TuneResult:
    with workshop.bank.read() as bank:
        active = bank.skills.get(workshop.assignment.lineage)
    start = Player.of(active) if request.prompt is None else Player(request.prompt[1])
    start_digest = int.from_bytes(hashlib.sha256(start.latent.tobytes()).digest()[:4])
    identity = {
        "command": "tune",
        "rival": active.version,
        "start": start_digest,
        "optimizer": request.optimizer.name,
        "settings": request.optimizer.settings.model_dump(mode="json"),
        "schedule": asdict(request.schedule),
        "seed": request.seed,
        "trial_pairs": request.trial_pairs,
        "report_episodes": request.report_episodes,
    }
    with open_run(workshop, identity) as run, _torch_threads(request.threads):
        return _Tuning(run, request, active, start).carry_out([2, request.seed, start_digest])


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    """The optimizer gets the cores that the workers leave idle meanwhile, and no others."""
    import torch

    usual = torch.get_num_threads()
    torch.set_num_threads(min(count, usable_cores()))
    try:
        yield
    finally:
        torch.set_num_threads(usual)


class _Tuning:
    def __init__(self, run: Run, request: TuneRequest, active: Skill, start: Player) -> None:
        self._run, self._request, self._active, self._start = run, request, active, start
        self._assignment = run.workshop.assignment
        self._report_starts = starts.for_report(request.seed, request.report_episodes)

    def carry_out(self, entropy: list[int]) -> TuneResult:
        run, request, rival = self._run, self._request, Player.of(self._active)
        latent, rounds = run_rounds(run, request.optimizer, request.schedule, self._start, entropy)
        before = run.scores("Measuring before", rival, self._report_starts)
        start = (
            before
            if np.array_equal(self._start.latent, rival.latent)
            else run.scores("Measuring the prompt", self._start, self._report_starts)
        )
        held = tuned = None
        if any(report.updated for report in rounds):
            held = hold_trial(run, Player(latent), rival, request.trial_pairs, request.significance)
            tuned = run.scores("Measuring after", Player(latent), self._report_starts)

        with run.finishing() as bank:
            parent = self._store_prompt(bank)
            now_active = bank.skills.get(self._assignment.lineage)
            candidate_version, promoted, reason = None, False, _why_unchanged(rounds)
            if held is not None and tuned is not None:
                reason = f"It {held.verdict()}."
                if held.won and now_active.version != held.rival:
                    reason += f" But version {now_active.version} became active meanwhile, and stays so."
                scores = {"start": asdict(self._summary(start)), "candidate": asdict(self._summary(tuned))}
                details = {"rounds": [asdict(report) for report in rounds], "trial": asdict(held), **scores}
                candidate_version = self._store_candidate(bank, latent, parent, reason, details)
                promoted = held.won and bank.skills.promote(
                    self._assignment.lineage, candidate_version, reason, held.rival
                )

        after = before
        if promoted and tuned is not None:
            after = tuned
        elif now_active.version != rival.version:
            after = run.scores("Measuring the active skill", Player.of(now_active), self._report_starts)
        training_episodes = sum(report.episodes for report in rounds)
        gain = compare(before, after).gain
        return TuneResult(
            task=self._assignment.task.full_name,
            task_revision=run.workshop.revision.revision,
            backbone=self._assignment.backbone_name,
            optimizer=request.optimizer.name,
            metric=self._assignment.task.metric,
            version=candidate_version if promoted and candidate_version else now_active.version,
            previous_version=self._active.version,
            start_version=parent,
            candidate_version=candidate_version,
            promoted=promoted,
            reason=reason,
            before=self._summary(before).mean,
            before_interval=self._summary(before).interval,
            after=self._summary(after).mean,
            after_interval=self._summary(after).interval,
            gain=gain.mean,
            gain_interval=gain.interval,
            start=self._summary(start),
            candidate=None if tuned is None else self._summary(tuned),
            episodes_used=training_episodes + (2 * held.pairs if held else 0),
            training_episodes=training_episodes,
            lost=run.lost,
            rounds=rounds,
            trial=held,
        )

    def _summary(self, scores: dict[int, float]) -> Estimate:
        return estimate(list(scores.values()), self._assignment.task.metric == "success")

    def _store_prompt(self, bank: Transaction) -> int:
        """The version that tuning started from. A new prompt becomes one, inactive."""
        if self._request.prompt is None:
            return self._active.version
        prompt, latent = self._request.prompt
        for skill in bank.skills.versions(self._assignment.lineage):
            if np.array_equal(skill.latent, latent):
                return skill.version
        return bank.skills.add(
            self._assignment.lineage,
            latent,
            self._run.workshop.revision.id,
            "prompt",
            "Given as a start for tuning.",
            details={"prompt": prompt.model_dump(exclude_none=True)},
        )

    def _store_candidate(
        self, bank: Transaction, latent: np.ndarray, parent: int, reason: str, details: dict[str, Any]
    ) -> int:
        optimizer = self._request.optimizer
        provenance = {
            "run": self._run.id,
            "seed": self._request.seed,
            "settings": optimizer.settings.model_dump(mode="json"),
            "metric": self._assignment.task.metric,
        }
        return bank.skills.add(
            self._assignment.lineage,
            latent,
            self._run.workshop.revision.id,
            "tuned",
            reason,
            parent=parent,
            optimizer=optimizer.name,
            details=provenance | details,
        )


def _why_unchanged(rounds: list[RoundReport]) -> str:
    if any(report.pairs for report in rounds):
        return "The optimizer left the latent as it was."
    return (
        f"The rewards all tie in {sum(report.episodes for report in rounds)} episodes, so there is nothing "
        "to prefer. Try more episodes, another horizon or set-up, or a prompt that sometimes succeeds."
    )
