"""YAML with limits on size, depth and what aliases expand to."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.contracts.texts import well_formed
from agent_runtime.formats import user_files

MAX_MEGABYTES = 1
MAX_VALUES = 20_000
MAX_CHARACTERS = 2 * MAX_MEGABYTES * 2**20
DEEPEST_NESTING = 32
_LEADING_ZERO = re.compile(r"[-+]?0[0-9_]+")
_GROUPED_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.000")

log = logging.getLogger(__name__)


def read(path: Path, what: str) -> Any:
    return parse(user_files.read_bytes(path, what, MAX_MEGABYTES), str(path))


def parse(content: bytes | str, source: str) -> Any:
    return parse_with_lines(content, source)[0]


@dataclass(frozen=True)
class Place:
    """Where a value stands in its file, for messages."""

    source: str
    node: yaml.Node | None = None
    line: int | None = None

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}, line {self.line}"

    def at(self, *path: int | str) -> "Place":
        """The place of a value within this one, or of the nearest that holds it."""
        if not path:
            return self
        for key, (start, node) in self._children():
            if key == (plain_key(path[0]) if isinstance(path[0], str) else path[0]):
                return Place(self.source, node, start.line + 1).at(*path[1:])
        return self

    def _children(self) -> Iterable[tuple[int | str, tuple[yaml.Mark, yaml.Node]]]:
        if isinstance(self.node, yaml.MappingNode):
            return ((plain_key(str(key.value)), (key.start_mark, value)) for key, value in self.node.value)
        entries = self.node.value if isinstance(self.node, yaml.SequenceNode) else ()
        return enumerate((entry.start_mark, entry) for entry in entries)


def plain_key(key: str) -> str:
    return "_".join(key.lower().replace("-", " ").split())


def parse_with_lines(content: bytes | str, source: str) -> tuple[Any, Place]:
    try:
        loader = _Loader(content, source)
        node = loader.get_single_node()
        return node and loader.construct_document(node), Place(source, node)
    except yaml.MarkedYAMLError as error:
        place = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(part for part in (error.context, error.problem) if part)
        raise AgentRuntimeError(f"{source}{place}: {problem}.{_advice(error)}") from None
    except yaml.reader.ReaderError as error:
        raise AgentRuntimeError(f"{source} is not text ({error.reason}). Save it as UTF-8.") from None
    except (
        ValueError,
        KeyError,
        AttributeError,
        IndexError,
    ) as error:  # From such as `!!int x` or a 13th month.
        raise AgentRuntimeError(f"{source} holds a value that YAML cannot read: {error}.") from None


def _advice(error: yaml.MarkedYAMLError) -> str:
    """Names the causes that cannot be seen in an editor."""
    if "'\\t'" in (error.problem or ""):
        return " Use spaces, not tabs."
    if error.problem_mark and "\N{NO-BREAK SPACE}" in (error.problem_mark.buffer or ""):
        return " The file holds no-break spaces, as pasted text often does. Replace them with plain ones."
    return ""


class _BoundedLoader(yaml.SafeLoader):
    """Measures the document as it would be with every alias written out, before building any of it."""

    _depth = _values = _characters = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        is_alias = self.check_event(yaml.AliasEvent)
        mark = self.peek_event().start_mark
        self._depth += 1
        self._count(self._depth, mark)
        node: Any = super().compose_node(parent, index)
        if is_alias:
            self._expand(node, self._depth, mark)
        elif isinstance(node, yaml.ScalarNode):
            self._characters += len(node.value)
        elif isinstance(node, yaml.MappingNode):
            _check_keys(node)
        self._depth -= 1
        return node

    def _expand(self, node: yaml.Node, depth: int, mark: yaml.Mark) -> None:
        if node.end_mark is None:
            raise yaml.MarkedYAMLError(problem="an alias points to what holds it", problem_mark=mark)
        if isinstance(node, yaml.ScalarNode):
            self._characters += len(node.value)
        else:
            for entry in node.value:
                for child in entry if isinstance(entry, tuple) else (entry,):
                    self._expand(child, depth + 1, mark)
        self._count(depth, mark)

    def _count(self, depth: int, mark: yaml.Mark) -> None:
        self._values += 1
        if depth > DEEPEST_NESTING:
            raise yaml.MarkedYAMLError(problem=f"nested more than {DEEPEST_NESTING} deep", problem_mark=mark)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            problem = (
                f"too large: with its aliases expanded, it may hold {MAX_VALUES:,} values and 2 MB of text"
            )
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


class _Loader(_BoundedLoader):
    """Warns of numbers that YAML reads in a way that their writer may not expect."""

    def __init__(self, content: bytes | str, source: str) -> None:
        super().__init__(content)
        self._source = source

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        value = super().construct_object(node, deep)
        if isinstance(value, str):
            mended = well_formed(value)  # PyYAML leaves the halves of JSON's escapes apart.
            if mended.count("\N{REPLACEMENT CHARACTER}") > value.count("\N{REPLACEMENT CHARACTER}"):
                self._warn(node, mended, "It holds half of a surrogate pair, which is not text.")
            return mended
        if (
            type(value) is int
            and _LEADING_ZERO.fullmatch(node.value)
            and value != (decimal := int(node.value.replace("_", "")))
        ):
            self._warn(node, decimal, f"In octal it would be {value}. Leave out the leading zero.")
            return decimal
        if type(value) in (int, float) and ":" in node.value:
            self._warn(node, value, "YAML counts in sixties at a colon. Write a plain number, or use quotes.")
        elif type(value) is float and _GROUPED_THOUSANDS.fullmatch(node.value):
            self._warn(node, int(value), f"If you mean {int(value) * 1000}, leave out the point.")
        return value

    def _warn(self, node: yaml.Node, value: Any, advice: str) -> None:
        place = Place(self._source, node, node.start_mark.line + 1)
        log.warning("%s: %.60r is read as %.60r. %s", place, node.value, value, advice)


def _check_keys(mapping: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in mapping.value:
        if isinstance(key, yaml.ScalarNode):
            if key.value.startswith("\N{NO-BREAK SPACE}"):
                problem = "it is indented with no-break spaces, as pasted text often is; use plain ones"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark
                )
            seen.add(key.value)


def dumped(keys: dict[str, Any]) -> str:
    """As people write it: in the given order, with the innermost lists and mappings on one line each."""
    return yaml.safe_dump(keys, sort_keys=False, default_flow_style=None, allow_unicode=True)
