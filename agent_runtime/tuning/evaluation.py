"""`collect` and `eval`: runs that play one skill."""

import logging
from dataclasses import dataclass, field, replace
from typing import Any

from agent_runtime.contracts import Split
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.media import outputs
from agent_runtime.requests.commands import CollectRequest, EvalRequest
from agent_runtime.rollouts import starts
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.rollouts.scripted import ScriptedRollout
from agent_runtime.rollouts.task_rollout import TaskRollout
from agent_runtime.runs.outcomes import Outcomes
from agent_runtime.runs.run import RunContext
from agent_runtime.runs.statistics import Interval, estimate_by_start
from agent_runtime.runs.task_rollouts import TaskRollouts
from latent_store import EpisodeRecord, Score, Skill, Transaction, arrays
from latent_store.files import Files

EVALUATING = "Evaluating"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """What `eval` and `collect` return."""

    task: str
    task_revision: int
    backbone: str
    version: int
    split: Split
    metric: str
    mean: float
    interval: Interval | None
    episodes: int
    lost: int
    returns: list[float]
    seeds: list[int]
    """The world's seed for each return."""
    scripted: bool = False
    """Whether the world's scripted behaviours played, and not the skill."""
    provenance: dict[str, Any] | None = None
    events: dict[str, float] = field(default_factory=dict)
    """Each event's mean total an episode."""
    reward_terms: dict[str, float] = field(default_factory=dict)
    """Each rewarded event's mean total, times its weight."""
    greedy: bool = False
    """Whether each action was the likeliest, and not a sample."""
    skill: str | None = None
    """The task that `version` belongs to, if that is another."""


def evaluate(
    request: EvalRequest, bound_task: BoundTask, skill: Skill, context: RunContext, default_episodes: int
) -> Evaluation:
    """Plays on report seeds, and stores only the outcomes. `skill` may be another task's."""
    count = request.episodes or default_episodes
    key = request.resume_key(
        task=bound_task.conditions(), backbone=None, version=skill.version, skill=skill.task, episodes=count
    )
    task = bound_task.task.full_name
    params = params_on(task, skill, context.bank.files)
    # A small evaluation does not replace a larger one's score.
    known = skill.score
    is_best_known = (
        known is None
        or known.task_revision != bound_task.revision.revision
        or count >= (known.episodes or default_episodes)
    )
    keeps_score = skill.task == task and request.split == "id" and is_best_known
    with context.run(key, task) as run:
        rollouts = TaskRollouts(run, bound_task)
        rollout = bound_task.rollout(params, False, request.split, deployed=True)
        chosen = starts.for_report(request.seed, count)
        records = rollouts.records(EVALUATING, rollout, chosen, split=request.split)
        return _finish(rollouts, rollout, skill, request.split, records, keeps_score)


def params_on(task: str, skill: Skill, files: Files) -> PolicyParams:
    """A skill as it plays a task. Another task's has no version there."""
    params = PolicyParams.of(skill, files)
    return params if skill.task == task else replace(params, version=None)


def collect(request: CollectRequest, bound_task: BoundTask, skill: Skill, context: RunContext) -> Evaluation:
    """Plays on training seeds, and stores the episodes whole. With no seed, each run plays new worlds."""
    per_start = request.per_start
    if per_start > 1 and not bound_task.world.repeatable:
        log.warning("This world cannot repeat a start, so every episode has its own.")
        per_start = 1
    if request.scripted and request.version is not None:
        log.warning("The world's scripted behaviours play, so the version has no effect.")
    key = request.resume_key(task=bound_task.conditions(), backbone=None, version=skill.version)
    with context.run(key, skill.task) as run:
        rollouts = TaskRollouts(run, bound_task)
        rollout = bound_task.rollout(PolicyParams.of(skill, run.bank.files), True, request.split)
        if request.scripted:
            rollout = ScriptedRollout.of(rollout.task, bound_task.world, bound_task.rewards)
        entropy = [0, run.id] if request.seed is None else [1, request.seed]
        records = rollouts.records(
            "Collecting",
            rollout,
            starts.for_training(entropy, request.episodes, per_start),
            split=request.split,
            source="dataset" if request.scripted else "policy",
        )
        best = max(records, key=lambda record: record.score)
        # Read now, since a finished run's episodes may be dropped.
        steps = arrays.unpack(run.bank.files.read(str(best.file)), str(best.file))
        result = _finish(rollouts, rollout, skill, request.split, records)
    if request.save_clip is not None:
        from agent_runtime.media.footage import Footage, save_clip

        with outputs.keeping(result):
            save_clip(
                request.save_clip,
                Footage(bound_task.world, bound_task.backbone, rollout.task, best.seed, steps),
            )
    return result


def _finish(
    rollouts: TaskRollouts,
    rollout: TaskRollout,
    skill: Skill,
    split: Split,
    records: list[EpisodeRecord],
    keeps_score: bool = False,
) -> Evaluation:
    bound_task = rollouts.bound_task
    task = bound_task.task
    outcomes = Outcomes.of(records)
    returns = [record.score for record in records]
    seeds = [record.seed for record in records]
    summary = estimate_by_start(returns, seeds, bound_task.task.metric == "success")
    result = Evaluation(
        task=task.full_name,
        task_revision=bound_task.revision.revision,
        backbone=bound_task.backbone_name,
        version=skill.version,
        split=split,
        metric=bound_task.task.metric,
        mean=summary.mean,
        interval=summary.interval,
        episodes=len(records),
        lost=rollouts.run.lost,
        returns=returns,
        seeds=seeds,
        scripted=isinstance(rollout, ScriptedRollout),
        provenance=bound_task.provenance.record,
        events=outcomes.event_means([*task.reward, *(task.guard or ())]),
        reward_terms=outcomes.reward_terms(task.reward),
        greedy=rollout.greedy,
        skill=None if skill.task == task.full_name else skill.task,
    )

    def conclude(transaction: Transaction) -> Evaluation:
        if keeps_score:
            score = Score(
                result.mean, result.interval, result.metric, result.task_revision, result.events, len(records)
            )
            transaction.skills.set_score(skill.lineage, skill.version, score)
        return result

    return rollouts.run.finish(conclude)
