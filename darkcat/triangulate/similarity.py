"""The two parts of a pair's score."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from darkcat.findings.model import Finding
from darkcat.triangulate.model import Explanation
from darkcat.triangulate.terms import terms


def _cosine(first: set[str], second: set[str]) -> float:
    return len(first & second) / float(max(1, len(first) * len(second)) ** 0.5)


class Scorer:
    def __init__(self, findings: Sequence[Finding], similarity: str) -> None:
        self._findings, self._similarity = findings, similarity
        self._titles = [terms(finding.title) for finding in findings]
        self._texts = [terms(f"{finding.title} {finding.description} {finding.evidence}") for finding in findings]

    def explain(self, first: int, second: int) -> Explanation:
        a, b = self._findings[first], self._findings[second]
        if self._similarity == "difflib":
            file = SequenceMatcher(None, a.file.lower(), b.file.lower()).ratio()
            title = SequenceMatcher(None, a.title.lower(), b.title.lower()).ratio()
        else:
            file = float(a.file == b.file) if a.file and b.file else 0.6
            titles = _cosine(self._titles[first], self._titles[second])
            title = min(1.0, 1.6 * (0.3 * titles + 0.7 * _cosine(self._texts[first], self._texts[second])))
        shared = tuple(sorted(self._texts[first] & self._texts[second]))
        return Explanation(0.3 * file + 0.7 * title, file, title, shared)
