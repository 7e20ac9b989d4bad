"""`tune`: checks a request, finds where it starts, and hands it to the pipeline."""

import hashlib
import logging
import math
from contextlib import nullcontext
from dataclasses import asdict, replace

import numpy as np

from agent_runtime.config import Config, TrialSettings
from agent_runtime.contracts import AgentRuntimeError, Prompt
from agent_runtime.library import prompts
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.library.prompt_skills import ensure_prompt_skill
from agent_runtime.library.skills import SkillLibrary
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.registry.catalog import Catalog
from agent_runtime.requests.commands import DEFAULT_SEARCH_EPISODES, TuneRequest
from agent_runtime.rollouts.policy_params import PolicyParams
from agent_runtime.runs.run import RunContext
from agent_runtime.runs.task_rollouts import TaskRollouts
from agent_runtime.tuning import search
from agent_runtime.tuning.evaluation import params_on
from agent_runtime.tuning.persistent_state import PersistentState
from agent_runtime.tuning.pipeline import Pipeline, Start
from agent_runtime.tuning.preference_sources import LabelSource
from agent_runtime.tuning.results import TuneResult
from agent_runtime.tuning.stored_source import StoredSource
from agent_runtime.tuning.train_config import TrainConfig
from agent_runtime.tuning.trial import TrialRules
from latent_store import Bank, Skill

RACE_SHARE = 0.25
"""Of what a budget leaves beside the trial."""

log = logging.getLogger(__name__)


def tune(
    request: TuneRequest,
    tasks: TaskLibrary,
    skills: SkillLibrary,
    catalog: Catalog,
    config: Config,
    context: RunContext,
) -> TuneResult:
    bank = context.bank
    bound_task = tasks.bound(request.task, request.backbone, needs_reward=request.needs_reward)
    named = catalog.optimizer(request.optimizer, request.train, request.settings)
    if named.optimizer.offline and request.source == "reward":
        request = request.model_copy(update={"source": "stored"})
    with nullcontext() if request.source == "reward" else tasks.pinned([bound_task]):
        rules = _trial_rules(request, bound_task, config.trial)
        for_training = (
            request.budget - rules.episodes_set_aside(request.budget) if request.budget else math.inf
        )
        for_race = int(np.clip(RACE_SHARE * for_training, 0, DEFAULT_SEARCH_EPISODES)) if request.races else 0
        train_config = TrainConfig.of(request, named, bound_task, bank, for_training - for_race)
        if not isinstance(train_config.source, StoredSource | LabelSource) and (
            reason := bound_task.world.unavailable_reason()
        ):
            raise AgentRuntimeError(reason)
        train_config.warn_of_unused_episodes(bound_task)
        prompt = request.start_prompt()
        if prompt is not None and request.start is not None:
            raise AgentRuntimeError("Give a prompt or a start, not both: each says where tuning begins.")
        source = skills.named(bound_task, request.start) if request.start and not request.races else None
        latent = None if prompt is None else prompts.encode(prompt, bound_task.backbone)
        bound_task = ensure_prompt_skill(bank, bound_task)  # The first write, now that all is checked.
        start = _start(bank, bound_task, train_config, prompt, latent, source)
        key = request.resume_key(
            task=bound_task.conditions(),
            backbone=None,
            optimizer=train_config.conditions(),
            settings=None,
            start=[start.rival.version, start.entropy, start.persistent_state.file],
            trial=asdict(rules),
            report_episodes=config.report_episodes,
        )
        with context.run(key, bound_task.task.full_name) as run:
            rollouts = TaskRollouts(run, bound_task)
            if request.races:
                race = search.race(rollouts, for_race, start.entropy)
                log.info("%s", race.verdict)
                start = _start(bank, bound_task, train_config, None, None, race.winner, start.rival.version)
                start = replace(start, race_episodes=race.episodes)
            return Pipeline(rollouts, train_config, start, rules, config.report_episodes).execute()


def _trial_rules(request: TuneRequest, bound_task: BoundTask, settings: TrialSettings) -> TrialRules:
    if reason := bound_task.world.unavailable_reason():
        if request.watch or request.judge not in (None, "none"):
            raise AgentRuntimeError(reason)
        why = f"there is no simulator to try it in. {reason.rstrip('.')}"
        return replace(TrialRules.of(settings, "none"), why_untried=why)
    if request.judge == "none":
        return replace(TrialRules.of(settings, "none"), why_untried="it was asked for with no trial")
    is_blind = request.judge == "person" or not bound_task.task.reward
    if is_blind and bound_task.task.guard:
        log.warning("A person judges this trial, so the task's `guard` has no effect.")
    return TrialRules.of(settings, "person" if is_blind else "reward", request.share_of_significance)


def _start(
    bank: Bank,
    bound_task: BoundTask,
    config: TrainConfig,
    prompt: Prompt | None,
    latent: np.ndarray | None,
    source: Skill | None,
    rival_version: int | None = None,
) -> Start:
    with bank.read() as transaction:
        versions = transaction.skills.versions(bound_task.lineage)
    active = next(skill for skill in versions if skill.active)
    rival = PolicyParams.of(active if rival_version is None else versions[rival_version], bank.files)
    params = rival if latent is None else PolicyParams(latent)
    if source is not None and (source.task, source.version) != (active.task, rival.version):
        params = params_on(active.task, source, bank.files)
    else:
        source = None
    seed = config.request.seed
    # A second try from the same start plays new worlds, or it would only repeat the first.
    tries = sum(
        (skill.optimizer, skill.details.get("seed")) == (config.optimizer.name, seed)
        and np.array_equal(versions[skill.parent].latent, params.latent)
        for skill in versions
        if skill.parent is not None and "goal" not in skill.details
    )
    digest = int.from_bytes(hashlib.sha256(params.identity).digest()[:4])
    entropy = [2, seed, digest, *([tries] if tries else [])]
    persistent_state = PersistentState(bank, config.optimizer_name, bound_task.backbone.fingerprint)
    return Start(rival, params, entropy, persistent_state, prompt, source)
