import copy
from pathlib import Path

import numpy as np
import pytest
import yaml

from agent_runtime import Runtime
from agent_runtime.contracts import Task
from agent_runtime_plugins.worlds import crafter as crafter_world
from agent_runtime_plugins.worlds.crafter import names
from agent_runtime_plugins.worlds.crafter.env import CrafterEnv
from agent_runtime_plugins.worlds.crafter.setup import Setup
from agent_runtime_plugins.worlds.crafter.world import CrafterWorld


def life(env, seed, steps):
    actions = np.random.default_rng(0).integers(len(names.ACTIONS), size=steps)
    return [env.reset(seed=seed)[0].tobytes(), *(env.step(action)[0].tobytes() for action in actions)]


@pytest.mark.parametrize("name", CrafterWorld().builtin_tasks())
def test_a_builtin_task_repeats_from_a_seed_and_its_shift_changes_the_start(name):
    with Runtime.open() as runtime:
        task = runtime.task(name).task
    assert list(task.reward) == [name] and name in names.ACHIEVEMENTS
    starts = []
    for split in ("id", "ood"):
        env = CrafterEnv(Setup(**task.variant(split).setup))
        first, other, again = (life(env, seed, task.horizon) for seed in (1, 2, 1))
        assert first == again != other
        starts.append(first[0])
    assert starts[0] != starts[1]


def test_a_setup_gives_what_it_asks_for():
    setup = Setup(
        start="shore", time="night", inventory={"coal": 3}, nearby={"table": 1, "diamond": 2}, radius=3
    )
    for seed in range(10):
        env = CrafterEnv(setup)
        assert env.reset(seed=seed)[1]["inventory"]["coal"] == 3
        x, y = env.position
        materials = env.game.materials
        within = {
            reach: materials[x - reach : x + reach + 1, y - reach : y + reach + 1] for reach in (1, 2, 3)
        }
        assert (within[1] == names.MATERIAL_IDS["table"]).sum() == 1
        assert (within[2] == names.MATERIAL_IDS["water"]).any()
        assert (within[3] == names.MATERIAL_IDS["diamond"]).sum() >= 2
        assert env.games.daylight < 0.5


def test_a_copy_of_an_environment_goes_on_as_the_original_does():
    env = CrafterEnv(Setup(time="dusk"))
    env.reset(seed=1)
    twin = copy.deepcopy(env)
    for action in np.random.default_rng(0).integers(6, size=40):
        assert np.array_equal(env.step(action)[0], twin.step(action)[0])


def test_a_masked_action_becomes_a_noop():
    sleep, do = (np.array(names.ACTIONS.index(name)) for name in ("sleep", "do"))
    assert [CrafterWorld().to_world_action(action, ["sleep"]) for action in (sleep, do)] == [0, do]


def test_no_built_in_task_trains_in_the_place_or_at_the_time_of_its_shifted_variant():
    files = list(Path(crafter_world.__file__).with_name("tasks").glob("*.yaml"))
    assert len(files) == 14
    for file in files:
        task = Task.model_validate(yaml.safe_load(file.read_text()))
        shifted = task.shifted.setup
        assert task.vary and all(
            setup.get(key) != shifted[key] for setup in task.variations for key in ("start", "time")
        )
