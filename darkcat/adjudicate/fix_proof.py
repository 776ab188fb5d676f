"""The changed line by which an examiner's quote shows a fix."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from darkcat.adjudicate.relocate import squeezed
from darkcat.snapshot.diff.hunks import hunks
from darkcat.snapshot.diff.masked import FileDiff
from darkcat.text import without_spaces


class Proof(NamedTuple):
    """The fields are in the order of what tells most: an addition before a deletion, and then the longer line."""

    is_added: bool
    length: int
    path: str
    code: str

    @property
    def signed(self) -> str:
        return ("+" if self.is_added else "-") + self.code


class _ChangedLine(NamedTuple):
    path: str
    text: str
    in_place: str
    """With the line before it and the line after it."""
    above: list[str]
    below: list[str]
    """The nearest line, if there is any, that is not at fault."""


def proof_of_fix(quote: str, faulty_code: str, changes: Sequence[FileDiff]) -> Proof | None:
    """None when the quote holds nothing that changed."""
    quoted, faulty = set(squeezed(quote)), squeezed(faulty_code)
    added, deleted = (list(_changed_lines(changes, mark, faulty)) for mark in "+-")
    proofs = []
    for is_added, lines, opposite in ((True, added, deleted), (False, deleted, added)):
        for line in lines:
            bare = without_spaces(line.text)
            if bare not in quoted or not any(map(str.isalnum, bare)):
                continue
            moves = [each for each in opposite if each.text == line.text]
            # The faulty lines also show as changed when they have only moved along with the code around them.
            if bare in faulty and any(each.above == line.above or each.below == line.below for each in moves):
                continue
            # A line that has moved is a fix only in its new place.
            proofs.append(Proof(is_added, len(bare), line.path, line.in_place if moves else line.text))
    return max(proofs, default=None)


def _changed_lines(changes: Sequence[FileDiff], mark: str, faulty: Sequence[str]) -> Iterator[_ChangedLine]:
    for change in changes:
        for hunk in hunks(change.rows):
            rows = [row for row in hunk if row.mark in (mark, " ") and row.text.strip()]
            lines = [row.text for row in rows]
            sound = [index for index, line in enumerate(lines) if without_spaces(line) not in faulty]
            for index in (index for index, row in enumerate(rows) if row.mark == mark):
                at = bisect(sound, index)
                above, below = ([lines[each] for each in near] for near in (sound[at - 1 : at], sound[at : at + 1]))
                in_place = "\n".join(lines[max(index - 1, 0) : index + 2])
                yield _ChangedLine(change.file.path, lines[index], in_place, above, below)
