"""Which kept episodes still say something of a task as it is defined now, and what they score by it."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from agent_runtime.contracts import AgentRuntimeError, Episode, Observation, Task
from agent_runtime.formats.figures import counted
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.rollouts import episode_files
from agent_runtime.rollouts.feature_cache import FeatureCache
from latent_store import Bank, Label, StoredEpisode

log = logging.getLogger(__name__)


def definitions_of(bank: Bank, task: str) -> dict[int, Task]:
    with bank.read() as transaction:
        return {
            number: Task.model_validate(keys) for number, keys in transaction.tasks.revisions(task).items()
        }


def labelled(
    bank: Bank, task: str, fingerprint: str | None = None
) -> tuple[list[Label], dict[int, StoredEpisode]]:
    """The labels whose episodes are kept, and those episodes by number: of one backbone, or of all."""
    with bank.read() as transaction:
        labels = transaction.labels.of_task(task)
        episodes = transaction.episodes.of_task(
            task, ("policy", "dataset"), fingerprint=fingerprint, labelled=True
        )
    kept = {episode.id: episode for episode in episodes}
    return [label for label in labels if {label.episode, label.other or label.episode} <= kept.keys()], kept


def demonstrations(bank: Bank, task: str) -> list[StoredEpisode]:
    with bank.read() as transaction:
        stored = transaction.episodes.of_task(task, "demonstration")
    if not stored:
        raise AgentRuntimeError(
            f"{task} has no demonstrations. Play some on the page of `agent-runtime serve`, or run "
            "`agent-runtime demonstration import`."
        )
    return stored


def loaded(bank: Bank, bound_task: BoundTask, stored: Sequence[StoredEpisode]) -> list[Episode]:
    """With the rewards and scores that the task would give them now."""
    task = bound_task.task
    definitions = definitions_of(bank, task.full_name)
    feature_cache = FeatureCache(bank.files.folder)
    flatten = None if bound_task.backbone.structured_observations else _flattener(bound_task)
    episodes = []
    for entry in stored:
        episode = episode_files.load(
            bank.files, bound_task.backbone, entry.record(), feature_cache, flatten=flatten
        )
        if not _scores_alike(definitions[entry.task_revision], task):
            rewards = episode.rewarded_by(task.reward).astype(float)
            episode = replace(episode, rewards=rewards, score=task.score(float(rewards.sum())))
        episodes.append(episode)
    return episodes


def _flattener(bound_task: BoundTask) -> Callable[[Observation], Observation]:
    """The world is asked only when needed, since its simulator may be missing."""
    world = cache(bound_task.played_world)
    return lambda observation: world().flat_observation(observation)


def current(
    bank: Bank,
    bound_task: BoundTask,
    stored: Sequence[StoredEpisode],
    rewarded: Mapping[str, float],
    ranks: bool,
) -> tuple[list[StoredEpisode], str]:
    """Those that can be learnt from, each once, and a sentence on any that cannot.

    `rewarded` is what they will be judged by. With `ranks`, whole episodes are compared.
    """
    definitions = definitions_of(bank, bound_task.task.full_name)
    usable: dict[tuple[int, str], StoredEpisode] = {}
    reasons: Counter[str] = Counter()
    for episode in stored:
        if reason := _why_outdated(episode, definitions[episode.task_revision], bound_task, rewarded, ranks):
            reasons[reason] += 1
        else:  # A file is named by its content.
            usable.setdefault((episode.seed, episode.file.rpartition("/")[2]), episode)
    left_out = ", and ".join(f"{counted(count, 'episode')} {reason}" for reason, count in reasons.items())
    return list(usable.values()), f"Left out: {left_out}." if reasons else ""


def warn_of_other_worlds(bound_task: BoundTask, stored: Sequence[StoredEpisode]) -> None:
    """They are still used, since most edits and upgrades leave a world as it was."""
    world = bound_task.provenance.record["world"]
    if count := sum(bool(episode.provenance and episode.provenance["world"] != world) for episode in stored):
        log.warning(
            "The world's code, libraries or settings have changed since %s that are learnt from were played.",
            counted(count, "episode"),
        )


def _why_outdated(
    episode: StoredEpisode, then: Task, bound_task: BoundTask, rewarded: Mapping[str, float], ranks: bool
) -> str | None:
    now = bound_task.task
    if episode.is_imported:  # No set-up, horizon or reward function of ours had a part in it.
        return None
    if (then.setup, sorted(then.mask)) != (now.setup, sorted(now.mask)):
        return "of another set-up or mask"
    if ranks and then.horizon != now.horizon:
        return "of another horizon"
    if episode.source == "policy" and then.ends_on_reward and not _scores_alike(then, now):
        return "that ended at the success of an earlier reward"
    made = episode.provenance
    making = bound_task.provenance.record
    for name in rewarded:
        is_new = name not in {*then.reward, *then.taught_reward, "reward"}
        # Episodes with no totals were stored when only a world's declared events were counted.
        was_counted = name in bound_task.world.events or episode.events is not None
        has_same_events = not made or made["events"] == making["events"]
        if is_new and (name in bound_task.rewards or not (was_counted and has_same_events)):
            return f"in which {name!r} was not recorded"
        if made and made["rewards"].get(name) != making["rewards"].get(name):
            return f"scored before the reward function {name!r} was edited"
    return None


def _scores_alike(first: Task, second: Task) -> bool:
    return (first.reward, first.metric) == (second.reward, second.metric)
