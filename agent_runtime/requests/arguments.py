"""Checks on single arguments, for the methods that are too small for a request."""

import re
from collections.abc import Collection
from numbers import Integral
from pathlib import Path

from agent_runtime.contracts import AgentRuntimeError, Prompt, validate
from agent_runtime.contracts.texts import well_formed
from agent_runtime.formats import user_files

MAX_INT64 = 2**63 - 1
MAX_NOTE_CHARACTERS = 2000


def whole(name: str, value: int | None, least: int, most: int) -> int | None:
    if value is None:
        return None
    if not isinstance(value, Integral) or not least <= value <= most:
        raise not_whole(name, value, least, most)
    return int(value)


def not_whole(name: str, value: object, least: int, most: int) -> AgentRuntimeError:
    return AgentRuntimeError(f"{name} must be a whole number from {least} to {most:,}, not {value!r:.100}.")


def row_id(name: str, value: int) -> int:
    """The number of something in the bank."""
    return whole(name, value, 0, MAX_INT64) or 0


def seed(value: int | None) -> int | None:
    return whole("seed", value, 0, MAX_INT64)


def skill_name(given: str) -> tuple[str, int | None]:
    """The task and the version in `TASK` or `TASK@N`."""
    match = (
        re.fullmatch(r"\s*([^@\s]+)\s*(?:@\s*([0-9]{1,18})\s*)?", given) if isinstance(given, str) else None
    )
    if match is None:
        raise AgentRuntimeError(f"Name a skill as TASK, or as TASK@N for its version N, not {given!r:.100}.")
    return match[1], None if match[2] is None else int(match[2])


def note(text: str | None) -> str | None:
    """None if it is blank."""
    if not isinstance(text, str | None) or len(text or "") > MAX_NOTE_CHARACTERS:
        raise AgentRuntimeError(f"A note is a text of at most {MAX_NOTE_CHARACTERS:,} characters.")
    return well_formed(text or "").replace("\0", "").strip() or None


def prompt(**choices: str | Path | None) -> Prompt:
    given = {kind: str(value) for kind, value in choices.items() if value is not None}
    return validate(Prompt, given, "The prompt")


def destination(path: str | Path | None, suffixes: Collection[str]) -> None:
    if path is not None:
        user_files.check_destination(Path(path), suffixes)


def video_destination(path: str | Path | None) -> None:
    destination(path, user_files.VIDEO_SUFFIXES)


def one_subject(task: object, version: object, script: object, text: object, planner: object) -> None:
    """What an agent is to play."""
    if sum(given is not None for given in (task, script, text)) != 1:
        raise AgentRuntimeError("Give exactly one of a task, a script and a prompt.")
    if version is not None and task is None:
        raise AgentRuntimeError("A version goes with a task. In a script, give it to the step.")
    if planner is not None and script is None:
        raise AgentRuntimeError("A planner goes with a script.")
