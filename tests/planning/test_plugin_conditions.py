"""Conditions that plugins add as functions."""

from pathlib import Path

import numpy as np
import pytest

import toy_crafting
import toys
from agent_runtime import AgentRuntimeError, Runtime

SCRIPT = {"steps": [{"skill": "chop", "until": {"surplus": {"at_least": 1.5}}}]}
PLUGIN = '''
from agent_runtime.contracts import hookimpl

def surplus(state):
    """Wood beyond a pick's."""
    return (state.events["chop"] - 2) / 2

def faulty(state):
    return 1 / (2 - state.steps) < 0

def silent(state):
    pass

@hookimpl
def conditions():
    return [surplus, faulty, silent]
'''


def test_a_function_in_a_file_is_a_condition(open_smithy, write_yaml):
    open_smithy(["chop"])
    write_yaml("runtime.yaml", {"world": "smithy", "workers": 1, "plugins": ["mine.py"]})
    Path("mine.py").write_text(PLUGIN)
    with Runtime.open(plugins=[toys, toy_crafting]) as runtime:
        result = runtime.run(SCRIPT, episodes=1)
        assert result.median_steps == 5
        [listed] = runtime.plugins("surplus")
        assert (listed.kind, listed.summary) == ("condition", "Wood beyond a pick's.")
        for name, message in [
            ("faulty", r"condition 'faulty' failed: ZeroDivisionError.*mine.py:9"),
            ("silent", "gave None"),
            ("surplos", "Did you mean 'surplus'"),
        ]:
            with pytest.raises(AgentRuntimeError, match=message):
                runtime.run({"steps": [{"skill": "chop", "until": name}]}, episodes=1)
    Path("mine.py").write_text(PLUGIN.replace("/ 2", "/ 4"))
    with Runtime.open(plugins=[toys, toy_crafting]) as runtime:
        edited = runtime.scripts.compiled(SCRIPT, None, None, False, False)
        assert edited.provenance.record["code"] != result.provenance["code"]


def test_a_function_of_the_wrong_form_is_named_and_harms_no_other(open_smithy):
    def needy(state, more):
        return True

    def wood(state):
        return 100

    def sound(state):
        return True

    runtime = open_smithy([], plugins=[toys.plugin_of(conditions=[needy, lambda state: 1, 7, wood, sound])])
    assert sum(bool(info.error) for info in runtime.plugins() if info.kind == "condition") == 3
    with pytest.raises(AgentRuntimeError, match=r"def needy\(state\)"):
        runtime.scripts.check({"steps": [{"obtain": "wood", "if": "needy"}]})
    # The world's own name wins.
    agent = runtime.agent(script={"steps": [{"obtain": "ore", "if": {"sound": True, "wood": False}}]})
    agent.act(np.zeros(2, "float32"), {"inventory": {"water": 8}})
    assert agent.doing == "gather 2 wood"
