import itertools
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import toys
from agent_runtime import AgentRuntimeError, BankError, Runtime
from agent_runtime.rollouts.policy_params import PolicyParams
from killing import was_killed
from latent_store import CopiedFrom
from toys import GO_LEFT, GO_RIGHT, WALK

WEIGHTS = {"out": np.eye(3, dtype=np.float32)}


@pytest.fixture
def giver(open_toy):
    """`set.zip` holds `walk`, with a note and a score, and `lean`, with weights and a prompt file."""
    runtime = open_toy("giver.db")
    runtime.register("walk", latent=GO_RIGHT)
    runtime.note("walk", 1, " Straight on. ")
    runtime.evaluate("walk", episodes=2)
    np.save("lean.npy", GO_RIGHT / 9)
    runtime.add_task(WALK | {"name": "lean", "prompt": {"latent": "lean.npy"}})
    Path("lean.npy").unlink()
    lean = runtime.task_library.bound("lean", None)
    file = PolicyParams(GO_LEFT, None, WEIGHTS).store_weights(runtime.bank.files)
    with runtime.bank.write() as transaction:
        transaction.skills.add(lean.lineage, GO_LEFT, lean.revision.id, "tuned", "", weights_file=file)
    runtime.promote("lean", 1)
    runtime.export_skills("set.zip")
    return runtime


def outcomes(report):
    return {task.task.removeprefix("line."): task.action for task in report.tasks}


def rezipped(change=lambda manifest: None, folder="", without=""):
    with zipfile.ZipFile("set.zip") as old, zipfile.ZipFile("other.zip", "w") as new:
        manifest = json.loads(old.read("skills.json"))
        change(manifest)
        new.writestr(f"{folder}skills.json", json.dumps(manifest))
        for name in old.namelist():
            if name != "skills.json" and not (without and name.startswith(without)):
                new.writestr(folder + name, old.read(name))
    return "other.zip"


def test_a_set_arrives_whole_and_says_where_it_came_from(giver, open_toy, location):
    taker = open_toy(location)
    assert outcomes(taker.import_skills("set.zip", dry_run=True)) == {"lean": "added", "walk": "added"}
    assert len(taker.skills()) == 1
    taker.import_skills("set.zip")
    walk = taker.skill("walk")
    assert (walk.origin, walk.copied_from) == ("imported", CopiedFrom("line.walk", 1, "set.zip"))
    assert (walk.note, walk.score) == ("Straight on.", giver.skill("walk").score)
    assert taker.skill("lean", 0).latent.tobytes() == (GO_RIGHT / 9).tobytes()
    for task in ("walk", "lean"):
        assert taker.evaluate(task, episodes=2).returns == giver.evaluate(task, episodes=2).returns
    np.testing.assert_equal(PolicyParams.of(taker.skill("lean"), taker.bank.files).weights, WEIGHTS)
    assert taker.check_bank().faults == []

    taker.rollback("walk")
    assert set(outcomes(taker.import_skills(rezipped(folder="set/"))).values()) == {"unchanged"}
    assert len(taker.skills()) == 4 and taker.skill("walk").version == 0


def test_tasks_arrive_under_other_names(giver):
    report = giver.import_skills("set.zip", rename={"Walk": "line.march"}, prefix="anna_")
    assert outcomes(report) == {"anna_lean": "added", "march": "added"}
    assert giver.skill("march").copied_from.task == "line.walk"
    for rename, cause in [
        ({"wlak": "x"}, "Did you mean 'walk'"),
        ({"walk": "a b"}, "letters"),
        ({"walk": "lean"}, "both"),
    ]:
        with pytest.raises(AgentRuntimeError, match=cause):
            giver.import_skills("set.zip", rename=rename)


@pytest.mark.parametrize("horizon", [10, 5])
def test_a_clash_is_refused_or_resolved_by_the_choice(giver, open_toy, dump, horizon):
    taker = open_toy(task={"horizon": horizon})
    taker.register("walk", latent=GO_LEFT)
    before = dump()
    with pytest.raises(BankError, match="active skill of its own" if horizon == 10 else "another horizon"):
        taker.import_skills("set.zip")
    assert dump() == before and not taker.bank.files.names()

    assert outcomes(taker.import_skills("set.zip", on_clash="skip")) == {"lean": "added", "walk": "skipped"}
    assert len(taker.skills("walk")) == 2
    assert outcomes(taker.import_skills("set.zip", on_clash="keep"))["walk"] == "kept"
    assert [skill.active for skill in taker.skills("walk")] == [False, True, False]
    assert taker.task("walk").task.horizon == horizon
    assert (taker.skill("walk", 2).score is None) == (horizon == 5)
    assert outcomes(taker.import_skills("set.zip", on_clash="replace"))["walk"] == "replaced"
    assert (taker.task("walk").task.horizon, taker.skill("walk").version) == (10, 2)
    assert taker.rollback("walk").latent.tobytes() == GO_LEFT.tobytes()

    taker.remove_task("lean")
    with pytest.raises(BankError, match="removed task has its name"):
        taker.import_skills("set.zip")


def test_versions_are_chosen_and_a_loser_stays_inactive(giver, open_toy):
    giver.rollback("walk")
    assert [skill.version for skill in giver.export_skills("all.zip", "walk", all_versions=True)] == [0, 1]
    assert [skill.version for skill in giver.export_skills("one.zip", ["walk@1"])] == [1]
    for file, active in (("all.zip", 0), ("one.zip", 1)):
        taker = open_toy(f"{file}.db")
        taker.import_skills(file)
        assert len(taker.skills()) == 2 and taker.skill("walk").version == active
    with pytest.raises(BankError, match="no version 9"):
        giver.export_skills("none.zip", "walk@9")
    assert not Path("none.zip").exists()


def test_a_backbone_is_found_by_its_fingerprint(giver, open_toy):
    giver.add_task(WALK | {"name": "named", "backbone": "toy"})
    giver.register("named", latent=GO_RIGHT)
    giver.export_skills("set.zip", "named")
    taker = open_toy(config={"backbones": {"toy": {"seed": 1}, "old": {"plugin": "toy"}}})
    with pytest.raises(AgentRuntimeError, match="--backbone"):
        taker.import_skills("set.zip")
    with pytest.raises(AgentRuntimeError, match="No skill"):
        taker.import_skills("set.zip", backbone="toy")
    taker.import_skills("set.zip", backbone="old")
    assert (taker.skill("named").backbone, taker.skill("named").version) == ("old", 1)


def test_a_faulty_set_is_refused_and_nothing_is_stored(giver):
    def defined(**keys):
        return lambda manifest: manifest["tasks"][-1]["definition"].update(keys)

    np.save("local.npy", GO_RIGHT)
    Path("cut.zip").write_bytes(Path("set.zip").read_bytes()[:-30])
    with Runtime.open("new.db", plugins=[toys]) as taker:
        for file, cause in [
            (lambda: "absent.zip", "No such file"),
            (lambda: "cut.zip", "Cannot read"),
            (lambda: "local.npy", "latent register"),
            (lambda: rezipped(without="skills/line.walk"), "lacks its file"),
            (
                lambda: rezipped(defined(prompt={"latent": str(Path("local.npy").absolute())})),
                "lacks its file",
            ),
            (lambda: rezipped(defined(reward={"rihgt": 1})), "Did you mean 'right'"),
            (lambda: rezipped(lambda manifest: manifest.update(format="next")), "Upgrade"),
            (lambda: rezipped(lambda manifest: manifest.pop("tasks")), "'tasks' is missing"),
        ]:
            with pytest.raises(AgentRuntimeError, match=cause):
                taker.import_skills(file())
    assert not list(Path().glob("new.db*"))


def test_an_import_that_is_killed_midway_stores_all_or_nothing(giver, open_toy, location, bank_copy):
    taker = open_toy(location)
    taker.register("walk", latent=GO_LEFT)
    taker.close()
    giver.close()

    def opened():
        return Runtime.open(copy, plugins=[toys])

    for moment in itertools.count(1, 3):
        copy = bank_copy(str(moment))
        is_killed = was_killed(lambda: opened().import_skills("set.zip", on_clash="replace"), moment)
        with opened() as after:
            assert after.check_bank().faults == []
            assert after.skill("walk", 1).latent.tobytes() == GO_LEFT.tobytes()
            assert (len(after.skills()), after.skill("walk").version) == ((2, 1) if is_killed else (5, 2))
            after.import_skills("set.zip", on_clash="replace")
            assert len(after.skills()) == 5
        if not is_killed:
            break
    assert moment > 10


def test_the_commands_share_score_and_search(cli, write_yaml):
    for name in ("stroll", "roam"):
        task = {"name": name, "prompt": "explore", "horizon": 3, "reward": {"collect_wood": 1}}
        cli.text("task", "add", write_yaml("t.yaml", task))
    cli.text("latent", "register", "stroll", "--prompt", "collect wood")
    cli.text("latent", "note", "stroll", 1, "Likes trees.")
    assert cli.json("eval", "roam", "--skill", "stroll@1", "--episodes", 2)["skill"] == "crafter.stroll"
    found = cli.json("latent", "search", "roam", "--episodes", 16)
    assert {(row["task"], row["version"]) for row in found} == {("crafter.roam", 0), ("crafter.stroll", 1)}
    assert all(row.keys() >= {"mean", "interval"} for row in found)
    assert "Used 16 episodes" in cli.text("latent", "search", "roam", "--episodes", 16)
    cli.text("eval", "stroll", "--episodes", 2)
    assert "1 skill of 1 task" in cli.text("bank", "export", "stroll", "--out", "set.zip")
    assert "OLD=NEW" in cli.error("bank", "import", "set.zip", "--rename", "stroll")
    assert "added" in cli.text("bank", "import", "set.zip", "--rename", "stroll=amble", "--on-clash", "skip")
    listed = cli.text("latent", "list", "amble")
    assert all(part in listed for part in ("crafter.stroll@1 in set.zip", "Likes trees.", ", revision 1"))
    cli.text("latent", "export", "amble", "--out", "amble.safetensors")
    registered = cli.json("latent", "register", "roam", "--file", "amble.safetensors")
    assert registered["copied_from"] == {"task": "crafter.amble", "version": 1, "file": "amble.safetensors"}
    assert registered["note"] == "Likes trees."
