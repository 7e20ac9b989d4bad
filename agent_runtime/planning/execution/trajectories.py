"""What is kept of an episode's every step, for its skills to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agent_runtime.planning.execution.progress import ProgressTracker
from agent_runtime.planning.execution.skill_controller import StepCommand


@dataclass
class Segment:
    """The steps from `start` up to `end`, which one skill played with no interruption."""

    skill: str
    """The `name` of its `SkillRef`."""
    is_fixed: bool
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Trajectory:
    """`features` and `counts` have a row more than `actions`."""

    features: np.ndarray
    """The last row repeats the one before it, since nothing perceived the last observation."""
    actions: np.ndarray
    """As sampled."""
    counts: np.ndarray
    """Of each item or event that was asked for."""
    segments: list[Segment]


class TrajectoryRecorder:
    """Follows one episode."""

    def __init__(self, tracker: ProgressTracker, counted: Sequence[str]) -> None:
        self._tracker = tracker
        self._counted = counted
        self._features: list[np.ndarray] = []
        self._actions: list[np.ndarray] = []
        self._counts = [self._levels()]
        self._segments: list[Segment] = []

    def add(self, command: StepCommand, features: np.ndarray, sampled: np.ndarray) -> None:
        """After the world has taken the step."""
        tick = len(self._actions)
        if skill_ref := command.skill_ref:
            if command.begins:
                self._segments.append(Segment(skill_ref.name, skill_ref.is_fixed, tick, tick))
            self._segments[-1].end = tick + 1
        self._features.append(features)
        self._actions.append(sampled)
        self._counts.append(self._levels())

    def trajectory(self) -> Trajectory:
        features = np.array([*self._features, *self._features[-1:]])
        return Trajectory(
            features, np.array(self._actions), np.array(self._counts, np.float32), self._segments
        )

    def _levels(self) -> list[float]:
        return [self._tracker.level(name) for name in self._counted]
