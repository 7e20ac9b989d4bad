"""What scripts read from the screen and from the stock game's info, against the game's own state."""

import crafter
import numpy as np
import pytest

from agent_runtime.contracts import AgentState
from agent_runtime_plugins.worlds.crafter.env import CrafterEnv
from agent_runtime_plugins.worlds.crafter.names import ACHIEVEMENTS, ACTIONS, ITEMS, MATERIAL_IDS
from agent_runtime_plugins.worlds.crafter.setup import Setup
from agent_runtime_plugins.worlds.crafter.world import CrafterWorld

WORLD = CrafterWorld()


def test_the_light_and_sleep_are_read_from_the_stock_games_screen():
    stock = crafter.Env(seed=1, area=(16, 16))
    stock.reset()
    nights = []
    for step in range(300):
        stock._step = step
        stock._update_time()
        stock._player.sleeping = step % 7 == 0
        stock._player.facing = [(-1, 0), (1, 0), (0, -1), (0, 1)][step % 4]
        stock._world[stock._player.pos] = ("grass", "sand", "path")[step % 3]
        state = AgentState(stock.render(), {}, {})
        assert WORLD.conditions["light"](state) == pytest.approx(stock._world.daylight, abs=0.02)
        assert WORLD.conditions["asleep"](state) == stock._player.sleeping
        nights.append(WORLD.conditions["night"](state))
    assert np.flatnonzero(np.diff(nights)).tolist() == pytest.approx([147, 272], abs=1)


def test_the_stock_counters_become_the_events_that_the_world_counts():
    """The parity tests show that these counters and this inventory are the stock game's."""
    setup = Setup(inventory={"stone": 5, "wood_pickaxe": 1, "sapling": 8}, nearby={"water": 8, "stone": 8})
    moves = [ACTIONS.index(name) for name in (*ACTIONS[1:5], "do", "do", "do", "place_stone")]
    counted = dict.fromkeys(("collect_stone", "place_stone", "collect_drink", "collect_sapling"), 0)
    stock_counts = counted.copy()
    for seed in range(6):
        env = CrafterEnv(setup)
        frame, info = env.reset(seed=seed)
        read = WORLD.info_reader(setup)
        assert read(frame, None)["inventory"] == info["inventory"]
        for action in np.random.default_rng(seed).choice(moves, 400):
            frame, _, is_dead, _, info = env.step(action)
            achievements = dict(zip(ACHIEVEMENTS, env.game.achievements, strict=True))
            stock_info = {"inventory": info["inventory"], "achievements": achievements}
            assert read(frame, stock_info | {"player_pos": env.position}) == info | {"terminated": is_dead}
            counted = {name: count + info["events"].get(name, 0) for name, count in counted.items()}
            if is_dead:
                break
        stock_counts = {name: count + achievements[name] for name, count in stock_counts.items()}
    assert all(0 < counted[name] < stock_counts[name] for name in counted)


@pytest.mark.parametrize(
    ("setup", "action", "cause"),
    [
        ({"inventory": {"health": 1, "drink": 0}}, "noop", "of thirst"),
        ({"inventory": {"health": 1, "food": 0}}, "noop", "of hunger"),
        ({"inventory": {"health": 2}, "nearby": {"zombie": 9}, "radius": 2}, "noop", "of an attack by day"),
        ({"time": "night", "nearby": {"zombie": 9}, "radius": 2}, "noop", "of an attack at night"),
        (
            {"inventory": {"health": 5, "energy": 1}, "nearby": {"zombie": 9}},
            "sleep",
            "of an attack in its sleep",
        ),
        ({}, "move_left", "in lava"),
    ],
)
def test_the_cause_of_a_death_is_told(setup, action, cause):
    env = CrafterEnv(Setup(**setup))
    _, info = env.reset(seed=0)
    x, y = env.position
    if cause == "in lava":
        env.game.materials[x - 1, y] = MATERIAL_IDS["lava"]
    while env.game.inventory[ITEMS.index("health")]:
        before = info["inventory"]
        frame, *_, info = env.step(ACTIONS.index(action))
    assert WORLD.cause_of_death(AgentState(frame, info["inventory"], before)) == cause
