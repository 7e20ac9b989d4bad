"""A cell is one measurement in a benchmark's grid, such as one optimizer on one task with one seed."""

import json
import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agent_runtime import Runtime
from agent_runtime.config import Config
from agent_runtime.contracts import no_progress
from agent_runtime.formats import user_files
from agent_runtime.registry import sources
from agent_runtime.registry.plugin_host import PluginHost
from agent_runtime_benchmarks.support import code_version
from agent_runtime_benchmarks.support.results import CellResult, Figures, now

CONFIG_KEYS = {
    "backbone",
    "backbones",
    "device",
    "optimizer",
    "optimizers",
    "planner",
    "planners",
    "report_episodes",
    "rewards",
    "trial",
    "worlds",
}
"""The entries of runtime.yaml that can change what a cell finds."""

log = logging.getLogger(__name__)


class Cell(NamedTuple):
    """The arguments of `CellCache.get`."""

    name: str
    task: str | Figures
    inputs: Figures
    measure: Callable[[Runtime, Path], Figures]

    @property
    def task_name(self) -> str:
        return _name_of(self.task)


@dataclass
class CellCache:
    """Measures each cell once and keeps it under `folder/cache`, so that a stopped benchmark resumes.

    A kept cell is used only while the code, its inputs, its task, the backbone and the config are the same.
    """

    open_runtime: Callable[[Path], Runtime]
    folder: Path
    conditions: str
    """What else every cell depends on, such as the plugins' code."""
    commit: str | None
    backbone: str | None = None
    used: dict[tuple[str, str], CellResult] = field(default_factory=dict)
    """The cells that were asked for, by task and name."""

    @property
    def code_digest(self) -> str:
        """Also for naming any other file that a benchmark keeps between runs."""
        return sources.digest(f"{code_version.packages_digest()} {self.conditions}".encode())

    def for_backbone(self, backbone: str) -> "CellCache":
        """It shares `used` with this one."""
        return replace(self, backbone=backbone)

    def with_entries(self, entries: Figures) -> "CellCache":
        """Its runtimes have these keys of runtime.yaml in place of the user's. It shares `used` too."""
        with self.scratch_runtime() as runtime:
            config = runtime.config.model_copy(update=entries)
            return replace(self, open_runtime=partial(open_with_config, config, workers=runtime.workers))

    def scratch_runtime(self) -> Runtime:
        """For looking things up."""
        return self.open_runtime(self.folder / "scratch" / "unused.db")

    def builtin_tasks(self, chosen: list[str]) -> list[str]:
        """The full names of the chosen tasks, or of all in the configured world."""
        with self.scratch_runtime() as runtime:
            entries = [runtime.task(name) for name in chosen] or [
                entry for entry in runtime.tasks() if entry.task.world == runtime.config.world
            ]
        return [entry.task.full_name for entry in entries]

    def metrics(self, tasks: list[str]) -> dict[str, str]:
        with self.scratch_runtime() as runtime:
            return {name: runtime.task(name).task.metric for name in tasks}

    def get(
        self, name: str, task: str | Figures, inputs: Figures, measure: Callable[[Runtime, Path], Figures]
    ) -> Figures:
        """The cell's figures. `measure` is given a runtime on a scratch bank, and that bank's folder.

        `task` is a built-in's full name, or a definition to add.
        """
        return self.get_each(
            {name: inputs}, task, lambda runtime, folder, _: {name: measure(runtime, folder)}
        )[name]

    def get_all(self, cells: Sequence[Cell]) -> list[Figures]:
        """Those that are missing are measured in parallel: one on each core, or across a Ray cluster.

        Each `measure` is pickled, and gets a runtime with one worker and the config's plugins.
        """
        scratch = self.folder / "scratch" / "probe"
        with self.open_runtime(scratch / "skills.db") as runtime:
            config = runtime.config.model_copy(update={"executor": "local"})
            open_in_worker = partial(open_with_config, config, workers=1)
            in_worker = replace(self, open_runtime=open_in_worker, folder=self.folder.absolute(), used={})
            missing = [
                cell
                for cell in cells
                if self._missing(cell.task_name, self._keys(cell.task, {cell.name: cell.inputs}, scratch))
            ]
            calls = [partial(_cache_entry, in_worker, cell) for cell in missing]
            progress = runtime.progress
            if missing:  # The first may take hours, and a stage is timed from its first report.
                progress("Measuring cells", 0, len(missing))
            with closing(runtime.executor.call(calls)) as answers:
                for done, (index, entry) in enumerate(answers, 1):
                    # Another machine may have measured it.
                    self._write(missing[index].task_name, missing[index].name, entry)
                    progress("Measuring cells", done, len(missing))
        return [self._use(cell.task_name, cell.name) for cell in cells]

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
        task = _name_of(task)
        scratch = self.folder / "scratch" / f"{task}-{next(iter(inputs))}"
        keys = self._keys(definition or task, inputs, scratch / "probe")
        if missing := self._missing(task, keys):
            log.info("Measuring %s: %s", task, ", ".join(missing))
            folder = scratch / keys[missing[0]]
            with self.open_runtime(folder / "skills.db") as runtime:
                if definition is not None:
                    runtime.add_task(definition)
                measured = measure(runtime, folder, missing)
            for name in missing:
                result = CellResult(task, name, self.commit, now(), measured[name])
                self._write(task, name, {"key": keys[name], "result": asdict(result)})
        shutil.rmtree(scratch)
        return {name: self._use(task, name) for name in inputs}

    def _file(self, task: str, name: str) -> Path:
        return self.folder / "cache" / task / f"{name}.json"

    def _read(self, task: str, name: str) -> Figures:
        return json.loads(self._file(task, name).read_bytes())

    def _write(self, task: str, name: str, entry: Figures) -> None:
        with user_files.replacing(self._file(task, name), [".json"]) as unfinished:
            unfinished.write_text(json.dumps(entry) + "\n")

    def _use(self, task: str, name: str) -> Figures:
        self.used[task, name] = CellResult(**self._read(task, name)["result"])
        return self.used[task, name].figures

    def _missing(self, task: str, keys: Mapping[str, str]) -> list[str]:
        return [
            name
            for name, key in keys.items()
            if not self._file(task, name).exists() or self._read(task, name)["key"] != key
        ]

    def _keys(self, task: str | Figures, inputs: Mapping[str, Figures], scratch: Path) -> dict[str, str]:
        with self.open_runtime(scratch / "skills.db") as runtime:
            if not isinstance(task, str):
                runtime.add_task(task)
            task = _name_of(task)
            facts = [
                self.code_digest,
                runtime.task(task).task.definition(),
                runtime.skill(task, backbone=self.backbone).fingerprint,
                runtime.config.model_dump(include=CONFIG_KEYS),
            ]
            if self.backbone:
                facts.append(runtime.catalog.backbone(self.backbone).sampling())
        return {
            name: sources.digest(json.dumps([*facts, inputs[name]], sort_keys=True, default=str).encode())
            for name in inputs
        }


def _name_of(task: str | Figures) -> str:
    return task if isinstance(task, str) else f"{task['world']}.{task['name']}"


def _cache_entry(cache: CellCache, cell: Cell) -> Figures:
    """Runs in a worker. Its entry is keyed by the worker's own code, which on a cluster may differ."""
    cache.get(*cell)
    return cache._read(cell.task_name, cell.name)


def open_with_config(config: Config, bank: Path, workers: int) -> Runtime:
    """It starts workers of its own, and has the config's plugins."""
    return Runtime(config, bank, workers, no_progress, PluginHost(files=config.plugin_files()))
