"""Results are tied to the code and the libraries that made them."""

import json
import sys
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import pytest

import toys
from agent_runtime import AgentRuntimeError, Runtime

REWARD = """
from agent_runtime.contracts import RewardFunction, hookimpl
{top}
class Paid(RewardFunction):
    name = "paid"
    def reward(self, step):
        {inside}
        return step.events.get("right", 0) + BONUS
@hookimpl
def rewards():
    return [Paid]
"""
IMPORTS = {
    "at the top": {"top": "from NAME import BONUS", "inside": ""},
    "in a function": {"top": "", "inside": "from NAME import BONUS"},
    "by name": {"top": "import importlib", "inside": "BONUS = importlib.import_module('NAME').BONUS"},
}
NUDGE = {"optimizer": "given", "settings": {"latent": [0, 0, 0, 0, 0, 0]}}


@pytest.fixture
def helper(tmp_path):
    """The name of a module that imports the bonus from another. No two tests share one."""
    name = f"helper_{abs(hash(tmp_path))}"
    Path(f"{name}.py").write_text(f"from {name}_values import BONUS")
    set_bonus(name, "0")
    return name


def set_bonus(helper, text):
    Path(f"{helper}_values.py").write_text(f"BONUS = {text}")


def interrupt_at(wanted):
    def progress(stage, done, total):
        if stage == wanted:
            raise KeyboardInterrupt

    return progress


@pytest.mark.own_workers
@pytest.mark.parametrize("how", IMPORTS)
def test_a_trial_does_not_resume_across_an_edit_of_what_a_reward_imports(open_toy, helper, how, caplog):
    Path("paid.py").write_text(REWARD.format(**IMPORTS[how]).replace("NAME", helper))
    options = {"task": {"reward": {"paid": 1}}, "config": {"plugins": ["paid.py"]}}
    with pytest.raises(KeyboardInterrupt):
        open_toy(**options, progress=interrupt_at("Trial: candidate")).tune("walk", **NUDGE)
    set_bonus(helper, "100.0")
    result = open_toy(**options).tune("walk", **NUDGE)
    assert not result.promoted and abs(result.trial.gain) < 100 < result.before
    assert "starts afresh" in caplog.text


@pytest.mark.own_workers
def test_workers_never_mix_two_editions_of_the_code(open_toy, helper):
    def edit(stage, done, total):
        if edits and not done:
            set_bonus(helper, edits.pop())

    Path("paid.py").write_text(REWARD.format(**IMPORTS["in a function"]).replace("NAME", helper))
    edits = ["10.0"]
    runtime = open_toy(
        task={"reward": {"paid": 1}, "horizon": 1}, config={"plugins": ["paid.py"]}, progress=edit
    )
    with pytest.raises(AgentRuntimeError, match=f"{helper}_values.py is not as it was when this run began"):
        runtime.evaluate("walk")
    first = runtime.evaluate("walk")
    set_bonus(helper, "200.00")
    second = runtime.evaluate("walk")
    assert second.mean - first.mean == pytest.approx(190)
    assert first.provenance["rewards"] != second.provenance["rewards"]


def test_a_reward_from_a_notebook_is_known_by_its_code(write_yaml, monkeypatch):
    def provenance(bonus):
        cell = ModuleType("__main__")
        monkeypatch.setitem(sys.modules, "__main__", cell)
        exec(REWARD.format(top=f"BONUS = {bonus}", inside=""), vars(cell))
        with Runtime.open(plugins=[toys, cell], workers=1) as runtime:
            runtime.add_task(toys.WALK | {"reward": {"paid": 1}})
            return runtime.evaluate("line.walk", episodes=1).provenance

    assert provenance(1) == provenance(1) != provenance(2)


@pytest.mark.own_workers
@pytest.mark.slow
def test_an_edit_of_an_environment_or_a_new_release_of_its_library_starts_a_run_afresh(
    cli, write_yaml, monkeypatch
):
    def start_library(release):
        record = Path("site-packages/physics-1.dist-info")
        record.mkdir(parents=True, exist_ok=True)
        (record / "METADATA").write_text(f"Name: physics\nVersion: {release}\n")
        Path("site-packages/physics.py").touch()

    def provenance():
        with cli.start("eval", "tilt", "--episodes", 1, "--json") as command:
            return json.loads(command.communicate()[0])["provenance"]

    start_library("1.0")
    source = """import gymnasium, physics
from gymnasium.envs.classic_control import CartPoleEnv
class Tilt(CartPoleEnv): ...
gymnasium.register("Tilt-v0", Tilt)
"""
    Path("tilt.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", ".:site-packages")
    config = {"world": "gymnasium", "backbone": "linear", "workers": 1}
    config |= {"worlds": {"gymnasium": {"imports": ["tilt"]}}, "backbones": {"linear": {"id": "CartPole-v1"}}}
    write_yaml("runtime.yaml", config)
    task = write_yaml("tilt.yaml", {"name": "tilt", "prompt": "tilt", "setup": {"id": "Tilt-v0"}})
    with cli.start("task", "add", task) as command:
        assert command.wait() == 0
    before = provenance()
    start_library("2.0")
    Path("tilt.py").write_text(f"{source}Tilt.gravity = 1\n")
    after = provenance()
    assert (before["libraries"]["physics"], after["libraries"]["physics"]) == ("1.0", "2.0")
    assert before["code"] != after["code"] and after["libraries"]["gymnasium"] == version("gymnasium")


def test_every_stored_score_says_what_made_it(open_toy):
    runtime = open_toy()
    result = runtime.tune("walk", rounds=1, episodes=16)
    assert result.provenance["libraries"]["gymnasium"] == version("gymnasium")
    assert runtime.skill("walk", 1).details["provenance"] == result.provenance
    episode = runtime.archive.of("walk")[0]
    assert (episode.provenance, episode.task_revision) == (result.provenance, 1)
