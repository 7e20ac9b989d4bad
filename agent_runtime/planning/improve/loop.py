"""Takes turns until the budget is spent, and reports on the plan before and after."""

import math
from dataclasses import replace
from functools import partial

from agent_runtime.config import Config
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.planning import scoring
from agent_runtime.planning.improve.player import PlanPlayer
from agent_runtime.planning.improve.results import ImproveResult, TurnReport
from agent_runtime.planning.improve.state import LoopState
from agent_runtime.planning.improve.turn import Terms, Turn
from agent_runtime.planning.script_compiler import CompiledScript
from agent_runtime.planning.scripts import Scripts
from agent_runtime.registry.catalog import Catalog
from agent_runtime.requests.commands import MIN_IMPROVE_BUDGET, ImproveRequest
from agent_runtime.rollouts import starts
from agent_runtime.runs.outcomes import Outcomes
from agent_runtime.runs.run import Run, RunContext
from agent_runtime.runs.statistics import Estimate, estimate, paired_test
from agent_runtime.tuning.persistent_state import PersistentState
from agent_runtime.tuning.pipeline import named_figures
from agent_runtime.tuning.results import SkillName
from agent_runtime.tuning.train_config import optimizer_conditions
from latent_store import Transaction

TURN_EPISODES = 5000
RACE_SHARE = 1 / 4
"""Of the budget, for the turn that rearranges the plan."""
MIN_RACE_EPISODES = 300
MIN_LAST_SHARE = 1 / 20
"""What is left of a budget goes unspent, if it is a smaller share than this."""
PATIENCE = 3
"""So many turns in a row that keep nothing end the run."""


def improve(
    request: ImproveRequest, tasks: TaskLibrary, catalog: Catalog, config: Config, context: RunContext
) -> ImproveResult:
    scripts = Scripts(context.bank, tasks, catalog)
    named = catalog.optimizer(request.optimizer, request.train, request.settings)
    parsed = scripts.of_goal(request.goal, request.world, request.planner)
    compile_now = partial(scripts.compiled, parsed, request.planner, request.backbone, False, True)
    terms = Terms(request, named, config, tasks, compile_now)
    compiled = compile_now()
    key = request.resume_key(
        goal=compiled.fixed_conditions(),
        optimizer=optimizer_conditions(named.optimizer),
        settings=None,
        trial=config.trial.model_dump(),
        report_episodes=config.report_episodes,
    )
    persistent = PersistentState(context.bank, named.name, compiled.backbone.fingerprint)
    with context.run(key, compiled.work.script.name) as run:
        state = LoopState.saved(run)
        if state is None:
            before = _measured("before", terms, run, compiled)
            state = LoopState(
                _versions(compiled), before.scores, before.event_means(), dict(persistent.arrays)
            )
            state.save(run)
        while _goes_on(request, state):
            _take_turn(terms, run, state)
        compiled = compile_now()
        after = _measured("after", terms, run, compiled) if any(turn.kept for turn in state.turns) else None
        result = _result(terms, run, state, compiled, after)

        def conclude(transaction: Transaction) -> ImproveResult:
            persistent.save(transaction)
            transaction.script_runs.drop_outcomes(run.id)
            return result

        with persistent.replacing(state.persistent_state):
            return run.finish(conclude)


def _goes_on(request: ImproveRequest, state: LoopState) -> bool:
    if request.budget is None or not state.turns:
        return not state.turns
    latest = [turn for turn in state.turns if turn.tuned][-PATIENCE:]
    is_plateau = len(latest) == PATIENCE and not any(turn.kept for turn in latest)
    least = max(MIN_IMPROVE_BUDGET, min(TURN_EPISODES / 2, MIN_LAST_SHARE * request.budget))
    return not is_plateau and request.budget - state.episodes >= least


def _take_turn(terms: Terms, run: Run, state: LoopState) -> None:
    request = terms.request
    left = (request.budget or math.inf) - state.episodes
    for_race = min(TURN_EPISODES, RACE_SHARE * left)
    races = request.budget and for_race >= MIN_RACE_EPISODES and not (state.turns or request.skill)
    if races and Turn(terms, run, state, int(for_race)).rearrange():
        return
    if request.budget:  # In equal turns, so that the last is not left with too little.
        left //= max(1, round(left / TURN_EPISODES))
    Turn(terms, run, state, left).tune()


def _measured(when: str, terms: Terms, run: Run, compiled: CompiledScript) -> Outcomes:
    chosen = starts.for_report(terms.request.seed, terms.config.report_episodes)
    outcomes = PlanPlayer(run, compiled).outcomes(f"Measuring {when}", compiled.work.skill_table, chosen)
    return scoring.scored(compiled.work.script, outcomes)


def _versions(compiled: CompiledScript) -> dict[str, int]:
    return {task: ref.version or 0 for task, ref in sorted(compiled.work.skill_table.by_task().items())}


def _result(
    terms: Terms, run: Run, state: LoopState, compiled: CompiledScript, after: Outcomes | None
) -> ImproveResult:
    script = compiled.work.script
    skill_table = compiled.work.skill_table
    metric = scoring.metric_of(script)
    is_share = metric == "success"
    turns = state.turns
    task = next(turn.tuned[0] for turn in turns if turn.tuned)
    versions = _versions(compiled)
    previous = state.first_versions.get(task, 0)
    before = estimate([*state.before.values()], is_share)
    now = estimate([*after.scores.values()], is_share) if after else before
    gain = paired_test(state.before, after.scores, is_share).gain if after else Estimate(0.0, (0.0, 0.0))
    rounds = [report for turn in turns for report in turn.rounds]
    decisive: TurnReport = next((turn for turn in reversed(turns) if turn.kept), turns[-1])
    return ImproveResult(
        task=task,
        task_revision=terms.tasks.find(task).as_json()["revision"] or 0,
        backbone=compiled.backbone_name,
        optimizer=terms.named.optimizer.name,
        source="reward",
        metric=metric,
        version=versions.get(task, previous),
        previous_version=previous,
        start_version=previous,
        candidate_version=next(
            (turn.versions[task] for turn in reversed(turns) if task in turn.versions), None
        ),
        promoted=after is not None,
        reason=decisive.reason,
        **named_figures("before", before),
        **named_figures("after", now),
        **named_figures("gain", gain),
        start=before,
        candidate=now if after else None,
        episodes_used=state.episodes,
        training_episodes=sum(report.episodes for report in rounds),
        lost=run.lost,
        rounds=[replace(report, number=number) for number, report in enumerate(rounds, 1)],
        trial=decisive.trial and replace(decisive.trial, rival=previous),
        blind_trial=None,
        provenance=compiled.provenance.record,
        events={
            "before": state.events_before,
            "after": after.event_means() if after else state.events_before,
        },
        started_from=SkillName(task, previous),
        goal=script.goal,
        blame=turns[0].blame,
        script=script.name,
        turns=turns,
        steps_used=sum(turn.steps for turn in turns),
        plan_version=compiled.plan.version,
        skills=versions,
        covering=list(skill_table.covering),
        ignored_needs=list(skill_table.ignored_needs),
    )
