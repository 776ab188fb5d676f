"""Findings, grouped by the defect that they describe."""

from msgspec import Struct

from darkcat.findings.model import Finding, Severity


class Member(Struct, frozen=True):
    """A finding, with the index of its review and its index in that review."""

    review: int
    position: int
    finding: Finding


class Group(Struct, frozen=True):
    """Members are in review order. Matching takes at most one from a review; only a person's merge can add more."""

    members: tuple[Member, ...]
    match_confidence: float | None = None
    """The mean pair score. None for a lone finding."""

    @property
    def reviews(self) -> list[int]:
        return sorted({member.review for member in self.members})

    @property
    def severity(self) -> Severity:
        return max(member.finding.severity for member in self.members)

    @property
    def lead(self) -> Member:
        """The member that speaks for the group, chosen by content so that the order of reviews does not matter."""

        def merit(member: Member) -> tuple[bool, int, int, str, str]:
            finding = member.finding
            return (
                finding.anchored is not False,
                finding.severity.rank,
                -len(finding.title),
                finding.title,
                finding.file,
            )

        return max(self.members, key=merit)


class NearMiss(Struct, frozen=True):
    first: Member
    second: Member
    score: float


class Matching(Struct, frozen=True):
    groups: tuple[Group, ...]
    threshold: float
    near_misses: tuple[NearMiss, ...] = ()


class Explanation(Struct, frozen=True):
    score: float
    file_similarity: float
    title_similarity: float
    shared_terms: tuple[str, ...]
