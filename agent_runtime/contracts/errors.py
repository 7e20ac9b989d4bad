"""Errors that are meant for users: each names its cause and, where there is one, the fix."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

MOST_NAMES_LISTED = 30


class AgentRuntimeError(Exception):
    """Something a user can put right. The command line prints it without a traceback."""


class UnknownNameError(AgentRuntimeError):
    """A task, event, plugin or key that does not exist."""

    def __init__(self, kind: str, name: str, known: Iterable[str]) -> None:
        super().__init__(f"Unknown {kind} {name!r}. {suggestion(name, known)}".rstrip())
        self.kind = kind


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offer the nearest known name or, when none is near, list them."""
    by_folded = {candidate.casefold(): candidate for candidate in sorted(known)}
    folded = name.casefold()[:200]
    reordered = [candidate for candidate in by_folded if sorted(candidate) == sorted(folded)]
    if nearest := reordered or get_close_matches(folded, by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    names = list(by_folded.values())
    more = ", ..." if len(names) > MOST_NAMES_LISTED else "."
    return f"Known: {', '.join(names[:MOST_NAMES_LISTED])}{more}" if names else ""


def describe(error: BaseException) -> str:
    """One line for any exception, with its type unless it was written for users."""
    return str(error) if isinstance(error, AgentRuntimeError) else f"{type(error).__name__}: {error}"


@contextmanager
def blaming(culprit: str, spared: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Report an unforeseen exception in a plugin's code as that plugin's, with the line that raised it."""
    try:
        yield
    except Exception as error:
        if isinstance(error, (AgentRuntimeError, *spared)):
            raise
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise AgentRuntimeError(
            f"{culprit} failed: {describe(error)} ({place.filename}:{place.lineno})"
        ) from error
