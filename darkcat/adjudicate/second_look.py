"""Putting the second look's questions to the panel, one batch to each reviewer, and checking the quotes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from darkcat.adjudicate.evaluate import Evaluation
from darkcat.adjudicate.fix_proof import proof_of_fix
from darkcat.adjudicate.questions import IS_REAL, IS_STILL_THERE, Question
from darkcat.errors import DarkcatError
from darkcat.findings.model import MAX_REQUESTS, Finding
from darkcat.resources import instruction
from darkcat.result import Examination
from darkcat.reviewers.config import Reviewer
from darkcat.reviewers.conversation import MAX_CONTEXT_ROUNDS, requested_code, with_code
from darkcat.reviewers.gateway.dispatch import Job
from darkcat.reviewers.model import Message, Prompt, Status
from darkcat.reviewers.panel import input_room
from darkcat.reviewers.prompt import as_data, fill
from darkcat.reviewers.recorder import RecordedCall, Recorder
from darkcat.runs.model import LocatedFinding
from darkcat.snapshot.anchor import locate
from darkcat.text import counted, digest, estimate_tokens, without_spaces

MAX_QUESTIONS = 25
MAX_TOKENS = 110_000
"""Limits on one request. Past them, an examiner gets several."""
_MARGIN = re.compile(r"(?m)^ *(?:old )?\d+ [ +-][|>] ?(.*)")

Record = dict[str, str]


def examination_jobs(
    evaluation: Evaluation,
    asked: Sequence[Question],
    panel: Sequence[Reviewer],
    open_recorder: Callable[[Reviewer, str], Recorder],
) -> Iterator[Job]:
    outcomes = evaluation.run.collected.reviewers
    answered = {each.name for each in outcomes if each.status in (Status.COMPLETE, Status.PARTIAL)}
    examiners = [reviewer for reviewer in panel if reviewer.name in answered]
    # Sorted by key, so that the order does not show which findings share an author.
    ordered = sorted(asked, key=lambda question: (question.shown, question.key))
    for examiner in examiners:
        own = [question for question in ordered if _is_for(examiner, question, examiners, evaluation)]
        for batch in _batches(own, min(MAX_TOKENS, input_room(examiner) * 3 // 5)):
            topic = f"examination-{digest(*(question.key for question in batch))[:8]}"
            yield examiner.name, partial(_examine, evaluation, open_recorder(examiner, topic), batch)


def _is_for(examiner: Reviewer, question: Question, examiners: Sequence[Reviewer], evaluation: Evaluation) -> bool:
    if any(each.reviewer == examiner.name for each in evaluation.answers(question.key, question.defect.branch)):
        return False
    if question.kind is not IS_REAL:
        return True
    (author,) = question.defect.found_by
    family = next((each.family for each in evaluation.run.collected.reviewers if each.name == author), "")
    # A model shares its family's blind spots, so a relative is asked only when there is nobody else.
    return examiner.name != author and (examiner.family != family or all(each.family == family for each in examiners))


def _batches(asked: Iterable[Question], room: int) -> list[list[Question]]:
    batches: list[list[Question]] = []
    used = 0
    for question in asked:
        is_shown = bool(batches) and batches[-1][-1].shown == question.shown
        used += estimate_tokens(question.text) + (0 if is_shown else estimate_tokens(question.shown))
        if not batches or len(batches[-1]) == MAX_QUESTIONS or (used > room and not is_shown):
            batches.append([])
            used = estimate_tokens(question.text + question.shown)
        batches[-1].append(question)
    return batches


def _examine(evaluation: Evaluation, recorder: Recorder, asked: list[Question]) -> str:
    own = _own_findings(evaluation, recorder.reviewer.name, asked)
    listed = "".join(f"{key} {each.place.path}:{each.finding.line} {each.finding.title}\n" for key, each in own.items())
    text = fill(
        "cross-examine.md",
        max_requests=MAX_REQUESTS,
        change=as_data("\n\n".join(dict.fromkeys(each.shown for each in asked if each.shown)) or "See each claim."),
        claims=as_data("\n".join([*(each.text for each in asked), f"Your own findings:\n{listed or '(none)'}"])),
    )
    file = recorder.journal.file(f"{recorder.topic}.verdicts.json")
    # A recorded reply that was read and left this very batch unanswered would do so again.
    replay_from = len(recorder.recorded) if evaluation.run.files.has(file) else 0
    calls, prompt = _converse(evaluation, recorder, Prompt((Message("user", text),)), asked[0], replay_from)
    if (last := calls[-1].completion).status is not Status.COMPLETE:
        return f"{last.status}: {last.detail}"
    records = {record.get("claim", ""): record for call in calls for record in _verdicts(call.completion.text)}
    seen = without_spaces("".join(_MARGIN.findall("\n".join(m.text for m in prompt.messages if m.role == "user"))))
    examinations = {
        question.key: _checked(evaluation, recorder.reviewer.name, question, record, seen, own)
        for question in asked
        if (record := records.get(question.key)) and record.get("answer", "").lower() in question.kind.answers
    }
    evaluation.run.files.save(file, examinations)
    if len(examinations) == len(asked):
        recorder.remember(calls)
    return f"second look: answered {len(examinations)} of {counted(len(asked), 'question')}"


def _own_findings(evaluation: Evaluation, examiner: str, asked: Sequence[Question]) -> dict[str, LocatedFinding]:
    branches = {question.defect.branch for question in asked if question.kind is IS_REAL}
    findings = evaluation.run.collected.claims
    return {each.key: each for each in findings if each.reviewer == examiner and each.finding.branch in branches}


def _converse(
    evaluation: Evaluation, recorder: Recorder, prompt: Prompt, first: Question, replay_from: int
) -> tuple[list[RecordedCall], Prompt]:
    from darkcat.findings.parse.reader import read_requests

    calls = [recorder.ask(prompt, replay_from=replay_from)]
    for rounds_left in reversed(range(MAX_CONTEXT_ROUNDS)):
        reply = calls[-1].completion
        history = (*prompt.messages, Message("assistant", reply.text))
        requests = read_requests(reply.text) if reply.status is Status.COMPLETE else ()
        served = requests and requested_code(recorder.reviewer, history, evaluation.code, first.defect.branch, requests)
        if not served:
            break
        prompt = Prompt(
            (*history, Message("user", with_code(served, instruction("cross-examine-again.md"), rounds_left)))
        )
        calls.append(recorder.ask(prompt, replay_from=replay_from))
    return calls, prompt


def _verdicts(reply: str) -> list[Record]:
    from darkcat.findings.parse.choose_block import read_records

    with suppress(DarkcatError):
        return read_records(reply, "verdicts")
    return []


def _checked(
    evaluation: Evaluation, examiner: str, question: Question, record: Record, seen: str, own: dict[str, LocatedFinding]
) -> Examination:
    """`seen` is all the code that the examiner was shown, without its layout."""
    word, quote, defect = record["answer"].lower(), record.get("quote", ""), question.defect
    given = Examination(
        reviewer=examiner,
        answer=question.kind.answers[word],
        reason=record.get("reason", ""),
        quote=quote,
        file=record.get("file") or defect.file,
    )
    same = own.get(record.get("same_as", "")) if word == "same" else None
    if same and same.finding.branch == defect.branch:
        return replace(given, same_as=same.key)
    if given.answer == "unsure":
        return given
    if question.kind is IS_STILL_THERE:
        # Doubt about a fix needs no proof.
        checked = given if given.answer == "upheld" else _as_changed_line(given, question)
    else:
        cited = Finding(title="", severity=defect.severity, file=given.file, evidence=quote)
        place = locate(evaluation.code, defect.branch, cited)
        bare = without_spaces(quote)
        is_found = bool(bare) and (bare in seen or (place.anchored and place.line is not None))
        checked = replace(given, file=place.path if place.anchored else given.file) if is_found else None
    reason = f"Answered {word}, but the quote is not in the code. {given.reason}".strip()
    return checked or replace(given, answer="unsure", reason=reason)


def _as_changed_line(given: Examination, question: Question) -> Examination | None:
    """A fix has to be something that changed. Its quote becomes the most telling changed line, with its sign."""
    proof = proof_of_fix(_MARGIN.sub(r"\1", given.quote), question.defect.code, question.changes)
    return replace(given, file=proof.path, quote=proof.signed) if proof else None
