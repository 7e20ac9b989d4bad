"""The RL Baselines3 Zoo's agents, most of which were saved for the `gym` package."""

import json
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit
from sb3_contrib import TQC
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from agent_runtime_plugins.backbones.ready.sb3 import Sb3Backbone
from agent_runtime_plugins.worlds.registered import GymnasiumWorld
from ready_policies import Player, build, random_latent, trained

SEED = 3
STEPS = 300
AGENTS = {
    "ppo-LunarLander-v2": (PPO, "LunarLander-v3", [], False, 50),
    "dqn-LunarLander-v2": (DQN, "LunarLander-v3", [], False, 50),
    "sac-HalfCheetah-v3": (SAC, "HalfCheetah-v5", [], False, 1500),
    "sac-Hopper-v3": (SAC, "Hopper-v5", [], False, 700),
    "ppo-BipedalWalker-v3": (PPO, "BipedalWalker-v3", [], True, 40),
    "ppo-Walker2d-v3": (PPO, "Walker2d-v5", ["time"], True, 500),
    "tqc-FetchReach-v1": (TQC, "FetchReach-v4", ["time"], True, -6),
    "a2c-Pendulum-v1": (A2C, "Pendulum-v1", [], True, -400),
}
"""The algorithm, the environment, its wrappers, whether it has statistics, and a return that takes skill."""


def environment(name):
    _, env_id, wrappers, _, _ = AGENTS[name]
    if env_id.startswith(("LunarLander", "BipedalWalker")):
        pytest.importorskip("Box2D", reason="Box2D needs Python 3.13 or older.")
    imports = ["gymnasium_robotics"] if "Fetch" in name else []
    for module in imports:
        pytest.importorskip(module)
    world = build(
        GymnasiumWorld, imports=imports, wrappers={"time": "sb3_contrib.common.wrappers.TimeFeatureWrapper"}
    )
    env = world.make_structured(world.Setup(id=env_id, wrappers=wrappers))
    return TimeLimit(env, STEPS)


def backbone_of(name):
    statistics = trained(f"{name}.vecnormalize.pkl") if AGENTS[name][3] else None
    return build(Sb3Backbone, file=trained(f"{name}.zip"), normalize=statistics)


def loaded_by_library(name, env):
    """As the library advises for old files. The network and its weights are the library's own reading."""
    path = trained(f"{name}.zip")
    with zipfile.ZipFile(path) as archive:
        entries = json.loads(archive.read("data"))
    replaced = {"observation_space": env.observation_space, "action_space": env.action_space}
    replaced |= {key: 0.0 for key, entry in entries.items() if "<class 'function'>" in str(entry)}
    replaced |= {"buffer_size": 1, "replay_buffer_class": None, "replay_buffer_kwargs": {}}
    with warnings.catch_warnings(action="ignore"):
        return AGENTS[name][0].load(path, custom_objects=replaced)


def normalized(name, statistics):
    env = DummyVecEnv([lambda: environment(name)])
    if statistics:
        env = VecNormalize.load(statistics, env)
        env.training = False
        env.norm_reward = False
    env.seed(SEED)
    return env


def played(backbone, name, latent=None):
    env = environment(name)
    backbone.check_spaces(env.observation_space, env.action_space)
    player = Player(backbone, latent)
    seen, _ = env.reset(seed=SEED)
    steps = []
    is_over = False
    while not is_over:
        [action] = player(seen)
        after, reward, terminated, truncated, _ = env.step(action)
        steps.append((seen, action, reward))
        seen = after
        is_over = terminated or truncated
    return steps


@pytest.mark.parametrize("name", AGENTS)
def test_version_0_acts_and_scores_as_in_the_library(name):
    backbone = backbone_of(name)
    steps = played(backbone, name)
    # The library cannot read the old statistics, so it is given them as they are exported.
    backbone.export_policy(backbone.neutral_latent(), {}, Path("same.zip"))
    env = normalized(name, AGENTS[name][3] and "same.vecnormalize.pkl")
    model = loaded_by_library(name, env)
    for seen, action, _ in steps:
        shown = env.normalize_obs(seen) if AGENTS[name][3] else seen
        assert np.array_equal(model.predict(shown, deterministic=True)[0], action)
    total = sum(reward for *_, reward in steps)
    assert total > AGENTS[name][4]
    assert total == pytest.approx(evaluate_policy(model, env, 1, warn=False)[0], rel=1e-5)


@pytest.mark.parametrize("name", AGENTS)
def test_a_folded_skill_loads_in_the_library_with_no_custom_objects(name):
    backbone = backbone_of(name)
    latent = random_latent(backbone, 0.05)
    backbone.export_policy(latent, {}, Path("skill.zip"))
    with warnings.catch_warnings(action="error"):
        model = AGENTS[name][0].load("skill.zip")
    env = normalized(name, AGENTS[name][3] and "skill.vecnormalize.pkl")
    for seen, action, _ in played(backbone, name, latent)[:50]:
        shown = env.normalize_obs(seen) if AGENTS[name][3] else seen
        assert np.allclose(model.predict(shown, deterministic=True)[0], action, atol=1e-4)
