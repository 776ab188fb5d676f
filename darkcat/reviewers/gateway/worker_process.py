"""Starting a worker's process. This imports nothing heavy, so that one can start before darkcat itself has loaded."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator

CORES = os.cpu_count() or 1
# The SDKs add keys, organisations and headers from these to any request, wherever it goes.
_SDK_PREFIXES = ("OPENAI_", "ANTHROPIC_", "GOOGLE_API_KEY", "GEMINI_API_KEY")
_spares: list[subprocess.Popen[bytes]] = []


@contextlib.contextmanager
def spare_worker() -> Iterator[None]:
    """Have an idle core load the libraries that all SDKs share. The first SDK that is needed gets that process."""
    if CORES > 1 and any(name.startswith(_SDK_PREFIXES) for name in os.environ):
        _spares.append(_start("--spare", with_sdk_variables=True))
    try:
        yield
    finally:
        while _spares:
            with _spares.pop() as unused:
                unused.kill()


def worker_process(*, with_sdk_variables: bool) -> subprocess.Popen[bytes]:
    return _spares.pop() if _spares and with_sdk_variables else _start(with_sdk_variables=with_sdk_variables)


def _start(*options: str, with_sdk_variables: bool) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        # -P keeps the current folder, which may hold the change under review, out of the import path.
        [sys.executable, "-P", "-W", "ignore", "-m", "darkcat.reviewers.gateway.worker", *options],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={
            name: value
            for name, value in os.environ.items()
            if with_sdk_variables or not name.startswith(_SDK_PREFIXES)
        },
        start_new_session=True,
    )
