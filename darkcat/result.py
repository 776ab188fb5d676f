"""The outcome of a run. `--format json` prints it as it stands, and every other format is a function of it."""

from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

from darkcat.findings.model import Finding, Severity
from darkcat.reviewers.model import Status, Usage
from darkcat.snapshot.model import Excerpt, FailOn, Mode, Revision

RESULT_VERSION = 1
# The provider of a reply that a person brought, for which darkcat made no call.
PASTED = "pasted"

Decision = Literal["confirmed", "false", "wontfix", "disputed"]
Answer = Literal["upheld", "refuted", "unsure"]
Standing = Literal["counts", "arrived with the change", "code changed", "severity rose"]
State = Literal["blocking", "agreed", "waiting", "dismissed"]


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "fail": 1, "inconclusive": 3}[self]


class ReviewerOutcome(Struct, frozen=True, kw_only=True):
    name: str
    status: Status
    detail: str = ""
    provider: str = ""
    model: str = ""
    family: str = ""
    findings: int = 0
    usage: Usage = Usage()
    cost: float | None = None
    """USD paid in this run. None when the price is unknown."""
    seconds: float = 0.0
    cached: bool = False


class FileOutcome(Struct, frozen=True, kw_only=True):
    """`skipped` leaves the verdict alone; `unreviewed` is a source file that too few reviewers answered for."""

    path: str
    status: Literal["reviewed", "skipped", "unreviewed"]
    reason: str = ""
    branch: str = ""
    change: str = ""
    old_path: str = ""


class Opinion(Struct, frozen=True):
    reviewer: str
    finding: Finding


class Examination(Struct, frozen=True, kw_only=True):
    """Another family's attempt to refute a lone finding. Without a quote that checks out, the answer is `unsure`."""

    reviewer: str
    answer: Answer
    reason: str = ""
    quote: str = ""


class Ruling(Struct, frozen=True, kw_only=True):
    """The latest decision on a defect, and whether it holds."""

    verdict: Decision
    by: str
    at: str
    reason: str = ""
    title: str = ""
    """The finding's title when the person decided, which may have been reworded since."""
    standing: Standing = "counts"


class Defect(Struct, frozen=True, kw_only=True):
    """One claimed defect: the findings that describe it, and what the gate made of it."""

    id: str
    """Unique in the run."""
    fingerprint: str
    """Unique in the run, and the same in another run that faults the same code, however it is worded or moved."""
    title: str
    description: str = ""
    recommendation: str = ""
    severity: Severity
    watchdog: str = "none"
    slopodar: str = "none"
    branch: str = ""
    file: str = ""
    old_file: str = ""
    line: int | None = None
    end_line: int | None = None
    old_line: int | None = None
    """The number that an unchanged line in a hunk had before the change."""
    side: Literal["new", "old"] = "new"
    """`old` for deleted code, whose lines are numbered as they were."""
    anchored: bool = True
    in_diff: bool = False
    code: str = ""
    excerpt: Excerpt | None = None
    source: Literal["panel", "darkcat", "person"] = "panel"
    """`darkcat` for a secret that the change adds, and `person` for a bug that every reviewer missed."""
    found_by: tuple[str, ...] = ()
    one_family: bool = False
    """Several reviewers agree, but all belong to one model family."""
    opinions: tuple[Opinion, ...] = ()
    confidence: float = 0.0
    match_confidence: float | None = None
    examinations: tuple[Examination, ...] = ()
    examined: Answer | None = None
    decision: Decision | None = None
    """A person's decision that counts."""
    ruling: Ruling | None = None
    history: Literal["new", "repeated"] = "new"
    state: State = "waiting"
    """`agreed` is credible but below `fail_on`; `waiting` is a lone finding in the queue."""
    why: str = ""
    """The reason for the state, in a few words."""


class FixedDefect(Struct, frozen=True):
    title: str
    file: str
    severity: Severity


class History(Struct, frozen=True, kw_only=True):
    """This run among the runs on its branch."""

    round: int = 1
    spend: float = 0.0
    """USD over all rounds, where the price is known."""
    previous_run: str | None = None
    fixed: tuple[FixedDefect, ...] = ()


class Result(Struct, frozen=True, kw_only=True):
    version: int = RESULT_VERSION
    run: str
    created: str
    verdict: Verdict
    summary: str
    """The reason for the verdict, such as "2 blocking findings; 3 of 3 answered; 1 lone finding waits"."""
    fail_on: FailOn = "high"
    quorum: int = 2
    mode: Mode = "branch"
    revisions: tuple[Revision, ...] = ()
    reviewers: tuple[ReviewerOutcome, ...] = ()
    files: tuple[FileOutcome, ...] = ()
    findings: tuple[Defect, ...] = ()
    """Blocking, agreed, waiting, then dismissed; within each, the most severe and credible first."""
    metrics: dict[str, Any] | None = None
    """As `darkcat triangulate metrics` prints them, over the reviews that could be read. None below quorum."""
    history: History = History()
    warnings: tuple[str, ...] = ()
