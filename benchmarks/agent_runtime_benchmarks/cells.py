"""A benchmark is made of cells, each measured once and kept as a file, so that a stopped one resumes."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from agent_runtime import Runtime, user_files

Figures = dict[str, Any]

log = logging.getLogger(__name__)


class Cells:
    def __init__(
        self, open_runtime: Callable[[Path], Runtime], folder: Path, backbone: str | None = None
    ) -> None:
        self._open_runtime, self.folder, self._backbone = open_runtime, folder, backbone

    def builtin_tasks(self, chosen: list[str]) -> list[str]:
        """The full names of the chosen tasks, or of all in the configured world."""
        with self._open_runtime(self.folder / "scratch" / "unused.db") as runtime:
            entries = [runtime.task(name) for name in chosen] or [
                entry for entry in runtime.tasks() if entry.task.world == runtime.config.world
            ]
        return [entry.task.full_name for entry in entries]

    def metrics(self, tasks: list[str]) -> dict[str, str]:
        with self._open_runtime(self.folder / "scratch" / "unused.db") as runtime:
            return {name: runtime.task(name).task.metric for name in tasks}

    def get(
        self, name: str, task: str | Figures, inputs: Figures, measure: Callable[[Runtime, Path], Figures]
    ) -> Figures:
        """The cell's figures. `measure` is given a runtime on a scratch bank, and that bank's folder.

        A kept cell is used only if its inputs, the task, the backbone and the config are as they were.
        `task` is a built-in's full name, or a definition to add.
        """
        return self.get_each(
            {name: inputs}, task, lambda runtime, folder, _: {name: measure(runtime, folder)}
        )[name]

    def get_each(
        self,
        inputs: Mapping[str, Figures],
        task: str | Figures,
        measure: Callable[[Runtime, Path, list[str]], Figures],
    ) -> dict[str, Figures]:
        """Cells by name, of which `measure` gives those that are missing all at once."""
        if not inputs:
            return {}
        definition = None if isinstance(task, str) else task
        task = task if isinstance(task, str) else f"{task['world']}.{task['name']}"
        files = {name: self.folder / task / f"{name}.json" for name in inputs}
        scratch = self.folder / "scratch" / f"{task}-{next(iter(inputs))}"
        conditions = self._conditions(task, definition, inputs, scratch / "probe")
        missing = [
            name
            for name, file in files.items()
            if not file.exists() or json.loads(file.read_bytes()).get("conditions") != conditions[name]
        ]
        if missing:
            log.info("Measuring %s: %s", task, ", ".join(missing))
            folder = scratch / conditions[missing[0]]
            with self._open_runtime(folder / "skills.db") as runtime:
                if definition is not None:
                    runtime.add_task(definition)
                measured = measure(runtime, folder, missing)
            for name in missing:
                with user_files.replacing(files[name], [".json"]) as unfinished:
                    unfinished.write_text(
                        json.dumps({"conditions": conditions[name], **measured[name]}) + "\n"
                    )
        shutil.rmtree(scratch)
        return {name: json.loads(file.read_bytes()) for name, file in files.items()}

    def _conditions(
        self, task: str, definition: Figures | None, inputs: Mapping[str, Figures], scratch: Path
    ) -> dict[str, str]:
        with self._open_runtime(scratch / "skills.db") as runtime:
            if definition is not None:
                runtime.add_task(definition)
            config = runtime.config.model_dump(include={"trial", "report_episodes", "worlds", "optimizers"})
            if runtime.task(task).task.reward:
                del config["trial"]["blind_pairs"]  # It has no bearing on these.
            facts = [
                runtime.task(task).task.definition(),
                runtime.skill(task, backbone=self._backbone).fingerprint,
                config,
            ]
            if self._backbone:
                facts.append(runtime.workbench.catalog.backbone(self._backbone).sampling())
        texts = {
            name: json.dumps([*facts, inputs[name], version("agent-runtime")], sort_keys=True, default=str)
            for name in inputs
        }
        return {name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in texts.items()}
