"""One turn: survey the plan, draft a change, and keep it if the whole plan wins its trial."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from agent_runtime.config import Config
from agent_runtime.contracts import AgentRuntimeError, UnknownNameError
from agent_runtime.formats.figures import counted
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.planning import memory
from agent_runtime.planning.improve import arrangements, failure_attribution, step_tasks, verdicts
from agent_runtime.planning.improve.drafts import Draft
from agent_runtime.planning.improve.player import PlanPlayer
from agent_runtime.planning.improve.results import TurnReport
from agent_runtime.planning.improve.rewards import PlanReward
from agent_runtime.planning.improve.state import LoopState
from agent_runtime.planning.improve.storing import StorableDraft
from agent_runtime.planning.improve.training import PlanTrainer, PlanTraining, in_plan
from agent_runtime.planning.records import Outcome
from agent_runtime.planning.script_compiler import CompiledScript
from agent_runtime.planning.skill_table import SkillTable
from agent_runtime.registry.catalog import NamedOptimizer
from agent_runtime.requests.commands import ImproveRequest, TrainingRequest, TuneRequest
from agent_runtime.rollouts import starts
from agent_runtime.runs.run import Run
from agent_runtime.tuning.rounds import TrainState, require_tunable
from agent_runtime.tuning.train_config import TrainConfig
from agent_runtime.tuning.trial import TrialRules
from latent_store import BankError, Transaction

ROUNDS = 8
MIN_ROUND_EPISODES = 32
MIN_SURVEY = 8
SURVEY_SHARE = 1 / 32
MIN_SHARE_OF_EPISODES = 1 / 8
"""A skill that acts in fewer is left alone, since its update would be mostly noise."""
SEGMENT_HORIZON = 200
"""What optimizers are told, since segments have no horizon of their own."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Terms:
    """What all the turns of a run have in common."""

    request: ImproveRequest
    named: NamedOptimizer
    config: Config
    tasks: TaskLibrary
    compile: Callable[[], CompiledScript]
    """From the bank as it is now."""


class Turn:
    """It spends at most `episodes`, moves `state` on, and saves it."""

    def __init__(self, terms: Terms, run: Run, state: LoopState, episodes: float) -> None:
        self._terms = terms
        self._request = request = terms.request
        self._run = run
        self._state = state
        self._episodes = episodes
        self._number = len(state.turns) + 1
        self._entropy = [4, request.seed, run.id, self._number]  # A second run plays new worlds.
        self._player = PlanPlayer(run, terms.compile(), f"Turn {self._number}: " if request.budget else "")
        self._rules = TrialRules.of(terms.config.trial, "reward")

    @property
    def _own_table(self) -> SkillTable:
        return self._player.compiled.work.skill_table

    def rearrange(self) -> bool:
        """False, with nothing stored, if the plan can be played in no other way."""
        survey = self._survey()
        added = self._add_tasks([share.skill for share in failure_attribution.shares(survey)])
        compiled = self._player.compiled
        found = arrangements.changes(compiled, survey, added)
        if not found:
            return False
        reward = PlanReward.of(compiled, survey)
        draft, made = arrangements.race(self._player, found, reward, int(self._for_training()), self._entropy)
        nothing = f"None of {counted(len(found), 'other way')} to play the plan did better in the race."
        self._conclude(draft if made else None, "; ".join(made) or "rearrange the plan", survey, nothing)
        return True

    def tune(self) -> None:
        state = self._state
        survey = self._survey()
        training = state.training = state.training or self._new_training(survey)
        compiled = self._player.compiled
        bound_tasks = {
            task: in_plan(self._terms.tasks.bound(task, compiled.backbone_name), SEGMENT_HORIZON)
            for task in training.by_task
        }
        config = self._train_config(next(iter(bound_tasks.values())))
        for own in training.by_task.values():
            require_tunable(own.params, config)
        started = state.draft.applied_to(self._own_table)
        reward = PlanReward.of(compiled, survey)
        trainer = PlanTrainer(
            self._player, started, reward, training, state.critic_weights, self._for_training()
        )
        trainer.run(bound_tasks, config, self._entropy, lambda: state.save(self._run))
        tuned = {task: own.params for task, own in training.by_task.items() if own.is_updated}
        draft = state.draft.with_tuned(tuned, self._own_table) if tuned else None
        names = ", ".join(task.partition(".")[2] for task in training.by_task)
        self._conclude(draft, f"tune {names}", survey, "The rounds changed no skill.")

    def _for_training(self) -> float:
        if math.isinf(self._episodes):
            return math.inf
        return self._episodes - self._survey_size() - self._rules.episodes_set_aside(int(self._episodes))

    def _survey_size(self) -> int:
        return int(min(self._terms.config.report_episodes, max(MIN_SURVEY, SURVEY_SHARE * self._episodes)))

    def _survey(self) -> list[Outcome]:
        chosen = starts.for_training([*self._entropy, 0], self._survey_size())
        survey = self._player.outcomes(
            "Surveying the plan", self._state.draft.applied_to(self._own_table), chosen
        )
        if not failure_attribution.shares(survey):
            raise AgentRuntimeError("No learned skill took a step in this plan, so there is none to improve.")
        return survey

    def _add_tasks(self, skills: Sequence[str]) -> list[str]:
        """For the prompts among these. It returns their names."""
        compiled = self._player.compiled
        definitions = step_tasks.missing(compiled, skills)
        for definition in definitions.values():
            try:
                step_tasks.add(self._run.bank, self._terms.tasks, definition, compiled.backbone_name)
            except (AgentRuntimeError, BankError) as error:
                if len(skills) == 1:
                    raise
                self._run.warn_once(f"{error} That step is left as it is.")
        if definitions:
            self._player.compiled = self._terms.compile()
        return list(definitions)

    def _new_training(self, survey: Sequence[Outcome]) -> PlanTraining:
        request = self._request
        compiled = self._player.compiled
        tasks_of = {
            share.skill: [*step_tasks.missing(compiled, [share.skill])] or [share.skill]
            for share in failure_attribution.shares(survey)
        }
        if request.skill:
            asked = self._terms.tasks.full_name(request.skill, compiled.world_name)
            known = [task for tasks in tasks_of.values() for task in tasks]
            if asked not in known:
                raise UnknownNameError(
                    "skill of this plan", request.skill, [t.partition(".")[2] for t in known]
                )
            tasks_of = {skill: [asked] for skill, tasks in tasks_of.items() if asked in tasks}
        elif request.budget:
            tasks_of = {
                skill: tasks
                for skill, tasks in tasks_of.items()
                if _share(survey, skill) >= MIN_SHARE_OF_EPISODES
            }
        else:
            tasks_of = dict([*tasks_of.items()][:1])
        self._add_tasks(list(tasks_of))
        skills = self._state.draft.applied_to(self._own_table).by_task()
        by_task = {
            task: TrainState(params, self._state.persistent_state)
            for tasks in tasks_of.values()
            for task in tasks
            if task in skills and (params := skills[task].params)
        }
        if not by_task:
            raise AgentRuntimeError("The script names a `version` for each skill to tune. Take that out.")
        return PlanTraining(by_task)

    def _train_config(self, bound_task: BoundTask) -> TrainConfig:
        request = self._request
        keys = request.model_dump(include=set(TrainingRequest.model_fields))
        tuning = TuneRequest(task=bound_task.task.full_name, **keys)
        config = TrainConfig.of(tuning, self._terms.named, bound_task, self._run.bank)
        schedule = replace(config.schedule, stops_at_plateau=False, is_fixed=True)
        if request.budget:
            episodes = int(self._for_training())
            rounds = request.rounds or min(
                ROUNDS, max(1, episodes // (request.episodes or MIN_ROUND_EPISODES))
            )
            # An optimizer with no episodes in its schedule plays its own.
            size = schedule.episodes and (request.episodes or max(2, episodes // rounds))
            schedule = replace(schedule, rounds=rounds, episodes=size, first_episodes=None, fewest_pairs=0)
        return replace(config, schedule=schedule)

    def _conclude(self, draft: Draft | None, change: str, survey: list[Outcome], why_nothing: str) -> None:
        """Holds the trial, and stores its outcome in one write with the checkpoint."""
        state = self._state
        player = self._player
        compiled = player.compiled
        training = state.training or PlanTraining({})
        blame = failure_attribution.shares(survey)
        report = TurnReport(
            self._number, change, list(training.by_task), blame, training.reports, why_nothing
        )
        storable = None
        if draft:
            rules = self._rules.within(self._episodes - player.episodes - training.episodes)
            report = verdicts.tried(report, draft, player, rules)
            state.draft = Draft() if report.kept or verdicts.is_behind(report.trial) else draft
            if report.kept or not self._request.budget:
                storable = StorableDraft.of(draft, compiled, self._run.bank, self._terms.tasks)
        # With no budget, one skill is tuned, and it is offered to its task and so to every plan.
        becomes_active = (
            storable is not None
            and report.kept
            and not self._request.budget
            and verdicts.suits_its_task(self._run, storable, self._terms.config.report_episodes)
        )
        report = replace(
            report, episodes=player.episodes + training.episodes, steps=player.steps + training.steps
        )
        state.training = None

        def write(transaction: Transaction) -> dict[str, Any]:
            optimizer = self._terms.named.optimizer.name
            settings = next((own.settings for own in training.by_task.values()), None)
            details = {"run": self._run.id, "seed": self._request.seed, "settings": settings}
            state.turns.append(
                storable.store(transaction, report, optimizer, details, becomes_active)
                if storable
                else report
            )
            memory.remember(transaction, compiled.world_name, compiled.backbone.fingerprint, survey)
            transaction.script_runs.drop_outcomes(self._run.id)
            if self._run.context.on_turn:
                self._run.context.on_turn(transaction, state.turns)
            return state.figures()

        self._run.save_with(write, state.arrays())
        log.info("Turn %d: %s. %s", self._number, change, state.turns[-1].reason)


def _share(survey: Sequence[Outcome], skill: str) -> float:
    """Of the episodes in which it acts."""
    return fmean(any(share.skill == skill for share in failure_attribution.shares([one])) for one in survey)
