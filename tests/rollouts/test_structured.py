"""Dictionaries and sentences, from the world through the bank, and the action on its way back."""

from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from agent_runtime import AgentRuntimeError
from agent_runtime.contracts.observations import select, unstack
from agent_runtime.media import video
from structured_toys import TASK, Lift

GREEDY_STEP = 2 * np.tanh(0.5)


def replayed(seed, actions):
    env = Lift()
    return [env.reset(seed=seed)[0], *(env.step(2 * np.tanh(action))[0] for action in actions)]


def test_an_evaluation_is_greedy_and_gives_each_event_and_reward_term(open_lift):
    result = open_lift(reward={"reward": 1, "Effort": -0.25}).evaluate("lift")
    total = 5 * GREEDY_STEP
    assert result.greedy and result.returns == pytest.approx([0.75 * total] * 24)
    assert result.events == pytest.approx({"reward": total, "effort": total, "pay": 5})
    assert result.reward_terms == pytest.approx({"reward": total, "effort": -total / 4})


def test_the_bank_keeps_the_structure_and_the_actions_as_sampled(open_lift):
    runtime = open_lift()
    result = runtime.collect("lift", episodes=6, seed=0)
    assert not result.greedy and len(set(result.returns)) == 6
    for episode in runtime.episodes("lift"):
        np.testing.assert_equal(unstack(episode.observations()), replayed(episode.seed, episode.actions))


def test_a_reward_function_gets_the_structure_only_if_it_asks(open_lift):
    runtime = open_lift(reward={"height": 1, "flat_size": 1})
    runtime.collect("lift", episodes=1, seed=0)
    [episode] = runtime.episodes("lift")
    assert episode.events["height"] == pytest.approx(2 * np.tanh(episode.actions[:, 0]), abs=1e-6)
    assert set(episode.events["flat_size"]) == {spaces.flatdim(Lift.observation_space)}


def test_an_episode_goes_out_and_comes_back_as_a_demonstration_and_a_data_set(open_lift):
    runtime = open_lift()
    runtime.collect("lift", episodes=2, seed=0)
    stored = runtime.archive.of("lift")[0]
    original = runtime.archive.load(stored).observations()
    runtime.archive.save(stored, "part.npz", start=1, steps=2)
    runtime.datasets.export_minari("lift", "lift-v0")
    other = open_lift("other.db")
    [shown] = other.demonstrations.import_files("lift", ["part.npz"])
    np.testing.assert_equal(other.archive.load(shown).observations(), select(original, slice(1, 4)))
    assert other.datasets.import_minari("lift", "lift-v0").episodes == 2
    np.testing.assert_equal(
        other.archive.load(other.archive.of("lift", source="dataset")[0]).observations(), original
    )


def test_a_video_shows_the_episode_as_the_world_draws_it(open_lift):
    runtime = open_lift()
    runtime.collect("lift", episodes=1, seed=0, save_clip="best.mp4")
    [stored] = runtime.archive.of("lift")
    heights = runtime.archive.load(stored).observations()["body"]["height"][:, 0]
    runtime.archive.save(stored, "part.mp4", start=1, steps=3)
    for name, shown in (("best.mp4", heights), ("part.mp4", heights[1:5])):
        shades = [frame.mean() for frame in video.read_frames(Path(name))]
        assert shades == pytest.approx(128 + 10 * shown, abs=3)


def test_an_optimizer_that_needs_a_gradient_is_refused_before_any_episode(open_lift, dump):
    runtime = open_lift(backbone="black-box")
    before = dump()
    with pytest.raises(AgentRuntimeError, match=r"'black-box' gives no gradient.*'pgt'.*cma-es"):
        runtime.tune("lift", settings={"preset": "pairwise"})
    assert dump() == before
    assert runtime.tune(
        "lift", optimizer="cma-es", rounds=2, settings={"population": 4, "repeats": 1}
    ).promoted


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"guard": {"efort": "down"}}, "efort.*effort"),
        ({"guard": {"effort": "less"}}, "'up' or 'down'"),
        ({"vary": [{"idd": "Lift-v0"}]}, "vary.0.*idd"),
        ({"vary": [{"id": "Missing-v0"}]}, "Missing"),
        ({"backbone": "readr"}, "readr.*reader"),
        ({"world": "crafter", "backbone": None, "setup": {}}, "needs a `prompt`"),
    ],
)
def test_a_mistake_in_a_task_is_named(open_lift, keys, message):
    with pytest.raises(AgentRuntimeError, match=message):
        open_lift().add_task(TASK | keys)
