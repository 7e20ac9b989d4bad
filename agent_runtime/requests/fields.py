"""The kinds of field that requests are made of."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, Field, JsonValue, ValidationError, ValidationInfo, WrapValidator
from pydantic.fields import FieldInfo

from agent_runtime.contracts import AgentRuntimeError, UnknownNameError
from agent_runtime.contracts.settings import Count
from agent_runtime.contracts.task import MAX_PROMPT_CHARACTERS, Split
from agent_runtime.formats import yaml_files
from agent_runtime.requests.arguments import MAX_INT64, not_whole

MAX_JSON_BYTES = 100_000

SourceName = Literal["reward", "labels", "demos", "stored"]
JudgeName = Literal["reward", "person", "none"]
ClashChoice = Literal["refuse", "skip", "keep", "replace"]


@dataclass(frozen=True)
class Option:
    """How a field appears outside Python, where that does not follow from its name and type."""

    metavar: str | None = None
    flag: str | None = None
    positional: bool = False
    on_cli: bool = True
    cli_type: Any = None
    from_cli: Callable[[Any], Any] = lambda given: given
    on_http: bool = True
    http_type: Any = None
    is_output: bool = False
    """Whether it only says where a result is written, and so has no bearing on the result."""

    @classmethod
    def of(cls, field: FieldInfo) -> "Option":
        return next((item for item in reversed(field.metadata) if isinstance(item, cls)), cls())


def whole(least: int, most: int = MAX_INT64) -> Any:
    """For `Annotated[int | None, *whole(1, 10)]`: bounds, with an error that states both."""

    def check(given: Any, validated: Callable[[Any], Any], info: ValidationInfo) -> Any:
        try:
            return validated(given)
        except ValidationError:
            raise not_whole(str(info.field_name), given, least, most) from None

    return Field(ge=least, le=most), WrapValidator(check), Option("N")


def _one_of(kind: str, choices: Any) -> WrapValidator:
    def check(given: Any, validated: Callable[[Any], Any]) -> Any:
        try:
            return validated(given)
        except ValidationError:
            raise UnknownNameError(kind, str(given)[:100], get_args(choices)) from None

    return WrapValidator(check)


def _storable(value: Any) -> Any:
    if len(json.dumps(value, allow_nan=False, ensure_ascii=False).encode()) > MAX_JSON_BYTES:
        raise ValueError(f"over the limit of {MAX_JSON_BYTES:,} bytes")
    return value


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    """The values of `--set` are YAML, so that numbers, truth values and lists need no quoting."""
    parsed = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not (equals and key.strip() and value.strip()):
            raise AgentRuntimeError(f"--set takes KEY=VALUE, not {pair!r}.")
        parsed[key.strip().replace("-", "_")] = yaml_files.parse(value, f"--set {key}")
    return parsed


def parse_renames(pairs: list[str] | None) -> dict[str, str]:
    renames = {}
    for pair in pairs or []:
        old, _, new = map(str.strip, pair.partition("="))
        if not (old and new) or old in renames:
            raise AgentRuntimeError(f"--rename takes OLD=NEW, once for a task, not {pair!r:.100}.")
        renames[old] = new
    return renames


Storable = AfterValidator(_storable)
Name = Annotated[str, Field(max_length=300)]
Text = Annotated[str, Field(min_length=1, max_length=MAX_PROMPT_CHARACTERS)]
Number = Annotated[Count, Field(ge=0, le=MAX_INT64)]

Choice = Annotated[Name | None, Option("NAME"), Field(description="Else the config's.")]
BackboneName = Annotated[
    Name | None, Option("NAME"), Field(description="Else the config's, or the world's own.")
]
Seed = Annotated[Count, *whole(0), Field(description="Chooses the worlds.")]
Version = Annotated[
    Count | None, *whole(0), Field(description="Else the active one. 0 is the untuned prompt.")
]
SplitName = Annotated[
    Split, _one_of("split", Split), Field(description="In distribution, or the task's shifted variant.")
]
Source = Annotated[
    SourceName,
    _one_of("source of preferences", SourceName),
    Option(flag="--from"),
    Field(description="Where preferences come from."),
]
Judge = Annotated[
    JudgeName | None,
    _one_of("judge", JudgeName),
    Field(description="Who decides the trial. Else the reward, if the task has one."),
]
OnClash = Annotated[
    ClashChoice,
    _one_of("choice for a clash", ClashChoice),
    Field(
        description="`keep` adds the skills, inactive. `replace` also takes their task and activates them."
    ),
]
PluginSettings = Annotated[
    Mapping[str, Any] | None,
    Option(
        "KEY=VALUE",
        flag="--set",
        cli_type=list[str] | None,
        from_cli=parse_settings,
        http_type=Annotated[dict[str, JsonValue], Storable] | None,
    ),
]
InputFile = Annotated[Path | None, Option("FILE", on_http=False)]
OutputFile = Annotated[Path | None, Option("FILE", on_http=False, is_output=True)]
