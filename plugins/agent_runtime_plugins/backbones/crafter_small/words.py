"""From free text to the word stems that the text encoder reads."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

_FILLER = """a an the some any few lot lots of me my your you i it them to for from with and or then please
can could would should will do now more many much as is are be all at in on into by that this there so
possible want need try let us out off one two three new"""
_FILLER_WORDS = frozenset(_FILLER.split())
_SPELLINGS = [(re.compile(r"\bpick[ -]?axe?(?=s?\b)"), "pickaxe"), (re.compile(r"\bpick up\b"), "collect")]


def words(text: str) -> list[str]:
    """The words that can carry meaning, in lower case."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("_", " ")
    for pattern, spelling in _SPELLINGS:
        text = pattern.sub(spelling, text)
    return [word for word in re.findall(r"[^\W\d]{2,}", text) if word not in _FILLER_WORDS]


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    return snowballstemmer.stemmer("english").stemWord(word)
