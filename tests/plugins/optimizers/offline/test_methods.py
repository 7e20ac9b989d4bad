"""Offline optimizers, from the bank's episodes to a skill."""

from pathlib import Path

import numpy as np
import pytest

import toys
from agent_runtime import AgentRuntimeError
from agent_runtime.rollouts import episode_files

TINY = {"steps": 200, "width": 16, "batch_size": 64, "segment": 3, "segment_pairs": 8, "labels": 100}
TINY |= {"reward_epochs": 40, "reward_width": 16, "lr": 0.003, "actor_rate": 0.02, "target_rate": 0.05}


@pytest.fixture
def logged(open_toy):
    runtime = open_toy()
    runtime.collect("walk", episodes=40, seed=0)
    return runtime


@pytest.mark.parametrize(
    ("name", "train"),
    [
        ("appo", None),
        ("mr", None),
        *((name, "policy") for name in ("appo", "mr", "pt", "dppo", "ipl", "oracle")),
    ],
)
def test_it_improves_a_skill_from_kept_episodes_alone(logged, name, train):
    result = logged.tune("walk", optimizer=name, train=train, settings=TINY, rounds=2, watch=4)
    assert result.promoted and result.after > result.before + 1.5
    assert (result.source, result.training_episodes, len(logged.archive.of("walk"))) == ("stored", 0, 40)
    assert (
        bool(logged.skill("walk").weights_file) == bool(train) and "watched_score" in result.rounds[0].metrics
    )


def test_the_control_stays_near_the_behaviour(logged):
    result = logged.tune("walk", optimizer="zero-reward", train="policy", settings=TINY, rounds=1)
    assert result.candidate.mean == pytest.approx(result.before, abs=1)


@pytest.mark.parametrize("train", ["latent", "policy"])
def test_a_resumed_run_equals_an_unbroken_one(open_toy, train):
    def stop(stage, done, total):
        if stage == "Round 2 of 2: Training":
            raise KeyboardInterrupt

    options = {
        "optimizer": "appo",
        "train": train,
        "settings": TINY | {"steps": 20},
        "rounds": 2,
        "judge": "none",
    }
    stages = []
    broken = open_toy("a.db", progress=stop)
    unbroken = open_toy("b.db")
    for runtime in (broken, unbroken):
        runtime.collect("walk", episodes=8, seed=0)
    with pytest.raises(KeyboardInterrupt):
        broken.tune("walk", **options)
    resumed = open_toy("a.db", progress=lambda stage, *_: stages.append(stage))
    assert resumed.tune("walk", **options) == unbroken.tune("walk", **options)
    first, second = (runtime.skill("walk", 1) for runtime in (resumed, unbroken))
    assert np.array_equal(first.latent, second.latent) and first.weights_file == second.weights_file
    assert all(stage.startswith("Round 2") and "labels" not in stage for stage in stages)


def test_a_whole_policy_travels_and_is_not_taken_for_a_latent(logged, open_toy):
    logged.tune("walk", optimizer="oracle", train="policy", settings=TINY, rounds=1)
    logged.export("walk", "walk.safetensors")
    other = open_toy("other.db")
    other.register("walk", file="walk.safetensors")
    assert (
        other.evaluate("walk").returns
        == logged.evaluate("walk").returns
        != other.evaluate("walk", version=0).returns
    )
    with pytest.raises(AgentRuntimeError, match="a policy of its own, which 'pgt' cannot tune"):
        logged.tune("walk")
    version = logged.tune("walk", optimizer="mr", settings=TINY | {"steps": 4}, rounds=1).candidate_version
    assert logged.skill("walk", version).weights_file is None


def test_peoples_segments_outweigh_the_reward_and_survive_a_file(logged):
    actions = {episode.id: episode.actions for episode in logged.episodes("walk")}

    def stays(episode, start):
        return (actions[episode][start : start + 3] == toys.STAY).sum()

    for pair in logged.labels.segment_pairs("walk", 150, 3):
        first = stays(pair["episode"], pair["segment_start"])
        second = stays(pair["other"], pair["other_start"])
        logged.labels.add(label="tie" if first == second else "better" if first > second else "worse", **pair)
    before = [(label.episode, label.other_start, label.label) for label in logged.labels.of("walk")]
    logged.labels.export_file("walk", "labels.csv")
    logged.labels.import_file("walk", "labels.csv")
    assert [(label.episode, label.other_start, label.label) for label in logged.labels.of("walk")] == before
    result = logged.tune("walk", optimizer="appo", source="labels", settings=TINY, rounds=1, judge="none")
    assert result.rounds[0].pairs == len(before) and result.untried
    assert logged.evaluate("walk", version=1).mean < 1.5 < logged.evaluate("walk").mean
    with pytest.raises(AgentRuntimeError, match="only offline optimizers"):
        logged.tune("walk", source="labels", settings={"preset": "pairwise"})
    modelled = logged.tune("walk", source="labels", judge="none")
    assert modelled.reward_model.labels > 100
    assert np.abs(logged.skill("walk", modelled.candidate_version).latent).max() < 200


@pytest.mark.parametrize("source", ["labels", "demos"])
@pytest.mark.parametrize("name", ["appo", "pt"])
def test_whole_episodes_teach_too(logged, name, source):
    episodes = sorted(logged.episodes("walk"), key=toys.rightward)
    for worse, better in zip(episodes[:12], episodes[-12:], strict=True):
        logged.labels.add(better.id, "better", worse.id)
    logged.demonstrations.add("walk", episodes[-1].observations(), np.full(len(episodes[-1]), toys.RIGHT))
    assert logged.tune("walk", optimizer=name, source=source, settings=TINY, rounds=1).promoted


def test_others_can_learn_from_kept_episodes_and_all_can_be_compared(logged):
    assert logged.tune("walk", source="stored", rounds=2).promoted
    settings = {f"appo.{key}": value for key, value in TINY.items()}
    for source in ("stored", "reward"):
        result = logged.compare(
            "walk", "appo,pgt", settings=settings, source=source, seeds=1, rounds=2, episodes=32
        )
        assert all(score.gain > 0 for score in result.scores)


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ({"reward": {"never": 1}}, {}, "All 100 labels tie"),
        ({"teacher": {"tie": 1}}, {}, "All 100 labels tie"),
        ({}, {"segment": 11}, "11 steps are longer than any episode. The longest has 10"),
    ],
)
def test_what_cannot_be_learnt_from_is_refused(open_toy, task, settings, message):
    runtime = open_toy(task=task)
    with pytest.raises(AgentRuntimeError, match="keeps no episodes"):
        runtime.tune("walk", optimizer="appo")
    runtime.collect("walk", episodes=8)
    with pytest.raises(AgentRuntimeError, match=message):
        runtime.tune("walk", optimizer="appo", settings=TINY | settings)
    assert len(runtime.skills("walk")) == 1


def test_an_episode_that_is_not_finite_is_named(logged):
    stored = logged.archive.get(7)
    steps = logged.archive.steps(stored)
    packed = episode_files.pack(steps["observations"] * np.nan, steps["actions"], steps["rewards"], [])
    Path("skills.db.files", stored.file).write_bytes(packed)
    with pytest.raises(AgentRuntimeError, match="Episode 7 holds NaN or infinity in its observations"):
        logged.tune("walk", optimizer="appo", settings=TINY)


def test_segment_labels_are_checked_and_replace_their_mirror_image(logged):
    whole = next(episode for episode in logged.archive.of("walk") if not episode.terminated).id
    cut = {"segment_start": 0, "other_start": 4, "segment_steps": 3}
    logged.labels.add(whole, "better", whole, **cut)
    logged.labels.add(whole, "tie", whole, **cut | {"segment_start": 4, "other_start": 0})
    assert [label.label for label in logged.labels.of("walk")] == ["tie"]
    with pytest.raises(AgentRuntimeError, match="they all tie"):
        logged.tune("walk", optimizer="appo", source="labels")
    for change, message in (
        ({"other_start": 8}, "needs 11"),
        ({"other_start": None}, "all of"),
        ({"other_start": 0}, "different"),
    ):
        with pytest.raises(AgentRuntimeError, match=message):
            logged.labels.add(whole, "better", whole, **cut | change)
