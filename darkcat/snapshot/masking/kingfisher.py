"""Kingfisher's hundreds of key formats. Loading them takes longer than the rest of a start, so ask only with cause."""

import re
from collections.abc import Iterator
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

from darkcat.snapshot.masking.values import Span, could_be_key, is_made_up, is_placeholder

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Formats that are meant to be published, or that darkcat judges by its own rules.
_IGNORED = r"generic|^private-key|^jwt|^curl-|^kubernetes|-id$|-pub-|public-key|posthog-project|mapbox"
_loading = Lock()


def catalogued_keys(narrow: bytes) -> Iterator[Span]:
    # With zero bytes in it, the text could be taken for UTF-16.
    narrow = narrow.replace(b"\0", b" ")
    with _loading:
        scanner = _scanner()
    for finding in sorted(scanner.scan(narrow), key=lambda finding: (finding.confidence != "high", finding.rule_id)):
        kind, value = _kind_of(finding.rule_id), finding.secret
        start = narrow.find(value.encode(), finding.location["start_offset"], finding.location["end_offset"])
        inside_base64 = re.fullmatch(rb"[A-Za-z0-9+/]{60}", narrow[max(0, start - 60) : start])
        if finding.visible and kind and start >= 0 and not inside_base64 and _is_key(value):
            yield Span(start, start + len(value), kind, finding.confidence == "high" and not is_made_up(value))


def _kind_of(rule_id: str) -> str:
    """Empty for a rule that darkcat does not use."""
    kind = re.sub(r"\.\d+$", "", rule_id).replace("/", ".").rpartition(".")[2]
    return "" if re.search(_IGNORED, kind) else kind


def _is_key(value: str) -> bool:
    return bool(re.fullmatch(r"[\w+/=.:~%-]+", value)) and could_be_key(value) and not is_placeholder(value)


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
