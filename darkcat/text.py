"""Handling text that nobody vouches for."""

import hashlib
import json
import re

from darkcat.errors import DarkcatError

# Controls other than tab and newline, and what draws nothing or reorders its neighbours: zero-width and bidirectional
# marks, fillers, line separators, lone surrogates, tags and variation selectors (but for the two that emoji need).
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e"
    "\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0d\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff]"
)
BYTES_PER_TOKEN = 3


def visible(text: str) -> str:
    """Spell out each hidden character as <U+XXXX>, so that it can neither mislead a reader nor drive a terminal."""
    return _HIDDEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)


def one_line(text: str) -> str:
    return visible(" ".join(text.split()))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def decode(data: bytes, source: object) -> str:
    """The text of a file that a user saved as UTF-8, UTF-16 or UTF-32, with Unix line ends."""
    try:
        return re.sub("\r\n?", "\n", data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DarkcatError(f"{source}:{line}: this is not UTF-8 or UTF-16 text. Save the file as UTF-8.") from error


def estimate_tokens(text: str) -> int:
    """A high estimate, because it sizes chunks and reserves money."""
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN + 1


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()


def without_spaces(text: str) -> str:
    return "".join(text.split())
