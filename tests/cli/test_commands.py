"""The command line on the real game and the bundled backbone."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from agent_runtime.media import footage, video
from small_config import SMALL

QUICK_PGT = {"rounds": 2, "episodes": 64}


def test_the_demo_improves_a_prompt_and_leaves_a_plot_and_a_video(cli, write_yaml):
    write_yaml("runtime.yaml", SMALL | {"trial": {"pairs": 96}, "optimizers": {"pgt": QUICK_PGT}})
    report = cli.text("demo")
    assert "Version 1 is now active" in report and "95% intervals" in report
    assert "skills.db eval collect_stone --split ood" in report
    assert len(Image.open("demo/curve.png").getcolors(10**6)) > 50
    frames = video.read_frames(Path("demo/before_after.mp4"))
    first = next(frames)
    assert first.shape[1] > 1.5 * first.shape[0] and sum(1 for _ in frames) > 200
    assert not Path("skills.db").exists()

    measured = cli.json(
        "--bank", "demo/skills.db", "eval", "collect_stone", "--split", "ood", "--save-plot", "a.svg"
    )
    assert (measured["version"], measured["mean"]) == (1, pytest.approx(np.mean(measured["returns"])))
    assert measured["interval"][0] < measured["mean"] < measured["interval"][1]
    assert "This evaluation (ood" in Path("a.svg").read_text()


def test_a_typical_world_is_not_the_most_flattering_one():
    returns = np.array([[0, 50], [40, 10], [19, 31], [21, 25]])  # The means are 20 and 29.
    assert list(footage.nearest_to_mean(returns)) == [2, 3, 1, 0]


def test_a_collected_clip_prompts_a_tuning_run(cli, write_yaml):
    write_yaml("runtime.yaml", SMALL | {"trial": {"pairs": 4}, "report_episodes": 4})
    assert cli.json("collect", "collect_wood", "--episodes", "4", "--save-clip", "best.mp4")["episodes"] == 4
    result = cli.json("tune", "collect_wood", "--video", "best.mp4", "--rounds", "1", "--episodes", "16")
    assert result.keys() >= {"task", "version", "before", "after", "promoted", "episodes_used"}
    assert (result["start_version"], result["candidate_version"], result["episodes_used"]) == (1, 2, 24)
    assert result["start"]["mean"] > 3


def test_skills_are_registered_moved_and_carried(cli, monkeypatch):
    def active():
        return [skill["version"] for skill in cli.json("latent", "list", "eat_cow") if skill["active"]]

    assert cli.json("latent", "list") == []
    assert cli.json("latent", "register", "eat_cow", "--prompt", "Find food")["version"] == 1
    cli.text("latent", "export", "eat_cow", "--out", "cow.safetensors")
    cli.text("latent", "promote", "eat_cow", 0)
    assert active() == [0]
    cli.text("latent", "rollback", "eat_cow")
    assert active() == [1]
    assert [entry["version"] for entry in cli.json("latent", "history", "eat_cow")] == [0, 1, 0, 1]
    monkeypatch.setenv("AGENT_RUNTIME_BANK", "other.db")
    assert active() == []
    cli.text("latent", "register", "eat_cow", "--file", "cow.safetensors")
    assert "1 active" in cli.text("latent", "list")


def test_a_shown_task_can_be_added_under_a_new_name(cli):
    Path("mine.yaml").write_text(
        cli.text("task", "show", "collect_coal").replace("name: collect", "name: mine")
    )
    assert cli.json("task", "add", "mine.yaml")["revision"] == 1
    listed = {task["name"]: task for task in cli.json("task", "list") if task["world"] == "crafter"}
    assert listed["mine_coal"]["shifted"] == listed["collect_coal"]["shifted"]
    assert len(listed) == 15


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("tune colect_wood", "Did you mean 'collect_wood'"),
        ("tune collect_wood --optimizer ptg", "Did you mean 'pgt'"),
        ("tune collect_wood --set presett=published", "Did you mean 'preset'"),
        ("tune collect_wood --set preset", "KEY=VALUE"),
        ("tune collect_wood --set learning_rate=0.1", "preset=published"),
        ("tune collect_wood --rounds 0", "rounds must be"),
        ("tune collect_wood --seed -1", "seed must be"),
        ("tune collect_wood --prompt xyzzy", "knows no word"),
        ("tune collect_wood --prompt wood --video a.mp4", "exactly one"),
        ("tune collect_wood --video missing.mp4", "Cannot read the video"),
        ("tune collect_wood --video runtime.yaml", "Cannot read the video"),
        ("tune collect_wood --save-plot curve.doc", ".png"),
        ("eval collect_wood --version 3", "collect_wood"),
        ("eval collect_wood --episodes 99999999", "episodes must be"),
        ("eval collect_wood --workers 0", "workers must be"),
        ("latent register collect_wood", "exactly one"),
        ("latent rollback collect_wood", "no skill"),
        ("latent export collect_wood --out a.pkl", ".safetensors"),
        ("latent list eat_crow", "Did you mean 'eat_cow'"),
        ("task add missing.yaml", "No such file"),
        ("bench ptg", "Did you mean 'pgt'"),
        ("pretrain --set step=3", "Did you mean 'steps'"),
        ("--config missing.yaml task list", "No such file"),
        ("--bank runtime.yaml latent list", "not a SQLite database"),
        ("--bank . latent list", "is a folder"),
        ("latent list --bank other.db", "--bank goes before the command"),
        ("eval collect_wood --config=other.yaml", "--config goes before the command"),
    ],
)
def test_bad_input_is_named_and_creates_nothing(cli, command, message):
    assert message in cli.error(*command.split())
    assert [path.name for path in Path().iterdir()] == ["runtime.yaml"]


def test_a_two_frame_episode_makes_a_prompt_that_survives_task_show(cli, write_yaml):
    setup = {"inventory": {"wood": 3}, "nearby": {"table": 1}}
    task = {"name": "quick", "prompt": "make a wood pickaxe", "metric": "success", "setup": setup}
    cli.text("task", "add", write_yaml("a.yaml", task | {"reward": {"make_wood_pickaxe": 1}}))
    cli.text("collect", "quick", "--episodes", 4, "--seed", 0, "--save-clip", "best.mp4")
    cli.text("task", "add", write_yaml("a.yaml", task | {"prompt": {"video": "best.mp4"}}))
    Path("shown.yaml").write_text(cli.text("task", "show", "quick"))
    assert cli.json("task", "add", "shown.yaml")["revision"] == 2


def test_a_task_with_no_reward_is_labelled_shown_and_tuned(cli, write_yaml):
    cli.text("task", "add", write_yaml("a.yaml", {"name": "roam", "prompt": "explore", "horizon": 30}))
    cli.text("collect", "roam", "--episodes", 4, "--per-start", 2)
    first, second, *_ = cli.json("episode", "list", "roam")
    cli.text("label", "add", first["id"], "Better", second["id"])
    cli.text("label", "export", "roam", "--out", "labels.csv")
    cli.text("label", "remove", 1)
    assert cli.json("label", "import", "roam", "labels.csv") == {"labels": 1}
    [suggested] = cli.json("label", "suggest", "roam")
    assert {*suggested.values()}.isdisjoint({first["id"], second["id"]})
    assert cli.json("label", "check", "roam")["labels"] == 1
    assert "blind trial 1" in cli.text("tune", "roam", "--from", "labels", "--rounds", 1)
    cli.text("episode", "export", first["id"], "--out", "shown.npz")
    [shown] = cli.json("demonstration", "import", "roam", "shown.npz")
    cli.text("demonstration", "remove", shown["id"])
    assert cli.json("demonstration", "list", "roam") == []
    assert "no reward" in cli.error("task", "keep-improving", "roam")
    cli.text("task", "keep-improving", "eat_cow", "--budget", 999)
    assert "improving, 0 of 999" in cli.text("task", "show", "eat_cow")
