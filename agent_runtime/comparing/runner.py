"""`compare`: runs each optimizer's rounds on each task and seed, and measures them. No skill is stored."""

import logging
import zlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace

import numpy as np
from pydantic import TypeAdapter

from agent_runtime.comparing import arms, results
from agent_runtime.comparing.results import ArmRun, Comparison, ComparisonTerms, EvalResult
from agent_runtime.comparing.shared_rollouts import SharedFeatures, SharedRollouts
from agent_runtime.contracts import Split
from agent_runtime.library import prompts
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.library.prompt_skills import ensure_prompt_skill
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.registry.catalog import Catalog, NamedOptimizer
from agent_runtime.requests.commands import CompareRequest, TuneRequest
from agent_runtime.rollouts import starts
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.runs.run import Run, RunContext
from agent_runtime.runs.statistics import estimate, paired_test
from agent_runtime.tuning import optimizer_guard
from agent_runtime.tuning.advice import why_unchanged
from agent_runtime.tuning.rounds import PERSISTENT, TrainState, prefixed, run_rounds, within
from agent_runtime.tuning.train_config import TrainConfig
from latent_store import Bank, arrays

EPISODES_PER_START = 8
_SCHEDULED = ("rounds", "episodes", "episodes_per_start")

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _ComparedTask:
    bound_task: BoundTask
    prompt: PolicyParams
    configs: Mapping[str, TrainConfig]
    """By the arm's label."""

    @property
    def name(self) -> str:
        return self.bound_task.task.full_name


def compare(
    request: CompareRequest, library: TaskLibrary, catalog: Catalog, eval_episodes: int, context: RunContext
) -> Comparison:
    terms = arms.terms(request, eval_episodes)
    bound_tasks = arms.tasks(request, library)
    optimizers = arms.optimizers(request, catalog)
    with nullcontext() if terms.source == "reward" else library.pinned(bound_tasks):
        configs = [
            {
                label: _equal_terms(terms, named, bound_task, context.bank)
                for label, named in optimizers.items()
            }
            for bound_task in bound_tasks
        ]
        tasks = [
            _ComparedTask(ensure_prompt_skill(context.bank, bound_task), _prompt_of(bound_task), by_label)
            for bound_task, by_label in zip(bound_tasks, configs, strict=True)
        ]
        notes = _schedule_notes(tasks)
        key = request.resume_key(
            tasks=[task.bound_task.conditions() for task in tasks],
            optimizers=[
                [label, config.conditions()] for task in tasks for label, config in task.configs.items()
            ],
            settings=None,
            eval_episodes=terms.eval_episodes,
        )
        with context.run(key, ", ".join(task.name for task in tasks)) as run:
            result = ComparisonRunner(run, tasks, terms).execute()
            return run.finish(lambda _: replace(result, notes=notes + result.notes))


def _prompt_of(bound_task: BoundTask) -> PolicyParams:
    return PolicyParams(
        prompts.encode(bound_task.task.prompt, bound_task.backbone, bound_task.entry.folder), 0
    )


def _equal_terms(
    terms: ComparisonTerms, named: NamedOptimizer, bound_task: BoundTask, bank: Bank
) -> TrainConfig:
    request = TuneRequest(
        task=bound_task.task.full_name, source=terms.source, rounds=terms.rounds, episodes=terms.episodes
    )
    config = TrainConfig.of(request, named, bound_task, bank)
    own = optimizer_guard.schedule_of(config.optimizer, bound_task.task, bound_task.world)
    per_start = EPISODES_PER_START if bound_task.world.repeatable and terms.source == "reward" else 1
    schedule = replace(config.schedule, episodes_per_start=per_start)
    if terms.source == "reward" and not own.episodes:  # It spends the budget on episodes of its own.
        schedule = replace(
            schedule, episodes=0, episodes_per_start=own.episodes_per_start if per_start > 1 else 1
        )
    return replace(config, schedule=schedule, max_episodes=terms.budget)


def _schedule_notes(tasks: Sequence[_ComparedTask]) -> list[str]:
    notes = []
    for task in tasks:
        for label, config in task.configs.items():
            own = optimizer_guard.schedule_of(config.optimizer, task.bound_task.task, task.bound_task.world)
            changes = [
                f"{key}={getattr(config.schedule, key)}, not its own {getattr(own, key)}"
                for key in _SCHEDULED
                if getattr(config.schedule, key) != getattr(own, key)
            ]
            note = f"So that terms are equal, {label} gets {'; '.join(changes)}."
            if changes and note not in notes:
                notes.append(note)
                log.warning("%s", note)
    return notes


class ComparisonRunner:
    """Runs the arms one after another, with a checkpoint after each."""

    def __init__(self, run: Run, tasks: Sequence[_ComparedTask], terms: ComparisonTerms) -> None:
        self._run = run
        self._tasks = tasks
        self._terms = terms
        self._arm_runs = TypeAdapter(list[ArmRun]).validate_python(run.checkpoint.get("arm_runs", []))
        self._features: SharedFeatures = {}

    def execute(self) -> Comparison:
        tasks = self._tasks
        terms = self._terms
        configs = tasks[0].configs
        for seed in terms.seeds:
            for sequence in [tasks] if terms.sequential else [[task] for task in tasks]:
                self._features = {}
                for label in configs:
                    self._learn_in_turn(label, seed, sequence)
        metrics = {task.name: task.bound_task.task.metric for task in tasks}
        settings = {
            label: config.optimizer.settings.model_dump(mode="json") for label, config in configs.items()
        }
        settings |= self._run.checkpoint.get("settings_used", {})
        result = results.summed_up(terms, metrics, settings, self._arm_runs, self._run.lost)
        for note in result.notes:
            log.warning("%s", note)
        return replace(result, provenance={task.name: task.bound_task.provenance.record for task in tasks})

    def _learn_in_turn(self, label: str, seed: int, sequence: Sequence[_ComparedTask]) -> None:
        done = {arm.task: arm for arm in self._arm_runs if (arm.optimizer, arm.seed) == (label, seed)}
        earlier: list[ArmRun] = []
        for task in sequence:
            earlier.append(done.get(task.name) or self._learn_next(label, seed, sequence, earlier))

    def _learn_next(
        self, label: str, seed: int, sequence: Sequence[_ComparedTask], earlier: list[ArmRun]
    ) -> ArmRun:
        run = self._run
        task = sequence[len(earlier)]
        config = task.configs[label]
        # An optimizer of its own, so that it carries nothing from task to task but its persistent state.
        config = replace(
            config,
            optimizer=type(config.optimizer)(config.optimizer.settings),
            optimizer_name=label,
            request=config.request.model_copy(update={"seed": seed}),
        )
        state = run_rounds(
            self._rollouts(task, seed, label),
            config,
            task.prompt,
            entropy=[5, seed, zlib.crc32(task.name.encode())],
            persistent_state=within(run.checkpoint_arrays(), PERSISTENT),
            slot=f"{label} {seed} {task.name}",
        )
        latents = {**run.checkpoint.get("latents", {}), task.name: state.params.latent.tolist()}
        readings = []
        for other in sequence:
            if (config.optimizer.shares_weights or other is task) and state.is_updated:
                latent = np.array(latents.get(other.name, other.prompt.latent), np.float32)
                readings += self._evaluate(
                    other, seed, label, PolicyParams(latent, None, state.params.weights)
                )
            elif earlier:
                readings += [reading for reading in earlier[-1].readings if reading.task == other.name]
            else:
                readings += self._evaluate(other, seed, label, PolicyParams(other.prompt.latent))
        arm_run = ArmRun(
            optimizer=label,
            seed=seed,
            task=task.name,
            readings=readings,
            seconds=state.seconds,
            episodes=state.episodes,
            skill_bytes=state.params.latent.nbytes + _packed_size(state.params.weights),
            lasting_bytes=_packed_size(state.persistent_state),
            metrics=state.reports[-1].metrics if state.reports else {},
            ran=state.is_updated or not all(report.over_budget for report in state.reports),
            note=_shortfall(state, config),
            rounds=state.reports,
        )
        self._arm_runs.append(arm_run)
        goes_on = task is not sequence[-1]
        used = run.checkpoint.get("settings_used", {}) | ({label: state.settings} if state.settings else {})
        run.save(
            {
                "arm_runs": list(map(asdict, self._arm_runs)),
                "latents": latents if goes_on else {},
                "settings_used": used,
            },
            prefixed(PERSISTENT, state.persistent_state if goes_on else {}),
        )
        return arm_run

    def _rollouts(self, task: _ComparedTask, seed: int, label: str) -> SharedRollouts:
        return SharedRollouts(self._run, task.bound_task, seed, label, self._features)

    def _evaluate(self, task: _ComparedTask, seed: int, label: str, params: PolicyParams) -> list[EvalResult]:
        chosen = starts.for_report(seed, self._terms.eval_episodes)
        is_share = task.bound_task.task.metric == "success"
        splits: list[Split] = (
            ["id", "ood"] if self._terms.shifted and task.bound_task.task.shifted else ["id"]
        )
        readings = []
        for split in splits:
            before = self._rollouts(task, seed, "The prompt").report_scores(task.prompt, chosen, split)
            after = self._rollouts(task, seed, label).report_scores(params, chosen, split)
            score = estimate(list(after.values()), is_share)
            gain = paired_test(before, after, is_share).gain
            untuned = float(np.mean(list(before.values())))
            readings.append(
                EvalResult(task.name, split, untuned, score.mean, score.interval, gain.mean, gain.interval)
            )
        return readings


def _shortfall(state: TrainState, train_config: TrainConfig) -> str:
    finished = sum(not report.over_budget for report in state.reports)
    if not state.is_updated:
        return why_unchanged(state.reports)
    if finished < train_config.schedule.rounds:
        return f"The budget covered {finished} of its {train_config.schedule.rounds} rounds. Raise --budget."
    return ""


def _packed_size(kept: Mapping[str, np.ndarray]) -> int:
    """As the bank would store them."""
    return len(arrays.pack(kept)) if kept else 0
