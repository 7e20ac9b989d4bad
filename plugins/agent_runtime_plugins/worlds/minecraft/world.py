"""The plugin classes."""

import math
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from agent_runtime import contracts
from agent_runtime.contracts import (
    AgentRuntimeError,
    AgentState,
    Backbone,
    Check,
    Count,
    RecipeBook,
    Step,
    Task,
    World,
)
from agent_runtime_plugins.worlds.minecraft import actions, facts, installation, setup

HERE = Path(__file__).parent
SPARE_SECONDS = 30
RESETS_AT_ONCE = 4
"""The fewest that MineStudio allows on a machine."""


class _Minecraft(World):
    library: ClassVar[str]
    Setup = setup.Setup
    maskable = (*actions.KEYS, "hotbar")
    frames_per_second = 20
    default_backbone = "steve1"
    recording_suffixes = (".mp4",)

    class Settings(contracts.Settings):
        python: Path | None = Field(
            default=None, description="The interpreter that has the library, if it is not the host's."
        )
        folder: Path | None = Field(default=None, description="For MineStudio's engine, and the game's logs.")
        copies: Count = Field(default=1, ge=1, le=512, description="Games at once. Each takes about 3 GB.")
        restart_every: Count = Field(
            default=50, ge=1, description="A game leaks memory, so it is replaced after this many episodes."
        )
        launch_seconds: float = Field(
            default=300,
            gt=0,
            description="A game that takes longer to start is rebuilt. `reset_seconds` and `step_seconds` "
            "are alike.",
        )
        reset_seconds: float = Field(default=240, gt=0)
        step_seconds: float = Field(default=60, gt=0)
        frame_size: Count = Field(
            default=128, ge=8, le=1024, description="The frames' size, unless the backbone names one."
        )

        @property
        def reset_patience(self) -> float:
            """A game may have to wait for others."""
            return self.reset_seconds * math.ceil(self.copies / RESETS_AT_ONCE)

        @property
        def launch_patience(self) -> float:
            return self.reset_patience * (1 + self.launch_seconds / self.reset_seconds)

    def __init__(self, settings: Any = None) -> None:
        super().__init__(settings)
        given = self.settings
        self.events = facts.events()
        self.items = frozenset(facts.table()["items"])
        self.max_copies = given.copies
        # The game's own deadlines come first, since they can say what hung.
        self.deadline_seconds = max(given.launch_patience, given.step_seconds) + SPARE_SECONDS
        self._python = given.python or Path(sys.executable)
        self._folder = (given.folder or installation.usual_folder()).absolute()

    def suited_to(self, backbone: Backbone) -> Self:
        size = getattr(backbone, "frame_size", self.settings.frame_size)
        return type(self)(self.settings.model_copy(update={"frame_size": size}))

    def unavailable_reason(self) -> str | None:
        return self._missing_requirement

    @cached_property
    def _missing_requirement(self) -> str | None:
        for check in installation.essentials(self.library, self._python, self._folder):
            if not check.ok:
                return f"Minecraft cannot start. {check.what} is needed ({check.found}). {check.fix}"
        return None

    def versions(self) -> Mapping[str, str]:
        return {self.library: self._library_version}

    @cached_property
    def _library_version(self) -> str:
        return installation.probe(self.library, self._python)[0]

    def make(self, setup: Any) -> Any:
        from agent_runtime_plugins.worlds.minecraft.env import MinecraftEnv

        return MinecraftEnv(partial(self._launch, setup), setup, self.settings, self.library == "minestudio")

    def idle_action(self) -> Any:
        return actions.pressing()

    def to_world_action(self, action: np.ndarray, mask: Iterable[str]) -> Any:
        return actions.to_keys(action, set(mask))

    def builtin_tasks(self) -> Mapping[str, Path]:
        return {path.stem: path for path in (HERE / "tasks").glob("*.yaml")}

    def read_recording(
        self, path: Path, frames: Iterable[np.ndarray]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        from agent_runtime_plugins.worlds.minecraft import recordings

        return recordings.read(path, frames, self.settings.frame_size)

    @classmethod
    def checkup(cls, settings: Any) -> Iterator[Check]:
        world = cls(settings)
        yield from (essentials := list(installation.essentials(cls.library, world._python, world._folder)))
        if essentials[0].ok:
            yield installation.importable(cls.library, world._python, world._folder)
        yield installation.opengl(cls.library)

    @classmethod
    def self_test(cls, settings: Any) -> Iterator[Check]:
        from agent_runtime_plugins.worlds.minecraft.playthrough import Playthrough

        return Playthrough(cls(settings), takes_commands=cls.library == "minestudio").checks()

    def _launch(self, start: setup.Setup) -> Any:
        from agent_runtime_plugins.worlds.minecraft.game_process import LOG_FOLDER_VARIABLE
        from agent_runtime_plugins.worlds.minecraft.link import Link

        if self._missing_requirement:
            raise AgentRuntimeError(self._missing_requirement)
        (self._folder / "logs").mkdir(parents=True, exist_ok=True)
        # A folder for each game, so that an error quotes the right log.
        logs = tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d_%H-%M-%S_"), dir=self._folder / "logs")
        variables = {"MINESTUDIO_DIR": str(self._folder), LOG_FOLDER_VARIABLE: logs}
        return Link(
            self._python,
            self.library,
            variables,
            inventory=start.slots(),
            frame_size=self.settings.frame_size,
        )


class MinecraftWorld(_Minecraft):
    """Minecraft 1.16.5, through MineStudio's simulator. `plan` works without it."""

    name = "minecraft"
    library = "minestudio"
    scripted = ("craft", "smelt", "place")
    script_horizon = 12_000

    def builtin_scripts(self) -> Mapping[str, Path]:
        return {path.stem: path for path in (HERE / "scripts").glob("*.yaml")}

    def recipes(self) -> RecipeBook:
        from agent_runtime_plugins.worlds.minecraft.recipes import book

        return book()

    def routine(self, step: Step, senses: AgentState) -> Iterator[Any]:
        from agent_runtime_plugins.worlds.minecraft import routines

        return routines.routine(step, senses)

    def preparation(self, step: Step, senses: AgentState) -> Iterator[Any]:
        from agent_runtime_plugins.worlds.minecraft import routines

        return routines.preparation(step, senses)


class MineRLWorld(_Minecraft):
    """Minecraft 1.16.5, through MineRL 1.0, which sends no commands and shows no slots to craft by."""

    name = "minerl"
    library = "minerl"

    def check_task(self, task: Task) -> None:
        needs: list[str] = []
        for variant in (task, *([task.variant("ood")] if task.shifted else [])):
            needs += [f"`{key}`" for key in self.Setup.model_validate(variant.setup).needing_commands()]
        if needs:
            raise AgentRuntimeError(
                f"Task {task.full_name} needs {', '.join(dict.fromkeys(needs))}, "
                f"which MineRL 1.0 cannot give. Play minecraft.{task.name} instead."
            )
