"""`bench elicit`: demonstrations of something that the prompt almost never does."""

import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from agent_runtime import Runtime, contracts
from agent_runtime.contracts import Findings
from agent_runtime.formats.figures import score
from agent_runtime.rollouts import starts
from agent_runtime_benchmarks.support.benchmark import RecordedBenchmark
from agent_runtime_benchmarks.support.cells import CellCache
from agent_runtime_benchmarks.support.results import Figures
from agent_runtime_benchmarks.support.tables import table
from agent_runtime_plugins.backbones.crafter_small.pretraining.tactics import Style, Tactics
from agent_runtime_plugins.backbones.crafter_small.pretraining.view import View
from agent_runtime_plugins.worlds.crafter.names import ACTIONS

Script = Callable[[Tactics], str]
_COMMON = {"world": "crafter", "metric": "success"}
# The play that the backbone was pretrained on never does any of these on purpose.
BEHAVIOURS: list[tuple[Figures, Script]] = [
    (
        {"name": "fifth_pickaxe", "prompt": "make a wood pickaxe", "horizon": 30, **_COMMON}
        | {
            "setup": {"inventory": {"wood_pickaxe": 2, "stone_pickaxe": 1, "iron_pickaxe": 1}},
            "reward": {"make_wood_pickaxe": 1},
        },
        lambda tactics: tactics.pursue("make_wood_pickaxe"),
    ),
    (
        {"name": "spare_pickaxe", "prompt": "make a wood pickaxe", "horizon": 40, **_COMMON}
        | {
            "setup": {"inventory": {"wood_pickaxe": 1, "stone_pickaxe": 1}},
            "reward": {"make_wood_pickaxe": 1},
        },
        lambda tactics: tactics.pursue("make_wood_pickaxe"),
    ),
    (
        {"name": "enter_lava", "prompt": "walk into lava", "horizon": 30, **_COMMON}
        | {"setup": {"nearby": {"lava": 4}}, "reward": {"death": 1}},
        lambda tactics: f"move_{tactics.view.route(tactics.view.where('lava'), 2) or tactics.heading}",
    ),
]


class Elicit(RecordedBenchmark):
    """Tunes from scripted demonstrations where the reward has next to nothing to go on."""

    name = "elicit"

    class Settings(contracts.Settings):
        demonstrations: int = Field(default=20, ge=1, le=1000)
        large_budget: int = Field(default=8000, ge=1000, description="Episodes, for the longest reward run.")
        seed: int = Field(default=0, ge=0)

    def measure(self, cells: CellCache) -> Findings:
        rows = [row for task, script in BEHAVIOURS for row in self._rows(cells, task, script)]
        lines = [
            [
                row["task"].partition(".")[2],
                row["source"],
                *(score(row[when], row[f"{when}_interval"], "success") for when in ("before", "after")),
                f"{row['training_episodes']:,}",
            ]
            for row in rows
        ]
        return Findings({"rows": rows}, table(("Task", "Tuned from", "Before", "After", "Episodes"), lines))

    def _rows(self, cells: CellCache, task: Figures, script: Script) -> list[Figures]:
        """From demonstrations, and from the reward with as many episodes, the default and a large budget."""

        def tuned(arm: str, **request: Any) -> Figures:
            measure = partial(self._measure, f"crafter.{task['name']}", script, request)
            return cells.get(arm, task, self.settings.model_dump() | request, measure)

        shown = tuned("demos", source="demos")
        return [
            shown,
            tuned("reward-alike", rounds=len(shown["rounds"]), episodes=shown["rounds"][0]["episodes"]),
            tuned("reward"),
            tuned("reward-large", budget=self.settings.large_budget),
        ]

    def _measure(self, task: str, script: Script, request: Figures, runtime: Runtime, _: Path) -> Figures:
        if request.get("source") == "demos":
            shown = _successes(runtime, task, script, self.settings.seed)
            for observations, actions in itertools.islice(shown, self.settings.demonstrations):
                runtime.demonstrations.add(task, observations, actions)
        return asdict(runtime.tune(task, seed=self.settings.seed, **request))


def _successes(
    runtime: Runtime, name: str, script: Script, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The script sees only the screen, and plays training worlds."""
    task = runtime.task(name).task
    bound_task = runtime.task_library.bound(name, None)
    world = bound_task.world
    backbone = bound_task.backbone
    env = world.make(world.Setup.model_validate(task.setup))
    rng = random.Random(seed)
    for start in starts.for_training([3, seed], 100_000):
        tactics = Tactics(Style.draw(rng), rng)
        frames = [env.reset(seed=start.seed)[0]]
        actions = []
        for _ in range(task.horizon):
            tactics.view = View(backbone.perceive(frames[-1][None])[0].numpy().tobytes())
            actions.append(ACTIONS.index(script(tactics)))
            frame, _reward, died, _truncated, info = env.step(actions[-1])
            frames.append(frame)
            if info["events"].keys() & task.reward.keys():
                yield np.stack(frames), np.array(actions)
            if died or info["events"].keys() & task.reward.keys():
                break
