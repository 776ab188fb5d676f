"""Trying each reviewer with one tiny call."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct
from msgspec.structs import replace

from darkcat.errors import DarkcatError
from darkcat.findings.parse.reader import UnreadableReview, read_review
from darkcat.reviewers.config import Reviewer
from darkcat.reviewers.cost import is_capped, price, unknown_price
from darkcat.reviewers.estimate import chunk_tokens
from darkcat.reviewers.gateway.gateway import Gateway
from darkcat.reviewers.model import Completion, Message, Prompt, Status, Usage
from darkcat.reviewers.panel import destination
from darkcat.snapshot.masking import mask
from darkcat.text import counted, one_line

# Enough for a local server to load its model.
PATIENCE_SECONDS = 300.0
# It describes the answer without holding one, so that a program that echoes its input does not pass.
_PROBE = Prompt(
    (
        Message(
            "user",
            "This checks that a code review tool can read your answers. There is no code to review. Reply with one "
            "fenced YAML code block, in which the only key is findings and its value is an empty list.\n",
        ),
    )
)


class Diagnosis(Struct, frozen=True):
    reviewer: Reviewer
    completion: Completion
    fault: str


def check_panel(panel: Sequence[Reviewer], max_cost: float | None) -> list[Diagnosis]:
    # The gateway is left first, so that Ctrl-C ends the calls that the pool would wait for.
    with ThreadPoolExecutor(len(panel)) as pool, Gateway(max_cost) as gateway:
        gateway.prepare(panel)
        return list(pool.map(lambda reviewer: _check(reviewer, gateway), panel))


def _check(reviewer: Reviewer, gateway: Gateway) -> Diagnosis:
    completion = gateway.ask(replace(reviewer, retries=0, timeout=min(reviewer.timeout, PATIENCE_SECONDS)), _PROBE)
    return Diagnosis(reviewer, completion, mask(_fault(reviewer, completion)))


def _fault(reviewer: Reviewer, completion: Completion) -> str:
    if completion.status is not Status.COMPLETE:
        return f"{completion.status}: {completion.detail}"
    try:
        chunk_tokens([reviewer])
        lost = [problem.cause for problem in read_review(completion.text).problems if problem.lost]
    except UnreadableReview as error:
        lost = [error.problem.cause]
    except DarkcatError as error:
        return str(error)
    if not lost:
        return ""
    fix = "Make the command print the model's reply alone." if reviewer.provider == "command" else "Try a larger model."
    # The rest of a cause is addressed to the model.
    cause = lost[0].split(". ")[0].rstrip(".")
    return f"its answer cannot be read: {cause}. It began: '{one_line(mask(completion.text))[:80]}'. {fix}"


def describe(diagnoses: Sequence[Diagnosis]) -> str:
    lines = []
    for diagnosis in diagnoses:
        reviewer, completion = diagnosis.reviewer, diagnosis.completion
        model = ", ".join(filter(None, (completion.model or reviewer.model, f"family {reviewer.family}")))
        lines.append(f"{'FAIL' if diagnosis.fault else 'ok  '}  {reviewer.name}: {model}")
        notes = [
            f"Code goes to {destination(reviewer)}.",
            diagnosis.fault or f"Answered in {completion.seconds:.1f} s.",
        ]
        if is_capped(reviewer) and price(reviewer, Usage()) is None and not diagnosis.fault:
            notes.append(unknown_price(reviewer.model))
        lines += [f"      {one_line(note)}" for note in notes]
    working = [diagnosis.reviewer for diagnosis in diagnoses if not diagnosis.fault]
    families = counted(len({reviewer.family for reviewer in working}), "family", "families")
    return "\n".join([*lines, "", f"{len(working)} of {counted(len(diagnoses), 'reviewer')} ready, from {families}."])
