"""`runtime.scripts`: the built-in scripts, and the runs that the bank keeps."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from agent_runtime.contracts import AgentRuntimeError, Planner, PlanRequest, UnknownNameError, World
from agent_runtime.contracts.settings import lowered
from agent_runtime.formats import user_files
from agent_runtime.formats.yaml_files import plain_key
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.planning import goals
from agent_runtime.planning.planner_guard import plan_for
from agent_runtime.planning.records import Outcome
from agent_runtime.planning.results import RunResult
from agent_runtime.planning.run import PLAYING
from agent_runtime.planning.script import parser
from agent_runtime.planning.script.parser import ParsedScript
from agent_runtime.planning.script_compiler import CompiledScript, compile_script
from agent_runtime.planning.selection import SkillSelector
from agent_runtime.registry.catalog import Catalog
from agent_runtime.requests import arguments
from latent_store import Bank, MissingError

if TYPE_CHECKING:
    from agent_runtime.planning.script_agent import ScriptAgent

ScriptSource = str | Path | Mapping[str, Any] | ParsedScript
EpisodeChoice = int | str
"""A position from 0, or one of `FIRST_WITH`."""
FIRST_WITH = {"first-failure": False, "first-success": True}


def episode_choice(given: EpisodeChoice) -> EpisodeChoice:
    """As it may be typed."""
    if not isinstance(given, str):
        return arguments.row_id("episode", given)
    word = plain_key(given).replace("_", "-")
    if word.isdecimal() and len(word) < 10:
        return int(word)
    if word not in FIRST_WITH:
        raise AgentRuntimeError(
            f"An episode is a number from 0, {' or '.join(FIRST_WITH)}, and not {given!r:.100}."
        )
    return word


class Scripts:
    """Finds, checks and compiles scripts, and reads their finished runs."""

    def __init__(self, bank: Bank, tasks: TaskLibrary, catalog: Catalog) -> None:
        self._bank = bank
        self._tasks = tasks
        self._catalog = catalog

    def builtin(self) -> Mapping[str, Path]:
        """The configured world's, by name."""
        return self._catalog.world(self._catalog.world_name(None)).builtin_scripts()

    def check(
        self, script: ScriptSource, *, planner: str | None = None, backbone: str | None = None
    ) -> dict[str, Any]:
        """The script as it would be played, or the error that `run` would give."""
        return self.compiled(script, planner, backbone, False, False).work.script.definition()

    def runs(self, *, offset: int = 0, limit: int | None = None) -> list[dict[str, Any]]:
        """The JSON of finished runs, newest first."""
        with self._bank.read() as transaction:
            return [
                script_run.result | {"created_at": script_run.created_at}
                for script_run in transaction.script_runs.newest(offset, limit)
            ]

    def get(self, run: int) -> dict[str, Any]:
        with self._bank.read() as transaction:
            return transaction.script_runs.get(arguments.row_id("run", run)).result

    def result(self, run: int) -> RunResult:
        """`get`, as `Runtime.run` returned it."""
        return TypeAdapter(RunResult).validate_python(self.get(run))

    def outcome(self, run: int, episode: EpisodeChoice) -> Outcome:
        """`episode` is a position from 0, `first-failure` or `first-success`."""
        choice = episode_choice(episode)
        successes = self.get(run)["successes"]
        if isinstance(choice, str):
            if FIRST_WITH[choice] not in successes:
                raise MissingError(f"Run {run} has no {choice.removeprefix('first-')}.")
            found = self.outcomes(run, offset=successes.index(FIRST_WITH[choice]), limit=1)
        else:  # Lost episodes leave gaps, so it may be listed earlier than its position says.
            lost = self.get(run)["lost"]
            listed = self.outcomes(run, offset=max(0, choice - lost), limit=lost + 1)
            found = [outcome for outcome in listed if outcome.position == choice]
        if not found:
            raise MissingError(
                f"Run {run} has no episode {choice}. It played {len(successes)}, counted from 0."
            )
        return found[0]

    def outcomes(self, run: int, *, offset: int = 0, limit: int | None = None) -> list[Outcome]:
        with self._bank.read() as transaction:
            found = transaction.script_runs.get(arguments.row_id("run", run))
            return [
                Outcome.from_json(outcome)
                for outcome in transaction.script_runs.outcomes(found.run_id, PLAYING, offset, limit)
            ]

    def video(self, run: int) -> Path:
        with self._bank.read() as transaction:
            name = transaction.script_runs.get(arguments.row_id("run", run)).video
        if name is None:
            raise MissingError(
                f"Run {run} has no video: it was not filmed, its world gives no pictures, or the host's "
                "retention limit dropped it."
            )
        return self._bank.files.folder / name

    def film(self, run: int, episode: EpisodeChoice) -> bytes:
        """An MP4 with captions. Unless the run filmed that episode, it is played again from its actions."""
        from agent_runtime.planning import replay

        outcome = self.outcome(run, episode)
        with self._bank.read() as transaction:
            stored = transaction.script_runs.get(run)
        if outcome.position == 0 and stored.video:
            return self.video(run).read_bytes()
        world = self._catalog.world(stored.result["world"])
        self.require_replay(world)
        return replay.film(world, stored.script.get("setup", {}), outcome)

    @staticmethod
    def require_replay(world: World) -> None:
        if not world.replays:
            raise AgentRuntimeError(
                f"World {world.name!r} cannot play an episode again, so only a run's first is filmed."
            )

    def save_video(self, run: int, out: str | Path, *, episode: EpisodeChoice | None = None) -> None:
        """Of that episode, or else the one that the run filmed."""
        arguments.video_destination(out)
        content = self.video(run).read_bytes() if episode is None else self.film(run, episode)
        with user_files.replacing(Path(out), user_files.VIDEO_SUFFIXES) as unfinished:
            unfinished.write_bytes(content)

    def agent(
        self,
        script: ScriptSource | None,
        prompt: str | None = None,
        *,
        planner: str | None = None,
        backbone: str | None = None,
        deterministic: bool | None = None,
    ) -> "ScriptAgent":
        """For `Runtime.agent`. A prompt is a script of one step, which lasts as long as the world allows."""
        from agent_runtime.planning.script_agent import ScriptAgent

        if script is None:
            horizon = self._catalog.world(self._catalog.world_name(None)).script_horizon
            text = arguments.prompt(text=prompt).text
            script = {"name": "prompt", "steps": [{"prompt": text, "max_steps": horizon}]}
        compiled = self.compiled(script, planner, backbone, False, True)
        return ScriptAgent(compiled, deterministic, needs_info=prompt is None)

    def undo_improvement(
        self, goal: Any, *, world: str | None = None, planner: str | None = None, backbone: str | None = None
    ) -> int:
        """Of a goal or a script, as `improve` takes it. It returns the plan's version that is then played."""
        parsed = self.of_goal(goal, world, planner)
        compiled = self.compiled(parsed, planner, backbone, True, False)
        with self._bank.write() as transaction:
            return transaction.plans.undo(compiled.plan.key, compiled.plan.fingerprint).version

    def of_goal(self, goal: Any, world: str | None, planner: str | None) -> ParsedScript:
        """What `improve` is given, as a script. A goal stands for a script of one step."""
        name = self._catalog.world_name(world)
        if not self.is_script(goal, name):
            book = self._catalog.recipes(name)
            items = goals.goal_from(goal, book, self.planner(planner))
            plan_for(PlanRequest(items, {}, book), self.planner(planner))
            return parser.from_keys(
                {"name": goals.described(items)[:100], "world": name, "steps": [{"obtain": items}]}
            )
        builtin = self._catalog.world(name).builtin_scripts()
        parsed = self.parsed(builtin.get(lowered(goal), goal) if isinstance(goal, str) else goal)
        own = parsed.script.world or name
        if world and self._catalog.world_name(own) != name:
            raise AgentRuntimeError(f"The script is for world {own!r}, not {name!r}.")
        return ParsedScript(parsed.script.model_copy(update={"world": own}), parsed.place)

    def is_script(self, given: Any, world: str | None) -> bool:
        """Or else a goal."""
        if isinstance(given, Mapping):
            return any(lowered(key) == "steps" and not isinstance(value, int) for key, value in given.items())
        if not isinstance(given, str) or parser.has_script_suffix(given):
            return isinstance(given, str | Path | ParsedScript)
        found = self._catalog.world(self._catalog.world_name(world))
        return lowered(given) in found.builtin_scripts() and lowered(given) not in found.items

    def planner(self, name: str | None) -> Planner:
        return self._catalog.planner(name)

    def compiled(
        self,
        script: ScriptSource,
        planner: str | None,
        backbone: str | None,
        untuned: bool,
        uses_memory: bool,
    ) -> CompiledScript:
        select = partial(
            SkillSelector, self._bank, self._tasks, self._catalog, untuned=untuned, uses_memory=uses_memory
        )
        return compile_script(self.parsed(script), self._catalog, select, backbone, self.planner(planner))

    def parsed(self, script: ScriptSource) -> ParsedScript:
        if isinstance(script, ParsedScript):
            return script
        if isinstance(script, Mapping):
            return parser.from_keys(script)
        if not isinstance(script, str | Path):
            raise AgentRuntimeError(
                "Give a script as a file, a built-in script's name, or a dictionary with `steps`."
            )
        return parser.from_file(Path(script)) if parser.names_file(script) else self._named(str(script))

    def from_network(self, script: str | Mapping[str, Any]) -> ScriptSource:
        """YAML, keys, or a name. Text is never taken for a path."""
        if not isinstance(script, str):
            return script
        return parser.from_text(script, "The script") if ":" in script else self._named(script)

    def _named(self, name: str) -> ParsedScript:
        """A built-in script or else, for an item, the script that `improve` makes of it."""
        book = self._catalog.world(self._catalog.world_name(None)).recipes()
        if book and lowered(name) in book.ways and lowered(name) not in self.builtin():
            return parser.from_keys({"name": lowered(name), "steps": [{"obtain": name}]})
        return parser.from_file(self.builtin_file(name))

    def builtin_file(self, name: str) -> Path:
        if lowered(name) not in self.builtin():
            raise UnknownNameError("built-in script", name[:200], self.builtin())
        return self.builtin()[lowered(name)]
