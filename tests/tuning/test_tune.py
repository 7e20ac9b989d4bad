import sqlite3
from contextlib import closing

import numpy as np
import pytest
import torch

import toys
from agent_runtime import AgentRuntimeError
from agent_runtime.contracts import Candidate, Optimizer, Schedule

RIGHT = {"optimizer": "given", "settings": {"latent": toys.GO_RIGHT.tolist()}}
LEFT = {"optimizer": "given", "settings": {"latent": toys.GO_LEFT.tolist()}}


def optimizer_that(improve, schedule=None):
    attributes = {
        "name": "mine",
        "improve": lambda self, this_round: improve(this_round),
        "schedule": lambda self, task, world: schedule or Schedule(2, 4),
    }
    return toys.plugin_of(optimizers=[type("Mine", (Optimizer,), attributes)])


def seeds_of(batch_name):
    query = "SELECT seed FROM episodes JOIN batches ON batches.id = batch_id WHERE name LIKE ?"
    with closing(sqlite3.connect("skills.db")) as connection:
        return [seed for (seed,) in connection.execute(query, [batch_name])]


@pytest.mark.parametrize("preset", ["pairwise", "published"])
@pytest.mark.parametrize("repeatable", [True, False])
def test_pgt_improves_a_skill(open_toy, preset, repeatable):
    runtime = open_toy(config={"worlds": {"line": {"repeatable": repeatable}}})
    result = runtime.tune("walk", settings={"preset": preset}, rounds=3, episodes=64)
    assert (result.promoted, result.version) == (True, 1)
    assert result.after > result.before + 2
    assert (result.training_episodes, result.episodes_used) == (192, 192 + 2 * 32)
    first = result.rounds[0].metrics
    assert first["held_out_accuracy"] > 0.8 and first["held_out_margin"] > 0 and first["kl"] > 0
    assert runtime.evaluate("walk").mean == result.after
    assert runtime.evaluate("walk", version=0).mean == result.before
    assert (len(set(seeds_of("Round%"))) < 192) == (repeatable and preset == "pairwise")


def test_a_worse_candidate_is_kept_inactive_with_the_reason(open_toy):
    runtime = open_toy()
    result = runtime.tune("walk", **LEFT)
    assert (result.promoted, result.version, result.after, result.gain) == (False, 0, result.before, 0)
    prompt, candidate = runtime.skills("walk")
    assert prompt.active and not candidate.active
    assert "did not beat version 0" in candidate.reason
    assert np.array_equal(candidate.latent, toys.GO_LEFT)


def test_a_new_prompt_must_beat_the_active_skill_too(open_toy):
    runtime = open_toy()
    runtime.tune("walk", **RIGHT)
    result = runtime.tune("walk", prompt="stroll", rounds=1, episodes=32)
    assert (result.start_version, result.candidate_version, result.version) == (2, 3, 1)
    assert result.start.mean < result.candidate.mean < result.before == 10
    assert runtime.skill("walk", 3).parent == 2


def test_training_trial_and_report_seeds_are_disjoint_and_trial_seeds_are_used_once(open_toy):
    runtime = open_toy()
    for _ in range(3):
        runtime.tune("walk", **LEFT)
    training, trial, report = (seeds_of(name) for name in ("Round%", "Trial: candidate", "Measuring%"))
    assert len(set(trial)) == len(trial) == 3 * 32
    assert sorted(seeds_of("Trial: active skill")) == sorted(trial)
    assert len({*training, *trial, *report}) == sum(len(set(part)) for part in (training, trial, report))


def test_tied_rewards_give_no_labels_and_no_skill(open_toy, caplog):
    runtime = open_toy(task={"reward": {"never": 1}})
    result = runtime.tune("walk", rounds=2, episodes=16)
    assert (result.candidate_version, result.trial, result.episodes_used) == (None, None, 32)
    assert "all tie" in result.reason and "all tie" in caplog.text
    assert len(runtime.skills("walk")) == 1


@pytest.mark.parametrize(("event", "batches"), [("right", 1), ("never", 3)])
def test_a_round_plays_more_only_while_ties_leave_too_few_pairs(open_toy, event, batches):
    plugin = optimizer_that(lambda this_round: None, Schedule(1, 8, fewest_pairs=5))
    runtime = open_toy(task={"reward": {event: 1}}, plugins=[plugin])
    assert runtime.tune("walk", optimizer="mine").training_episodes == 8 * batches
    assert len(set(seeds_of("Round%"))) == 8 * batches
    assert runtime.tune("walk", optimizer="mine", episodes=8).training_episodes == 8


def test_a_rollback_during_the_trial_stands(open_toy):
    def roll_back(stage, done, total):
        if stage == "Measuring after" and done == 0:
            other.rollback("walk")

    runtime = open_toy(progress=roll_back)
    other = open_toy()
    runtime.register("walk", prompt="amble")
    result = runtime.tune("walk", **RIGHT)
    assert result.trial.won and not result.promoted
    assert result.version == runtime.skill("walk").version == 0


def test_two_backbones_hold_active_skills_for_one_task(open_toy):
    runtime = open_toy(config={"backbones": {"other": {"plugin": "toy", "seed": 1}}})
    for backbone in ("toy", "other"):
        assert runtime.tune("walk", rounds=2, episodes=64, backbone=backbone).promoted
    first, second = (skill for skill in runtime.skills("walk") if skill.active)
    assert [(skill.backbone, skill.version) for skill in (first, second)] == [("toy", 1), ("other", 1)]
    assert first.fingerprint != second.fingerprint
    runtime.rollback("walk", backbone="other")
    assert [runtime.skill("walk", backbone=name).version for name in ("toy", "other")] == [1, 0]


def thaw(this_round):
    with torch.no_grad():
        this_round.backbone.module["out"][0, 0] += 1e-6
    return Candidate(toys.GO_RIGHT)


@pytest.mark.parametrize(
    ("improve", "message"),
    [
        (thaw, "changed the frozen backbone"),
        (lambda _: Candidate(toys.GO_RIGHT * np.nan), "NaN"),
        (lambda _: Candidate(np.zeros(7)), "length 6"),
        (lambda _: toys.GO_RIGHT, "not a Candidate"),
        (lambda _: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_optimizer_is_named_and_harms_nothing(open_toy, improve, message):
    runtime = open_toy(plugins=[optimizer_that(improve)])
    with pytest.raises(AgentRuntimeError, match=f"optimizer 'mine'.*{message}"):
        runtime.tune("walk", optimizer="mine")
    assert len(runtime.skills()) == 1
    assert runtime.tune("walk", **RIGHT).version == 1


def test_an_optimizer_keeps_state_and_pays_for_its_own_rollouts(open_toy):
    def improve(this_round):
        this_round.state["calls"] = this_round.state.get("calls", 0) + np.ones(1)
        scores = [episode.score for episode in this_round.rollouts(toys.GO_RIGHT, 5)]
        return Candidate(toys.GO_RIGHT, {"calls": this_round.state["calls"][0], "total": sum(scores)})

    result = open_toy(plugins=[optimizer_that(improve)]).tune("walk", optimizer="mine")
    assert [report.metrics for report in result.rounds] == [{"calls": n, "total": 50} for n in (1, 2)]
    assert result.training_episodes == 2 * (4 + 5)


@pytest.mark.parametrize("stage", ["Round 2 of 3", "Trial: candidate", "Measuring after"])
def test_a_resumed_run_equals_an_unbroken_one(open_toy, stage):
    shown = []

    def interrupt_once(name, done, total):
        if name == stage and "stop" not in shown and done > 0:
            shown.append("stop")
            raise KeyboardInterrupt
        shown.append((name, done))

    runtime = open_toy(progress=interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        runtime.tune("walk", rounds=3, episodes=32)
    resumed = runtime.tune("walk", rounds=3, episodes=32)
    after_stop = shown[shown.index("stop") + 1 :]
    assert (stage, 0) not in after_stop, "Finished episodes were played again."
    unbroken = open_toy("other.db")
    assert resumed.after == unbroken.tune("walk", rounds=3, episodes=32).after
    assert runtime.skill("walk").latent == pytest.approx(unbroken.skill("walk").latent, abs=1e-5)
    assert len(runtime.skills()) == 2


def test_a_second_try_from_the_same_start_plays_new_worlds(open_toy):
    runtime = open_toy()
    for _ in range(2):
        runtime.tune("walk", prompt="walk", rounds=1, episodes=16)
    _, first, second = runtime.skills()
    assert not np.array_equal(first.latent, second.latent)


@pytest.mark.parametrize(("budget", "rounds"), [(64 + 16 * 2 + 15, 2), (64 + 15, 0)])
def test_a_budget_ends_the_rounds_in_time_for_the_trial(open_toy, budget, rounds):
    result = open_toy().tune("walk", rounds=5, episodes=16, budget=budget)
    assert (len(result.rounds), result.episodes_used) == (rounds, rounds and budget - 15)
    assert rounds or "budget" in result.reason


def test_an_optimizers_own_rollouts_stay_within_the_budget(open_toy):
    def improve(this_round):
        while True:
            this_round.rollouts(this_round.latent, 10)

    result = open_toy(plugins=[optimizer_that(improve)]).tune("walk", optimizer="mine", budget=64 + 30)
    assert result.training_episodes == 4 + 20 + 4
