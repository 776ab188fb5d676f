"""Results go to stdout; progress and warnings go to stderr."""

import os
import sys

from darkcat.text import visible


def emit(text: str, *, for_terminal: bool = False) -> None:
    """Print a result. Documents are UTF-8 whatever the locale, and a closed pipe does not change the exit code."""
    encoding = sys.stdout.encoding if for_terminal else "utf-8"
    try:
        sys.stdout.buffer.write((text.removesuffix("\n") + "\n").encode(encoding, "backslashreplace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def note(text: str) -> None:
    print(visible(text), file=sys.stderr, flush=True)
