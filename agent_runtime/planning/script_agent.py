"""A script that is followed in the user's own loop."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
from gymnasium import spaces

from agent_runtime.contracts import AgentRuntimeError, Observation
from agent_runtime.contracts.errors import blaming, describe
from agent_runtime.planning.execution.episode import ScriptActor, ScriptEpisode
from agent_runtime.planning.records import Outcome
from agent_runtime.planning.script_compiler import CompiledScript
from agent_runtime.requests import arguments
from agent_runtime.rollouts.environments import played_world
from agent_runtime.rollouts.observations import shown, suspecting
from agent_runtime.rollouts.threads import torch_threads

Info = Mapping[str, Any] | None
MAX_COUNT = 2**53


class ScriptAgent:
    """Plays one episode at a time as `run` would, in a game that the caller steps. It outlives its `Runtime`.

    It takes the world's stock observations and info, and gives its stock actions.
    """

    def __init__(
        self, compiled: CompiledScript, deterministic: bool | None = None, needs_info: bool = True
    ) -> None:
        """`Runtime.agent` builds it."""
        script = compiled.work.script
        self.script = script.name
        self.backbone = compiled.backbone_name
        self._backbone = compiled.backbone
        self._greedy = self._backbone.deterministic if deterministic is None else deterministic
        self._world = played_world(compiled.world, script.setup, self._backbone)
        self._context = compiled.work.context(self._world)
        self._needs_inventory = needs_info and bool(self._world.items)
        with blaming(f"The world {self._world.name!r}"):
            self._setup = self._world.Setup.model_validate(script.setup)
            found = self._world.spaces(self._setup)
        self._shape = found[0].shape if found and isinstance(found[0], spaces.Box) else None
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """Begin the script anew. With a seed, the same observations and info then give the same actions."""
        self._seed = arguments.seed(seed)
        self._actor = ScriptActor(self._backbone, [(0, self._seed)], self._greedy)
        self._read_info = self._world.info_reader(self._setup)
        self._episode: ScriptEpisode | None = None
        self._fault = ""
        self.outcome: Outcome | None = None
        """How the episode went, once it is `done`. Its `seed` is the agent's, or 0."""

    @property
    def done(self) -> bool:
        """Whether the script has ended, with success or not."""
        return self.outcome is not None

    @property
    def success(self) -> bool:
        return self.outcome is not None and self.outcome.success

    @property
    def doing(self) -> str | None:
        """What the latest action was for, as the timeline puts it."""
        acting = self._episode.controller.acting if self._episode else None
        return acting.what if acting and not self.done else None

    def act(self, observation: Any, info: Info = None) -> Any:
        """The next action. `info` is what the game gave with the observation, or None at its start.

        Only here does it learn that the script has ended. From then on it gives the world's idle action.
        """
        seen = self._shown(observation)
        self._advance(observation, info)
        command = self._episode.command if self._episode else None
        if command is None and (idle := self._world.idle_action()) is not None:
            return idle
        is_structured = self._backbone.structured_observations
        # Torch's threads spin while they wait, which costs a small network far more than they save.
        with (
            suspecting([seen], "The agent was given", is_structured),
            torch_threads(1) if self._backbone.micro_batch_steps is None else nullcontext(),
        ):
            [sampled] = self._actor.to_actions(self._actor.respond([command], [seen]))
        return (
            command.world_action(self._world, sampled)
            if command
            else self._world.to_world_action(sampled, ())
        )

    def end(self, observation: Any, info: Info = None, *, terminated: bool = False) -> Outcome:
        """Give it the game's last step, which no `act` follows, and learn how the episode went.

        `terminated` says that the player died, for a world that cannot tell so from the info.
        """
        if self._episode is None:
            raise AgentRuntimeError("The agent has no episode to end, since it has not acted yet.")
        self._shown(observation)
        self._advance(observation, info, terminated, truncated=True)
        assert self.outcome is not None
        return self.outcome

    def _shown(self, observation: Any) -> Observation:
        if isinstance(observation, tuple) and len(observation) == 2 and isinstance(observation[1], dict):
            raise AgentRuntimeError("`env.reset` returns an observation and an info. Give them apart.")
        try:
            seen = shown(self._world, observation, self._backbone.structured_observations)
        except (AgentRuntimeError, ValueError, TypeError, IndexError) as error:
            raise AgentRuntimeError(f"The agent cannot read this observation: {describe(error)}") from error
        if self._shape is not None and np.shape(observation) != self._shape:
            raise AgentRuntimeError(
                f"The agent takes one observation of the shape {self._shape}, not {np.shape(observation)}. "
                "For several games, make an agent for each."
            )
        return seen

    def _advance(
        self, observation: Any, info: Info, terminated: bool = False, truncated: bool = False
    ) -> None:
        if self._fault:
            raise AgentRuntimeError(f"Call `reset`. The script cannot go on after this error: {self._fault}")
        if self.done:
            return
        read = self._read(observation, info)
        try:
            if self._episode is None:
                self._episode = ScriptEpisode(self._context, observation, read)
            else:
                self._episode.observe(
                    observation, read, terminated or bool(read.get("terminated")), truncated
                )
            self._episode.tracker.knows_inventory = "inventory" in read or not self._world.items
            with blaming(f"The world {self._world.name!r}"):
                self._episode.decide()
            if self._episode.command is None:
                self.outcome = self._episode.outcome(0, self._seed or 0)
        except BaseException as error:  # It has unwound the script, which would then seem to have given up.
            self._fault = describe(error)
            raise

    def _read(self, observation: Any, info: Info) -> Mapping[str, Any]:
        if not isinstance(info, Mapping | None):
            raise AgentRuntimeError(f"The info must be the game's dictionary, not a {type(info).__name__}.")
        advice = "Give `act` the info that the game's `step` returned with the observation."
        try:
            read = self._read_info(observation, info)
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise AgentRuntimeError(
                f"The agent cannot read this info ({describe(error)}). {advice}"
            ) from error
        if self._needs_inventory and self._episode is not None and "inventory" not in read:
            raise AgentRuntimeError(f"A script goes by the inventory, and was given none. {advice}")
        for key in ("inventory", "events"):
            if not _are_counts(read.get(key, {})):
                raise AgentRuntimeError(f"The info's {key!r} must map names to numbers. {advice}")
        return read


def _are_counts(given: Any) -> bool:
    try:
        return all(abs(count) < MAX_COUNT and np.ndim(count) == 0 for count in given.values())
    except (AttributeError, TypeError, ValueError):
        return False
