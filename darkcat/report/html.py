"""A result as one web page."""

from darkcat.findings.model import Severity
from darkcat.report import words
from darkcat.report.figures import category_names, figures
from darkcat.report.page import render_page
from darkcat.result import Result, Verdict
from darkcat.reviewers.model import Status
from darkcat.text import counted


def html(result: Result) -> str:
    complete = sum(reviewer.status == Status.COMPLETE for reviewer in result.reviewers)
    return render_page(
        "review.html",
        result=result,
        words=words,
        complete=complete,
        headline=_headline(result),
        overview=_overview(result, complete),
        sections=words.sections(result),
        severities=sorted({defect.severity for defect in result.findings}, reverse=True),
        category_names=category_names,
        figures=figures(result),
    )


def _headline(result: Result) -> str:
    if result.verdict == Verdict.INCONCLUSIVE:
        return "The review is incomplete"
    if result.verdict == Verdict.FAIL:
        return f"{counted(len(words.sections(result).get('blocking', [])), 'problem')} to fix before merging"
    return (
        "Nothing blocks this change" if any(file.status == "reviewed" for file in result.files) else "Nothing to review"
    )


def _overview(result: Result, complete: int) -> str:
    """The result for a reader who knows neither the code nor darkcat."""
    found = words.sections(result)
    reviewed = sum(file.status == "reviewed" for file in result.files)
    sentences = []
    if result.verdict == Verdict.INCONCLUSIVE:
        sentences.append("Too little of this change was reviewed to call it safe, so this is not a pass.")
    elif complete and reviewed:
        sentences.append(f"{counted(complete, 'AI reviewer')} read {counted(reviewed, 'changed file')}.")
    if result.fail_on == "never":
        sentences.append("The gate is off, so no finding can block.")
    if blocking := found.get("blocking"):
        sentences.append(f"The most serious problem is: {words.shorten(blocking[0].title, 160).rstrip('.')}.")
    if waiting := found.get("waiting"):
        serious = sum(defect.severity >= Severity.HIGH for defect in waiting)
        rated = f" ({serious:,} rated high or critical)" if serious else ""
        sentences.append(f"A person should look at {counted(len(waiting), 'finding')} that nobody seconded{rated}.")
    return " ".join(sentences)
