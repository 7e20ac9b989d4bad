"""Stable-Baselines3's own fine-tuning of all of a policy's weights, as a baseline."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
from stable_baselines3 import PPO, SAC

from agent_runtime.library.bound_task import BoundTask


class TaskReward(gymnasium.Wrapper):
    """Gives a task's reward in place of the environment's own."""

    def __init__(self, env: gymnasium.Env, weights: Mapping[str, float]) -> None:
        super().__init__(env)
        self._weights = weights

    def step(self, action: Any) -> Any:
        observation, own, terminated, truncated, info = self.env.step(action)
        events = info["events"] | {"reward": own}
        reward = sum(weight * events[name] for name, weight in self._weights.items())
        return observation, reward, terminated, truncated, info


def returns_after(
    bound_task: BoundTask, steps: int, seed: int, worlds: list[int], scratch: Path
) -> list[float]:
    """It goes on with the file's own settings and critics, and is then played greedily on these seeds."""
    task = bound_task.task
    backbone: Any = bound_task.backbone
    world = bound_task.played_world()
    hosted = world.make_structured(world.Setup.model_validate(task.setup))
    env = TaskReward(gymnasium.wrappers.TimeLimit(hosted, task.horizon), task.reward)
    file = scratch / "original.zip"  # The library cannot read the old file itself.
    backbone.export_policy(backbone.neutral_latent(), {}, file)
    # Today's environments declare other bounds than those that the zoo's agents were trained in.
    bounds = {"observation_space": env.observation_space}
    options = {"custom_objects": bounds, "seed": seed, "verbose": 0, "tensorboard_log": None}
    if backbone.settings.file.name.startswith("sac"):
        # Its warm-up would act at random, which only an untrained policy needs.
        model = SAC.load(file, env, learning_starts=0, buffer_size=steps, **options)
    else:
        model = PPO.load(file, env, **options)
    model.learn(steps)

    def played(world_seed: int) -> float:
        observation, _ = env.reset(seed=world_seed)
        total = 0.0
        is_over = False
        while not is_over:
            observation, reward, *ends, _ = env.step(model.predict(observation, deterministic=True)[0])
            total += reward
            is_over = any(ends)
        return total

    return [played(world_seed) for world_seed in worlds]
