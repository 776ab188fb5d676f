"""Kingfisher's hundreds of key formats.

Loading its rules takes longer than the rest of a start, and seconds where they are not compiled yet. So a copy of its
patterns is tried first, and it is asked only when one of them matches.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from msgspec import Struct

from darkcat import stored
from darkcat.snapshot.masking.values import Span, could_be_key, is_made_up, is_placeholder

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

DISTRIBUTION = "kingfisher-secret-scanner"
PATTERNS_FILE = Path(__file__).with_name("kingfisher.json")
# Formats that are meant to be published, or that darkcat judges by its own rules.
_IGNORED = r"generic|^private-key|^jwt|^curl-|^kubernetes|-id$|-pub-|public-key|posthog-project|mapbox"
_LONGEST_MATCH = 2000
_STRETCH = 8000
_MAX_SCREENED = 2_000_000
_loading = Lock()


class Patterns(Struct, frozen=True):
    source: str
    version: str
    """Kingfisher's. The copy says nothing about any other release."""
    keywords: dict[str, list[str]]
    """For each pattern, words in small letters of which every match holds one."""


class _Screen:
    """Once loaded, Kingfisher is far faster than the copy. So the copy retires when it matches or has read much."""

    def __init__(self) -> None:
        self._left = _MAX_SCREENED

    def passes(self, text: str) -> bool:
        self._left -= len(text)
        if self._left > 0 and not _could_match(text):
            return False
        self._left = 0
        return True


_screen = _Screen()


def catalogued_keys(narrow: bytes) -> Iterator[Span]:
    # With zero bytes in it, the text could be taken for UTF-16.
    narrow = narrow.replace(b"\0", b" ")
    if not _screen.passes(narrow.decode()):
        return
    with _loading:
        scanner = _scanner()
    for finding in sorted(scanner.scan(narrow), key=lambda finding: (finding.confidence != "high", finding.rule_id)):
        kind, value = kind_of(finding.rule_id), finding.secret
        start = narrow.find(value.encode(), finding.location["start_offset"], finding.location["end_offset"])
        inside_base64 = re.fullmatch(rb"[A-Za-z0-9+/]{60}", narrow[max(0, start - 60) : start])
        if finding.visible and kind and start >= 0 and not inside_base64 and _is_key(value):
            yield Span(start, start + len(value), kind, finding.confidence == "high" and not is_made_up(value))


def kind_of(rule_id: str) -> str:
    """Empty for a rule that darkcat does not use."""
    kind = re.sub(r"\.\d+$", "", rule_id).replace("/", ".").rpartition(".")[2]
    return "" if re.search(_IGNORED, kind) else kind


def _is_key(value: str) -> bool:
    return bool(re.fullmatch(r"[\w+/=.:~%-]+", value)) and could_be_key(value) and not is_placeholder(value)


def _could_match(text: str) -> bool:
    patterns, lower = _patterns(), text.lower()
    return patterns is None or any(
        could_be_key(found[0])
        for pattern, keywords in patterns.keywords.items()
        for keyword in keywords
        for start, end in _stretches_with(keyword, lower)
        for found in re.compile(pattern).finditer(text, start, end)
    )


def _stretches_with(keyword: str, lower: str) -> Iterator[tuple[int, int]]:
    at = lower.find(keyword)
    while at >= 0:
        yield at - _LONGEST_MATCH, at + _STRETCH + _LONGEST_MATCH
        at = lower.find(keyword, at + _STRETCH)


@cache
def _patterns() -> Patterns | None:
    from importlib.metadata import version

    patterns = stored.load(PATTERNS_FILE, Patterns)
    return patterns if patterns.version == version(DISTRIBUTION) else None


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
