"""The latest snapshot, kept so that a rerun need not compare, mask and search the same trees again."""

from contextlib import suppress
from pathlib import Path

import msgspec

from darkcat import stored
from darkcat.errors import DarkcatError
from darkcat.snapshot.model import Snapshot
from darkcat.snapshot.repository import Repository
from darkcat.text import digest


class _Kept(msgspec.Struct, frozen=True):
    key: str
    snapshot: Snapshot


class LastSnapshot:
    def __init__(self, repository: Repository, *inputs: object) -> None:
        self._path = repository.common_dir / "darkcat" / "last-snapshot.json"
        self._key = digest(repr(inputs), str(repository.shallow), *_code_version())

    def get(self) -> Snapshot | None:
        try:
            kept = stored.load(self._path, _Kept)
        except (OSError, DarkcatError):
            return None
        return kept.snapshot if kept.key == self._key else None

    def put(self, snapshot: Snapshot) -> None:
        # Only speed is lost where the git directory cannot be written.
        with suppress(OSError):
            stored.write_whole(self._path, msgspec.json.encode(_Kept(self._key, snapshot)))


def _code_version() -> list[str]:
    """Differs after any edit or reinstall, so that what an older darkcat masked is never sent by a newer one."""
    here = Path(__file__).parent
    files = [*here.glob("*.py"), *here.glob("masking/*.*"), *here.parent.glob("*.py")]
    return sorted(f"{file} {(about := file.stat()).st_size} {about.st_mtime_ns}" for file in files)
