"""The recipe for offline data: the package's scripted experts, made to fail in ways that are no mere noise.

Cloning would average noise away, and likewise errors that lean no way, so the misled all lean one way.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from metaworld.policies import ENV_POLICY_MAP

from agent_runtime_plugins.worlds.metaworld import names

Behaviour = Callable[[np.ndarray], np.ndarray]
NOISE, DRIFT = 0.5, 0.3


@dataclass(frozen=True)
class Recipe:
    shares: tuple[float, ...] = (0.1, 0.55, 0.1, 0.25)
    """Of episodes in which it acts at random, is misled, gives up, and does its best."""
    misplacement: tuple[float, ...] = (0.1, -0.1, 0.05)
    """In metres from the object, where a misled expert takes it to be on average."""
    misplacement_spread: float = 0.05
    patience: tuple[int, int] = (10, 40)
    """The range of steps after which one gives up and drifts."""
    steps: int = names.SCRIPTED_EPISODE


RECIPE = Recipe()


def expert(name: str) -> Behaviour:
    policy = ENV_POLICY_MAP[f"{name}-v3"]()

    def act(observation: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # They warn of their own gains, which the clip meets.
            return policy.get_action(observation.astype(np.float64)).clip(-1, 1)

    return act


def drawn(name: str, random: np.random.Generator) -> Behaviour:
    skilled = expert(name)
    kind = random.choice(["random", "misled", "quitting", "expert"], p=RECIPE.shares)
    illusion = np.zeros(names.OBSERVATION_SIZE)
    illusion[names.THING] = random.normal(RECIPE.misplacement, RECIPE.misplacement_spread) * (
        kind == "misled"
    )
    drift = random.normal(0, DRIFT, names.ACTION_SIZE)
    patience = iter(range(random.integers(*RECIPE.patience) if kind == "quitting" else RECIPE.steps))

    def act(observation: np.ndarray) -> np.ndarray:
        if kind == "random":
            return random.uniform(-1, 1, names.ACTION_SIZE).astype(np.float32)
        meant = drift if next(patience, None) is None else skilled(observation + illusion)
        return (meant + random.normal(0, NOISE, names.ACTION_SIZE)).clip(-1, 1).astype(np.float32)

    return act
