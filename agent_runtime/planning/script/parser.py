"""Reads a script and checks its shape. Errors give the line."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.contracts.settings import MAX_PROBLEMS_LISTED, describe_problem
from agent_runtime.formats import user_files, yaml_files
from agent_runtime.formats.yaml_files import Place
from agent_runtime.planning.script.model import Location, Rule, Script, ScriptStep
from latent_store import MissingError


@dataclass(frozen=True)
class ParsedScript:
    """A script whose names have yet to be checked."""

    script: Script
    place: Place

    @contextmanager
    def at(self, *location: int | str) -> Iterator[None]:
        """Errors in the block are about this part of the script."""
        try:
            yield
        except (AgentRuntimeError, MissingError) as error:
            raise AgentRuntimeError(f"{_where(self.place, location)}: {error}") from None


def names_file(given: str | Path) -> bool:
    """Or else a built-in script."""
    return bool(Path(given).suffix or len(Path(given).parts) > 1 or os.path.isfile(given))  # noqa: PTH113


def has_script_suffix(given: Any) -> bool:
    """Where a goal may stand too. That may be a sentence, so a full stop alone makes no file of it."""
    return isinstance(given, str) and given.lower().endswith((".yaml", ".yml", ".json"))


def from_file(path: Path) -> ParsedScript:
    content = user_files.read_bytes(path, "script", yaml_files.MAX_MEGABYTES)
    return from_text(content, str(path), path.stem[:100])


def from_text(content: bytes | str, source: str, name: str = "script") -> ParsedScript:
    return _checked(*yaml_files.parse_with_lines(content, source), name)


def from_keys(keys: Mapping[str, Any]) -> ParsedScript:
    try:
        text = json.dumps(dict(keys), ensure_ascii=False, default=lambda value: value.tolist())
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise AgentRuntimeError(
            f"A script holds only text, numbers, lists and dictionaries ({error})."
        ) from None
    yaml_files.parse(text, "The script")  # For the limits that files have.
    return _checked(json.loads(text), Place("The script"), "script")


def validated(model: type[BaseModel], content: Any, place: Place, *within: str) -> Any:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        problems = [
            _problem(model, problem, place, within) for problem in error.errors()[:MAX_PROBLEMS_LISTED]
        ]
        raise AgentRuntimeError("\n".join(problems)) from None


def _checked(content: Any, place: Place, name: str) -> ParsedScript:
    if not isinstance(content, dict):
        raise AgentRuntimeError(
            f"{place} needs a key `steps`, with a list such as `- obtain: ITEM` under it."
        )
    script = validated(Script, content, place)
    return ParsedScript(
        script if "name" in script.model_fields_set else script.model_copy(update={"name": name}), place
    )


def _problem(model: type[BaseModel], problem: Any, place: Place, within: Location) -> str:
    """A key is named from its own step, since the line says which step that is."""
    location = tuple("on_failure" if part == "fallback" else part for part in problem["loc"])
    cut = len(_step_of(location))
    step_model = Rule if cut == 2 and location[0] == "rules" else ScriptStep
    text = describe_problem(step_model if cut else model, problem | {"loc": location[cut:]})
    return f"{_where(place, (*within, *location))}: {text}"


def _step_of(location: Location) -> Location:
    end = 0
    while len(location) > end + 1 and location[end] in ("steps", "rules", "else", "on_failure"):
        end += 2
    return location[:end]


def _where(place: Place, location: Location) -> str:
    numbers = [str(int(index) + 1) for index in _step_of(location)[1::2]]
    if place.node is None and numbers:
        return f"{place}, {'rule' if location[0] == 'rules' else 'step'} {'.'.join(numbers)}"
    return str(place.at(*location))
