"""From the bytes of a file to lines that are safe to show."""

import json
import re
from functools import lru_cache

from identify.identify import tags_from_filename

from darkcat.snapshot.masking import mask
from darkcat.text import visible

MAX_FILE_BYTES = 10_000_000
_SAMPLE_BYTES = 8000
_CONTROLS = bytes([*range(8), *range(14, 27), *range(28, 32)])
# Wide text has no long run of ASCII, once "0" is set aside: that is the high byte of every kana.
_NARROW_TEXT = re.compile(rb"[ -/1-~]{16}")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


@lru_cache(maxsize=1024)
def name_tags(path: str) -> frozenset[str]:
    """What the name alone says: `text` or `binary`, and the language."""
    return frozenset(tags_from_filename(path))


def encoding_of(data: bytes) -> str:
    """A NUL or a byte-order mark in front of ASCII code must not turn that code into unreadable UTF-16."""
    encoding = json.detect_encoding(data)
    return "utf-8" if is_wide(encoding) and _NARROW_TEXT.search(data) else encoding


def is_wide(encoding: str) -> bool:
    return not encoding.startswith("utf-8")


def source_text(data: bytes) -> str:
    """Unlike a user's settings, code under review is never refused, and a lone carriage return ends no line."""
    encoding = encoding_of(data)
    return data.decode(encoding, errors="replace" if is_wide(encoding) else "surrogateescape")


def has_stray_bytes(text: str) -> bool:
    return not text.isascii() and _STRAY_BYTE.search(text) is not None


def is_binary(path: str, data: bytes) -> bool:
    sample, tags = data[:_SAMPLE_BYTES], name_tags(path)
    if "text" in tags or sample.startswith(b"#!"):
        return False
    if "binary" in tags:
        return b"\0" in sample or has_stray_bytes(source_text(data[: _SAMPLE_BYTES + 4])[:-4] or source_text(sample))
    if sample.startswith((b"\xff\xfe", b"\xfe\xff")):
        sample = source_text(sample).encode(errors="replace")
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    return controls * 20 > len(sample)


def split_lines(text: str) -> list[str]:
    """Lines as git counts them."""
    return text.removesuffix("\n").split("\n") if text else []


def safe(text: str, path: str = "") -> str:
    """Masked, with Unix line ends and with all that is hidden spelt out. No line moves."""
    masked = mask(text.replace("\r\n", "\n"), path)
    if not masked.isascii():
        masked = _STRAY_BYTE.sub(lambda byte: f"\\x{ord(byte[0]) & 0xFF:02x}", masked)
    return visible(masked)
