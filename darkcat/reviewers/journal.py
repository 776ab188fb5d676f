"""One reviewer's record in a run. No two reviewers share a file, so copies of a run can be laid over each other."""

from itertools import count
from pathlib import Path

from msgspec import Struct

from darkcat import stored
from darkcat.findings.model import Review
from darkcat.reviewers.model import Completion, Status
from darkcat.text import counted


class Seat(Struct, frozen=True):
    """Who a reviewer is. It holds no endpoint or command, because a run folder may come from anywhere."""

    name: str
    provider: str
    model: str
    family: str


class Call(Struct, frozen=True, kw_only=True):
    key: str
    follow_up: str = ""
    """What darkcat said last, when that was not the prompt itself."""
    completion: Completion
    cached: bool = False
    review: Review | None = None


class Answer(Struct, frozen=True, kw_only=True):
    """What a reviewer made of one part of the change."""

    status: Status
    detail: str = ""
    review: Review | None = None
    used_up_calls: int = 0
    """How many of the recorded calls led nowhere, so that resuming must not replay them."""
    prompt_hash: str = ""

    @property
    def outcome(self) -> str:
        if self.review and self.status is Status.COMPLETE:
            return counted(len(self.review.findings), "finding")
        return f"{self.status}: {self.detail}"


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def seat(self) -> Seat:
        return stored.load(self.folder / "seat.json", Seat)

    def take_seat(self, seat: Seat) -> None:
        stored.save(self.folder / "seat.json", seat)

    def calls(self, topic: str = "*") -> list[Call]:
        return [stored.load(path, Call) for path in sorted(self.folder.glob(f"{topic}.call-*.json"))]

    def record(self, topic: str, number: int, call: Call) -> None:
        # A copy that lacks an earlier call must not lose a later one too.
        paths = (self.folder / f"{topic}.call-{each:03}.json" for each in count(number))
        stored.save(next(path for path in paths if not path.exists()), call)

    def answer(self, topic: str) -> Answer:
        path = self.folder / f"{topic}.answer.json"
        return stored.load(path, Answer) if path.exists() else Answer(status=Status.PENDING, detail="no reply yet")

    def conclude(self, topic: str, answer: Answer) -> None:
        stored.save(self.folder / f"{topic}.answer.json", answer)
