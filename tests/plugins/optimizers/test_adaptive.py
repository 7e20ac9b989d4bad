"""The default's rounds, on scores that are a known function of the latent."""

from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest

from agent_runtime.contracts import Episode, Preferences, Round
from agent_runtime.testing import check_optimizer, toy_task
from agent_runtime_plugins.optimizers.pgt.optimizer import DEFAULT_SCHEDULE, Pgt


def backbone_with(**members):
    backbone = toy_task.ToyBackbone()
    vars(backbone).update(members)
    return backbone


def rounds(backbone, play, count, **settings):
    """`play` takes the round's number and each episode's latent. Gives every round's latent and candidate."""
    optimizer = Pgt(Pgt.Settings(**settings))
    latent = np.zeros(backbone.latent_size, np.float32)
    state = {}
    history = []
    for number in range(1, count + 1):
        random = np.random.default_rng(number)
        size = DEFAULT_SCHEDULE.episodes_in(number)
        offsets = optimizer.perturbations(backbone, state, size, random)
        if offsets is None:
            episodes = play(number, np.tile(latent, (size, 1)))
        else:
            played = enumerate(play(number, latent + offsets))
            episodes = [replace(episode, seed=row // 2, perturbation=offsets[row]) for row, episode in played]
        preferences = Preferences.from_scores(episodes)
        candidate = optimizer.improve(
            Round(
                number,
                DEFAULT_SCHEDULE,
                toy_task.TASK,
                backbone,
                latent,
                episodes,
                preferences,
                None,
                state,
                random,
            )
        )
        history.append((latent, candidate))
        latent = candidate.latent.astype(np.float32)
    return history


def scored_by(function):
    def play(number, latents):
        return [
            Episode(0, function(latent), np.zeros(1), np.zeros(1), {}, False, None, None)
            for latent in latents
        ]

    return play


def toy_play(number, latents, shift=0):
    episodes = toy_task.played(toy_task.ToyBackbone(), latents[0], 1000 * number, len(latents))
    return [replace(episode, score=episode.score + shift) for episode in episodes]


@pytest.mark.parametrize("size", [2, 30])
@pytest.mark.parametrize("distance", [0.01, 1, 10])
def test_a_search_finds_its_own_scale(size, distance):
    best = np.full(size, distance)
    backbone = backbone_with(has_gradient=False, latent_size=size)
    _, last = rounds(backbone, scored_by(lambda latent: -np.linalg.norm(latent - best)), 16)[-1]
    assert np.linalg.norm(last.latent - best) < 0.35 * np.linalg.norm(best)


def test_a_search_widens_until_something_matters():
    backbone = backbone_with(has_gradient=False)
    history = rounds(backbone, scored_by(lambda latent: float(latent[0] > 3)), 12)
    assert not history[1][1].latent.any() and history[-1][1].latent[0] > 3


def test_steps_grow_while_play_shows_that_they_fall_short():
    kls = [candidate.metrics["kl"] for _, candidate in rounds(backbone_with(), toy_play, 4, kl=1e-4)]
    assert kls[0] == pytest.approx(1e-4, rel=0.25) and kls[-1] > 8 * kls[0]


def test_a_collapse_is_undone_and_the_next_step_is_shorter():
    history = rounds(
        backbone_with(), lambda number, latents: toy_play(number, latents, -5 * (number == 3)), 4
    )
    (_, _), (good, second), (_, undone), (resumed, fourth) = history
    assert undone.metrics == {"undone": 1} and np.array_equal(resumed, good)
    assert fourth.metrics["kl"] == pytest.approx(second.metrics["kl"] / 9, rel=0.5)


def test_a_greedy_policy_is_searched_and_gets_the_gradient_if_that_shows_nothing():
    backbone = backbone_with(deterministic=True)
    history = rounds(backbone, lambda number, latents: toy_play(number, 0 * latents), 5)
    assert [set(candidate.metrics) for _, candidate in history] == [{"spread"}] * 3 + [
        {"search_dropped"},
        {"kl"},
    ]
    assert not history[4][0].any()
    assert all("spread" in candidate.metrics for _, candidate in rounds(backbone, scored_by(np.sum), 6))
    assert "kl" in rounds(backbone, toy_play, 1, kl=0.1)[0][1].metrics


@pytest.mark.parametrize(("rise", "level", "ends"), [(0, 100, True), (1, 100, False), (0, 0, False)])
def test_rounds_end_once_a_large_gain_is_ruled_out(rise, level, ends):
    noise = cycle([-1, 1])

    def play(number, latents):
        return scored_by(lambda _: level + rise * number + next(noise))(number, latents)

    finals = [candidate.is_final for _, candidate in rounds(backbone_with(has_gradient=False), play, 8)]
    assert finals == [False] * 7 + [ends]


def test_the_search_passes_the_conformance_suite():
    check_optimizer(Pgt(Pgt.Settings(direction="search", spread=0.5)))
