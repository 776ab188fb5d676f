"""Which file a model means by the path that it wrote."""

import posixpath
import re
from collections.abc import Iterator

from darkcat.snapshot.code import FrozenCode
from darkcat.snapshot.paths import quoted
from darkcat.text import visible

_LINE_SUFFIX = re.compile(r"(?::|#L)\d[\d:,L -]*$")


def resolve_path(code: FrozenCode, branch: str, written: str) -> list[str]:
    """The files that it could be, changed ones first. An old name gives the new one."""
    if written in code.changed(branch):
        return [written]
    known = {**code.renamed(branch), **{path: path for path in code.paths(branch)}}
    spellings = list(_spellings(visible(written[:4096])))
    for spelling in spellings:
        if spelling in known:
            return [known[spelling]]
    tail = f"/{spellings[-1].lower().lstrip('/')}"
    name = tail.rpartition("/")[2]
    alike = [path for path in known if path.lower().endswith(name)] if name else []
    longer = [known[path] for path in alike if f"/{path.lower()}".endswith(tail)]
    shorter = sorted((path for path in alike if tail.endswith(f"/{path.lower()}")), key=len)
    escaped = [path for path in code.changed(branch) if quoted(path)[1:-1] in spellings]
    return escaped or longer or [known[path] for path in shorter[-1:]]


def _spellings(written: str) -> Iterator[str]:
    yield written
    yield (bare := written.strip().strip("`'\"*").strip())
    yield (bare := _LINE_SUFFIX.sub("", bare))
    yield (bare := posixpath.normpath(bare.replace("\\", "/")))
    yield re.sub("^[ab]?/", "", bare)
