"""Any episode of a run can be printed and filmed, and its failures are ranked."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest

from agent_runtime import AgentRuntimeError, Runtime
from agent_runtime.planning import replay

SCRIPT = """
horizon: 25
setup: {time: 146, inventory: {health: 3}, nearby: {zombie: 1, tree: 3}}
rules: [{when: night, prompt: go north, max_steps: 2, cooldown: 5}]
steps: [{obtain: 2 wood}]
"""


def frames_of(file):
    with av.open(file) as video:
        return np.array([frame.to_ndarray(format="gray") for frame in video.decode(video=0)])


def test_the_first_failure_is_printed_and_filmed(cli):
    Path("dusk.yaml").write_text(SCRIPT)
    options = ("--episodes", 12, "--workers", 1, "--show", "first-failure", "--save-video", "failure.mp4")
    result = cli.json("run", "dusk.yaml", *options)
    shown = result["shown"]
    assert shown["position"] == result["successes"].index(False)
    assert len(frames_of("failure.mp4")) == shown["steps"] + 10

    text = cli.text("run", result["id"], "--replay", "--show", shown["position"])
    assert shown["reason"] in text and "Causes of failure" in text and "the plan for 2 wood" in text
    assert "first-failure" in cli.error("run", "dusk.yaml", "--show", "worst")
    assert "number of a run" in cli.error("run", "dusk.yaml", "--replay")

    with Runtime.open() as runtime:
        outcomes = runtime.scripts.outcomes(result["id"])
        causes = runtime.scripts.result(result["id"]).causes
        tally = Counter(outcome.cause for outcome in outcomes if not outcome.success)
        assert [cause.episodes for cause in causes] == sorted(tally.values(), reverse=True) and len(tally) > 1
        assert all(outcomes[cause.example].cause.kind == cause.kind for cause in causes)

        # A replay gives the very film that was made while the episode was played.
        world = runtime.catalog.world("crafter")
        setup = runtime.scripts.check("dusk.yaml")["setup"]
        assert any(attempt.what.startswith("when night") for attempt in outcomes[0].timeline)
        Path("again.mp4").write_bytes(replay.film(world, setup, outcomes[0]))
        errors = frames_of("again.mp4").astype(int) - frames_of(runtime.scripts.video(result["id"]))
        assert abs(errors).mean(axis=(1, 2)).max() < 0.2  # The encoder does not repeat to the bit.
        with pytest.raises(AgentRuntimeError, match="went otherwise"):
            replay.film(world, {}, outcomes[0])
        with pytest.raises(AgentRuntimeError, match="did not keep its actions"):
            replay.film(world, setup, replace(outcomes[0], actions=[]))
