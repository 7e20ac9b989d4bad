"""Growing rounds, budgets, starts from the bank, and what a run tells people and loggers."""

import csv
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import toys
from agent_runtime import AgentRuntimeError
from agent_runtime.contracts import Logger
from agent_runtime.tuning.results import SkillName
from agent_runtime_plugins import tensorboard_logger
from latent_store import CopiedFrom

WHOLE_TRIAL = {"trial": {"pairs": 512}}


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({}, [32, 32, 32, 32, 64]),
        ({"settings": {"preset": "pairwise"}}, [66, 66, 66]),
        ({"budget": 270}, [32] * 4 + [52]),
    ],
)
def test_a_small_budget_is_shared_by_the_rounds_and_a_smaller_trial(open_toy, options, sizes):
    options = {"budget": 300} | options
    result = open_toy(config=WHOLE_TRIAL).tune("walk", **options)
    assert [report.episodes for report in result.rounds] == sizes
    assert result.promoted and result.trial.pairs == (options["budget"] - sum(sizes)) // 2
    assert result.episodes_used == options["budget"]


def test_rounds_are_numbered_in_turn_and_averaged_over_the_latest_half(open_toy):
    runtime = open_toy()
    rounds = runtime.tune("walk", rounds=5).rounds
    assert [report.number for report in rounds] == [1, 2, 3, 4, 5]
    assert rounds[3].moving_average.mean == pytest.approx((rounds[2].mean + rounds[3].mean) / 2)
    assert rounds[4].moving_average.mean == pytest.approx((rounds[3].mean + 2 * rounds[4].mean) / 3)
    runtime.save_plot("walk", "curve.svg")
    assert "moving average" in Path("curve.svg").read_text()


def test_a_search_plays_each_latent_and_resumes_as_if_unbroken(open_toy):
    options = {"settings": {"direction": "search", "spread": 0.5}, "rounds": 3}
    unbroken = open_toy("unbroken.db")
    result = unbroken.tune("walk", **options)
    assert result.promoted and result.after > result.before + 2

    def stop_in_round_2(stage, done, total):
        if stage.startswith("Round 2") and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        open_toy(progress=stop_in_round_2).tune("walk", **options)
    resumed = open_toy()
    assert resumed.tune("walk", **options).rounds == result.rounds
    assert np.array_equal(resumed.skill("walk").latent, unbroken.skill("walk").latent)


@pytest.mark.parametrize("start", ["auto", "Dash@1"])
def test_a_start_from_another_task_is_recorded_and_tried_even_if_every_score_ties(open_toy, location, start):
    runtime = open_toy(location)
    runtime.add_task(toys.WALK | {"name": "dash", "horizon": 3})
    runtime.register("dash", latent=toys.GO_RIGHT)
    result = runtime.tune("walk", start=start, budget=300, rounds=1)
    assert result.promoted and result.after == 10 and result.started_from == SkillName("line.dash", 1)
    assert (result.race_episodes > 0) == (start == "auto")
    assert result.episodes_used == result.race_episodes + 32 + 64 <= 300
    assert runtime.skill("walk", runtime.skill("walk").parent).copied_from == CopiedFrom("line.dash", 1)


def test_a_race_keeps_the_tasks_own_skill_against_a_worse_one(open_toy):
    runtime = open_toy()
    runtime.add_task(toys.WALK | {"name": "retreat"})
    runtime.register("retreat", latent=toys.GO_LEFT)
    assert runtime.tune("walk", start="auto", rounds=1).started_from == SkillName("line.walk", 0)
    for options, cause in [
        ({"start": "auto", "prompt": "run"}, "not both"),
        ({"start": "nowhere"}, "Unknown task"),
    ]:
        with pytest.raises(AgentRuntimeError, match=cause):
            runtime.tune("walk", **options)


@pytest.mark.parametrize(
    ("task", "latent", "advice"),
    [
        ({}, toys.GO_LEFT, "made the skill worse"),
        ({"metric": "success", "reward": {"left": 1, "right": 1}}, toys.GO_RIGHT, "nearly always succeeds"),
    ],
)
def test_a_lost_trial_comes_with_its_likely_cause(open_toy, task, latent, advice):
    result = open_toy(task=task | {"horizon": 30}).tune(
        "walk", optimizer="given", settings={"latent": latent.tolist()}
    )
    assert not result.promoted and advice in result.advice


def test_loggers_get_each_round_as_it_ends_and_a_faulty_one_stops_nothing(open_toy, caplog):
    order = []

    class Faulty(Logger):
        name = "faulty"

        def log(self, finished):
            order.append(finished.round)
            raise OSError("no network")

    def progress(stage, done, total):
        if stage.startswith("Round") and not done:
            order.append(stage)

    runtime = open_toy(
        config={"loggers": {"faulty": None, "tensorboard": {"folder": "boards"}}},
        plugins=[toys.plugin_of(loggers=[Faulty]), tensorboard_logger],
        progress=progress,
    )
    result = runtime.tune("walk", rounds=2)
    assert order == ["Round 1 of 2", 1, "Round 2 of 2", 2] and caplog.text.count("no network") == 1
    [folder] = Path("boards", "line.walk").iterdir()
    scalars = EventAccumulator(str(folder)).Reload().Scalars("score")
    assert [(point.step, point.value) for point in scalars] == [
        (32, result.rounds[0].mean),
        (64, result.rounds[1].mean),
    ]


def test_compare_writes_a_row_for_each_seed_round_and_metric(open_toy):
    result = open_toy().compare(
        "walk", optimizers="pgt", seeds=2, rounds=2, episodes=16, save_csv="table.csv"
    )
    with Path("table_rounds.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["metric"] == "score"]
    assert [(row["seed"], row["round"], row["episodes"], float(row["value"])) for row in rows] == [
        (str(turn.seed), str(report.number), str(16 * report.number), report.mean)
        for turn in result.turns
        for report in turn.rounds
    ]
    assert len(rows) == 4
