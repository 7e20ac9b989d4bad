"""Sees a finished episode of a script again, by taking its actions again."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from agent_runtime.contracts import AgentRuntimeError, Observation, World
from agent_runtime.contracts.errors import blaming
from agent_runtime.contracts.observations import stack
from agent_runtime.media.captioned import CaptionedFilm
from agent_runtime.media.outputs import no_pictures
from agent_runtime.planning.records import Attempt, Outcome
from agent_runtime.planning.script_compiler import CompiledScript
from agent_runtime.rollouts.environments import played_world
from agent_runtime.rollouts.observations import shown


def film(world: World, setup: Mapping[str, Any], outcome: Outcome) -> bytes:
    """An MP4 like the one that a run makes of its first episode."""
    if len(outcome.actions) != outcome.steps:
        raise AgentRuntimeError("This run did not keep its actions. Run the script again to film it.")
    if reason := world.unavailable_reason():
        raise AgentRuntimeError(reason)
    with (
        blaming(f"The world {world.name!r}"),
        closing(world.make_structured(world.Setup.model_validate(setup))) as env,
    ):
        observation, info = env.reset(seed=outcome.seed)
        if world.picture(observation) is None:
            raise no_pictures(world)
        captioned = CaptionedFilm(world)
        events = Counter[str]()
        for tick, (action, attempt) in enumerate(
            zip(outcome.actions, _actors(outcome.timeline), strict=True)
        ):
            captioned.add(observation, attempt.what, attempt.credit, tick)
            observation, *_, info = env.step(_taken(env, action))
            events.update(info.get("events", {}))
        video = captioned.end(observation, outcome.last_caption, outcome.steps)
    if (Counter(info.get("inventory", {})), events) != (Counter(outcome.inventory), Counter(outcome.events)):
        raise AgentRuntimeError(
            f"Episode {outcome.position} went otherwise when it was played again, so the world "
            f"{world.name!r} or its settings have changed. Run the script again to film it."
        )
    return video


def observations(compiled: CompiledScript, outcome: Outcome, start: int, end: int) -> Observation:
    """As the backbone takes them, from step `start` to step `end`."""
    setup = compiled.work.script.setup
    world = played_world(compiled.world, setup, compiled.backbone)
    if not world.replays:
        raise AgentRuntimeError(
            f"This optimizer needs observations, and world {world.name!r} cannot play a plan's episode again "
            "to give them. Use the default optimizer, on the latent."
        )
    is_structured = compiled.backbone.structured_observations
    with (
        blaming(f"The world {world.name!r}"),
        closing(world.make_structured(world.Setup.model_validate(setup))) as env,
    ):
        observation, _ = env.reset(seed=outcome.seed)
        actions = [_taken(env, action) for action in outcome.actions[:end]]
        if start:
            observation, _ = world.replay(env, actions[:start])
        seen = [shown(world, observation, is_structured)]
        seen += [shown(world, env.step(action)[0], is_structured) for action in actions[start:]]
    return stack(seen)


def _taken(env: Any, action: Any) -> Any:
    return np.array(action, env.action_space.dtype) if isinstance(action, list) else action


def _actors(timeline: Sequence[Attempt]) -> list[Attempt]:
    """Who took each step. An interruption is listed after the attempt that it lies within."""
    by_tick = {tick: attempt for attempt in timeline for tick in range(attempt.start, attempt.end)}
    return [by_tick[tick] for tick in sorted(by_tick)]
