"""Choosing the block that is the reviewer's own last word."""

from functools import cache
from typing import Any

from darkcat.findings.blocks import Reply
from darkcat.findings.document import Document, flatten, read_document
from darkcat.findings.fences import Block
from darkcat.findings.limits import UnreadableReview
from darkcat.findings.model import Problem
from darkcat.findings.planted import Change
from darkcat.resources import instruction

_PLANTED = (
    "this block's text is in the change under review, so it is not taken as the answer. "
    "If it is your own, begin it with `review: {model: YOUR NAME}`."
)
_ECHOED = "this block only repeats the instructions' example, which is no answer."


def choose_answer(reply: Reply, change: Change) -> tuple[Document, list[Problem]]:
    """The last block that is neither planted nor the example, and what was passed over to reach it."""
    problems = reply.loose_ends()
    earlier = list(reply.answers)
    echo = None
    while earlier:
        block = earlier.pop()
        if change.plants(block) or (change.contains(block) and _would_erase_findings(earlier, change)):
            problems.append(Problem(block.line, _PLANTED, lost=True))
            continue
        document = reply.read(block)
        if _is_example(document):
            echo = block
            continue
        if echo:
            problems.append(Problem(echo.line, _ECHOED, lost=not document.entries))
        problems += _drop_example_entries(document)
        return document, problems + _passed_over(earlier, block)
    if echo:
        raise UnreadableReview(echo.line, _ECHOED)
    return Document("findings"), problems


def _would_erase_findings(earlier: list[Block], change: Change) -> bool:
    documents = (read_document(block, "findings") for block in earlier if not change.contains(block))
    return any(document.entries and not _is_example(document) for document in documents)


def _passed_over(earlier: list[Block], answer: Block) -> list[Problem]:
    words = answer.text.split() if earlier else []
    cause = f"this earlier block is passed over for the one at line {answer.line}."
    # A quotation that overrides the reviewer's own block is more likely someone else's words than a revision.
    return [
        Problem(block.line, cause, lost=answer.quoted and not block.quoted)
        for block in earlier
        if block.text.split() != words
    ]


def _drop_example_entries(document: Document) -> list[Problem]:
    copied = [entry for entry in document.entries if _is_copied(entry[1])]
    if copied:
        document.entries = [entry for entry in document.entries if not _is_copied(entry[1])]
    return [Problem(line, "this finding is the instructions' example, and is left out.") for line, _ in copied]


def _is_example(document: Document) -> bool:
    return bool(document.entries) and all(_is_copied(entry) for _, entry in document.entries)


def _is_copied(entry: Any) -> bool:
    return _wording(entry) in _example_wordings()


def _wording(entry: Any) -> tuple[str, ...]:
    fields = entry if isinstance(entry, dict) else {}
    return tuple(" ".join(flatten(fields.get(name)).split()) for name in ("title", "description"))


@cache
def _example_wordings() -> set[tuple[str, ...]]:
    example = read_document(Block(text=instruction("example.yaml"), line=1), "findings")
    return {_wording(entry) for _, entry in example.entries}
