"""Plays a whole plan with any skills, and counts what that costs."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from agent_runtime.planning.execution.rollout import ScriptEpisodeResult
from agent_runtime.planning.records import Outcome
from agent_runtime.planning.run import played
from agent_runtime.planning.script_compiler import CompiledScript
from agent_runtime.planning.skill_table import SkillTable
from agent_runtime.rollouts.messages import EpisodeStart
from agent_runtime.runs.run import Run


class PlanPlayer:
    """`prefix` goes before the name of each stage."""

    def __init__(self, run: Run, compiled: CompiledScript, prefix: str = "") -> None:
        self.run = run
        self.compiled = compiled
        self.prefix = prefix
        self._steps: dict[tuple[str, int], int] = {}

    @property
    def episodes(self) -> int:
        """Those of `outcomes`, each counted once."""
        return len(self._steps)

    @property
    def steps(self) -> int:
        return sum(self._steps.values())

    def outcomes(
        self, name: str, skill_table: SkillTable, starts: Sequence[EpisodeStart], planned: int = 0
    ) -> list[Outcome]:
        """They are stored as they come. A resumed run plays them anew only if the plan has changed."""
        compiled = replace(self.compiled, work=replace(self.compiled.work, skill_table=skill_table))
        digest = hashlib.sha256(json.dumps(compiled.conditions(), sort_keys=True).encode()).hexdigest()
        batch = f"{self.prefix}{name} {digest[:16]}"
        found = played(self.run, batch, compiled.spec(), starts, planned, self.prefix + name)
        # A resumed run may hold more than were asked for, and must decide as an unbroken one would.
        found = [outcome for outcome in found if outcome.position < len(starts)]
        self._steps |= {(batch, outcome.position): outcome.steps for outcome in found}
        return found

    def results(
        self,
        name: str,
        skill_table: SkillTable,
        starts: Sequence[EpisodeStart],
        counted: Sequence[str] | None,
    ) -> list[ScriptEpisodeResult]:
        """With trajectories, if anything is `counted`. They are not stored."""
        keeps_actions = counted is not None and self.compiled.world.replays
        spec = self.compiled.spec(skill_table=skill_table, counted=counted, keeps_actions=keeps_actions)
        with closing(self.run.play(self.prefix + name, object(), spec, starts, (), 0)) as arrivals:
            found = [result for arrived in arrivals for result in arrived]
        return sorted(found, key=lambda result: result.start.position)
