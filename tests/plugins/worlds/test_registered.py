"""The Gymnasium world: structured observations, wrappers, events from `info`, and frames."""

import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from pydantic import ValidationError

from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.contracts.observations import as_observation
from agent_runtime.testing import check_world
from agent_runtime_plugins.worlds import registered_checks
from agent_runtime_plugins.worlds.registered import GymnasiumWorld
from ready_policies import build

SOURCE = """
import os

import gymnasium
import numpy as np
from gymnasium import spaces

class Counter(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 7}
    observation_space = spaces.Box(0, 1000, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, render_mode=None, fault=None):
        self.render_mode = render_mode
        self.fault = fault

    def reset(self, *, seed=None, options=None):
        self.count = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.count += 1
        info = {"pushed": np.bool_(action), "effort": np.array(0.5), "name": "x", "pose": np.ones(2)}
        info |= {"unknown": np.nan} | ({"late": 1} if self.count == 300 else {})
        return np.float32([self.count]), 1.0, False, False, info

    def render(self):
        if self.fault == "exits" and self.count:
            os._exit(9)
        return np.zeros((4, 4, 3), float if self.fault == "floats" else np.uint8)

def add(env, amount):
    return gymnasium.wrappers.TransformReward(env, lambda reward: reward + amount)

def scale(env, factor):
    return gymnasium.wrappers.TransformReward(env, lambda reward: reward * factor)

gymnasium.register("Counter-v0", Counter, disable_env_checker=True)
"""
WRAPPERS = {
    "add": {"factory": "counter_env.add", "arguments": {"amount": 1}},
    "scale": "counter_env:scale",
    "stack": "gymnasium.wrappers.FrameStackObservation",
    "image": "minigrid.wrappers.ImgObsWrapper",
    "text": "builtins.str",
}
GRID = "MiniGrid-GoToDoor-5x5-v0"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("config")
    (folder / "counter_env.py").write_text(SOURCE)
    return folder


@pytest.fixture
def world(folder):
    imports = ["counter_env", "minigrid"]
    return build(GymnasiumWorld, imports=imports, wrappers=WRAPPERS, config_folder=folder)


def test_minigrid_keeps_its_dictionary_and_its_sentence(world):
    with world.make_structured(world.Setup(id=GRID)) as ours, gymnasium.make(GRID) as theirs:
        for seed in range(3):
            seen = as_observation(ours.reset(seed=seed)[0])
            expected, _ = theirs.reset(seed=seed)
            assert seen["mission"].item() == expected["mission"] and "door" in expected["mission"]
            assert (
                np.array_equal(seen["image"], expected["image"])
                and seen["direction"] == expected["direction"]
            )
    check_world(world, {"id": GRID})


def test_a_sentence_cannot_be_flattened_until_a_wrapper_drops_it(world):
    with pytest.raises(AgentRuntimeError, match=r"observation\['mission'\] is a MissionSpace.* wrapper"):
        world.make(world.Setup(id=GRID))
    with world.make(world.Setup(id=GRID, wrappers=["image"])) as env:
        assert env.reset(seed=0)[0].shape == (7, 7, 3)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1", "Blackjack-v1", "Counter-v0"])
def test_it_conforms(world, env_id):
    check_world(world, {"id": env_id})


@pytest.mark.parametrize(
    ("wrappers", "reward"),
    [(["add", {"scale": {"factor": 10}}], 20), ([{"scale": {"factor": 10}}, {"add": {"amount": 3}}], 13)],
)
def test_wrappers_go_on_innermost_first_and_a_tasks_arguments_win(world, wrappers, reward):
    with world.make_structured(world.Setup(id="Counter-v0", wrappers=wrappers)) as env:
        env.reset()
        assert env.step(0)[1] == reward


def test_spaces_and_modules_are_those_of_the_wrapped_environment(world):
    setup = world.Setup(id="Counter-v0", wrappers=[{"stack": {"stack_size": 3}}])
    assert world.spaces(setup)[0].shape == (3, 1)
    assert {"counter_env", "gymnasium.wrappers"} <= set(world.modules_used(setup))


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ({"wrappers": ["stak"]}, "no wrapper 'stak' under worlds.gymnasium.wrappers.*stack"),
        ({"wrappers": ["gymnasium.wrappers.ClipAction"]}, "There is no wrapper"),
        ({"wrappers": ["scale"]}, "counter_env:scale could not wrap Counter-v0.*factor"),
        ({"wrappers": ["text"]}, "gave a str, not an environment"),
        ({"id": "Absent-v0"}, "worlds.gymnasium.imports"),
    ],
)
def test_a_bad_set_up_is_explained(world, setup, message):
    with pytest.raises(AgentRuntimeError, match=message):
        world.spaces(world.Setup.model_validate({"id": "Counter-v0"} | setup))


def test_a_task_can_import_nothing_and_a_wrappers_text_counts_as_a_file(world):
    with pytest.raises(ValidationError):
        world.Setup(id="counter_env:Counter-v0")
    assert not world.Setup(id="Counter-v0", wrappers=["add", {"scale": {"factor": 2}}]).may_name_files()
    assert world.Setup(id="Counter-v0", wrappers=[{"scale": {"factor": "x"}}]).may_name_files()


def test_a_file_beside_the_config_hides_no_installed_package(world, folder):
    world.spaces(world.Setup(id="Counter-v0"))
    assert sys.path.index(str(folder)) > sys.path.index(str(Path(gymnasium.__file__).parents[1]))


def test_every_finite_number_in_info_is_an_event(world, folder):
    setup = world.Setup(id="Counter-v0")
    assert world.events_for(setup) == ["effort", "pushed"]
    with world.make_structured(setup) as env:
        env.reset()
        assert env.step(1)[-1]["events"] == {"pushed": 1, "effort": 0.5}
    told = build(GymnasiumWorld, imports=["counter_env"], config_folder=folder, events=["late"])
    assert told.events_for(setup) == ["effort", "late", "pushed"]


def test_frames_are_the_environments_own_from_the_same_seed_and_actions(world, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    actions = [1] * 6
    with gymnasium.make("CartPole-v1", render_mode="rgb_array") as env:
        env.reset(seed=5)
        expected = [env.render()]
        for action in actions:
            env.step(action)
            expected.append(env.render())
    frames = list(world.frames(world.Setup(id="CartPole-v1"), 5, actions))
    assert np.array_equal(frames, expected) and not np.array_equal(frames[0], frames[-1])


def test_mujoco_is_drawn_with_no_display(world, monkeypatch):
    for variable in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(variable, raising=False)
    setup = world.Setup(id="InvertedPendulum-v5", arguments={"width": 64, "height": 48})
    frames = np.array(list(world.frames(setup, 0, [np.float32([3])] * 4)))
    assert frames.shape == (5, 48, 64, 3) and frames.dtype == np.uint8
    assert not np.array_equal(frames[0], frames[-1])


def test_the_camera_follows_a_robot_unless_the_task_chooses_one(world):
    def last_frame(**camera):
        setup = world.Setup(id="Hopper-v5", arguments={"width": 64, "height": 48, **camera})
        return list(world.frames(setup, 0, [np.ones(3, np.float32)] * 4))[-1]

    followed = last_frame()
    assert np.array_equal(followed, last_frame(camera_name="track"))
    assert not np.array_equal(followed, last_frame(camera_id=-1))


@pytest.mark.parametrize(
    ("fault", "message"),
    [("floats", "could not be drawn.* must give uint8"), ("exits", "drawn to the end.* status 9")],
)
def test_a_faulty_renderer_is_reported_and_harms_no_other_process(world, fault, message):
    with pytest.raises(AgentRuntimeError, match=message):
        list(world.frames(world.Setup(id="Counter-v0", arguments={"fault": fault}), 0, [0]))


def test_an_episode_that_cannot_be_repeated_has_no_frames():
    world = build(GymnasiumWorld, repeatable=False)
    assert world.frames(world.Setup(id="CartPole-v1"), 0, []) is None


def test_the_checkup_tries_each_import_and_each_renderer(folder, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "no-such-driver")
    settings = GymnasiumWorld.Settings(imports=["counter_env", "absent_envs"], config_folder=folder)
    checks = {check.what: check for check in GymnasiumWorld.checkup(settings)}
    assert {what: check.ok for what, check in checks.items()} == {
        "Importing counter_env": True,
        "Importing absent_envs": False,
        "Videos by pygame": True,
        "Videos by mujoco": False,
    }
    assert "no-such-driver" in checks["Videos by mujoco"].found
    assert "libosmesa6" in checks["Videos by mujoco"].fix


def test_a_renderer_that_is_not_installed_is_no_fault(monkeypatch):
    monkeypatch.setattr(registered_checks, "RENDERERS", {"absent_library": ("Absent-v0", "")})
    [check] = registered_checks.rendering_checks()
    assert check.ok and "not installed" in check.found
