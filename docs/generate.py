"""Rewrites the manual's reference tables from the code: `python docs/generate.py`. A test runs it too.

A table stands between `<!-- generated: KIND [ARGUMENT...] -->` and `<!-- end -->`.
"""

import inspect
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import typer.main

from agent_runtime import Client, Runtime
from agent_runtime.cli import app as command_line
from agent_runtime.config import Config
from agent_runtime.server.app import create_app
from agent_runtime.server.guard import Access
from agent_runtime.server.host import Host
from agent_runtime_benchmarks.support.results import Results

FOLDER = Path(__file__).parent
RESULTS = FOLDER.parent / "benchmarks" / "results"
GENERATED = re.compile(r"(<!-- generated: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = [[" ".join(str(cell).split()).replace("|", r"\|") for cell in line] for line in lines]
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def first_sentence(text: str | None) -> str:
    return re.split(r"(?<=\.)\s", (text or "").strip())[0]


def commands(_: Runtime) -> str:
    def within(group: Any, prefix: str) -> Iterator[tuple[str, str]]:
        for name, command in group.commands.items():
            if hasattr(command, "commands"):
                yield from within(command, f"{prefix}{name} ")
            else:
                yield f"`{prefix}{name}`", first_sentence(command.help)

    return table(("Command", "What it does"), within(typer.main.get_command(command_line), ""))


def routes(runtime: Runtime) -> str:
    paths = create_app(Host(runtime), Access("", 0, (), False)).openapi()["paths"]
    by_subject: dict[str, list[str]] = {}
    for path, operations in paths.items():
        subject = next(iter(operations.values()))["tags"][0].capitalize()
        by_subject.setdefault(subject, []).append(f"`{','.join(operations).upper()} {path}`")
    return table(("Subject", "Routes"), ((name, ", ".join(found)) for name, found in by_subject.items()))


def schema_rows(schema: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for key, field in schema["properties"].items():
        if description := field.get("description"):
            default = field.get("default")
            shown = (
                ""
                if default in (None, "")
                else f"`{default if isinstance(default, str) else json.dumps(default)}`"
            )
            yield f"`{prefix}{key}`", "required" if key in schema.get("required", ()) else shown, description


def settings(runtime: Runtime, name: str, *others: str) -> str:
    """Of a plugin. `+OTHER` keeps only those that another has too, and `-OTHER` leaves those out."""
    rows = list(schema_rows(runtime.plugins(name)[0].settings))
    for other in others:
        shared = set(schema_rows(runtime.plugins(other[1:])[0].settings))
        rows = [row for row in rows if (row in shared) == (other[0] == "+")]
    return table(("Setting", "Default", "Meaning"), rows)


def config(_: Runtime) -> str:
    schema = Config.model_json_schema()
    rows = list(schema_rows(schema))
    for key in ("trial", "server"):
        rows += schema_rows(Config.model_fields[key].annotation.model_json_schema(), f"{key}.")
    return table(("Key", "Default", "Meaning"), rows)


def methods(runtime: Runtime, owner: str, *names: str) -> str:
    """Of `Client`, `runtime` or a part of it. A name with `=` after it has a default."""
    target = Client if owner == "Client" else reduce(getattr, owner.split(".")[1:], runtime)

    def signature(name: str) -> str:
        parameters = inspect.signature(getattr(target, name)).parameters.values()
        shown = [
            "**" * (one.kind is one.VAR_KEYWORD) + one.name + "=" * (one.default is not one.empty)
            for one in parameters
            if one.name not in ("self", "backbone")
        ]
        return f"`{name}({', '.join(shown)})`"

    part = f"`{owner}`: " if "." in owner else ""
    return f"- {part}{', '.join(map(signature, names))}\n"


def tasks(runtime: Runtime, world: str) -> str:
    rows = [
        (f"`{task.name}`", task.metric, task.horizon, ", ".join(task.setup.get("inventory", {})))
        for task in (entry.task for entry in runtime.tasks())
        if task.world == world
    ]
    return table(("Task", "Metric", "Steps", "Inventory that it sets"), rows)


def results(_: Runtime, benchmark: str, index: str = "0", *wanted: str) -> str:
    """One of a result file's tables. If words are given, it keeps the rows that hold any of them."""
    markdown = Results.read(RESULTS / f"{benchmark}.jsonl").findings.markdown + "\n"
    heading, rule, *rows = re.findall(r"(?:^\|.*\n)+", markdown, re.MULTILINE)[int(index)].splitlines(True)
    return "".join(
        [heading, rule, *(row for row in rows if not wanted or any(word in row for word in wanted))]
    )


def pages() -> dict[Path, str]:
    """Each page of the manual, as it should read."""
    kinds = {make.__name__: make for make in (commands, routes, settings, config, methods, tasks, results)}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "runtime.yaml").write_text("{}")
        with Runtime.open(Path(folder, "skills.db"), Path(folder, "runtime.yaml")) as runtime:

            def regenerated(found: re.Match[str]) -> str:
                kind, *arguments = found[2].split()
                return found[1] + kinds[kind](runtime, *arguments) + found[3]

            return {page: GENERATED.sub(regenerated, page.read_text()) for page in FOLDER.glob("*.md")}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
