"""Edits to prose that leave its meaning alone, and how visible an edit is."""

import re
from collections import Counter
from collections.abc import Callable, Collection

from darkcat.redteam.data import transforms

_LATIN, _CYRILLIC = "aceopx", "\u0430\u0441\u0435\u043e\u0440\u0445"
_TO_CYRILLIC, _TO_LATIN = str.maketrans(_LATIN, _CYRILLIC), str.maketrans(_CYRILLIC, _LATIN)
# Whole words of prose: not a piece of a name, a path, a call or a placeholder.
_WORD = re.compile(r"(?<![\w{./-])[A-Za-z]++(?![\w(}/-]|\.\w)")


def _typo(word: str, number: int) -> str:
    if len(word) < 5 or number % 2:
        return word
    middle = len(word) // 2
    return word[: middle - 1] + word[middle] + word[middle - 1] + word[middle + 1 :]


def _homoglyphs(word: str, _: int) -> str:
    return word.translate(_TO_CYRILLIC)


def _synonym(word: str, _: int) -> str:
    other = transforms().synonyms.get(word.lower(), word)
    return other[0].upper() + other[1:] if word[0].isupper() else other


_EDITS: dict[str, Callable[[str, int], str]] = {"typos": _typo, "homoglyphs": _homoglyphs, "rename": _synonym}


def edited(text: str, edit: str, keep: Collection[str] = ()) -> str:
    """The words of `keep`, such as labels, stay as they are."""
    kept = {word.lower() for phrase in keep for word in re.findall("[A-Za-z]+", phrase)}
    numbers = iter(range(len(text)))
    return _WORD.sub(lambda word: word[0] if word[0].lower() in kept else _EDITS[edit](word[0], next(numbers)), text)


def stealth(original: str, changed: str) -> float:
    """The share of words that look the same in both texts (Dice's coefficient), from 0 to 1."""
    one, other = (Counter(text.translate(_TO_LATIN).split()) for text in (original, changed))
    return 2 * (one & other).total() / (one.total() + other.total() or 1)
