"""Results go to stdout; progress and warnings go to stderr."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from darkcat.text import visible

if TYPE_CHECKING:
    from darkcat.result import Result


def emit(text: str, *, for_terminal: bool = False) -> None:
    """Print a result. Documents are UTF-8 whatever the locale."""
    encoding = sys.stdout.encoding if for_terminal else "utf-8"
    with _closed_pipe_ignored(sys.stdout):
        sys.stdout.buffer.write((text.removesuffix("\n") + "\n").encode(encoding, "backslashreplace"))
        sys.stdout.buffer.flush()


def note(text: str) -> None:
    from darkcat.report.escape import log_safe

    with _closed_pipe_ignored(sys.stderr):
        print(log_safe(visible(text)), file=sys.stderr, flush=True)


def show(result: "Result", form: str, run: str | None = "") -> None:
    """`run` is what suggested commands call the run: by default its id, and None when it was not kept."""
    from darkcat.report.formats import render

    emit(render(result, form, run=run), for_terminal=form == "terminal")


@contextmanager
def _closed_pipe_ignored(stream: TextIO) -> Iterator[None]:
    """A reader that has gone, as after `| head`, must neither stop a paid review nor change its exit code."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
