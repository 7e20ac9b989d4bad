"""Follows the flow policy's example, with a smaller search."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agent_runtime import Runtime

EXAMPLE = Path(__file__).parents[2] / "examples/flow_policy"


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """Of a copy of the example, whose policy is trained, and whose server runs on a free port."""
    folder = tmp_path_factory.mktemp("flow")
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("skills.db*"))
    subprocess.run([sys.executable, folder / "train.py"], check=True)
    command = [sys.executable, folder / "server.py", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            config = folder / "runtime.yaml"
            text = config.read_text().replace("http://127.0.0.1:8765", url)
            config.write_text(text + "workers: 1\nreport_episodes: 64\ntrial: {pairs: 64}\n")
            yield config
        finally:
            server.kill()


@pytest.mark.parametrize("backbone", ["flow", "served"])
@pytest.mark.slow
def test_its_noise_is_tuned_to_pass_on_the_dry_side(config, backbone):
    with Runtime.open("skills.db", config=config) as runtime:
        runtime.add_task(config.with_name("stay_dry.yaml"))
        result = runtime.tune("stay_dry", backbone=backbone)
    before = result.events["before"]
    after = result.events["after"]
    assert result.promoted
    assert before["puddle"] > 2 and after["puddle"] < before["puddle"] / 2
    assert min(before["success"], after["success"]) > 0.8
