"""Errors that are meant for users: each names its cause and, where there is one, the fix."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_NAMES_LISTED = 30


class AgentRuntimeError(Exception):
    """Something a user can put right. The command line prints it without a traceback."""


class UnknownNameError(AgentRuntimeError):
    """A task, event, plugin or key that does not exist."""

    def __init__(self, kind: str, name: str, known: Iterable[str]) -> None:
        super().__init__(f"Unknown {kind} {name!r}. {suggestion(name, known)}".rstrip())


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offer the nearest known name or, when none is near, list them."""
    by_folded = {candidate.casefold(): candidate for candidate in sorted(known)}
    if nearest := get_close_matches(name.casefold()[:200], by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    names = list(by_folded.values())
    more = ", ..." if len(names) > MOST_NAMES_LISTED else "."
    return f"Known: {', '.join(names[:MOST_NAMES_LISTED])}{more}" if names else ""
