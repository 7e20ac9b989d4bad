"""Real environments with dictionary observations, through a host's jobs, its bank and its sessions."""

import gymnasium
import numpy as np
import pytest
from stable_baselines3 import SAC

import user_modules
from agent_runtime import Runtime
from agent_runtime.contracts.observations import as_observation, select
from hosts import RunningHost

ENV_IDS = {"grid": "minigrid:MiniGrid-GoToDoor-5x5-v0", "arm": "gymnasium_robotics:FetchReach-v4"}


@pytest.mark.slow
def test_minigrid_and_a_robot_arm_play_through_the_bank_and_over_http(tmp_path):
    pytest.importorskip("gymnasium_robotics")
    envs = {name: gymnasium.make(env_id) for name, env_id in ENV_IDS.items()}
    SAC("MultiInputPolicy", envs["arm"], buffer_size=1, policy_kwargs={"net_arch": [8]}).save("arm.zip")
    module = {
        "source": user_modules.__file__,
        "factory": "Instructed",
        "encoder": "encode",
        "method": "decide",
    }
    config = {
        "world": "gymnasium",
        "workers": 1,
        "trial": {"pairs": 4},
        "report_episodes": 4,
        "worlds": {"gymnasium": {"imports": ["minigrid", "gymnasium_robotics"]}},
        "backbones": {
            "grid": {"plugin": "module", "output": "logits", "actions": 7} | module,
            "arm": {"plugin": "sb3", "file": "arm.zip"},
        },
    }
    with RunningHost(tmp_path, config) as host, Runtime.open() as runtime:
        for name, env in envs.items():
            host.client.add_task({"name": name, "backbone": name, "horizon": 8, "setup": {"id": env.spec.id}})
            assert (
                host.client.wait(host.client.submit("tune", name, rounds=1, episodes=8).id).state
                == "succeeded"
            )
            episode = next(iter(runtime.episodes(name)))
            observation, _ = env.reset(seed=episode.seed)
            np.testing.assert_equal(select(episode.observations(), 0), as_observation(observation))
            with host.client.agent(name) as remote:
                action = remote.act(observation)
            assert action == pytest.approx(runtime.agent(name).act(observation))
            assert np.asarray(action, env.action_space.dtype)[()] in env.action_space
            video = host.client.request("GET", f"/api/episodes/{episode.id}/export", params={"format": "mp4"})
            assert b"ftyp" in video.content[:16]
