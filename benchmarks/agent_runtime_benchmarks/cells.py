"""A benchmark is made of cells, each measured once and kept as a file, so that a stopped one resumes."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from agent_runtime import Runtime, user_files

Figures = dict[str, Any]

log = logging.getLogger(__name__)


class Cells:
    def __init__(self, open_runtime: Callable[[Path], Runtime], folder: Path) -> None:
        self._open_runtime, self.folder = open_runtime, folder

    def builtin_tasks(self, chosen: list[str]) -> list[str]:
        """The full names of the chosen tasks, or of all in the configured world."""
        with self._open_runtime(self.folder / "scratch" / "unused.db") as runtime:
            entries = [runtime.task(name) for name in chosen] or [
                entry for entry in runtime.tasks() if entry.task.world == runtime.config.world
            ]
        return [entry.task.full_name for entry in entries]

    def get(
        self, name: str, task: str | Figures, inputs: Figures, measure: Callable[[Runtime, Path], Figures]
    ) -> Figures:
        """The cell's figures. `measure` is given a runtime on a scratch bank, and that bank's folder.

        A kept cell is used only if its inputs, the task, the backbone and the config are as they were.
        `task` is a built-in's full name, or a definition to add.
        """
        definition = None if isinstance(task, str) else task
        task = task if isinstance(task, str) else f"{task['world']}.{task['name']}"
        file, scratch = self.folder / task / f"{name}.json", self.folder / "scratch" / f"{task}-{name}"
        conditions = self._conditions(task, definition, inputs, scratch / "probe")
        kept = json.loads(file.read_bytes()) if file.exists() else {}
        if kept.get("conditions") != conditions:
            log.info("Measuring %s: %s", task, name)
            with self._open_runtime(scratch / conditions / "skills.db") as runtime:
                if definition is not None:
                    runtime.add_task(definition)
                kept = {"conditions": conditions, **measure(runtime, scratch / conditions)}
            with user_files.replacing(file, [".json"]) as unfinished:
                unfinished.write_text(json.dumps(kept) + "\n")
            kept = json.loads(file.read_bytes())
        shutil.rmtree(scratch)
        return kept

    def _conditions(self, task: str, definition: Figures | None, inputs: Figures, scratch: Path) -> str:
        with self._open_runtime(scratch / "skills.db") as runtime:
            if definition is not None:
                runtime.add_task(definition)
            config = runtime.config.model_dump(include={"trial", "report_episodes", "worlds", "optimizers"})
            if runtime.task(task).task.reward:
                del config["trial"]["blind_pairs"]  # It has no bearing on these.
            facts = [runtime.task(task).task.definition(), runtime.skill(task).fingerprint, config, inputs]
        text = json.dumps([*facts, version("agent-runtime")], sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:16]
