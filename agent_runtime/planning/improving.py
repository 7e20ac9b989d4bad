"""`improve`: survey a plan, tune its weakest skill where the plan meets it, and try the whole plan again."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

import latent_store
from agent_runtime import enrolment, tune_requests
from agent_runtime.contracts import AgentRuntimeError, Optimizer, PlanRequest, UnknownNameError
from agent_runtime.planning import blame, goals, memory
from agent_runtime.planning.cast import Performer
from agent_runtime.planning.casting import book_of
from agent_runtime.planning.checked import plan_for
from agent_runtime.planning.records import Outcome
from agent_runtime.planning.rehearsal import RehearsingRun
from agent_runtime.planning.running import played
from agent_runtime.planning.scripts import Scripts
from agent_runtime.task_library import TaskEntry
from agent_runtime.tuning import starts
from agent_runtime.tuning.jobs import Start
from agent_runtime.tuning.resuming import Resumable, claimed
from agent_runtime.tuning.rounds import RoundReport, run_rounds
from agent_runtime.tuning.run import Player
from agent_runtime.tuning.statistics import Interval, compare, estimate
from agent_runtime.tuning.trial import Trial, decide, fresh_starts
from agent_runtime.tuning.tuner import torch_threads
from agent_runtime.workbench import Workbench
from latent_store import Transaction

SPEED_WEIGHT = 0.5
"""What taking the whole horizon costs a success, so that speed decides between plans that never fail."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Improved:
    """`before` and `after` are the whole plan's success rates, on report seeds."""

    goal: dict[str, int]
    backbone: str
    optimizer: str
    blame: list[blame.Share]
    task: str
    version: int
    previous_version: int
    candidate_version: int | None
    promoted: bool
    reason: str
    before: float
    before_interval: Interval | None
    after: float
    after_interval: Interval | None
    episodes_used: int
    rounds: list[RoundReport]
    trial: Trial | None


@dataclass(frozen=True)
class Terms:
    skill: str | None
    optimizer: Optimizer
    rounds: int | None
    episodes: int | None
    seed: int


class Improving:
    def __init__(
        self, workbench: Workbench, goal: goals.Items, world: str, planner: str | None, backbone: str | None
    ) -> None:
        self._workbench, self._config, self._backbone = workbench, workbench.config, backbone
        scripts, self._book = Scripts(workbench), book_of(workbench, world)
        self._goal = goals.goal_from(goal, self._book, scripts.planner(planner))
        script = {
            "name": goals.described(self._goal)[:100],
            "world": world,
            "steps": [{"obtain": self._goal}],
        }
        self._produce = lambda: scripts.production(script, planner, backbone, False, True)
        self._production = self._produce()
        plan_for(PlanRequest(self._goal, {}, self._book), self._production.planner)
        if not self._production.world.replays:
            raise AgentRuntimeError(
                f"World {world!r} cannot return to the middle of an episode, as `improve` must. Use `tune`."
            )

    def carry_out(self, terms: Terms) -> Improved:
        settings = terms.optimizer.settings.model_dump(mode="json")
        asked = [terms.skill, terms.optimizer.name, settings, terms.rounds, terms.episodes, terms.seed]
        sizes = [self._config.trial.pairs, self._config.report_episodes]
        request = {"command": "improve", "terms": asked, "sizes": sizes} | self._production.identity()
        with claimed(self._workbench.bank, request, goals.described(self._goal)) as stored:
            run = Resumable(self._workbench.means, stored)
            # With the run's number, so that a second try plays new worlds.
            entropy = [4, terms.seed, run.id]
            chosen = starts.for_training(entropy, self._config.report_episodes)
            survey = played(run, "Surveying the plan", self._production.job(keeps_actions=True), chosen)
            weakest = self._choose(survey, terms.skill)
            if weakest.task is not None:
                return self._rehearse(stored, survey, weakest, terms, entropy)
            self._add_task(weakest)
            with self._workbench.bank.write() as bank:
                bank.script_runs.drop_outcomes(run.id)
                bank.runs.finish(run.id)
        # The new task changes what a run is known by, so only one begun now could be resumed.
        self._production = self._produce()
        return self.carry_out(replace(terms, skill=self._task_for(weakest)["name"]))

    def _choose(self, survey: Sequence[Outcome], asked: str | None) -> Performer:
        world, cast = self._production.world_name, self._production.work.cast
        roles = [
            *cast.everyone(),
            *(cast.for_recipe(way.item, way.prompt) for way in self._book.bearing_on(self._goal)),
        ]
        by_name = {one.name: one for one in roles}
        used = [by_name[share.skill] for share in blame.shares(survey)]
        if not used:
            raise AgentRuntimeError("No learned skill took a step in this plan, so there is none to improve.")
        named = {one.task or f"{world}.{self._task_for(one)['name']}": one for one in reversed(used)}
        if asked is not None and self._workbench.tasks.full_name(asked, world) not in named:
            raise UnknownNameError("skill of this plan", asked, [name.partition(".")[2] for name in named])
        return used[0] if asked is None else named[self._workbench.tasks.full_name(asked, world)]

    def _task_for(self, performer: Performer) -> dict[str, Any]:
        """A task to hold the skill of a step that has only a prompt."""
        world, cast = self._production.world, self._production.work.cast
        common = {"world": self._production.world_name, "prompt": performer.prompt}
        for need in world.needs:
            if need.prompt == performer.prompt:
                events = {name: 1 for name in need.until if name in world.events}
                return common | {"name": need.task, "reward": events, "horizon": need.max_steps}
        way = next(
            way for way in self._book.recipes if cast.for_recipe(way.item, way.prompt).name == performer.name
        )
        reward = {way.event: 1} if way.event else {}
        return common | {
            "name": way.event or f"{way.kind}_{way.item}",
            "reward": reward,
            "provides": [way.item],
        }

    def _add_task(self, performer: Performer) -> None:
        tasks = self._workbench.tasks
        entry = TaskEntry(
            tasks.check(self._task_for(performer), "The step's task"), False, None, self._config.file
        )
        if any(one.task.full_name == entry.task.full_name for one in tasks.all(entry.task.full_name)):
            raise AgentRuntimeError(
                f"The step {performer.name} has no task, and {entry.task.full_name} is another's name. "
                f"Add a task with `provides: {entry.task.provides}`."
            )
        enrolment.enrol(self._workbench.bank, entry, self._workbench.assign(entry, self._backbone))
        log.info("Added the task %s, to hold the skill for %s.", entry.task.full_name, performer.name)

    def _rehearse(
        self,
        stored: latent_store.Run,
        survey: list[Outcome],
        who: Performer,
        terms: Terms,
        entropy: list[int],
    ) -> Improved:
        assert who.task is not None and who.version is not None and who.latent is not None
        workbench, rival = self._workbench, who.version
        entry = workbench.tasks.find(who.task)
        workshop = workbench.workshop(entry, workbench.assign(entry, self._backbone))
        rehearsed = {
            "setup": {},
            "metric": "mean",
            "horizon": blame.horizon(survey, who.name),
            "reward": {"reward": 1},
        }
        assignment = replace(workshop.assignment, task=entry.task.model_copy(update=rehearsed))
        run = RehearsingRun(replace(workshop, assignment=assignment), stored)
        run.situations = blame.situations(survey, who.name)
        log.info("Tuning %s from %d situations.", who.task, sum(map(len, run.situations.values())))
        course = tune_requests.course(
            workbench, assignment, terms.optimizer, "reward", terms.rounds, terms.episodes
        )
        with torch_threads(workbench.workers):
            latent, rounds = run_rounds(run, course, Player(who.latent, rival), entropy)

        trial = self._trial(run, who, latent) if any(report.updated for report in rounds) else None
        reported = starts.for_report(terms.seed, self._config.report_episodes)
        before = self._play(run, "Measuring before", reported)
        after = (
            self._play(run, "Measuring after", reported, who.task, latent) if trial and trial.won else before
        )

        def conclude(bank: Transaction) -> Improved:
            lineage, version, promoted = assignment.lineage, None, False
            reason = "The optimizer left the latent as it was."
            if trial is not None:
                reason = f"In the plan for {goals.described(self._goal)}, it {trial.verdict()}."
                details = {"run": run.id, "goal": self._goal, "trial": asdict(trial)}
                origins = {"parent": rival, "optimizer": terms.optimizer.name, "details": details}
                version = bank.skills.add(lineage, latent, workshop.revision.id, "tuned", reason, **origins)  # type: ignore[arg-type]
                promoted = trial.won and bank.skills.promote(lineage, version, reason, rival)
                if trial.won and not promoted:
                    reason += " But another version became active meanwhile, and stays so."
            memory.remember(bank, self._production.world_name, lineage.fingerprint, survey)
            bank.script_runs.drop_outcomes(run.id)
            earlier, later = (
                estimate([one.success for one in side], True)
                for side in (before, after if promoted else before)
            )
            used = len(survey) + sum(report.episodes for report in rounds) + 2 * (trial.pairs if trial else 0)
            return Improved(
                *(self._goal, lineage.backbone, terms.optimizer.name, blame.shares(survey), lineage.task),
                *(bank.skills.get(lineage).version, rival, version, promoted, reason),
                *(earlier.mean, earlier.interval, later.mean, later.interval, used, rounds, trial),
            )

        return run.finish(conclude)

    def _trial(self, run: Resumable, who: Performer, latent: np.ndarray) -> Trial:
        chosen, horizon = (
            fresh_starts(run, self._config.trial.pairs),
            self._production.work.script.horizon or 1,
        )
        sides = (
            self._play(run, "Trial: active skills", chosen),
            self._play(run, "Trial: with the candidate", chosen, who.task, latent),
        )
        before, after = (
            {one.position: one.success * (1 - SPEED_WEIGHT * one.steps / horizon) for one in side}
            for side in sides
        )
        return decide(
            compare(before, after), who.version or 0, chosen[0].seed, self._config.trial.significance
        )

    def _play(
        self, run: Resumable, name: str, chosen: Sequence[Start], task: str | None = None, latent: Any = None
    ) -> list[Outcome]:
        cast = self._production.work.cast
        return played(
            run, name, self._production.job(cast=cast.with_latent(task, latent) if task else cast), chosen
        )
