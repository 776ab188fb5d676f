"""Keys known by their format: a few here, and hundreds more in Kingfisher's rule set."""

import re
from collections.abc import Iterator
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

from darkcat.snapshot.masking_values import Span, is_hash_or_uuid, is_made_up, is_placeholder, is_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Kind, a part that every such key has, and the key. These need no checksum or neighbouring word, as many of
# Kingfisher's rules do, and finding a key here saves loading those.
_FORMATS = (
    ("anthropic-key", "sk-ant-", r"sk-ant-[a-z]{2,8}\d\d-[\w-]{20,}"),
    ("openrouter-key", "sk-or-", r"sk-or-v\d-[A-Za-z0-9]{32,}"),
    ("openai-key", "sk-", r"sk-(?:(?:proj|svcacct|admin|None)-[\w-]{32,}|[A-Za-z0-9]{32,})"),
    ("google-key", "AIza", r"AIza[\w-]{35,}"),
    ("google-oauth-secret", "GOCSPX-", r"GOCSPX-[\w-]{24,}"),
    ("google-token", "ya29.", r"ya29\.(?:c\.)?[\w-]{30,}"),
    ("github-token", "gh", r"gh[pousr]_(?:\d+_eyJ[\w.-]{30,}|[A-Za-z0-9]{30,})"),
    ("github-token", "github_pat_", r"github_pat_\w{40,}"),
    ("gitlab-token", "gl", r"gl(?:pat|dt|rt|ptt|cbt|oas|agent)-[\w-]{20,}(?:\.[0-9a-z]{2}(?:\.?[0-9a-z]{7,9})\b)?"),
    ("aws-key-id", "IA", r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9+/])"),
    ("azure-secret", "Q~", r"[\w~.-]{3}\dQ~[\w~.-]{31,34}"),
    ("azure-key", "JQQJ99", r"[A-Za-z0-9]{52}JQQJ99[A-Za-z0-9]{26}"),
    ("slack-token", "xox", r"xox[abeprs]-\d[A-Za-z0-9-]{16,}"),
    ("slack-token", "xapp-", r"xapp-\d-[A-Za-z0-9-]{20,}"),
    ("stripe-key", "k_live_", r"[sr]k_live_[A-Za-z0-9]{16,}"),
    ("stripe-test-key", "k_test_", r"[sr]k_test_[A-Za-z0-9]{16,}"),
    ("stripe-webhook-secret", "whsec_", r"whsec_[A-Za-z0-9+/]{24,}=*"),
    ("npm-token", "npm_", r"npm_[A-Za-z0-9]{36,}"),
    ("huggingface-token", "hf_", r"hf_[A-Za-z0-9]{34,}"),
    ("jwt", "eyJ", r"eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]*"),
)
# A test key moves no money, and most JWTs in code are expired samples.
_NEVER_CERTAIN = ("stripe-test-key", "jwt")
_KEY_START = r"(?a)(?:(?<![\w+-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[A-Za-z0-9]_)(?!eyJ)|(?<=^[+-])|(?<=:-))"

# Formats that Kingfisher knows, but that are meant to be published or that darkcat judges by its own rules.
_IGNORED_RULES = r"generic|^private-key|^jwt|^curl-|^kubernetes|-id$|-pub-|public-key|posthog-project|mapbox"
_WORD_BYTES = bytes(ord("w" if re.fullmatch(rb"[\w~.-]", bytes([byte])) else " ") for byte in range(256))
_LONG_WORD = re.compile(b"w" * 20 + b"w*")
_loading = Lock()


def long_words(text: str, narrow: bytes) -> list[tuple[int, str]]:
    """Each word that could hold a key, with its offset. Searching the text's outline is ten times as fast."""
    words = _LONG_WORD.finditer(narrow.translate(_WORD_BYTES))
    return [(word.start(), text[word.start() : word.end()]) for word in words]


def vendor_keys(text: str, words: list[tuple[int, str]]) -> Iterator[Span]:
    joined = " ".join(word for _, word in words)
    for kind, part, pattern in _FORMATS:
        if part not in joined:
            continue
        for start, word in words:
            if part in word and _is_mixed(word):
                # A key may run past its word only by the signs of base64.
                limit = start + len(word) + (100 if kind == "stripe-webhook-secret" else 1)
                for found in re.compile(_KEY_START + pattern, re.MULTILINE).finditer(text, start, limit):
                    if not is_placeholder(found[0]):
                        yield Span(*found.span(), kind, kind not in _NEVER_CERTAIN and not is_made_up(found[0]))


def could_be_key(word: str) -> bool:
    """Hashes and UUIDs are everywhere, and are secret only under a name that says so."""
    if not _is_mixed(word) or is_hash_or_uuid(word):
        return False
    return any(map(is_random, re.findall(r"[A-Za-z0-9]{16,}", word)))


def _is_mixed(word: str) -> bool:
    """A quick way to pass over snake_case names."""
    return not (word.islower() and word.replace("_", "").replace(".", "").isalpha())


def catalogued_keys(narrow: bytes) -> Iterator[Span]:
    """What Kingfisher finds. Loading its rules takes longer than the rest of a start, so ask only with cause."""
    with _loading:
        scanner = _scanner()
    # With zero bytes in it, the text could be taken for UTF-16.
    narrow = narrow.replace(b"\0", b" ")
    for finding in sorted(scanner.scan(narrow), key=lambda finding: (finding.confidence != "high", finding.rule_id)):
        kind = re.sub(r"\.\d+$", "", finding.rule_id).replace("/", ".").rpartition(".")[2]
        value = finding.secret
        start = narrow.find(value.encode(), finding.location["start_offset"], finding.location["end_offset"])
        if not finding.visible or start < 0 or re.search(_IGNORED_RULES, kind):
            continue
        inside_base64 = re.fullmatch(rb"[A-Za-z0-9+/]{60}", narrow[max(0, start - 60) : start])
        if (
            re.fullmatch(r"[\w+/=.:~%-]+", value)
            and not inside_base64
            and could_be_key(value)
            and not is_placeholder(value)
        ):
            yield Span(start, start + len(value), kind, finding.confidence == "high" and not is_made_up(value))


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
