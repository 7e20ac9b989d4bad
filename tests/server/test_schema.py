"""Generated requests, valid and not, against every route of a host on the real game."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from hosts import TOKEN, RunningHost

CONFIG = {"workers": 1, "trial": {"blind_pairs": 5}, "server": {"queue_length": 3}}
# So that generated requests often name things that exist.
FUZZING = """
[dictionaries.tasks]
values = ["known"]
[dictionaries.numbers]
values = [0, 1, 2, 3]
[dictionaries.goals]
values = ["wood", "iron_sword:2"]
[parameters]
"body.goal" = { dictionary = "goals", probability = 0.5 }
"path.task" = { dictionary = "tasks", probability = 0.7 }
"body.task" = { dictionary = "tasks", probability = 0.7 }
"""
FUZZING += "".join(
    f'"{place}" = {{ dictionary = "numbers", probability = 0.7 }}\n'
    for place in (
        "path.version",
        "path.episode",
        "path.trial",
        "path.pair",
        "path.job",
        "path.run",
        "body.episode",
    )
)
# Generated jobs may play thousands of episodes of any task that they know, too many to export in time.
FUZZING += """
[[operations]]
include-path = "/api/tasks/{task}/dataset/export"
parameters = { task = "exported" }
"""


@pytest.mark.parametrize("phase", ["fuzzing", pytest.param("coverage", marks=pytest.mark.slow)])
def test_no_request_gets_a_server_error(tmp_path, phase):
    with RunningHost(tmp_path, CONFIG) as host:
        client = host.client
        client.add_task({"name": "known", "prompt": "explore", "horizon": 8})
        client.wait(client.submit("collect", "known", episodes=4).id)
        client.label(1, "better", 2)
        assert client.wait(client.submit("tune", "known", source="labels", rounds=1).id).result["blind_trial"]
        assert client.wait(client.run({"steps": [{"obtain": "wood"}]}, episodes=2).id).result["id"] == 3
        client.add_task({"name": "exported", "prompt": "explore", "horizon": 2})
        client.wait(client.submit("collect", "exported", episodes=1).id)
        Path("schemathesis.toml").write_text(FUZZING)
        program = [Path(sys.executable).with_name("schemathesis"), "run", f"{host.url}/openapi.json"]
        options = ["--checks", "not_a_server_error,response_schema_conformance", "--seed", "0"]
        options += ["--max-examples", os.environ.get("FUZZ_EXAMPLES", "8"), "--phases", phase]
        options += ["--request-timeout", "120"]
        options += ["--exclude-path", "/api/plugins", "--header", f"Authorization: Bearer {TOKEN}"]
        fuzzed = subprocess.run([*program, *options], capture_output=True, text=True)
        assert fuzzed.returncode == 0, fuzzed.stdout[-8000:]
        statuses = [entry["status"] for entry in host.log() if "status" in entry]
    assert max(statuses) < 500 and sum(status < 300 for status in statuses) > 200
