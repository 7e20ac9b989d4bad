"""The recipe for offline data: the package's scripted experts, made to fail in ways that are no mere noise.

Cloning would average noise away, and some experts succeed under any amount of it.
"""

import warnings
from collections.abc import Callable

import numpy as np
from metaworld.policies import ENV_POLICY_MAP

from agent_runtime_plugins.worlds.metaworld import names

Behaviour = Callable[[np.ndarray], np.ndarray]
NOISE, MISPLACEMENT, DRIFT = 0.5, 0.08, 0.3
SHARES = {"random": 0.2, "misled": 0.45, "quitting": 0.2, "expert": 0.15}
QUITTING_STEPS = (10, 40)


def expert(name: str) -> Behaviour:
    policy = ENV_POLICY_MAP[f"{name}-v3"]()

    def act(observation: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # They warn of their own gains, which the clip meets.
            return policy.get_action(observation.astype(np.float64)).clip(-1, 1)

    return act


def drawn(name: str, random: np.random.Generator) -> Behaviour:
    kind, skilled = random.choice(list(SHARES), p=list(SHARES.values())), expert(name)
    illusion = np.zeros(names.OBSERVATION_SIZE)
    illusion[names.THING] = random.normal(0, MISPLACEMENT, 3) * (kind == "misled")
    drift = random.normal(0, DRIFT, names.ACTION_SIZE)
    patience = iter(range(random.integers(*QUITTING_STEPS) if kind == "quitting" else names.LONGEST_EPISODE))

    def act(observation: np.ndarray) -> np.ndarray:
        if kind == "random":
            return random.uniform(-1, 1, names.ACTION_SIZE).astype(np.float32)
        meant = drift if next(patience, None) is None else skilled(observation + illusion)
        return (meant + random.normal(0, NOISE, names.ACTION_SIZE)).clip(-1, 1).astype(np.float32)

    return act
