"""Trials that end once they are decided, and rounds that end at a plateau."""

import numpy as np
import pytest

import toys
from agent_runtime.contracts import Candidate, Optimizer, Schedule
from agent_runtime.rollouts import starts
from agent_runtime.runs.outcomes import Outcomes
from agent_runtime.tuning import trial

CHOSEN = starts.for_trial(0, 512)


def trials(lead, count, stop_early=True, draw=None):
    chance = np.random.default_rng(0)
    held = []
    for _ in range(count):
        before, after = (
            Outcomes(dict(enumerate(draw(chance) if draw else chance.normal(mean, 1, 512))))
            for mean in (0, lead)
        )
        held.append(trial.decided(lambda _, both=(before, after): both, CHOSEN, 0, 0.05, stop_early))
    return np.mean([outcome.won for outcome in held]), np.mean([outcome.pairs for outcome in held])


@pytest.mark.parametrize("draw", [None, lambda chance: 1.0 * (chance.random(512) < 0.1)])
def test_a_candidate_that_is_no_better_wins_no_more_often_than_the_level(draw):
    assert 0.02 < trials(0, 1500, draw=draw)[0] <= 0.05


def test_clear_cases_end_early_and_close_ones_lose_little_power():
    assert trials(1.5, 20) == (1, 64) and trials(-1.5, 20) == (0, 64)
    (early, used), (whole, _) = (trials(0.16, 400, stop_early) for stop_early in (True, False))
    assert early > whole - 0.06 and used < 450


def test_only_the_pairs_that_decide_are_played(open_toy):
    runtime = open_toy(config={"trial": {"pairs": 512}})
    result = runtime.tune("walk", optimizer="given", settings={"latent": toys.GO_RIGHT.tolist()})
    assert result.promoted and (result.trial.pairs, result.episodes_used) == (64, 4 + 2 * 64)
    assert runtime.check_bank().rows["episodes"] == result.episodes_used + 2 * 24


@pytest.mark.parametrize(
    ("rounds", "accuracy", "scheduled"),
    [(None, 0.5, [1, 2, 3, 4, 5, 9]), (7, 0.5, [1, 2, 3, 4, 5, 6, 7]), (None, 0.7, list(range(1, 10)))],
)
def test_a_plateau_skips_to_the_last_round_unless_the_rounds_are_given(open_toy, rounds, accuracy, scheduled):
    numbers = []

    class Arrived(Optimizer):
        name = "arrived"

        def schedule(self, task, world):
            return Schedule(rounds=9, episodes=8, stops_at_plateau=True)

        def improve(self, this_round):
            numbers.append(this_round.number)
            return Candidate(
                toys.GO_RIGHT + this_round.number * (toys.GO_RIGHT > 0), {"held_out_accuracy": accuracy}
            )

    runtime = open_toy(plugins=[toys.plugin_of(optimizers=[Arrived])])
    reports = runtime.tune("walk", optimizer="arrived", rounds=rounds).rounds
    assert numbers == scheduled and [report.number - 1 for report in reports] == list(range(len(scheduled)))


@pytest.mark.parametrize("optimizer", ["bc", "ipo", "kto", "lora", "naive"])
def test_every_objective_measures_whether_it_still_learns_and_trains_as_it_would_without(open_toy, optimizer):
    def tuned(stops_at_plateau):
        class Short(open_toy().catalog.plugin_class("optimizer", optimizer)):
            name = "short"

            def schedule(self, task, world):
                return Schedule(3, 80, 4, stops_at_plateau=stops_at_plateau)

        plugins = [toys.plugin_of(optimizers=[Short])]
        runtime = open_toy(f"{stops_at_plateau}.db", config={"backbone": "layered"}, plugins=plugins)
        return runtime.tune("walk", optimizer="short", judge="none").rounds[2].metrics, runtime.skill(
            "walk", 1
        )

    (measured, skill) = tuned(True)
    (_, plain) = tuned(False)
    assert measured["held_out_accuracy"] > 0.55
    assert np.array_equal(skill.latent, plain.latent) and skill.weights_file == plain.weights_file


@pytest.mark.parametrize(("falls", "held"), [(False, list(range(1, 9))), (True, [1, 2, 3, 4, 5])])
def test_without_that_measure_it_takes_a_clear_fall_to_end_the_rounds(open_toy, falls, held):
    class Adrift(Optimizer):
        name = "adrift"

        def schedule(self, task, world):
            return Schedule(rounds=8, episodes=32, stops_at_plateau=True)

        def improve(self, this_round):
            return Candidate(this_round.latent + (0.1 * toys.GO_LEFT if falls else 1e-4))

    runtime = open_toy(plugins=[toys.plugin_of(optimizers=[Adrift])])
    assert [report.number for report in runtime.tune("walk", optimizer="adrift", judge="none").rounds] == held
