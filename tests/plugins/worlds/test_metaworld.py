"""The real package, and the bundled backbone."""

from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("metaworld", reason="Meta-World needs Python 3.13 or older.")

from agent_runtime import AgentRuntimeError, Runtime
from agent_runtime.media import video
from agent_runtime.testing import check_backbone, check_world
from agent_runtime_plugins.backbones.metaworld_small import pretraining
from agent_runtime_plugins.backbones.metaworld_small.backbone import MetaWorldSmall
from agent_runtime_plugins.worlds.metaworld import behaviours, names, world
from agent_runtime_plugins.worlds.metaworld.env import Arm


@pytest.fixture
def runtime(write_yaml):
    write_yaml(
        "runtime.yaml", {"world": "metaworld", "workers": 1, "trial": {"pairs": 4}, "report_episodes": 4}
    )
    with Runtime.open() as opened:
        yield opened


def test_the_world_and_its_backbone_conform():
    from metaworld.env_dict import ALL_V3_ENVIRONMENTS

    assert {f"{name}-v3" for name in names.ENVIRONMENTS} == set(ALL_V3_ENVIRONMENTS)
    check_world(world.MetaWorld, {"env": "Dial_Turn-v3"})
    check_backbone(MetaWorldSmall, [Arm("reach").reset(seed=seed)[0] for seed in range(3)], "turn the dial")


@pytest.mark.parametrize(
    "name", [path.stem.replace("_", "-") for path in world.MetaWorld().builtin_tasks().values()]
)
def test_a_seed_decides_the_layout_and_the_expert_sees_the_goal(name):
    env = Arm(name)
    expert = behaviours.expert(name)
    other = env.reset(seed=2)[0]
    first = env.reset(seed=1)[0]
    observation = first
    successes = 0
    for _ in range(120):
        observation, *_, info = env.step(expert(observation))
        successes += info["events"].get("success", 0)
    assert successes and observation[names.GOAL] == pytest.approx(first[names.GOAL], abs=0.02)
    assert np.array_equal(env.reset(seed=1)[0], first) and not np.array_equal(first, other)


@pytest.mark.parametrize("name", ["dial-turn", "drawer-open", "lever-pull", "window-open"])
def test_an_episode_is_as_the_packages_own_task_of_that_layout(name):
    from metaworld import _encode_task

    ours = Arm(name)
    theirs = Arm(name)._env
    first = ours.reset(seed=3)[0]
    layout = {"rand_vec": ours._env._last_rand_vec, "env_cls": type(theirs), "partially_observable": False}
    theirs.set_task(_encode_task(f"{name}-v3", layout))
    assert first == pytest.approx(theirs.reset()[0], abs=1e-6)
    for action in np.random.default_rng(0).uniform(-1, 1, (3, 4)):
        assert np.append(*ours.step(action)[:2]) == pytest.approx(
            np.append(*theirs.step(action)[:2]), abs=1e-6
        )


def test_text_and_a_demonstration_both_prompt_the_backbone(runtime):
    assert runtime.collect("drawer_open", episodes=2).mean == 1
    runtime.archive.save(runtime.archive.get(1), "shown.npz")
    runtime.register("drawer_open", prompt="reach the goal")
    runtime.register("drawer_open", demonstration="shown.npz")
    runtime.add_task(
        {"name": "short", "prompt": {"demonstration": "shown.npz"}, "setup": {"env": "drawer-open"}}
    )
    assert np.array_equal(runtime.skill("short").latent, runtime.skill("drawer_open").latent)
    assert [runtime.evaluate("drawer_open", version=version, episodes=2).mean for version in (1, 2)] == [0, 1]


@pytest.mark.parametrize(
    ("name", "share", "takes_turns"), [("sweep", 1 / 2, True), ("dial-turn", 1 / 4, False)]
)
def test_the_recipe_mixes_its_behaviours_as_documented(monkeypatch, name, share, takes_turns):
    monkeypatch.setattr(behaviours, "NOISE", 0)
    monkeypatch.setattr(behaviours, "expert", lambda _: lambda seen: seen[names.THING].take([0, 1, 2, 2]))
    acts = [behaviours.drawn(name, np.random.default_rng(seed)) for seed in range(400)]
    actions = np.array([[act(np.zeros(names.OBSERVATION_SIZE)) for _ in range(100)] for act in acts])
    is_expert = (actions == 0).all(-1)
    is_misled = ~is_expert & (actions[..., 2] == actions[..., 3])
    assert is_expert.mean() == pytest.approx(share, abs=0.06)
    assert is_misled.sum() / (~is_expert).sum() == pytest.approx(0.85, abs=0.06)
    assert actions[is_misled].mean(0)[:3] == pytest.approx([0.1, -0.1, 0.05], abs=0.015)
    assert np.diff(is_expert).any() == takes_turns


def test_scripted_play_ends_at_the_recipes_horizon(runtime):
    runtime.collect("drawer_open", episodes=2, scripted=True, seed=0)
    kept = map(runtime.archive.load, runtime.archive.of("drawer_open", source="dataset"))
    assert [(len(episode), episode.terminated) for episode in kept] == [(200, False)] * 2


def test_scripted_play_is_kept_whole_and_feeds_both_kinds_of_optimizer(runtime, monkeypatch):
    task = runtime.task("dial_turn").task.definition() | {"name": "brief", "horizon": 30}
    runtime.add_task(task | {"reward": {"reward": 1}, "metric": "mean", "teacher": None})
    result = runtime.collect("brief", episodes=6, scripted=True, seed=0)
    kept = runtime.archive.of("brief", source="dataset")
    assert result.scripted and [(episode.steps, episode.version) for episode in kept] == [(30, None)] * 6
    runtime.archive.save(kept[0], "part.mp4", 5, 10)
    frames = list(video.read_frames(Path("part.mp4")))
    assert len(frames) == 11 and frames[0].std() > 5
    assert runtime.tune("brief", rounds=1, episodes=8).trial.pairs == 4
    monkeypatch.setattr(world, "_installed", lambda: "none")
    result = runtime.tune(
        "brief", optimizer="appo", rounds=1, settings={"steps": 8, "labels": 20, "reward_epochs": 2}
    )
    assert result.untried and "pip install" in result.reason and result.rounds[0].metrics["kl"] > 0
    with pytest.raises(AgentRuntimeError, match="pip install"):
        runtime.evaluate("brief")


def test_pretraining_resumes_to_the_same_weights(runtime, monkeypatch):
    monkeypatch.setattr(pretraining, "CHECKPOINT_STEPS", 6)
    tiny = {"environments": ["reach", "drawer_open"], "episodes": 2, "steps": 10}
    unbroken = runtime.pretrain("work", settings=tiny).read_bytes()
    resumed = runtime.pretrain("work", settings=tiny)
    assert resumed.read_bytes() == unbroken
    assert (
        MetaWorldSmall(MetaWorldSmall.Settings(weights=resumed)).fingerprint != MetaWorldSmall().fingerprint
    )


@pytest.mark.slow
def test_a_benchmark_reports_progress_from_before_its_first_cell():
    reports = []
    settings = {"tasks": ["drawer_open"], "rounds": 1, "episodes": 2, "scored": 2, "horizon": 5}
    with Runtime.open(workers=1, progress=lambda *report: reports.append(report)) as runtime:
        for _ in range(2):
            runtime.bench("robot", "bench", settings=settings)
    assert [counts for stage, *counts in reports if stage == "Measuring cells"] == [[0, 1], [1, 1]]


@pytest.mark.slow
def test_the_benchmarks_run(cli):
    figures = cli.json("bench", "offline", "--set", "preset=quick", "--set", "methods=[appo]")
    assert figures["rows"][0].keys() >= {"oracle", "zero-reward", "appo"} and list(figures["lambdas"]) == [
        "0",
        "0.03",
    ]
    [row] = cli.json("bench", "appo-speed", "--set", "steps=1", "--set", "sizes=[[2, 8]]")["rows"]
    assert row["ratio"] == row["plain"] / row["ours"]
    small = ("--set", "episodes=2", "--set", "scored=2")
    assert "drawer_open" in cli.text(
        "bench", "robot", *small, "--set", "tasks=[drawer_open]", "--set", "rounds=1"
    )
    appo = "appo={steps: 10, labels: 20, reward_epochs: 1}"
    assert "collect_wood" in cli.text(
        "bench", "stored", *small, "--set", "tasks=[collect_wood]", "--set", appo
    )
