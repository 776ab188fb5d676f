"""Checking a run before it is resumed, since its folder may have come from anywhere, or only in part."""

from collections.abc import Container

from darkcat.errors import DarkcatError
from darkcat.result import PASTED
from darkcat.runs.folder import Run, topic
from darkcat.runs.store import Store


def check_origin(store: Store, run: Run) -> None:
    if store.is_tracked(run.folder):
        raise DarkcatError(
            f"git tracks files in {run.folder}, so the change may have planted replies there. "
            "Keep the run outside the checkout."
        )
    if link := next((path for path in run.folder.rglob("*") if path.is_symlink()), None):
        raise DarkcatError(f"{link} is a symbolic link, and darkcat follows none in a run. Put a copy in its place.")


def check_whole(run: Run, to_ask: Container[str]) -> None:
    """A reviewer that went missing would shrink the quorum, or take its findings along."""
    findings = {}
    for journal in run.journals():
        answers = [journal.answer(topic(part)) for part in run.parts]
        hashes = zip(answers, run.manifest.parts, strict=True)
        if any(answer.prompt_hash not in ("", part.prompt_hash) for answer, part in hashes):
            raise DarkcatError(f"{journal.folder} holds answers from another run. Copy this run again.")
        if journal.seat().name != journal.folder.name:
            raise DarkcatError(f"{journal.folder} holds the answers of '{journal.seat().name}'. Copy this run again.")
        findings[journal.folder.name] = sum(len(answer.review.findings) for answer in answers if answer.review)
    for reviewer in run.manifest.reviewers:
        name = reviewer.name
        is_lost = name not in findings or (findings[name] < reviewer.findings and name not in to_ask)
        if is_lost and reviewer.provider != PASTED:
            raise DarkcatError(f"Files are missing from {run.journal(name).folder}. Copy the whole run again.")
