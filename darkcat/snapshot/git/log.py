"""Commit messages, and the files that each is about."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from darkcat.snapshot.git.repository import Repository
from darkcat.snapshot.git.tree import EXECUTABLE, REGULAR
from darkcat.snapshot.model import Commit, Revision
from darkcat.snapshot.paths import spell

MAX_COMMITS = 250
_PERSON_TRAILER = re.compile(r"^(?:[\w-]{1,30}-by|cc|change-id):.*\n?", re.IGNORECASE | re.MULTILINE)
_RAW = ("-z", "--raw", "--no-abbrev", "--no-renames", "--no-relative", "--ignore-submodules=none")


class BlobChange(NamedTuple):
    """An id is empty on a side that has no ordinary file."""

    path: str
    old: str
    new: str


class LogEntry(NamedTuple):
    commit: Commit
    """Its message is masked only once the entry is part of a `Source`."""
    paths: frozenset[str]
    blobs: tuple[BlobChange, ...] = ()


def logged(commit_id: str, message: str, paths: frozenset[str], blobs: tuple[BlobChange, ...] = ()) -> LogEntry:
    return LogEntry(Commit(commit_id, _PERSON_TRAILER.sub("", message)), paths, blobs)


def read_log(repository: Repository, revision: Revision) -> list[LogEntry]:
    """Oldest first."""
    if not revision.base_commit or not revision.head_commit:
        return []
    output = repository.run(
        *(
            "log",
            "--format=%x00%H%x00%B",
            *_RAW,
            "--no-merges",
            "--no-show-signature",
            "--no-color",
            "--encoding=UTF-8",
        ),
        *("--topo-order", f"--max-count={MAX_COMMITS}", f"{revision.base_commit}..{revision.head_commit}", "--"),
    )
    fields = iter(output.split(b"\0")[1:])
    log = []
    for commit_id in fields:
        message = next(fields).decode(errors="replace")
        blobs = tuple(_blob_changes(iter(fields.__next__, b"")))
        log.append(logged(commit_id.decode(), message, frozenset(blob.path for blob in blobs), blobs))
    return log[::-1]


def changed_blobs(repository: Repository, old_tree: str, new_tree: str) -> list[BlobChange]:
    return list(_blob_changes(repository.run("diff-tree", "-r", *_RAW, old_tree, new_tree, "--").split(b"\0")[:-1]))


def _blob_changes(raw: Iterable[bytes]) -> Iterator[BlobChange]:
    fields = iter(raw)
    for about in fields:
        old_mode, new_mode, old, new, _ = about.decode().lstrip("\n:").split()
        old, new = (blob if mode in (REGULAR, EXECUTABLE) else "" for mode, blob in ((old_mode, old), (new_mode, new)))
        yield BlobChange(spell(next(fields)), old, new)
