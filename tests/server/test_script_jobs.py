from pathlib import Path

import pytest

import smithy
from agent_runtime import HostError
from hosts import RunningHost


def test_scripts_and_improvements_run_as_jobs(tmp_path, cli):
    config = {"world": "smithy", "workers": 1, "trial": {"pairs": 16}, "report_episodes": 8}
    with RunningHost(tmp_path, config, ["toys", "smithy"]) as host:
        client = host.client
        assert [step["item"] for step in client.plan("ore", have="2 wood")["steps"]] == ["pick", "ore"]
        Path("dig.yaml").write_text("steps: [{obtain: 3 ore}]")
        job = cli.json("job", "submit", "run", "dig.yaml", "--episodes", 5, "--wait")
        assert (job["task"], job["result"]["success_rate"], job["result"]["episodes"]) == ("smithy:dig", 1, 5)
        [run] = client.runs()
        assert len(client.request("GET", f"/api/runs/{run.id}/episodes").json()) == 5

        latent = smithy.always(smithy.DIG).tolist()
        job = client.wait(client.improve("9 ore", optimizer="given", settings={"latent": latent}).id)
        assert job.result["promoted"] and client.skills("dig")[1].active

        for script, message in [
            ("dig.yaml", "Unknown built-in script"),
            ("steps:\n- obtain: or", "line 2: Unknown item"),
        ]:
            with pytest.raises(HostError, match=message) as refusal:
                client.run(script)
            assert refusal.value.status == 422
        with pytest.raises(HostError, match="gives no pictures"):
            client.save_run_video(run.id, "run.mp4")
