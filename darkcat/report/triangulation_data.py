"""A triangulation as YAML documents: the export, a parsed review and a delta."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import combinations
from typing import Any

import msgspec
from msgspec import Struct

from darkcat.findings.model import Review
from darkcat.triangulate.confidence import confidences
from darkcat.triangulate.delta import Delta
from darkcat.triangulate.figures import review_id, rounded
from darkcat.triangulate.matching import explain
from darkcat.triangulate.metrics import compute_metrics
from darkcat.triangulate.model import Explanation, Group, Matching, Member

EXPORT_VERSION = 1
_DETAILS = (
    "id",
    "severity",
    "watchdog",
    "slopodar",
    "line",
    "description",
    "recommendation",
    "title",
    "file",
    "evidence",
)
_FINDING = ("id", "branch", "file", "line", *_DETAILS[1:4], "title", "description", "recommendation", "evidence")

Explanations = Mapping[tuple[Member, Member], Explanation]


class Triangulation(Struct, frozen=True):
    reviews: Sequence[Review]
    matching: Matching
    similarity: str = "words"
    decisions: Mapping[int, str] = {}

    def ranked(self) -> list[tuple[Group, float]]:
        """Each group with its confidence, most credible first."""
        groups = self.matching.groups
        return sorted(
            zip(groups, confidences(self.reviews, groups), strict=True),
            key=lambda item: (-item[1], -item[0].severity.rank, item[0].lead.finding.title, item[0].lead.finding.file),
        )

    def metrics(self) -> dict[str, Any]:
        return compute_metrics(self.reviews, self.matching, self.decisions)

    def explanations(self) -> Explanations:
        pairs = [pair for group in self.matching.groups for pair in pairs_in(group)]
        return dict(zip(pairs, explain(self.reviews, pairs, similarity=self.similarity), strict=True))


def pairs_in(group: Group) -> list[tuple[Member, Member]]:
    return list(combinations(group.members, 2))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def metrics_document(triangulation: Triangulation) -> dict[str, Any]:
    return {"version": EXPORT_VERSION, "computed_at": now(), **triangulation.metrics()}


def review_document(review: Review) -> dict[str, Any]:
    """Itself a review, which reads back as the same findings and is partial if the original was."""
    header = {
        "model": review.model,
        "date": review.date,
        "branches": review.branches,
        "base_commit": review.base_commit,
    }
    return {
        "review": header | {"partial": review.partial},
        "findings": [{name: str(getattr(finding, name)) for name in _FINDING} for finding in review.findings],
        "problems": msgspec.to_builtins(review.problems),
    }


def export_documents(
    triangulation: Triangulation, run: str, sources: Sequence[str], explanations: Explanations | None = None
) -> dict[str, object]:
    """Each file of an export, by name."""
    reviews, ranked = triangulation.reviews, triangulation.ranked()
    metadata = {
        "version": EXPORT_VERSION,
        "run_id": run,
        "computed_at": now(),
        "match_threshold": triangulation.matching.threshold,
        "similarity": triangulation.similarity,
        "reviews": {
            review_id(index): {"model": review.model, "source": source, "partial": review.partial}
            for index, (review, source) in enumerate(zip(reviews, sources, strict=True))
        },
    }
    return {
        **{f"{review_id(index)}.yaml": review_document(review) for index, review in enumerate(reviews)},
        "convergence.yaml": [_headline(group, "convergence") for group, _ in ranked],
        "metrics.yaml": metrics_document(triangulation),
        "findings-union.yaml": [_union_entry(group, confidence, explanations) for group, confidence in ranked],
        "metadata.yaml": metadata,
    }


def delta_document(change: Delta) -> dict[str, object]:
    listed = {
        "fixed": change.fixed,
        "survived": [after for _, after in change.survived],
        "new": change.new,
        "unverified": change.unverified,
    }
    return {
        "version": EXPORT_VERSION,
        "fix_rate": change.fix_rate,
        "counts": {name: len(groups) for name, groups in listed.items()},
        **{name: [_headline(group, "found_by") for group in groups] for name, groups in listed.items()},
    }


def _headline(group: Group, finders_key: str) -> dict[str, object]:
    lead = group.lead.finding
    return {
        "title": lead.title,
        "file": lead.file or next((member.finding.file for member in group.members if member.finding.file), ""),
        "severity": group.severity.value,
        finders_key: [review_id(index) for index in group.reviews],
        "convergence_count": len(group.reviews),
        "match_confidence": rounded(group.match_confidence),
    }


def _union_entry(group: Group, confidence: float, explanations: Explanations | None) -> dict[str, object]:
    details: dict[str, dict[str, Any]] = {}
    for member in group.members:
        detail = {name: str(getattr(member.finding, name)) for name in _DETAILS}
        first = details.setdefault(review_id(member.review), detail)
        if first is not detail:
            first.setdefault("merged", []).append(detail)
    entry = _headline(group, "found_by") | {"confidence": rounded(confidence), "details": details}
    if explanations is not None:
        entry["matches"] = [_match(pair, explanations[pair]) for pair in pairs_in(group)]
    return entry


def _match(pair: tuple[Member, Member], why: Explanation) -> dict[str, object]:
    return {
        "between": [review_id(member.review) for member in pair],
        "score": rounded(why.score),
        "file_similarity": rounded(why.file_similarity),
        "title_similarity": rounded(why.title_similarity),
        "shared_terms": why.shared_terms,
    }
