"""The append-only ledger of decisions, and which of its lines to trust.

Each line goes to the file that the team commits and to this clone's own copy in the git directory. A line counts when
it is in that copy or on the base commit, so a change cannot dismiss the findings against it.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

import msgspec

from darkcat.adjudicate.entries import LEDGER_VERSION, Entry
from darkcat.errors import DarkcatError
from darkcat.runs.store import Store
from darkcat.snapshot.model import LEDGER_PATH, Revision
from darkcat.stored import access

OWN_COPY = "decisions.jsonl"
MAX_NAMED_LINES = 10
_DECODER = msgspec.json.Decoder(Entry, strict=False)


@dataclass
class Ledger:
    trusted: list[Entry] = field(default_factory=list)
    """Oldest first, undos included."""
    untrusted: list[Entry] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def in_force(self) -> list[Entry]:
        return standing(self.trusted)


def standing(entries: Sequence[Entry]) -> list[Entry]:
    undone = {entry.undoes for entry in entries if entry.undoes}
    return [entry for entry in entries if entry.action != "undo" and entry.id not in undone]


def latest_decisions(entries: Iterable[Entry]) -> list[Entry]:
    return list({entry.defect: entry for entry in entries if entry.verdict and entry.subject}.values())


def read_ledger(store: Store, revisions: Sequence[Revision] = (), *, trust_head: bool = False) -> Ledger:
    repository = store.repository
    reader = _Reader()

    def on_commits(commits: Iterable[str]) -> list[Entry]:
        return [
            entry
            for commit in dict.fromkeys(filter(None, commits))
            if repository and repository.has(commit)
            for entry in reader.new_entries(repository.read(commit, LEDGER_PATH) or b"", f"{commit[:9]}:{LEDGER_PATH}")
        ]

    trusted = reader.new_entries(_content(store.home / OWN_COPY), str(store.home / OWN_COPY))
    trusted += on_commits(revision.trusted_commit for revision in revisions)
    arrived = reader.new_entries(_content(repository.root / LEDGER_PATH), LEDGER_PATH) if repository else []
    arrived += on_commits(revision.head_commit for revision in revisions)
    if trust_head:
        trusted, arrived = trusted + arrived, []
    # A git merge interleaves two branches' lines, so their order in the file means nothing.
    by_time = attrgetter("at", "id")
    return Ledger(sorted(trusted, key=by_time), sorted(arrived, key=by_time), reader.warnings())


def append(store: Store, entry: Entry) -> None:
    from filelock import FileLock

    line = msgspec.json.encode(entry) + b"\n"
    store.home.mkdir(parents=True, exist_ok=True)
    with FileLock(store.home / "decisions.lock"):
        # The shared file goes first: a kill between the two writes then leaves a line that does not count yet.
        if store.repository:
            _append_line(_shared_file(store.repository.root), line)
        _append_line(store.home / OWN_COPY, line)


def _shared_file(root: Path) -> Path:
    path = root / LEDGER_PATH
    attributes = path.with_name(".gitattributes")
    if link := next((each for each in (path.parent, path, attributes) if each.is_symlink()), None):
        raise DarkcatError(f"{link} is a symbolic link, and darkcat does not write through one. Remove it.")
    path.parent.mkdir(exist_ok=True)
    if not attributes.exists():
        attributes.write_bytes(f"{path.name} merge=union\n".encode())
    return path


def _append_line(path: Path, line: bytes) -> None:
    with access("write", path), path.open("a+b") as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            # A writer that was killed left half a line, which must not swallow this one.
            line = line if file.read(1) == b"\n" else b"\n" + line
        file.write(line)
        file.flush()
        os.fsync(file.fileno())


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() and not path.is_symlink() else b""


class _Reader:
    """Decodes each distinct line once, though most lines stand in several copies of the ledger."""

    def __init__(self) -> None:
        self.seen: set[bytes] = {b""}
        self.copies: list[bytes] = []
        self.problems: list[str] = []

    def new_entries(self, data: bytes, source: str) -> list[Entry]:
        if data in self.copies:
            return []
        self.copies.append(data)
        entries = []
        for number, raw in enumerate(data.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
            if (line := raw.strip()) in self.seen:
                continue
            self.seen.add(line)
            try:
                entry = _DECODER.decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                self.problems.append(f"{source}:{number}: this damaged line was left out ({error})")
                continue
            if entry.version > LEDGER_VERSION:
                self.problems.append(f"{source}:{number}: this line is from a newer darkcat and was left out")
            else:
                entries.append(entry)
        return entries

    def warnings(self) -> list[str]:
        rest = len(self.problems) - MAX_NAMED_LINES
        return self.problems[:MAX_NAMED_LINES] + [f"{rest} more ledger lines were left out"] * (rest > 0)
