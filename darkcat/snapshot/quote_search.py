"""Finding the code that a model quoted, however it copied it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice

from darkcat.snapshot.diff.hunks import NO_NEWLINE, Lines, Side
from darkcat.text import visible, without_spaces

_MAX_QUOTE = 8000
_MAX_SPAN = 200
_MAX_OCCURRENCES = 2000
_GUTTER = re.compile(r"\s*+(?:(?:old |[\w./-]++:)?(?:L|[Ll]ine )?\d++ *+([+-]?) *+[|:>]?|([+-]?) ?\||([+-]))")
_ELISION = re.compile(r"(?:(?:#|//|/\*) ?)?[\[(]?(?:\.\.\.|\u2026)[\])]?(?: ?\*/)?")
_BACKTICKED = re.compile(r"`([^`\n]{8,})`")
_QUOTATION_MARK = re.compile("['`\u2018\u2019\u201c\u201d]")
_NO_QUOTE = ("", "n/a", "na", "none", "null", "-", "...")
_TELLING = 8

Span = tuple[int, int]


def squeeze(text: str) -> str:
    """Without white space, and with one kind of quotation mark."""
    return _QUOTATION_MARK.sub('"', without_spaces(text))


class Quote:
    def __init__(self, evidence: str) -> None:
        text = visible(evidence[:_MAX_QUOTE].replace("\r\n", "\n")).strip()
        lines = [line for line in text.split("\n") if not line.lstrip().startswith(("```", "@@", NO_NEWLINE))]
        self._lines = [re.sub(r"^\s*`([^`]+)`\s*$", r"\1", line) for line in lines]
        self._marked = [_without_gutter(line) for line in self._lines]
        self.is_empty = "".join(self._lines).strip().lower() in _NO_QUOTE
        marks = {mark for mark, _ in self._marked}
        self.is_of_deleted_code = "-" in marks and "+" not in marks
        self.is_telling = len(squeeze("".join(line for _, line in self._marked))) >= 2 * _TELLING
        self.longest_word = max(re.findall(r"\w+", " ".join(line for _, line in self._marked)), key=len, default="")

    def readings(self, side: Side) -> list[list[str]]:
        """Fragments to find in order: as written, without gutters, around each "...", or in backticks amid prose."""
        bare = [line for mark, line in self._marked if mark != ("-" if side == "new" else "+")]
        unmarked = [line for _, line in self._marked]
        texts = ["\n".join(lines) for lines in (self._lines, bare, unmarked)]
        readings = [[text] for text in texts] + [_ELISION.split(text) for text in texts]
        readings += [[span] for span in _BACKTICKED.findall(texts[0])[:5]]
        return [fragments for reading in readings if (fragments := list(filter(None, map(squeeze, reading))))]

    def telling_lines(self) -> list[str]:
        squeezed = (squeeze(part) for _, line in self._marked for part in _ELISION.split(line))
        return [line for line in dict.fromkeys(squeezed) if len(line) >= _TELLING]


def _without_gutter(line: str) -> tuple[str, str]:
    found = _GUTTER.match(line)
    return ("".join(filter(None, found.groups())), line[found.end() :]) if found else ("", line)


class Haystack:
    def __init__(self, lines: Lines) -> None:
        squeezed = [squeeze(line) for line in lines.values()]
        self._numbers = list(lines)
        self._ends = list(accumulate(map(len, squeezed)))
        self._text = "".join(squeezed)

    def exact(self, quote: Quote, side: Side) -> list[Span]:
        return next(filter(None, (list(self._spans(reading)) for reading in quote.readings(side))), [])

    def partial(self, quote: Quote) -> list[Span]:
        """For a quote with lines left out or misremembered: most of its lines must be there. The rarest places it."""
        wanted = quote.telling_lines()[:40]
        found = [spans for line in wanted if (spans := list(self._spans([line])))]
        return min(found, key=len) if len(wanted) > 1 and 2 * len(found) > len(wanted) else []

    def _spans(self, fragments: list[str]) -> Iterator[Span]:
        for start in islice(self._starts(fragments[0]), _MAX_OCCURRENCES):
            index = bisect_right(self._ends, start)
            end, limit = start + len(fragments[0]), self._ends[min(index + _MAX_SPAN, len(self._ends) - 1)]
            for fragment in fragments[1:]:
                end = self._text.find(fragment, end, limit)
                if end < 0:
                    break
                end += len(fragment)
            else:
                yield self._numbers[index], self._numbers[bisect_right(self._ends, end - 1)]

    def _starts(self, fragment: str) -> Iterator[int]:
        start = -1
        while (start := self._text.find(fragment, start + 1)) >= 0:
            yield start
