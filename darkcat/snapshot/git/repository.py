"""Running git, whatever the user's settings."""

import os
import re
import tempfile
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from darkcat.errors import DarkcatError
from darkcat.text import one_line

_SETTINGS = (
    "core.quotePath=false",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    f"core.hooksPath={os.devnull}",
    "diff.orderFile=/dev/null",
    "diff.suppressBlankEmpty=false",
    "submodule.recurse=false",
)
_GIT = ("git", *(word for setting in _SETTINGS for word in ("-c", setting)))
_ENVIRONMENT = {
    "GIT_DIFF_OPTS": "",
    "GIT_FLUSH": "0",
    "GIT_GLOB_PATHSPECS": "0",
    "GIT_ICASE_PATHSPECS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
}
_BLOCK_BYTES = 1 << 20


class GitError(DarkcatError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Ref(NamedTuple):
    id: str
    target: str
    """The ref that a symbolic one points to."""


class Repository:
    def __init__(self, root: Path, common_dir: Path, index: Path, folder: Path, shallow: bool) -> None:
        self.root = root
        self.common_dir = common_dir
        self.index = index
        self.folder = folder
        """Where the user stands, and so where path filters start."""
        self.shallow = shallow
        self._present: set[str] = set()

    @classmethod
    def find(cls, folder: Path) -> "Repository | None":
        folder = folder.resolve()
        if "GIT_DIR" not in os.environ and not any((up / ".git").exists() for up in (folder, *folder.parents)):
            return None
        questions = ("--show-toplevel", "--git-common-dir", "--git-path", "index", "--is-shallow-repository")
        try:
            answers = _run(folder, ("rev-parse", *questions), {})
        except GitError as error:
            if "not a git repository (or any" in str(error):
                return None
            raise
        root, common_dir, index, shallow = os.fsdecode(answers).removesuffix("\n").rsplit("\n", 3)
        return cls(Path(root).resolve(), (folder / common_dir).resolve(), folder / index, folder, shallow == "true")

    def run(self, *arguments: str, env: Mapping[str, str] | None = None) -> bytes:
        return _run(self.root, arguments, env or {})

    def ask(self, *arguments: str) -> str:
        """The answer of a command that exits 1 to say no, in which case it is empty."""
        try:
            return self.run(*arguments).decode(errors="replace").strip()
        except GitError as error:
            if error.status != 1:
                raise
            return ""

    def resolve(self, name: str, kind: str = "commit") -> str:
        """The id that a name stands for, or nothing."""
        if name.startswith(("-", "^")):
            return ""
        found = self.ask("rev-parse", "--verify", "--quiet", f"{name}^{{{kind}}}")
        self._present.add(found)
        return found

    def commit_named(self, name: str) -> str:
        """A branch goes first. git would take a tag called `origin/main`, which anyone who can push may make."""
        if re.fullmatch(r"HEAD|[0-9a-f]{40,}", name):
            return self.resolve(name)
        places = (f"refs/remotes/{name}", f"refs/heads/{name}")
        branches = self.refs(places)
        return next((branches[place].id for place in places if place in branches), "") or self.resolve(name)

    def refs(self, names: Iterable[str]) -> dict[str, Ref]:
        lines = self.ask("for-each-ref", "--format=%(refname) %(objectname) %(symref) .", *names).split("\n")
        refs = {name: Ref(tip, target) for name, tip, target, _ in (line.split(" ") for line in lines if line)}
        self._present.update(ref.id for ref in refs.values())
        return refs

    def has(self, object_id: str) -> bool:
        return bool(object_id and (object_id in self._present or self.resolve(object_id, "object")))

    def unfetched(self, tree: str) -> set[str]:
        """The objects that a partial clone would have to download, one at a time."""
        if not any(self.common_dir.glob("objects/pack/*.promisor")):
            return set()
        listed = self.ask("rev-list", "--objects", "--quiet", "--missing=print", tree)
        return {line[1:] for line in listed.split("\n") if line.startswith("?")}

    def ignores(self, path: Path) -> bool:
        return path.is_relative_to(self.root) and bool(self.ask("check-ignore", "--", str(path)))

    def user(self) -> str:
        name = self.ask("config", "user.name") or os.environ.get("GIT_AUTHOR_NAME", "")
        return one_line(name or self.ask("config", "user.email") or "unknown")

    def read(self, commit: str, path: str) -> bytes | None:
        """A file of a commit or tree. A symbolic link is not followed: it reads as the name of its target."""
        if not commit:
            return None
        with self._batch([f"{commit}:{path}"]) as output:
            header = output.readline().split()
            return output.read(int(header[2])) if header[1:2] == [b"blob"] else None

    def blobs(
        self, ids: Iterable[str], max_bytes: int, missing: set[str] | None = None
    ) -> Generator[bytes, None, None]:
        """The start of each blob in turn, from one process, so that only one is in memory at a time.

        Given `missing`, a blob that git lacks is put in it and reads as empty.
        """
        wanted = list(ids)
        if not wanted:
            return
        with self._batch(wanted) as output:
            for blob in wanted:
                header = output.readline().split()
                if missing is not None and header[1:] == [b"missing"]:
                    missing.add(blob)
                    yield b""
                    continue
                size = int(header[2]) if header[1:2] == [b"blob"] else 0
                data = output.read(min(size, max_bytes))
                rest = size - len(data) + 1
                while rest and (block := output.read(min(rest, _BLOCK_BYTES))):
                    rest -= len(block)
                if rest or header[1:2] != [b"blob"]:
                    raise DarkcatError(f"git cannot read the object {blob}. Run `git fsck`, or fetch it again.")
                yield data

    @contextmanager
    def _batch(self, names: list[str]) -> Iterator[IO[bytes]]:
        # A file, because a pipe would fill while git waits for its answers to be read.
        with tempfile.TemporaryFile() as requests:
            requests.write(os.fsencode("".join(f"{name}\n" for name in names)))
            requests.seek(0)
            running = _execute(self.root, ("cat-file", "--batch", "--buffer"), {}, istream=requests, as_process=True)
            with running.proc as process:
                yield process.stdout


def _run(folder: Path, arguments: tuple[str, ...], env: Mapping[str, str]) -> bytes:
    status, output, errors = _execute(
        folder,
        arguments,
        env,
        with_extended_output=True,
        with_exceptions=False,
        stdout_as_string=False,
        strip_newline_in_stdout=False,
    )
    if status:
        raise GitError(f"git failed: {one_line(errors)[:600] or ' '.join(arguments)}", status)
    return bytes(output)


def _execute(folder: Path, arguments: tuple[str, ...], env: Mapping[str, str], **options: Any) -> Any:
    try:
        from git import Git
    except ImportError as error:
        raise DarkcatError("git cannot be run. Install it and put it on PATH.") from error
    return Git(folder).execute([*_GIT, *arguments], env={**_ENVIRONMENT, **env}, **options)
