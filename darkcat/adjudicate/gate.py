"""Which findings block, and the verdict."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from darkcat.findings.model import Severity
from darkcat.result import Defect, FileOutcome, Result, State, Verdict
from darkcat.reviewers.model import Status
from darkcat.snapshot.model import ChangedFile, FailOn, Skip, Snapshot
from darkcat.text import counted

DISMISSALS = ("false", "wontfix")
STATES: tuple[State, ...] = ("blocking", "agreed", "waiting", "dismissed")


def quorum_for(panel_size: int, policy_quorum: int | None, open_panel: bool) -> int:
    return policy_quorum or (1 if panel_size == 1 and not open_panel else 2)


def gated(defect: Defect, fail_on: FailOn, alone: bool) -> Defect:
    """`alone` says that one reviewer's word is all there is, so that it has to count."""
    if defect.decision in DISMISSALS:
        return replace(defect, state="dismissed", why="won't fix" if defect.decision == "wontfix" else "judged false")
    support = _support(defect, alone)
    if support is None:
        why = "refuted in cross-examination" if defect.examined == "refuted" else "one reviewer"
        return replace(defect, state="waiting", why=why)
    blocks = fail_on != "never" and defect.severity >= Severity(fail_on)
    return replace(defect, state="blocking" if blocks else "agreed", why=support)


def _support(defect: Defect, alone: bool) -> str | None:
    if defect.decision == "confirmed":
        return "confirmed by a person"
    if defect.source == "darkcat":
        return "a secret in the change"
    if len(defect.found_by) > 1:
        return f"{len(defect.found_by)} reviewers{' of one family' * defect.one_family} agree"
    if defect.examined == "upheld":
        return "upheld in cross-examination"
    if alone:
        return "the only reviewer"
    return "a lone critical, until a person decides it" if defect.severity is Severity.CRITICAL else None


def by_urgency(defect: Defect) -> tuple[int, bool, int, float, str, int, str]:
    sunk = defect.examined == "refuted" and defect.state == "waiting"
    rank = -defect.severity.rank
    return STATES.index(defect.state), sunk, rank, -defect.confidence, defect.file, defect.line or 0, defect.id


def coverage(snapshot: Snapshot, complete_answers: Sequence[int], quorum: int) -> list[FileOutcome]:
    answers: dict[tuple[str, str], list[int]] = defaultdict(list)
    for chunk, count in zip(snapshot.chunks, complete_answers, strict=False):
        for path in chunk.paths:
            answers[chunk.branch, path].append(count)
    return [_covered(file, min(answers[file.branch, file.path], default=0), quorum) for file in snapshot.files]


def _covered(file: ChangedFile, answers: int, quorum: int) -> FileOutcome:
    outcome = FileOutcome(
        path=file.path,
        status="reviewed",
        reason=file.note,
        branch=file.branch,
        change=file.change,
        old_path=file.old_path,
    )
    if file.skipped:
        reason = f"{file.skipped}: {file.note}" if file.note else str(file.skipped)
        return replace(outcome, status="unreviewed" if file.skipped is Skip.TOO_LARGE else "skipped", reason=reason)
    if answers < quorum:
        return replace(outcome, status="unreviewed", reason=f"{answers} of the {quorum} reviews needed")
    return outcome


def with_verdict(result: Result, unexamined: int = 0, *, interrupted: bool = False) -> Result:
    """`unexamined` counts the lone findings that could have blocked, had their cross-examination been answered."""
    blocking = sum(defect.state == "blocking" for defect in result.findings)
    waiting = sum(defect.state == "waiting" for defect in result.findings)
    unreviewed = sum(file.status == "unreviewed" for file in result.files)
    complete = sum(reviewer.status is Status.COMPLETE for reviewer in result.reviewers)
    needs_review = any(file.status != "skipped" for file in result.files)

    gaps = []
    if needs_review and complete < result.quorum:
        gaps.append(f"the quorum is {result.quorum}")
    elif unreviewed:
        gaps.append(f"{counted(unreviewed, 'file')} not reviewed")
    if unexamined:
        gaps.append(f"{counted(unexamined, 'finding')} not cross-examined")
    if interrupted:
        gaps.append("the review was interrupted")

    parts = [counted(blocking, "blocking finding")] if blocking else []
    if needs_review:
        parts += [] if blocking or gaps else ["nothing blocks"]
        parts.append(f"{complete} of {len(result.reviewers)} answered" if result.reviewers else "no replies yet")
    elif not blocking:
        parts.append("nothing to review")
    parts += gaps
    if waiting:
        parts.append(f"{counted(waiting, 'lone finding waits', 'lone findings wait')} for a person")
    verdict = Verdict.FAIL if blocking else Verdict.INCONCLUSIVE if gaps else Verdict.PASS
    return replace(result, verdict=verdict, summary="; ".join(parts))
