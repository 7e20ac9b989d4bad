"""Conditions, as plain data: how they are checked, evaluated and put in words.

In a checked condition every entry must hold. An entry is one of

    NAME: 2                              at least that
    NAME: true | false                   not zero, or zero
    NAME: {at_least: 1, at_most: 3}      either bound, or both
    any: [CONDITION, ...]
    all: [CONDITION, ...]
    not: CONDITION
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from math import inf
from typing import Annotated, Any, Self

from pydantic import Field, RootModel, model_validator

from agent_runtime.contracts import AgentRuntimeError, Count, Settings, UnknownNameError, validate
from agent_runtime.formats.yaml_files import plain_key

Condition = Mapping[str, Any]
STEPS = "steps"
"""The name of the count of the world's steps."""
OPERATORS = ("any", "all", "not")
MAX_DEPTH = 16


_Number = Annotated[float, Field(ge=-1e9, le=1e9)]
_Least = RootModel[_Number]
_LeastCount = RootModel[Annotated[Count, Field(le=10**9)]]


class _Bounds(Settings):
    at_least: _Number | None = None
    at_most: _Number | None = None

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("give `at_least` or `at_most`")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("`at_least` is above `at_most`, so it could never hold")
        return self


@dataclass(frozen=True)
class ConditionChecker:
    """Turns a condition as it was written into a checked one, with names as the world spells them."""

    resolve: Callable[[str], str]
    """A name's own spelling. It raises `UnknownNameError` for one that is unknown."""
    counted: frozenset[str]
    """The names whose values are whole numbers."""
    check_least: Callable[[str, float], None]
    """Raises if the name can never reach that."""
    at: Callable[..., AbstractContextManager[None]]
    """Ties errors to a place in the script."""

    def checked(self, given: Any, *location: int | str, depth: int = 0) -> dict[str, Any]:
        entries = {given: True} if isinstance(given, str) else given
        with self.at(*location):
            if not isinstance(entries, dict) or (depth and not entries):
                raise AgentRuntimeError("A condition is a name, or pairs such as `{wood: 2}`.")
            if depth > MAX_DEPTH:
                raise AgentRuntimeError(f"A condition may be nested at most {MAX_DEPTH} deep.")
        found: dict[str, Any] = {}
        for key, value in entries.items():
            with self.at(*location, key):
                name = self._name(str(key))
                if name in found:
                    raise AgentRuntimeError(f"{name!r} is given twice, in different spellings.")
                if name not in OPERATORS or name in self.counted:
                    found[name] = self._test(name, value)
                    continue
            found[name] = self._operands(name, value, (*location, key), depth + 1)
        return found

    def _name(self, key: str) -> str:
        if plain_key(key) in OPERATORS:
            return plain_key(key)
        try:
            return self.resolve(key)
        except UnknownNameError:
            if plain_key(key) in _Bounds.model_fields:
                raise AgentRuntimeError(f"A bound goes after a name: `NAME: {{{key}: N}}`.") from None
            raise

    def _operands(self, operator: str, given: Any, location: tuple[int | str, ...], depth: int) -> Any:
        if operator == "not":
            return self.checked(given, *location, depth=depth)
        with self.at(*location):
            if not (isinstance(given, list | dict) and given):
                raise AgentRuntimeError(f"`{operator}` takes a list of conditions.")
        if isinstance(given, dict):
            return [self.checked({key: value}, *location, depth=depth) for key, value in given.items()]
        return [self.checked(part, *location, index, depth=depth) for index, part in enumerate(given)]

    def _test(self, name: str, given: Any) -> Any:
        if isinstance(given, bool):
            return given
        if isinstance(given, dict):
            bounds = validate(_Bounds, {plain_key(str(key)): given[key] for key in given}, name)
            self.check_least(name, _tidy(bounds.at_least or 0))
            return {key: _tidy(bound) for key, bound in bounds if bound is not None}
        model: Any = _LeastCount if name in self.counted else _Least
        least = _tidy(validate(model, given, name).root)
        if least <= 0:
            raise AgentRuntimeError(
                f"{name}: a number is the least that will do, and must be above 0. For none, write `false`."
            )
        self.check_least(name, least)
        return least


def _tidy(number: float) -> float:
    return int(number) if number == int(number) else number


def holds(condition: Condition, value_of: Callable[[str], float]) -> bool:
    return all(_entry_holds(key, test, value_of) for key, test in condition.items())


def _entry_holds(key: str, test: Any, value_of: Callable[[str], float]) -> bool:
    if isinstance(test, list):
        return (any if key == "any" else all)(holds(part, value_of) for part in test)
    if _is_negation(key, test):
        return not holds(test, value_of)
    if isinstance(test, bool):
        return bool(value_of(key)) == test
    if isinstance(test, dict):
        return test.get("at_least", -inf) <= value_of(key) <= test.get("at_most", inf)
    return value_of(key) >= test


def _is_negation(key: str, test: Any) -> bool:
    return key == "not" and isinstance(test, dict)


def names_in(condition: Condition) -> Iterator[str]:
    for key, test in condition.items():
        if isinstance(test, list) or _is_negation(key, test):
            for part in test if isinstance(test, list) else [test]:
                yield from names_in(part)
        else:
            yield key


def described(condition: Condition) -> str:
    return ", ".join(_entry_described(key, condition[key], len(condition) > 1) for key in sorted(condition))


def _entry_described(key: str, test: Any, has_neighbours: bool) -> str:
    if isinstance(test, list):
        joined = (" or " if key == "any" else ", ").join(map(_bracketed, test))
        return f"({joined})" if has_neighbours else joined
    if _is_negation(key, test):
        return f"not {_bracketed(test)}"
    if isinstance(test, bool):
        return key if test else f"not {key}"
    if isinstance(test, dict):
        return f"{key} " + " and ".join(f"{side.replace('_', ' ')} {bound}" for side, bound in test.items())
    return f"{test} {key}"


def _bracketed(condition: Condition) -> str:
    is_single = len(condition) == 1 and not isinstance(next(iter(condition.values())), list)
    return described(condition) if is_single else f"({described(condition)})"
