import numpy as np
import pytest

import toy_crafting
from agent_runtime import HostError
from hosts import RunningHost


def test_a_script_is_followed_over_the_wire(tmp_path):
    with RunningHost(tmp_path, {"world": "smithy", "workers": 1}, ["toys", "toy_crafting"]) as host:
        client = host.client
        env = toy_crafting.SmithyEnv(toy_crafting.Setup(wear=1))
        with client.agent(script="steps: [{obtain: 2 ore}]") as agent:
            for seed in (1, 2):
                observation, info = env.reset()
                agent.reset(seed)
                assert not agent.done
                while not agent.done:
                    # A map is too large for a header, and no script goes by it.
                    action = agent.act(observation, info | {"map": np.zeros((300, 300))})
                    observation, *_, info = env.step(action)
                assert agent.success and env.held["ore"] >= 2 and len(agent.outcome["plans"]) > 1
            with pytest.raises(HostError, match="one game"):
                agent.reset(rows=[0])

        with client.agent(prompt="wander") as agent:
            path = f"/api/sessions/{agent.session.id}/act"
            body = {"observation": [0.0, 0.0], "info": {"inventory": {"water": 1}}}
            assert client.request("POST", path, json=body).json()["doing"] == "thirst"
            for faulty in ({"json": body | {"info": [1]}}, {"json": body, "headers": {"Agent-Info": "{"}}):
                with pytest.raises(HostError, match="info") as refusal:
                    client.request("POST", path, **faulty)
                assert refusal.value.status == 422
            assert agent.end(observation, terminated=True)["cause"]["kind"] == "died"

        (tmp_path / "dig.yaml").write_text("steps: [{obtain: ore}]")
        for keywords, message in [
            ({"script": str(tmp_path / "dig.yaml")}, "Unknown built-in"),
            ({}, "exactly one"),
        ]:
            with pytest.raises(HostError, match=message):
                client.agent(**keywords)
