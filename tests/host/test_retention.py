from pathlib import Path

import numpy as np
import pytest

import toys
from agent_runtime.retention import Retention


def stored_bytes():
    return sum(file.stat().st_size for file in Path("skills.db.files/episodes").rglob("*.zst"))


def test_the_oldest_episodes_go_until_the_rest_fit(open_toy):
    runtime = open_toy()
    for _ in range(3):
        runtime.collect("walk", episodes=10)
    limit = stored_bytes() * 0.5
    Retention(runtime.workbench.bank, limit / 1e6).enforce()
    assert sorted(episode.id for episode in runtime.episodes("walk")) == list(range(21, 31))
    assert 0 < stored_bytes() <= limit


def test_what_people_gave_or_must_still_judge_is_never_dropped(open_toy):
    runtime = open_toy()
    runtime.collect("walk", episodes=10)
    runtime.labels.add(1, "good")
    runtime.labels.add(2, "better", 3)
    runtime.demonstrations.add("walk", np.zeros((3, 2)), np.ones(2))
    settings = {"latent": toys.GO_RIGHT.tolist()}
    trial = runtime.tune("walk", optimizer="given", settings=settings, judge="person").blind_trial
    retention = Retention(runtime.workbench.bank, 0)
    retention.enforce()
    assert toys.judge_by(runtime, trial, toys.rightward).state == "won"
    retention.enforce()
    assert sorted(episode.id for episode in runtime.episodes("walk")) == [1, 2, 3]
    assert len(list(Path("skills.db.files/episodes").rglob("*.zst"))) == 3
    assert len(runtime.archive.load(runtime.demonstrations.of("walk")[0])) == 2


def test_a_run_keeps_its_episodes_while_it_lives_and_starts_afresh_without_them(open_toy):
    kept = []

    def sweep_then_stop(stage, done, total):
        if stage == "Round 2 of 2" and done == total and not kept:
            Retention(runtime.workbench.bank, 0).enforce()
            kept.extend(runtime.episodes("walk"))
            raise KeyboardInterrupt

    runtime = open_toy(progress=sweep_then_stop)
    with pytest.raises(KeyboardInterrupt):
        runtime.tune("walk", rounds=2, episodes=16)
    Retention(runtime.workbench.bank, 0).enforce()
    assert (len(kept), stored_bytes()) == (32, 0)
    assert runtime.tune("walk", rounds=2, episodes=16).training_episodes == 32
