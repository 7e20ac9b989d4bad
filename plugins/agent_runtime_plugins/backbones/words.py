"""From free text to the word stems that a text encoder reads."""

import logging
import re
import unicodedata
from collections.abc import Container, Iterable
from functools import lru_cache

import snowballstemmer

from agent_runtime.contracts import AgentRuntimeError

_FILLER = """a an the some any few lot lots of me my your you i it them to for from with and or then please
can could would should will do now more many much as is are be all at in on into by that this there so
possible want need try let us out off one two three new"""
_FILLER_WORDS = frozenset(_FILLER.split())
_SPELLINGS = [(re.compile(r"\bpick[ -]?axe?(?=s?\b)"), "pickaxe"), (re.compile(r"\bpick up\b"), "collect")]

log = logging.getLogger(__name__)


def words(text: str) -> list[str]:
    """The words that can carry meaning, in lower case."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("_", " ")
    for pattern, spelling in _SPELLINGS:
        text = pattern.sub(spelling, text)
    return [word for word in re.findall(r"[^\W\d]{2,}", text) if word not in _FILLER_WORDS]


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    return snowballstemmer.stemmer("english").stemWord(word)


def known_stems(text: str, vocabulary: Container[str], backbone: str, examples: Iterable[str]) -> list[str]:
    stems = {word: stem(word) for word in words(text)}
    unknown = [word for word in stems if stems[word] not in vocabulary]
    if len(unknown) == len(stems):
        listed = ", ".join(map(repr, examples))
        raise AgentRuntimeError(f"{backbone} knows no word of {text!r}. Try prompts like {listed}.")
    if unknown:
        log.warning("%s does not know, and ignores: %s", backbone, ", ".join(unknown))
    return [stems[word] for word in stems if word not in unknown]
