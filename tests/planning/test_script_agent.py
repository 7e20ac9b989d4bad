"""A script in a game that the caller steps."""

from dataclasses import replace

import crafter
import numpy as np
import pytest

import toy_crafting
from agent_runtime import AgentRuntimeError, Runtime
from agent_runtime.rollouts import starts
from agent_runtime_plugins.worlds.crafter.env import CrafterEnv

BLANK = np.zeros(2, np.float32)


def smithy(**setup):
    return toy_crafting.SmithyEnv(toy_crafting.Setup(**setup))


def followed(agent, env, stream=0):
    observation, info = env.reset()
    is_dead = False
    agent.reset(stream)
    while not (is_dead or agent.done):
        observation, _, is_dead, _, info = env.step(agent.act(observation, info))
    return agent.end(observation, info, terminated=is_dead)


@pytest.mark.parametrize("survival", [True, False])
def test_it_plays_the_very_episodes_that_run_does(shared_smithy, survival):
    setup = {"wear": 2, "thirst": True}
    script = {
        "setup": setup,
        "survival": survival,
        "rules": [{"when": {"steps": 7}, "prompt": "wander", "max_steps": 2}],
        "steps": [{"obtain": "ring"}],
    }
    agent = shared_smithy.agent(script=script)
    outcomes = shared_smithy.scripts.outcomes(shared_smithy.run(script, episodes=6, memory=False).id)
    for start, expected in zip(starts.for_report(0, 6), outcomes, strict=True):
        outcome = followed(agent, smithy(**setup), start.stream)
        assert outcome == replace(expected, position=0, seed=start.stream, entrances=[], actions=[])
        assert agent.done and agent.success == expected.success
    assert any(len(outcome.plans) > 1 for outcome in outcomes)
    assert survival == any(attempt.what == "thirst" for outcome in outcomes for attempt in outcome.timeline)


def test_a_prompt_sees_to_needs_only_if_it_is_told_of_them(shared_smithy):
    agent = shared_smithy.agent(prompt="wander")
    for _ in range(3):
        agent.act(BLANK)
    assert agent.doing == '"wander"' and not agent.done
    assert agent.act(BLANK, {"inventory": {"water": 1}}) == toy_crafting.DRINK and agent.doing == "thirst"


def test_bad_input_is_refused_and_costs_no_step(shared_smithy):
    agent = shared_smithy.agent(script={"steps": [{"obtain": "wood"}]})
    with pytest.raises(AgentRuntimeError, match="has not acted yet"):
        agent.end(BLANK)
    assert agent.act(BLANK, None) == toy_crafting.CHOP
    for given, message in [
        ((BLANK, None), "goes by the inventory"),
        ((BLANK, 0.5), "not a float"),
        ((BLANK, {"inventory": {"wood": "1"}}), "names to numbers"),
        ((BLANK, {"inventory": {"wood": np.nan}}), "names to numbers"),
        (((BLANK, {}),), "Give them apart"),
    ]:
        with pytest.raises(AgentRuntimeError, match=message):
            agent.act(*given)
    agent.act(BLANK, {"inventory": {"wood": 1, "water": 8}})
    assert agent.success and agent.outcome.steps == 1
    for keywords in ({}, {"task": "chop", "prompt": "chop"}, {"script": "x", "prompt": "chop"}):
        with pytest.raises(AgentRuntimeError, match="exactly one of"):
            shared_smithy.agent(**keywords)
    with pytest.raises(AgentRuntimeError, match="goes with a task"):
        shared_smithy.agent(prompt="chop", version=1)


def test_an_error_is_not_taken_for_giving_up(shared_smithy):
    agent = shared_smithy.agent(script={"steps": [{"obtain": "wood"}]})
    for message in ("KeyError: 'water'", "Call `reset`"):
        with pytest.raises(AgentRuntimeError, match=message):
            agent.act(BLANK, {"inventory": {}})
    assert not agent.done and followed(agent, smithy()).success


def test_a_step_whose_ingredients_a_rule_has_used_is_planned_anew():
    rule = {"when": {"steps": 1}, "prompt": "place a table", "max_steps": 1, "cooldown": 9}
    with Runtime.open() as runtime:
        agent = runtime.agent(script={"rules": [rule], "steps": [{"obtain": "wood_sword"}]})
    frame, info = CrafterEnv().reset(seed=0)
    doing = []
    for wood in (3, 3, 1):
        agent.act(frame, info | {"inventory": info["inventory"] | {"wood": wood}})
        doing.append(agent.doing)
    assert doing == ["craft 1 wood_sword at a table", 'when 1 steps: "place a table"', "gather 2 wood"]
    assert agent.end(frame, info).timeline[0].outcome == "missing_ingredient"


def test_it_follows_a_plan_in_the_unmodified_game():
    with Runtime.open() as runtime:
        agent = runtime.agent(script={"steps": [{"obtain": "table"}, {"obtain": "wood_pickaxe"}]})
    env = crafter.Env(seed=1)
    observation, info, over = env.reset(), None, False
    agent.reset(seed=1)
    while not (over or agent.done):
        observation, _, over, info = env.step(action := agent.act(observation, info))
    outcome = agent.end(observation, info)
    assert outcome.success and env.action_names[action] == "noop"
    assert outcome.events["make_wood_pickaxe"] == info["achievements"]["make_wood_pickaxe"] == 1
    assert outcome.events["collect_wood"] == info["achievements"]["collect_wood"]

    # Joined midway, it counts only what happens from then on.
    agent.reset()
    agent.act(observation, info)
    outcome = agent.end(observation, info | {"inventory": info["inventory"] | {"health": 0}})
    assert outcome.ending == "died" and "place_table" not in outcome.events

    agent.reset()
    with pytest.raises(AgentRuntimeError, match="make an agent for each"):
        agent.act(np.stack([observation] * 2))
    with pytest.raises(AgentRuntimeError, match="cannot read this info"):
        agent.act(observation, {"reward": 1})
