from pathlib import Path

import numpy as np
import pytest

import toy_crafting
import toys
from agent_runtime import HostError
from hosts import RunningHost, until


def test_scripts_and_improvements_run_as_jobs(tmp_path, cli):
    config = {"world": "smithy", "workers": 1, "trial": {"pairs": 16}, "report_episodes": 8}
    with RunningHost(tmp_path, config, ["toys", "toy_crafting"]) as host:
        client = host.client
        assert [step["item"] for step in client.plan("ore", have="2 wood")["steps"]] == ["pick", "ore"]
        Path("dig.yaml").write_text("steps: [{obtain: 3 ore}]")
        job = cli.json("job", "submit", "run", "dig.yaml", "--episodes", 5, "--wait")
        assert (job["task"], job["result"]["success_rate"], job["result"]["episodes"]) == ("smithy:dig", 1, 5)
        [run] = client.runs()
        assert len(client.request("GET", f"/api/runs/{run.id}/episodes").json()) == 5
        episodes = f"/api/runs/{run.id}/episodes"
        assert client.request("GET", f"{episodes}/first-success").json()["reason"]
        for path, message in [("first-failure", "has no failure"), ("1/video", "gives no pictures")]:
            with pytest.raises(HostError, match=message):
                client.request("GET", f"{episodes}/{path}")

        latent = toy_crafting.always(toy_crafting.DIG).tolist()
        job = client.wait(client.improve("9 ore", optimizer="given", settings={"latent": latent}).id)
        assert job.result["promoted"] and client.skills("dig")[1].active

        text = "horizon: 20\nsteps: [{obtain: 9 ore}]"
        idle = client.improve(text, budget=10**6, idle=True, rounds=1000, episodes=2)
        until(lambda: client.job(idle.id).progress)
        assert client.wait(client.run(text, episodes=1).id).state == "succeeded", "A person's job goes first."
        assert (client.cancel(idle.id).continual, idle.task) == (True, "smithy:script")
        with pytest.raises(HostError, match="reads no files"):
            client.improve("dig.yaml")

        for script, message in [
            ("dig.yaml", "Unknown built-in script"),
            ("steps:\n- obtain: or", "line 2: Unknown item"),
        ]:
            with pytest.raises(HostError, match=message) as refusal:
                client.run(script)
            assert refusal.value.status == 422
        with pytest.raises(HostError, match="gives no pictures"):
            client.save_run_video(run.id, "run.mp4")


def test_a_comparison_and_a_skill_with_weights_are_served(start_host, tmp_path):
    (tmp_path / "hinge.py").write_text((Path(__file__).parents[2] / "plugins/example/hinge.py").read_text())
    client = start_host(backbone="layered", plugin_files=["hinge.py"]).client
    job = client.wait(client.compare(["walk"], ["hinge:full", "pgt"], seeds=1, episodes=16).id)
    assert [score["gain"] > 0 for score in job.result["scores"]] == [True, True]
    job = client.wait(
        client.submit(
            "tune", "walk", optimizer="hinge", train="full", settings={"kl": 2}, episodes=16, rounds=1
        ).id
    )
    assert job.result["promoted"] and client.skill("walk", 1).weights_file
    with client.agent("walk") as tuned, client.agent("walk", 0) as untuned:
        rights = [
            sum(agent.act(np.zeros(2, np.float32)) == toys.RIGHT for _ in range(40))
            for agent in (tuned, untuned)
        ]
    assert rights[0] > 30 > rights[1]
    [listed] = [info for info in client.request("GET", "/api/plugins").json() if info["name"] == "hinge"]
    assert listed["settings"]["properties"]["margin"]["default"] == 5
