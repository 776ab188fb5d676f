"""The entry point: finds the command, and turns every error into a message and an exit code."""

import atexit
import contextlib
import gc
import io
import os
import sys
import traceback
from pathlib import Path

from darkcat.cli.output import note
from darkcat.errors import DarkcatError
from darkcat.reviewers.gateway.worker_process import spare_worker


def main() -> None:
    # A command mostly builds things that it keeps, so looking for cycles often, and again on exit, is wasted time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Python has no stream for a descriptor that the shell closed, as with `2>&-`.
    sys.stdin = sys.stdin or Path(os.devnull).open(encoding="utf-8")  # noqa: SIM115
    sys.stdout = sys.stdout or Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    sys.stderr = sys.stderr or Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with spare_worker() if sys.argv[1:2] == ["review"] else contextlib.nullcontext():
            from darkcat.cli.app import build_app

            build_app(sys.argv[1:])(prog_name="darkcat")
    except (DarkcatError, OSError) as error:
        note(f"darkcat: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:  # noqa: BLE001 - Python's own exit code would be 1, which means blocking findings.
        note(f"{traceback.format_exc()}darkcat: this is a bug in darkcat. Please report it.")
        sys.exit(2)
