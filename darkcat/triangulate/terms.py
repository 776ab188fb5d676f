"""Text as a set of terms."""

import re

import Stemmer

_WORD = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z_]+")
_STOP_WORDS = frozenset(
    re.findall(r"\w+", "a an and are as at be but by for from if in is it not of on or that the this to with")
)


def terms(text: str) -> set[str]:
    words = _WORD.findall(text)
    parts = {part.lower() for word in words for part in (word, *_PART.findall(word))}
    return set(Stemmer.Stemmer("english").stemWords(list(parts - _STOP_WORDS)))
