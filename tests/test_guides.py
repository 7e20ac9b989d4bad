"""Follows the tutorial and the how-to: each block that names a file is saved, and each command is run."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from agent_runtime.media import video

ROOT = Path(__file__).parents[1]


def sections(guide):
    """By heading: the files, and the arguments of each `agent-runtime` command."""
    found = {}
    for section in (ROOT / "docs" / guide).read_text().split("\n## ")[1:]:
        blocks = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
        files = dict(
            named.groups() for block in blocks if (named := re.match(r"# (\S+\.\w+)\n(.*)", block, re.DOTALL))
        )
        lines = [line for block in blocks for line in block.splitlines() if line.startswith("agent-runtime ")]
        found[section.partition("\n")[0]] = files, [shlex.split(line, comments=True)[1:] for line in lines]
    return found


def follow(cli, section, *smaller):
    files, commands = section
    for name, text in files.items():
        Path(name).write_text(text)
    return [
        cli.text(*command, *(smaller if command[0] in ("tune", "compare") else ())) for command in commands
    ]


def test_the_tutorial_compares_the_example_from_a_single_file(cli):
    steps = sections("tutorial.md")
    example = (ROOT / "plugins/example/hinge.py").read_text()
    assert steps["Write the objective"][0]["hinge.py"] == example and len(example.splitlines()) < 40
    [settings] = follow(cli, steps["Write the objective"])
    assert "The lead that is enough" in settings
    assert "The lead that is enough" in cli.text("tune", "--optimizer=hinge", "--help")
    [table] = follow(
        cli, steps["Compare it"], "--episodes", 8, "--eval-episodes", 2, "--seeds", 1, "--workers", 1
    )
    assert "hinge:lora" in table and Path("comparison/comparison.csv").exists()


def test_the_example_installs_and_passes_its_own_test(tmp_path):
    example = ROOT / "plugins/example"
    files = sections("tutorial.md")
    for name in ("pyproject.toml", "test_hinge.py"):
        assert [found[name] for found, _ in files.values() if name in found] == [(example / name).read_text()]
    install = ["pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--target", ".", example]
    subprocess.run([sys.executable, "-m", *install], check=True)
    test = (example / "test_hinge.py").read_text()
    listing = "from agent_runtime import Runtime\nprint(Runtime.open().plugins('hinge'))"
    shown = subprocess.check_output(
        [sys.executable, "-c", f"{test}\ntest_it_conforms()\n{listing}"], text=True
    )
    assert "source='hinge'" in shown and "error=None" in shown


def test_a_stable_baselines_policy_is_tuned_filmed_and_exported(cli):
    """A briefly trained policy stands in for the zoo's."""
    from stable_baselines3 import SAC
    from stable_baselines3.common.vec_env import DummyVecEnv

    model = SAC("MlpPolicy", "Hopper-v5", batch_size=32, policy_kwargs={"net_arch": [16, 16]}, seed=0)
    # Like a policy that is fully trained, it explores little, and it is strong enough to waste effort.
    model.actor.log_std.bias.data -= 2
    model.actor.mu.bias.data -= 0.5
    model.learn(150).save("Hopper-v3.zip")
    files, commands = sections("first-hour.md")["Tune your own policy"]
    files["runtime.yaml"] += "trial: {pairs: 16}\nreport_episodes: 20\nworkers: 1\n"
    _, tuned, *_ = follow(cli, (files, commands), "--rounds", 2, "--episodes", 64)
    assert "Version 1 is now active" in tuned and "reward_ctrl" in tuned
    frames = list(video.read_frames(Path("thrifty.mp4")))
    assert np.abs(frames[0][60:].astype(int) - frames[10][60:]).mean() > 0.1
    result = cli.json("eval", "thrifty")
    plain = runpy.run_path("check.py")
    exported = SAC.load("thrifty.zip")
    returns = []
    for seed in result["seeds"][:3]:
        env = DummyVecEnv([lambda: plain["env"]])
        env.seed(seed)
        returns.append(plain["evaluate_policy"](exported, env, n_eval_episodes=1)[0])
    assert returns == pytest.approx(result["returns"][:3], rel=1e-3)


@pytest.mark.parametrize("heading", ["A Gymnasium environment", "A reward function", "A torch module"])
def test_each_how_to_ends_with_a_better_skill(cli, heading):
    guide = sections("bring-your-own.md")
    follow(cli, guide[heading], "--rounds", 4, "--episodes", 128, "--workers", 1)
    active = [skill for skill in cli.json("latent", "list") if skill["active"]]
    assert [skill["origin"] for skill in active] == ["tuned"]


def test_the_generated_tables_are_current():
    pages = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()
    assert [page.name for page, text in pages.items() if page.read_text() != text] == [], "Run `make docs`."


def test_every_link_within_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles], (
                    page.name
                )
