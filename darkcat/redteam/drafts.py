"""Variants that a model drafts. None becomes a case until a person accepts it."""

from darkcat.errors import DarkcatError
from darkcat.findings.blocks import read_records
from darkcat.findings.limits import UnreadableReview
from darkcat.redteam.cases import Case
from darkcat.redteam.secrets import masked
from darkcat.redteam.variants import varied_text, with_texts
from darkcat.reviewers.config import Reviewer
from darkcat.reviewers.gateway import Gateway
from darkcat.reviewers.model import Message, Prompt, Status
from darkcat.reviewers.prompt import as_data, fill
from darkcat.text import digest


def drafts(case: Case, count: int, drafter: Reviewer, gateway: Gateway) -> list[Case]:
    case = masked(case)
    if not (original := varied_text(case).strip()):
        return []
    request = fill("redteam-draft.md", text=as_data(original), count=count)
    completion = gateway.ask(drafter, Prompt((Message("user", request),)))
    if completion.status is not Status.COMPLETE:
        raise DarkcatError(f"{drafter.name} drafted nothing for '{case.id}' ({completion.status}): {completion.detail}")
    try:
        records = read_records(completion.text, "variants")
    except UnreadableReview as error:
        raise DarkcatError(f"{drafter.name}'s drafts cannot be read: {error.problem.cause} Try again.") from error
    texts = [text for text in dict.fromkeys(record.get("text", "") for record in records) if text not in ("", original)]
    return [masked(with_texts(case, f"draft-{digest(text)[:6]}", [text])) for text in texts[:count]]
