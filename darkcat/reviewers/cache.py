"""Calls that led to a complete answer, kept so that nobody pays for the same one twice."""

from contextlib import suppress
from pathlib import Path

from darkcat import stored
from darkcat.errors import DarkcatError
from darkcat.reviewers.journal import Call

# Raise this when the reader changes, since each entry holds its reading of the reply.
CACHE_VERSION = 1


class Cache:
    """One that cannot be read or written only costs money later, so it never stops a review."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / f"v{CACHE_VERSION}"

    def has(self, key: str) -> bool:
        return self.get(key) is not None

    def get(self, key: str) -> Call | None:
        try:
            return stored.load(self.folder / f"{key}.json", Call)
        except DarkcatError:
            return None

    def put(self, call: Call) -> None:
        with suppress(DarkcatError):
            stored.save(self.folder / f"{call.key}.json", call)
