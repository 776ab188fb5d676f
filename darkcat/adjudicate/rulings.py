"""Applying the ledger's decisions to a run's defects."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from darkcat.adjudicate.defects import Item, at_place
from darkcat.adjudicate.entries import Entry, Subject
from darkcat.adjudicate.gate import DISMISSALS
from darkcat.adjudicate.ledger import Ledger, latest_decisions, standing
from darkcat.adjudicate.recall import Recall, Recalled
from darkcat.adjudicate.subjects import file_hash
from darkcat.findings.model import Finding, Severity
from darkcat.result import Ruling, Standing
from darkcat.snapshot.code import FrozenCode


def with_rulings(run_id: str, branch: str, items: list[Item], ledger: Ledger, code: FrozenCode) -> list[Item]:
    """One branch's items with their rulings, and the confirmed defects that no reviewer raised this time."""
    decisions = ledger.decisions
    recall = Recall(run_id, branch, items, code)
    recalled = list(recall.recalled(decisions))
    raised = {found.entry.id for found in recalled}
    carried = [found for found in _still_there(run_id, branch, decisions, code) if found.entry.id not in raised]

    # Later rulings overwrite earlier ones, so the weakest go first.
    for found in recall.recalled(latest_decisions(standing(ledger.untrusted))):
        _rule(found, "arrived with the change")
    for found in sorted(recalled + carried, key=lambda found: (_standing(found) == "counts", found.entry.at)):
        _rule(found, _standing(found))
    return items + [found.item for found in carried]


def _standing(found: Recalled) -> Standing:
    if found.entry.verdict not in DISMISSALS:
        return "counts"
    if found.code_changed:
        return "code changed"
    return "severity rose" if _rose(found) else "counts"


def _rose(found: Recalled) -> bool:
    seen = [severity for severity in (found.entry.severity, found.entry.rerated) if severity]
    return found.item.raised_at > max(seen, default=Severity.LOW)


def _rule(found: Recalled, standing: Standing) -> None:
    entry, item = found.entry, found.item
    assert entry.verdict
    assert entry.subject
    counts = standing == "counts"
    rerated = entry.rerated if counts and not found.code_changed and not _rose(found) else None
    # An id that the change chose could make a person's next decision overrule one on another defect.
    item.lineage = "" if found.code_changed or standing == "arrived with the change" else entry.defect
    item.defect = replace(
        item.defect,
        ruling=Ruling(
            verdict=entry.verdict,
            by=entry.by,
            at=entry.at,
            reason=entry.reason,
            title=entry.subject.wordings[0].title,
            standing=standing,
        ),
        decision=entry.verdict if counts else None,
        severity=rerated or item.raised_at,
    )


def _still_there(run_id: str, branch: str, decisions: Sequence[Entry], code: FrozenCode) -> Iterator[Recalled]:
    """A confirmed defect does not go away because the panel overlooks it: it stands until its file changes."""
    changed = {file.path for file in code.snapshot.files if file.branch == branch}
    for entry in decisions:
        subject = entry.subject
        if not subject or subject.source == "darkcat" or (entry.run != run_id and subject.file not in changed):
            continue
        # A recorded bug that was then withdrawn stays visible in its own run, so that it can be decided again.
        wanted = entry.verdict == "confirmed" or (entry.run == run_id and subject.source == "person")
        # A copy of the run may lack the whole file, but the file is the same as when the person saw it.
        certain = entry.run == run_id and len(code.snapshot.revisions) == 1
        if wanted and (certain or subject.file_hash == file_hash(code, branch, subject.file)):
            yield Recalled(entry, _from_record(entry, subject, branch, code), False)


def _from_record(entry: Entry, subject: Subject, branch: str, code: FrozenCode) -> Item:
    from darkcat.snapshot.anchor import locate

    finding = Finding(
        title=subject.wordings[0].title,
        description=subject.wordings[0].description,
        severity=entry.severity or Severity.HIGH,
        branch=branch,
        file=subject.file,
        line=str(subject.line or ""),
        evidence=subject.code,
        watchdog=subject.watchdog,
        slopodar=subject.slopodar,
    )
    defect = replace(at_place(entry.defect, finding, locate(code, branch, finding)), source="person", confidence=1.0)
    return Item(defect, entry.claims, finding.severity)
