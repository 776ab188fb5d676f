"""Finding a defect's code again after its file has changed."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

from darkcat.snapshot.code import FrozenCode
from darkcat.snapshot.diff.hunks import Side
from darkcat.text import digest, without_spaces

NEIGHBOURS = 3
_AROUND_LOOSE_CODE = 30
# Code that passes for a comment, such as a floor division, only leaves a defect standing until the second look.
# Strings are matched so that nothing in them starts a comment, and what is never closed so that it is read only once.
_COMMENT_OR_STRING = re.compile(
    r"""
    (?P<line>(?:^|(?<=[ \t;]))(?:\#|//|--(?!\S)).*$)
    | (?:(?<![\w*./])/\*|<!--) (?s:.*?) (?:(?P<block>\*/|-->)|\Z)
    | (?P<alone>^[ \t]*+)? (?P<quotes>"{3}|'{3}) (?s:.*?) (?:(?P=quotes)|\Z)
    | "(?:\\.|[^"\\\n])*+"? | '[^'\n]*+'
    """,
    re.MULTILINE | re.VERBOSE,
)
_FORMATTERS_MARKS = str.maketrans("", "", "\"'`,;(){}")
_NAME = re.compile(r"\w+")
# Each lost defect is sought in every file of the branch, and is in few of them.
_without_spaces = lru_cache(maxsize=4096)(without_spaces)

Span = tuple[int, int]


def squeezed(code: str) -> list[str]:
    """The lines of some code without its layout."""
    return [bare for line in code.split("\n") if (bare := without_spaces(line))]


@lru_cache(maxsize=64)
def uncommented(code: str) -> str:
    """Every line keeps its number. A string that stands alone on its lines is a comment too."""

    def kept(found: re.Match[str]) -> str:
        is_comment = any(found[name] is not None for name in ("line", "block", "alone"))
        return "\n" * found[0].count("\n") if is_comment else found[0]

    return _COMMENT_OR_STRING.sub(kept, code)


@lru_cache(maxsize=4096)
def unformatted(code: str) -> str:
    """Without comments, and without the punctuation that a formatter adds, drops or swaps."""
    return uncommented(code).translate(_FORMATTERS_MARKS)


def copies_of(wanted: str, text: str | None) -> list[Span]:
    """Where some whole lines stand in a text, whatever their layout."""
    sought = _without_spaces(wanted)
    if not sought or not text or sought not in _without_spaces(text):
        return []
    _, bare, starting, ending = _without_layout(text)
    return [
        (starting[offset], ending[offset + len(sought)])
        for offset in starting
        if offset + len(sought) in ending and bare.startswith(sought, offset)
    ]


def line_copies(lines: str, text: str | None) -> int:
    """Indentation counts, since that can be the fix. Blank lines do not."""

    def fenced(code: str) -> str:
        return "".join(f"\n{line.rstrip()}\n" for line in code.split("\n") if line.strip())

    return sum(fenced(code).count(fenced(one)) for one, code in _both_ways(lines, text))


def quote_copies(quote: str, text: str | None) -> int:
    """Whatever its layout, and also where it is only part of a line."""
    return sum(_without_spaces(code).count(_without_spaces(one)) for one, code in _both_ways(quote, text))


def _both_ways(wanted: str, text: str | None) -> list[tuple[str, str]]:
    """With comments and without, so that commenting a copy out lowers the count, as deleting it does."""
    pairs = (wanted, text or ""), (uncommented(wanted), uncommented(text or ""))
    return [pair for pair in pairs if pair[0].strip()]


def find_code(wanted: str, text: str | None, neighbours: str, line: int | None) -> Span | None:
    """Among copies, the one with the same neighbours, and then the nearest. Formatting changes no code."""

    def likeness(span: Span) -> tuple[float, int]:
        return _shared_neighbours(neighbours, text or "", span), -abs(span[0] - (line or 0))

    copies = copies_of(wanted, text) or copies_of(unformatted(wanted), unformatted(text or ""))
    return max(copies, key=likeness, default=None)


def find_moved(
    code: FrozenCode, branch: str, path: str, side: Side, wanted: str, neighbours: str, also: Iterable[str] = ()
) -> tuple[str, Span] | None:
    """Code that has left its file, in a changed file or one of `also`. Among other neighbours it is only a copy."""
    is_gone, first_line = code.text(branch, path, side) is None, wanted.strip().partition("\n")[0].strip()
    edited = [name for name, file in code.changed(branch).items() if first_line in file.diff]
    for other in dict.fromkeys([*edited, *also]):
        text = code.text(branch, other, side) or ""
        span = find_code(wanted, text, neighbours, None) if other != path else None
        if span and ((is_gone and other in edited) or has_same_neighbours(neighbours, text, span)):
            return other, span
    return None


def around(text: str, span: Span) -> str:
    lines = _without_layout(text)[0]
    return "\n".join(lines[max(0, span[0] - 1 - NEIGHBOURS) : span[0] - 1] + lines[span[1] : span[1] + NEIGHBOURS])


def has_same_neighbours(neighbours: str, text: str, span: Span) -> bool:
    return _shared_neighbours(neighbours, text, span) >= 0.5


def _shared_neighbours(neighbours: str, text: str, span: Span) -> float:
    """The share of the lines that stood around some code which stand around this span."""
    before = set(squeezed(neighbours))
    return len(before.intersection(squeezed(around(text, span)))) / len(before) if before else 1.0


def function_span(text: str, span: Span) -> Span:
    """The definition that holds a span. Outside any, the lines around it."""
    from darkcat.snapshot.chunks.definitions import enclosing

    found = enclosing(_without_layout(text)[0], span[0])
    # A line that assigns to a top-level name is a definition of its own, and says nothing of what guards it.
    if found and len(found[1]) > span[1] - span[0] + 1:
        return found[1].start, max(found[1].stop - 1, span[1])
    return max(span[0] - _AROUND_LOOSE_CODE, 1), span[1] + _AROUND_LOOSE_CODE


def function_hash(code: FrozenCode, branch: str, path: str, side: Side, span: Span | None) -> str:
    """Of a function, and of what it uses from the top level of its file: an allow list can stand there."""
    from darkcat.snapshot.chunks.definitions import block, defined_name

    text = code.text(branch, path, side)
    if not (text and span):
        return file_hash(code, branch, path)
    first, last = function_span(text, span)
    lines = _without_layout(text)[0]
    names, numbers = set(_NAME.findall("\n".join(lines[first - 1 : last]))), set(range(first, last + 1))
    for number, line in enumerate(lines, 1):
        if line[:1].strip() and number not in numbers and defined_name(line) in names:
            numbers.update(block(lines, number))
    return digest(without_spaces("".join(lines[each - 1] for each in sorted(numbers) if each <= len(lines))))[:16]


def file_hash(code: FrozenCode, branch: str, path: str) -> str:
    """For a finding that names no file of the tree, the whole change stands in."""
    text = code.text(branch, path)
    parts = [text] if text is not None else [file.diff for file in code.snapshot.files if file.branch == branch]
    return digest(*parts)[:16]


def is_changed(code: FrozenCode, branch: str, path: str, side: Side, span: Span) -> bool:
    """Whether the change adds, or on the old side deletes, any of these lines."""
    rows = code.numbered_rows(branch, path, side)
    return any(rows[number].mark != " " for number in range(span[0], span[1] + 1) if number in rows)


@lru_cache(maxsize=64)
def _without_layout(text: str) -> tuple[list[str], str, dict[int, int], dict[int, int]]:
    """The lines, the text without its spaces, and the number of the line that starts or ends at each offset in that."""
    lines = text.split("\n")
    bare = {number: kept for number, line in enumerate(lines, 1) if (kept := without_spaces(line))}
    offsets = list(accumulate(map(len, bare.values()), initial=0))
    return (
        lines,
        "".join(bare.values()),
        dict(zip(offsets, bare, strict=False)),
        dict(zip(offsets[1:], bare, strict=True)),
    )
