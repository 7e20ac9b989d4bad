"""A world: a simulator, behind the Gymnasium API."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import BaseModel

from agent_runtime.contracts.aliases import Aliased
from agent_runtime.contracts.errors import AgentRuntimeError
from agent_runtime.contracts.plugin import Plugin
from agent_runtime.contracts.settings import Settings

if TYPE_CHECKING:
    import gymnasium

    from agent_runtime.contracts.backbone import Backbone
    from agent_runtime.contracts.observations import Observation
    from agent_runtime.contracts.plans import Step
    from agent_runtime.contracts.recipes import RecipeBook
    from agent_runtime.contracts.task import Task


@dataclass(frozen=True)
class Control:
    """An action that a person can take from the keyboard."""

    name: str
    action: Any
    """As a backbone would sample it."""
    keys: Sequence[str]
    """As a browser names them in `KeyboardEvent.code`, such as `KeyW` or `Space`."""


@dataclass
class AgentState:
    """All that a script goes by, kept up to date as its episode is played."""

    observation: Any
    inventory: Mapping[str, int]
    inventory_before: Mapping[str, int]
    """One step earlier."""
    body: Mapping[str, Any] = field(default_factory=dict)
    """The world's `info["body"]`: what a player knows of itself, such as which slot holds what."""
    events: Mapping[str, float] = field(default_factory=dict)
    """The total of each so far."""
    steps: int = 0
    """How many have gone by."""


Senses = AgentState
"""Its released name."""


@dataclass(frozen=True)
class Need:
    """Something that interrupts a script, such as thirst."""

    name: str
    arises: Callable[[AgentState], bool]
    task: str
    """The bare name of the task whose skill sees to it. `prompt` does, if there is no such task."""
    prompt: str
    max_steps: int
    until: Mapping[str, int] = field(default_factory=dict)
    """Items to hold or events to count. With none, it is seen to for as long as it `arises`."""
    respite: int = 0
    """How many steps it is ignored for, after a try has failed."""


class World(Plugin, Aliased, ABC):
    """Makes environments. Constructing it must be cheap; start the simulator in `make`."""

    Setup: ClassVar[type[BaseModel]] = Settings
    """The model of a task's `setup`."""
    events: Collection[str] = ()
    """What `info["events"]` may count. The host adds `reward`, the environment's own reward."""
    default_reward: Mapping[str, float] = MappingProxyType({})
    """The reward of a task that has no `reward` key. With none, people label."""
    maskable: Collection[str] = ()
    """The names that a task's `mask` may hold."""
    repeatable: bool = False
    """Whether one seed always gives one start, so that episodes can be compared from it."""
    envs_per_worker: int | None = None
    """How many copies a worker should step at once, in a world that costs little beside the policy."""
    max_copies: int | None = None
    """How many environments one machine should run at once; None if they are light."""
    deadline_seconds: float = 120.0
    """How long a reset or a step may take before the environment counts as lost."""
    frames_per_second: int = 10
    controls: Sequence[Control] = ()
    """With these and a `picture`, people can play demonstrations on the web page."""
    recording_suffixes: Collection[str] = ()
    """Of the videos that `read_recording` makes demonstrations of."""
    default_backbone: str | None = None
    demo_task: str | None = None
    items: Collection[str] = ()
    """What `info["inventory"]` may count."""
    needs: Sequence[Need] = ()
    """The most urgent first."""
    conditions: Mapping[str, Callable[[AgentState], float]] = MappingProxyType({})
    """What else scripts may go by, such as the light. Each gives a number, or true or false."""
    damage_weights: Mapping[str, float] = MappingProxyType({})
    """Released, and no longer read: `improve` learns what harms a plan from its outcomes."""
    script_horizon: int = 10_000
    """The most steps in an episode of a script that does not say."""
    behaviour_horizon: int | None = None
    """The most steps that `collect --scripted` plays of an episode."""
    scripted: Collection[str] = ()
    """The kinds of step that `routine` carries out. Gathering is always the backbone's."""
    replays: bool = False
    """Whether a seed and actions always give the same episode, so that any moment can be returned to."""

    @abstractmethod
    def make(self, setup: Any) -> gymnasium.Env:
        """An environment that starts as `setup` says.

        Each step's `info["events"]` maps event names to how often they happened in that step, and
        `info["inventory"]`, if the world has one, maps items to counts.
        """

    def make_structured(self, setup: Any) -> gymnasium.Env:
        """What the host plays: `make`'s environment, with observations that keep their structure."""
        return self.make(setup)

    def flat_observation(self, observation: Observation) -> Observation:
        """One dictionary or sentence, as a backbone without `structured_observations` takes it.

        The host calls it on the world from `for_setup`. By default only a tuple changes, into an array.
        """
        if isinstance(observation, dict):
            positions = [str(position) for position in range(len(observation))]
            if observation.keys() == set(positions):
                return np.array([self.flat_observation(observation[position]) for position in positions])
        return observation

    def spaces(self, setup: Any) -> tuple[gymnasium.Space, gymnasium.Space] | None:
        """The observation space and action space of `make_structured`, if they are cheap to find."""
        return None

    def events_for(self, setup: Any) -> Collection[str]:
        """`events`, and any more that this set-up counts. Finding those may take playing it."""
        return self.events

    def frames(self, setup: Any, seed: int, actions: Sequence[Any]) -> Iterator[np.ndarray] | None:
        """RGB frames of an episode that is played again, for videos where the observation is no `picture`.

        `actions` are the world's own, from `to_world_action`. A frame shows the start, and one follows each
        action. None if the world cannot draw.
        """
        return None

    def make_vector(self, setup: Any, count: int) -> gymnasium.vector.VectorEnv | None:
        """`count` copies that step together, or None if each is to be made by `make`.

        The host calls `reset` with a list of seeds, one a copy, and `step` with an action for every copy.
        In a repeatable world, each must play the very episode that `make(setup)` plays from its seed.
        `info["events"]` and `info["inventory"]` map names to arrays shaped (count,). An event that is left
        out did not happen.

        The host ignores a copy once its episode is over, which may be before the world ends it. If the
        environment has a method `retire(rows)`, it is told so, and need not step those copies until the
        next reset. Arrays keep their shapes, and the next call may write over them.
        """
        return None

    def check_task(self, task: Task) -> None:
        """Raises `AgentRuntimeError` if it cannot play a task whose keys are valid. It is called often."""

    def unavailable_reason(self) -> str | None:
        """Why it cannot be played on this machine, if it cannot. Kept episodes can still be learnt from."""
        return None

    def behaviour(self, setup: Any, random: np.random.Generator) -> Callable[[Any], np.ndarray]:
        """For `collect --scripted`: what plays one episode, from each observation to its action."""
        raise AgentRuntimeError(f"World {self.name!r} has no scripted behaviours.")

    def suited_to(self, backbone: Backbone) -> World:
        """The world as this backbone needs it, such as with frames of its size. Only settings may differ."""
        return self

    def for_setup(self, setup: Any, backbone: Backbone) -> World:
        """The world whose `to_world_action` and `flat_observation` suit this set-up."""
        return self

    def modules_used(self, setup: Any) -> Iterable[str]:
        """Modules that play this set-up and that the world's own code does not import by name."""
        return ()

    def versions(self) -> Mapping[str, str]:
        """Those of a simulator that runs outside this Python. They are stored with every score."""
        return {}

    def builtin_tasks(self) -> Mapping[str, Path]:
        """Task files by bare name."""
        return {}

    def builtin_scripts(self) -> Mapping[str, Path]:
        """Script files by name."""
        return {}

    def recipes(self) -> RecipeBook | None:
        return None

    def routine(self, step: Step, senses: AgentState) -> Iterator[Any]:
        """The world's actions for a scripted step. `senses` shows the effect of each before the next."""
        return iter(())

    def preparation(self, step: Step, senses: AgentState) -> Iterator[Any]:
        """Likewise, before a learned step, such as to take a tool in hand."""
        return iter(())

    def cause_of_death(self, state: AgentState) -> str:
        """Words to follow "died", such as "of thirst". Failures are ranked by them, so keep to a few."""
        return ""

    def info_reader(self, setup: Any) -> Callable[[Any, Mapping[str, Any] | None], Mapping[str, Any]]:
        """For one episode of the user's own game: from each observation and its info, an info like `make`'s.

        The info that it is given is None where the game has none, as at its start. It may add `terminated`.
        """
        return lambda observation, info: info or {}

    def idle_action(self) -> Any:
        """The world's action that does nothing, or None if it has none."""
        return None

    def read_recording(
        self, path: Path, frames: Iterable[np.ndarray]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For a video with one of `recording_suffixes`: each observation, and the action that answered it."""
        return iter(())

    def replay(self, env: gymnasium.Env, actions: Sequence[Any]) -> tuple[Any, dict[str, Any]]:
        """Take one or more of the world's actions, and return the last observation and info."""
        for action in actions:
            observation, *_, info = env.step(action)
        return observation, info

    def to_world_action(self, action: np.ndarray, mask: Sequence[str]) -> Any:
        """What to pass to `step` for a sampled action, with the masked ones withheld."""
        return action

    def to_world_actions(self, actions: np.ndarray, mask: Sequence[str]) -> Any:
        """What to pass to a batched environment's `step`, for one sampled action a copy.

        Numbers and arrays are stacked. Any other kind of action is left in a list, so a world whose batched
        environment wants it otherwise overrides this.
        """
        rows = [self.to_world_action(action, mask) for action in actions]
        return np.array(rows) if isinstance(rows[0], (int, float, np.generic, np.ndarray)) else rows

    def picture(self, observation: Any) -> np.ndarray | None:
        """An RGB frame for videos, or None if the observation is not one."""
        if isinstance(observation, dict):
            return None
        is_image = observation.ndim == 3 and observation.shape[-1] == 3 and observation.dtype == "uint8"
        return observation if is_image else None

    # The released names of two members.
    lack = unavailable_reason
    harms = damage_weights
    _aliases = MappingProxyType({"lack": "unavailable_reason", "harms": "damage_weights"})
