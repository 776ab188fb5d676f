"""Telling what a machine drew at random from what a person spelt."""

import base64
import re
from functools import cache, lru_cache

from darkcat.text import without_spaces

# The letters that commonly follow each letter. They make nine tenths of the pairs in source code, and a third of all.
_FOLLOWERS = (
    "a:cdgiklmnprstuvy b:aeilosuy c:aehiklorstu d:ailorsu e:acdglmnprstvwxy f:aeilortu g:eilnrs h:aeot "
    "i:abcdefglmnoprstvxz j:e k:eis l:adeiostuy m:abeiopsu n:acdefgiklstuv o:bcdfgklmnrstuvw p:aeilorstuy q:u "
    "r:acdegimnotuy s:acehilopuy t:acdehilmoprsy u:abceilmnprst v:aei w:aehior x:pt y:ps z:e"
)
_COMMON_PAIRS = frozenset(entry[0] + follower for entry in _FOLLOWERS.split() for follower in entry[2:])
_CAPITALISED_WORD = r"(?<=[a-z])[A-Z][a-z](?=[a-z]|$)"
_SAMPLE_LENGTH = 64
_SHORTEST_KEY = 16


@lru_cache(maxsize=131072)
def oddness(value: str) -> float:
    """The share of neighbouring characters that words and numbers would not put together.

    It is about 0.75 for random letters and digits, and under 0.3 for nearly all names.
    """
    pairs = odd = 0
    for piece in pieces_of(value[:_SAMPLE_LENGTH]):
        pairs += len(piece) - 1
        odd += sum(map(_is_odd, piece, piece[1:]))
        odd -= sum(start.lower() in _COMMON_PAIRS for start in re.findall(_CAPITALISED_WORD, piece))
    return odd / max(pairs, 1)


def pieces_of(value: str) -> list[str]:
    """The runs of letters and digits, between signs and the escapes of a URL."""
    return re.findall(r"[A-Za-z0-9]+", re.sub(r"%(?:25)*[0-9A-F]{2}", " ", value))


@cache
def _is_odd(one: str, other: str) -> bool:
    if one.isdigit() or other.isdigit():
        return one.isdigit() != other.isdigit()
    if one.islower() and other.isupper():
        return True
    # An alphabet or a repeated letter is typed, not drawn.
    return (one + other).lower() not in _COMMON_PAIRS and ord(other) - ord(one) not in (0, 1)


def is_random(value: str, least: float = 0.35) -> bool:
    """Whether a value could be a generated key. Where nothing else hints at a secret, ask for more oddness."""
    sample = value[:_SAMPLE_LENGTH]
    if len(sample) < _SHORTEST_KEY or len(set(sample)) < 8:
        return False
    return mixes_letters_and_digits(sample) if is_hex(sample) else oddness(sample) >= least


def is_hex(value: str) -> bool:
    """A UUID counts."""
    return not value.removeprefix("0x").strip("0123456789abcdefABCDEF-")


def mixes_letters_and_digits(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def encoded_text(value: str) -> str:
    """The text that a value spells in base64 or hex, if it does. That only looks random."""
    if not re.fullmatch(r"[A-Za-z0-9+/_-]{8,}={0,2}", value) or len(value.rstrip("=")) % 4 == 1:
        return ""
    in_hex = re.fullmatch(r"(?:[0-9a-fA-F]{2})++", value)
    text = (bytes.fromhex(value) if in_hex else base64.urlsafe_b64decode(value + "==")).decode(errors="surrogateescape")
    return text if without_spaces(text).isprintable() else ""
