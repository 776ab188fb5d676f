"""How close two findings are in the code."""

import re
from functools import cached_property

from darkcat.findings.model import Finding
from darkcat.text import without_spaces
from darkcat.triangulate.similarity.terms import STOP_WORDS

FAR_APART = 0.2
HALF_DISTANCE = 5
"""At this many lines apart, the similarity is halfway down from 1 to FAR_APART."""
SAME_QUOTE = 0.9
SAME_FILE_GAIN = 0.3
MENTIONED = 0.5

_MAX_PLACES = 20
_MIN_QUOTE = 8
_DECORATION = re.compile(r"^(?:\.?/)*(?:[ab]/)?|(?::|#l)\d[-\d:l]{0,20}$")
_EXTENSION = re.compile(r"\.[a-z]")
_FILE_NAME = re.compile(r"(?<![\w-])[\w-]++(?:\.[\w-]+)+")
_CALL = re.compile(r"\b(?<!def )(?<!fn )(?<!fun )(?<!func )(?<!function )(\w++) ?\(")


class CitedPlace:
    def __init__(self, finding: Finding) -> None:
        self.exact = finding.anchored is True
        self.paths = [f"/{finding.file}"] if self.exact and finding.file else _paths(finding.file)
        self.names = {path.rpartition("/")[2].lower() for path in self.paths}
        self.ranges = finding.line_ranges[:_MAX_PLACES] if finding.anchored is not False else []
        self.quote = without_spaces(finding.evidence)
        self.mentions: set[str] = set()
        self.title = finding.title.casefold()
        self._finding = finding

    @property
    def keys(self) -> set[str]:
        """Two findings with known files can only be near each other when they share one of these."""
        return self.names | self.mentions | ({self.title} if self.quote and self.title else set())

    @cached_property
    def calls(self) -> set[str]:
        return set(_CALL.findall(self._finding.evidence)) - STOP_WORDS

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", f"{self._finding.title} {self._finding.description}"))

    def same_file(self, other: "CitedPlace") -> bool:
        if self.paths == other.paths:
            return True
        if self.exact and other.exact:
            return False
        pairs = ((ours.lower(), theirs.lower()) for ours in self.paths for theirs in other.paths)
        return any(ours.endswith(theirs) or theirs.endswith(ours) for ours, theirs in pairs)


def locate_all(findings: list[Finding]) -> list[CitedPlace]:
    """Each finding's location, with the other findings' files that its text names."""
    locations = [CitedPlace(finding) for finding in findings]
    names = {name for location in locations for name in location.names}
    for finding, location in zip(findings, locations, strict=True):
        text = f"{finding.title} {finding.description}".lower()
        if _EXTENSION.search(text):
            location.mentions = names.intersection(_FILE_NAME.findall(text)) - location.names
    return locations


def file_similarity(first: CitedPlace, second: CitedPlace, neutral: float) -> float:
    """0 only for clearly different files. What is unknown counts as `neutral`."""
    if not first.paths or not second.paths:
        return neutral
    if not first.same_file(second):
        is_mentioned = first.mentions & second.names or second.mentions & first.names
        return MENTIONED if is_mentioned or _caller_and_callee(first, second) else 0.0
    if first.ranges and second.ranges:
        gap = min(max(a - d, c - b, 0) for a, b in first.ranges for c, d in second.ranges)
        by_lines = 1 - (1 - FAR_APART) * gap / (gap + HALF_DISTANCE)
        if gap and first.quote and second.quote:
            # Nearness allows for a miscounted line. Two findings that quote different lines did not miscount.
            by_lines = FAR_APART
    else:
        by_lines = neutral + SAME_FILE_GAIN * (1 - neutral)
    shorter, longer = sorted((first.quote, second.quote), key=len)
    return max(by_lines, SAME_QUOTE) if len(shorter) >= _MIN_QUOTE and shorter in longer else by_lines


def _caller_and_callee(first: CitedPlace, second: CitedPlace) -> bool:
    """One complaint about one function, which only one quote calls. Where both do, one mistake was made twice."""
    if not (first.quote and second.quote and first.title == second.title != ""):
        return False
    named = first.words & second.words
    return bool(named & (first.calls ^ second.calls)) and not named & first.calls & second.calls


def _paths(field: str) -> list[str]:
    """Each path with a leading slash, so that a shorter spelling is a suffix. A folder or a glob is no location."""
    spellings = (path.strip(" `'\"").replace("\\", "/").lower() for path in field.split(",")[:_MAX_PLACES])
    paths = (_DECORATION.sub("", spelling) for spelling in spellings)
    return [f"/{path}" for path in paths if path and not path.endswith("/") and "*" not in path]
