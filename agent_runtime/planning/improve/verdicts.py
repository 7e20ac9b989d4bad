"""The trial of a draft: the whole plan with it and without, on paired seeds that nothing has seen."""

from collections.abc import Sequence
from dataclasses import replace

from agent_runtime.planning import scoring
from agent_runtime.planning.improve.drafts import Draft
from agent_runtime.planning.improve.player import PlanPlayer
from agent_runtime.planning.improve.results import TurnReport
from agent_runtime.planning.improve.storing import StorableDraft
from agent_runtime.planning.records import Outcome
from agent_runtime.rollouts import starts
from agent_runtime.rollouts.messages import EpisodeStart
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.runs.outcomes import Outcomes
from agent_runtime.runs.run import Run
from agent_runtime.runs.statistics import estimate, paired_test
from agent_runtime.runs.task_rollouts import TaskRollouts
from agent_runtime.tuning import trial
from agent_runtime.tuning.trial import TrialRules


def tried(report: TurnReport, draft: Draft, player: PlanPlayer, rules: TrialRules) -> TurnReport:
    """The report, with the trial's outcome."""
    compiled = player.compiled
    script = compiled.work.script
    own = compiled.work.skill_table
    sides: list[list[Outcome]] = []

    def play(chosen: Sequence[EpisodeStart]) -> tuple[Outcomes, Outcomes]:
        sides[:] = [
            player.outcomes(trial.RIVAL_STAGE, own, chosen, rules.pairs),
            player.outcomes(trial.CANDIDATE_STAGE, draft.applied_to(own), chosen, rules.pairs),
        ]
        return scoring.scored_for_trial(script, sides[0]), scoring.scored_for_trial(script, sides[1])

    chosen = trial.reserved_starts(player.run, rules.pairs, f"trial_offset {report.number}")
    decided = trial.decided(play, chosen, compiled.plan.version, rules.significance, rules.stop_early)
    is_share = scoring.metric_of(script) == "success"
    before, after = (estimate([*scoring.scored(script, side).scores.values()], is_share) for side in sides)
    reason = (
        f"The whole plan {'won' if decided.won else 'did not win'} its trial with this change "
        f"({decided.gain:+.3g} an episode over {decided.pairs} paired seeds, p = {decided.p_value:.2g})."
    )
    return replace(report, reason=reason, kept=decided.won, trial=decided, before=before, after=after)


def is_behind(decided: trial.Trial | None) -> bool:
    """By about a standard error. A smaller gap is too often luck to give up whole turns of training for."""
    if decided is None or decided.interval is None:
        return True
    return (decided.gain + decided.interval[1]) / 2 <= 0


def suits_its_task(run: Run, storable: StorableDraft, episodes: int) -> bool:
    """Whether a draft's one skill is not significantly worse than the active one, by its task's reward."""
    [(task, params)] = storable.draft.params.items()
    bound_task = storable.bound_tasks[task]
    if not bound_task.task.reward:
        return True
    with run.bank.read() as transaction:
        active = PolicyParams.of(transaction.skills.get(bound_task.lineage), run.bank.files)
    rollouts = TaskRollouts(run, bound_task)
    chosen = starts.varied(starts.for_training([5, run.id], episodes), bound_task.task)
    old = rollouts.outcomes("At its own task: active skill", active, chosen)
    new = rollouts.outcomes("At its own task: candidate", params, chosen)
    return paired_test(new.scores, old.scores).p_value >= trial.GUARD_SIGNIFICANCE
