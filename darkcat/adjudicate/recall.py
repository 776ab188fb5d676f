"""Finding which defect of this run an earlier decision was about, and whether the decision still holds.

A wrong match hides a real bug, and a missed one only asks the person again. So a decision needs both its code and its
wording to fit, and goes to one defect of a branch at most.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from darkcat.adjudicate.defects import Item, findings_of
from darkcat.adjudicate.entries import Entry, Subject, Wording
from darkcat.adjudicate.gate import DISMISSALS
from darkcat.adjudicate.subjects import Span, as_findings, cited_span, file_hash, find_code
from darkcat.snapshot.code import FrozenCode
from darkcat.triangulate.restatement import restatements

# Two models often cite neighbouring lines for one defect.
LINE_TOLERANCE = 3
SAME_WORDS = 2.0


class Recalled(NamedTuple):
    entry: Entry
    item: Item
    code_changed: bool


class Recall:
    """For the defects of one branch."""

    def __init__(self, run_id: str, branch: str, items: Sequence[Item], code: FrozenCode) -> None:
        self.run_id, self.branch, self.code = run_id, branch, code
        self.by_claim = {key: item for item in items for key in item.claims}
        self.by_file: dict[str, list[Item]] = defaultdict(list)
        self.by_code: dict[str, list[Item]] = defaultdict(list)
        for item in items:
            for path in {item.defect.file, item.defect.old_file or item.defect.file}:
                self.by_file[path].append(item)
            for line in set(map(str.strip, item.defect.excerpt.lines)) - {""} if item.defect.excerpt else ():
                self.by_code[line].append(item)

    def recalled(self, decisions: Sequence[Entry]) -> Iterator[Recalled]:
        for entry in decisions:
            subject = entry.subject
            # Most of a long ledger is about other code.
            near = subject and (subject.file in self.by_file or _first_line(subject) in self.by_code)
            if subject and near and (found := self._best(entry, subject)):
                yield found

    def _best(self, entry: Entry, subject: Subject) -> Recalled | None:
        same_words = next((self.by_claim[key] for key in entry.claims if key in self.by_claim), None)
        # A secret is known by its value alone: its wording and its masked line fit any other secret too.
        if entry.run == self.run_id or subject.source == "darkcat":
            return Recalled(entry, same_words, False) if same_words else None
        scored = [
            fit for item in self._candidates(subject) if (fit := self._fit(entry, subject, item, item is same_words))
        ]
        return max(scored, key=lambda fit: fit[0])[1] if scored else None

    def _candidates(self, subject: Subject) -> list[Item]:
        moved = [item for item in self.by_code.get(_first_line(subject), ()) if item.defect.file != subject.file]
        if moved and find_code(subject, self.code.text(self.branch, subject.file, subject.side)):
            # The code is still where it was, so these are copies, which nobody has judged.
            moved = []
        return [item for item in self.by_file.get(subject.file, []) + moved if item.defect.source != "darkcat"]

    def _fit(self, entry: Entry, subject: Subject, item: Item, same_words: bool) -> tuple[float, Recalled] | None:
        defect = item.defect
        now = find_code(subject, self.code.text(self.branch, defect.file, subject.side))
        cited = cited_span(defect)
        if now and cited and (defect.side != subject.side or not _near(now, cited)):
            return None
        line = f"{now[0]}-{now[1]}" if now else str(defect.line or "")

        accounts = findings_of(defect)

        def score(wordings: Sequence[Wording], least: int = 1) -> float:
            pairs = restatements(as_findings(wordings, subject, defect.file, line), accounts)
            return pairs[0][0] if len({account for *_, account in pairs}) >= least else 0.0

        # Each account of an agreed defect is another chance to sound like the decided one, so one is not enough.
        majority = len(accounts) // 2 + 1
        can_unblock = entry.verdict in DISMISSALS or (entry.rerated and entry.rerated < item.raised_at)
        likeness = SAME_WORDS if same_words else score(subject.wordings, majority if can_unblock else 1)
        if not likeness or (subject.unlike and score(subject.unlike) >= likeness):
            return None
        changed = now is None if subject.code else subject.file_hash != file_hash(self.code, self.branch, defect.file)
        distance = abs(now[0] - cited[0]) if now and cited else 0
        return likeness - distance / 1000, Recalled(entry, item, changed)


def _first_line(subject: Subject) -> str:
    return subject.code.partition("\n")[0].strip()


def _near(first: Span, second: Span) -> bool:
    return first[0] <= second[1] + LINE_TOLERANCE and second[0] <= first[1] + LINE_TOLERANCE
