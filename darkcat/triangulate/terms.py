"""Text as terms: stemmed words, identifiers whole and in parts, and short runs of letters for other scripts."""

import re
import unicodedata
from collections import Counter
from itertools import chain, groupby

import Stemmer

WORD_COUNT = 5
"""A word counts this many times as much as a piece of one, so that a long identifier cannot outweigh a sentence."""

_STOP_TEXT = """
    a about above after again against all also although always am an and any are aren as at be because been before being
    below between both but by can cannot could d did didn do does doesn doing don done down during e each eg either else
    etc even ever every for from further g had has have having he her here him his how however i ie if in instead into
    is isn it its itself just ll may me might more most much must my neither never no nor not now of off on once one
    only onto or other otherwise our out over own per rather s same shall she should since so some still such t than
    that the their them then there therefore these they this those though through thus to too under unless until up upon
    us ve very via was wasn we were what when whenever where whereas whether which while who whose why will with within
    without won would yet you your
"""
STOP_WORDS = frozenset(_STOP_TEXT.split())
_WORD = re.compile(r"\w+(?:-\w+)*")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


class Vocabulary(dict[str, tuple[str, ...]]):
    """The terms of each run of text between spaces, worked out on first use."""

    def __init__(self) -> None:
        super().__init__()
        self._stem = Stemmer.Stemmer("english", 0).stemWord

    def count(self, text: str) -> Counter[str]:
        return Counter(chain.from_iterable(map(self.__getitem__, text.split())))

    def whole(self, word: str) -> str:
        """The one term for an ASCII word or identifier: `userId` and `user_id` are the same."""
        return str(self._stem(word.replace("_", "").replace("-", "").lower()))

    def __missing__(self, token: str) -> tuple[str, ...]:
        terms = self[token] = tuple(self._ascii_terms(token) if token.isascii() else self._unicode_terms(token))
        return terms

    def _ascii_terms(self, text: str) -> list[str]:
        terms = []
        for word in _WORD.findall(text):
            parts = _PART.findall(word)
            pieces = [self._stem(part) for part in map(str.lower, parts) if part not in STOP_WORDS]
            if len(parts) > 1:
                terms += [self.whole(word)] * WORD_COUNT + pieces * (WORD_COUNT if "-" in word else 1)
            else:
                terms += pieces * WORD_COUNT
        return terms

    def _unicode_terms(self, token: str) -> list[str]:
        """Runs of letters need neither spaces between words nor a stemmer for each language."""
        terms = []
        for size, letters in groupby(_without_accents(token), _run_size):
            text = "".join(letters)
            if size is None:
                terms += self._ascii_terms(text)
            elif size:
                text = text.casefold()
                terms += [text[start : start + size] for start in range(max(1, len(text) - size + 1))]
        return terms


def _without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))


def _run_size(character: str) -> int | None:
    """How many such characters make a term: None for ASCII, which has words, and 0 for punctuation."""
    if character.isascii():
        return None
    if unicodedata.category(character)[0] not in "LMN":
        return 0
    return 2 if unicodedata.east_asian_width(character) == "W" else 4
