"""The hidden first line of each comment, which is all that one CI job knows of the jobs before it."""

import base64
import re
from collections.abc import Sequence
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from darkcat.adjudicate.defects import findings_of
from darkcat.findings.model import Finding
from darkcat.result import Defect, Result
from darkcat.triangulate.matching import similar_pairs

T = TypeVar("T")
MAX_WORDINGS = 3
_MARKER = re.compile(r"<!-- darkcat:v1 ([A-Za-z0-9+/=]+) -->")


class Summary(Struct, frozen=True, tag="summary"):
    head: str


class Remark(Struct, frozen=True, tag="finding"):
    """An inline comment's defect."""

    fingerprint: str
    file: str
    wordings: tuple[Finding, ...]


def marked(marker: Summary | Remark, text: str) -> str:
    # Base64 cannot end the HTML comment, mention anyone or start a line.
    return f"<!-- darkcat:v1 {base64.b64encode(msgspec.json.encode(marker)).decode()} -->\n\n{text.strip()}"


def read_marker(body: str, kind: type[T]) -> T | None:
    """Only the very start counts: further down, a marker may be quoted from a diff or a model."""
    found = _MARKER.match(body)
    try:
        return msgspec.json.decode(base64.b64decode(found[1]), type=kind) if found else None
    except (ValueError, msgspec.DecodeError):
        return None


def remark(defect: Defect) -> Remark:
    wordings = (
        Finding(
            title=finding.title[:200],
            severity=finding.severity,
            description=finding.description[:900],
            evidence=finding.evidence[:300],
        )
        for finding in findings_of(defect)[:MAX_WORDINGS]
    )
    return Remark(defect.fingerprint, defect.file, tuple(wordings))


def already_remarked(result: Result, earlier: Sequence[Remark]) -> set[str]:
    """The ids of the defects that have a comment. Each comment stands for one defect at most.

    A fingerprint names the faulted code and not the fault, so it says where an earlier defect is now, and the wording
    says whether it is the same one.
    """
    defects = {defect.fingerprint: defect for defect in result.findings}
    paths = {file.path for file in result.files}
    before = [(index, each) for index, old in enumerate(earlier) for each in _placed(old, defects.get(old.fingerprint))]
    now = [(defect, each) for defect in result.findings for each in _placed(remark(defect), defect)]

    candidates = []
    for score, left, right in similar_pairs([each for _, each in before], [each for _, each in now]):
        index, defect = before[left][0], now[right][0]
        same_code = earlier[index].fingerprint == defect.fingerprint
        # A file that has left the change may have been renamed.
        if same_code or earlier[index].file in (defect.file, defect.old_file) or earlier[index].file not in paths:
            # A lone finding chooses last, because it may be a stray wording of the defect that blocks.
            candidates.append((defect.state != "waiting", score, same_code, index, defect.id))

    used: set[int] = set()
    remarked: set[str] = set()
    for *_, index, identifier in sorted(candidates, reverse=True):
        if index not in used and identifier not in remarked:
            used.add(index)
            remarked.add(identifier)
    return remarked


def _placed(marker: Remark, place: Defect | None) -> list[Finding]:
    file, line = (place.file, str(place.line or "")) if place else (marker.file, "")
    return [replace(wording, file=file, line=line) for wording in marker.wordings]
