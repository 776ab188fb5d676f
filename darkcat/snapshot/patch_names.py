"""The old and new name of a file, from the headers of its diff."""

import codecs
import re
from collections.abc import Mapping, Sequence

from darkcat.errors import DarkcatError
from darkcat.snapshot.masking import is_secret_file
from darkcat.snapshot.paths import quoted, spell
from darkcat.snapshot.rows import Row

_QUOTED = re.compile(r'"((?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*)"')
_DATE = re.compile(r"(?:\t| \d{4}-\d\d-\d\d \d\d:).*")
_EPOCH = re.compile(r"\s(?:1970-01-01|1969-12-31) ")
# What git puts in front of a name, with and without diff.mnemonicPrefix.
_PREFIX = re.compile(r"[abciow12]/")


def file_names(headers: Mapping[str, str], rows: Sequence[Row]) -> tuple[str, str]:
    """A name is empty on the side where the file does not exist."""
    for verb in ("rename", "copy"):
        if f"{verb} from" in headers and f"{verb} to" in headers:
            return _name(headers[f"{verb} from"]), _name(headers[f"{verb} to"])
    if "diff --git" in headers:
        old, new = _halves(headers["diff --git"])
        if "---" in headers and "/dev/null" not in (headers["---"], headers["+++"]):
            old, new = _name(headers["---"]), _name(headers["+++"])
    else:
        old, new = (_name(headers[key]).replace("\\", "/") for key in ("---", "+++"))
    name = _common_name(old, new)
    if is_secret_file(old) and not is_secret_file(name):
        raise DarkcatError(f"The patch compares {quoted(name)} with {quoted(old)}, a secret file, which is never sent.")
    marks = {row.mark for row in rows}
    added = "new file mode" in headers or (_is_absent(headers.get("---", "")) and marks <= {"+"})
    deleted = "deleted file mode" in headers or (_is_absent(headers.get("+++", "")) and marks <= {"-"})
    if (added and marks - {"+"}) or (deleted and marks - {"-"}):
        return "", ""
    return "" if added else name, "" if deleted else name


def _is_absent(header: str) -> bool:
    return _name(header) == "/dev/null" or header.endswith("(nonexistent)") or bool(_EPOCH.search(header))


def _name(header: str) -> str:
    if escaped := _QUOTED.match(header):
        return spell(codecs.escape_decode(escaped[1].encode(errors="surrogateescape"))[0])
    return spell(_DATE.sub("", header).rstrip(" ").encode(errors="surrogateescape"))


def _halves(names: str) -> tuple[str, str]:
    """Outside a rename both names are the same but for their prefixes, which settles where one with spaces ends."""
    words = names.split(" ")
    return _name(" ".join(words[: len(words) // 2])), _name(" ".join(words[len(words) // 2 :]))


def _common_name(old: str, new: str) -> str:
    if "/dev/null" in (old, new):
        name = old if new == "/dev/null" else new
        return name[2:] if name.startswith(("a/", "b/")) else name
    old_rest, new_rest = old.partition("/")[2], new.partition("/")[2]
    if old != new and new_rest and (old_rest == new_rest or (_PREFIX.match(old) and _PREFIX.match(new))):
        return new_rest
    return new.removeprefix("./")
