"""Short ways to build findings and reviews, and to read a matching."""

from darkcat.findings.model import Finding, Review, Severity
from darkcat.triangulate.matching import explain, match
from darkcat.triangulate.model import Member


def finding(title, description="", **fields):
    defaults = {"file": "src/shop.py", "line": "10", "severity": Severity.HIGH}
    return Finding(title=title, description=description, **defaults | fields)


def review(*findings, **fields):
    return Review(findings=findings, **{"model": "model"} | fields)


def grouped(reviews, key=lambda finding: finding.title, **options):
    """The groups as sorted lists, whatever order they came in."""
    return sorted(sorted(key(m.finding) for m in group.members) for group in match(reviews, **options).groups)


def matches(first, second, **options):
    return len(match([review(first), review(second)], **options).groups) == 1


def explained(first, second, **options):
    return explain([review(first), review(second)], [(Member(0, 0, first), Member(1, 0, second))], **options)[0]
