"""Which block of a reply is its answer, and whether that answer is whole."""

import re

from darkcat.findings.document import Document, flatten, read_document
from darkcat.findings.fences import Block, fenced_blocks, readable, unwrapped_blocks
from darkcat.findings.limits import MAX_BLOCKS, UnreadableReview
from darkcat.findings.model import Problem

_DATA_LANGUAGE = re.compile("ya?ml|json")
_PLAIN_LANGUAGES = ("", "text", "txt", "plain", "plaintext")
_UNINDENTED_FENCE = re.compile(r"^ ?(?:```|~~~)", re.MULTILINE)
_KEY_START = r"""(?:^[ \t>]*+(?:- +)?|[{,][ \t]*+)["']?"""
_SEVERITY = re.compile(rf"""{_KEY_START}severity["']? *: *["']?(?i:critical|high|medium|low)\b""", re.MULTILINE)
_TEXT = re.compile(rf"""{_KEY_START}(?:title|description)["']? *:""", re.MULTILINE)


class Reply:
    """`answers` are the blocks that try to give the list `key`, broken ones included, in order."""

    def __init__(self, text: str, key: str) -> None:
        self.key = key
        self.text = readable(text)
        self._key = re.compile(rf"""{_KEY_START}{re.escape(key)}["']? *:""", re.MULTILINE | re.IGNORECASE)
        self.blocks = [Block(text=self.text, line=1, fenced=False)] if self._is_bare() else fenced_blocks(self.text)
        self.answers = [block for block in self.blocks if self._tries_to_answer(block)]
        if not self.answers and self.blocks and self.blocks[0].language in ("markdown", "md"):
            self.blocks = unwrapped_blocks(self.text, self.blocks[0])
            self.answers = [block for block in self.blocks if self._tries_to_answer(block)]
        if len(self.answers) > MAX_BLOCKS:
            raise UnreadableReview(self.answers[MAX_BLOCKS].line, f"this is past the limit of {MAX_BLOCKS} blocks.")

    def _is_bare(self) -> bool:
        """Decided first, so that a fence quoted in a bare file's evidence is not taken for the answer."""
        starts_as_data = re.match(r"\s*\{", self.text) or re.search(rf"""(?m)^["']?{self.key}["']? *:""", self.text)
        return bool(starts_as_data) and not _UNINDENTED_FENCE.search(self.text)

    def _tries_to_answer(self, block: Block) -> bool:
        is_data = bool(_DATA_LANGUAGE.search(block.language))
        if not is_data and block.language not in _PLAIN_LANGUAGES:
            return False
        cut_off = is_data and not block.closed
        return bool(cut_off or self._key.search(block.text) or (is_data and self._holds_findings(block.text)))

    def _holds_findings(self, text: str) -> bool:
        return self.key == "findings" and bool(_SEVERITY.search(text) and _TEXT.search(text))

    def last_answer(self) -> Block:
        if not self.answers:
            what = f"there is no fenced YAML block with `{self.key}`" if self.text.strip() else "there is no answer"
            raise UnreadableReview(1, f"{what}. End with one, holding `{self.key}: []` if there are none.")
        return self.answers[-1]

    def read(self, block: Block) -> Document:
        document = read_document(block, self.key)
        if not block.closed:
            document.problems.append(_unclosed(block))
        if not document.entries:
            self._require_empty_list(block, document)
        return document

    def _require_empty_list(self, block: Block, document: Document) -> None:
        """No entries is an answer only when the block says just that."""
        key = self.key
        found = self._key.search(block.text)
        line = block.line_at(found.end() if found else 0)
        if error := document.syntax_error:
            raise UnreadableReview(error.line, error.cause)
        if document.has_list:
            return
        if key not in document.fields:
            cause = f"the last block has no `{key}` key at its top level" if block.closed else "the reply is cut off"
            raise UnreadableReview(line, f"{cause}. Write `{key}:` unindented, then the list, then close the fence.")
        complete = block.fenced and block.closed and document.fields.keys() <= {key, "review", "requests"}
        if document.fields[key] is not None or not complete:
            raise UnreadableReview(line, f"`{key}` must be a list. Write `{key}: []` if there are none.")

    def loose_ends(self) -> list[Problem]:
        """Signs, after the last block, that the answer went on or began again."""
        last = self.last_answer()
        after = last.line + last.text.count("\n")
        tail = Block(text="\n".join(self.text.split("\n")[after:]), line=after + 1)
        problems = [_unclosed(block) for block in self.blocks if block.line > last.line and not block.closed]
        restart = (
            rf"""(?m)(?:^[ \t>]*+["']?{self.key}["']? *: *(?:$|\[)|^\{{.*"{self.key}" *:|\S *```(?:ya?ml|json)$)"""
        )
        stray = re.search(restart, tail.text) or (self._holds_findings(tail.text) and _SEVERITY.search(tail.text))
        if stray:
            cause = f"this looks like more {self.key}, outside the YAML block. Put them all in one fenced block."
            problems.append(Problem(tail.line_at(stray.end()), cause, lost=True))
        return problems


def _unclosed(block: Block) -> Problem:
    return Problem(block.line - 1, "this fence is never closed, so the reply may be cut off.", lost=True)


def read_records(text: str, key: str) -> list[dict[str, str]]:
    """The entries of the last block's list `key`. Raises UnreadableReview unless all of them can be read."""
    reply = Reply(text, key)
    document = reply.read(reply.last_answer())
    for problem in document.problems + reply.loose_ends():
        if problem.lost:
            raise UnreadableReview(problem.line, problem.cause)
    for line, entry in document.entries:
        if not isinstance(entry, dict):
            raise UnreadableReview(line, f"each entry of `{key}` must be a mapping of keys to values.")
    return [{name: flatten(value).strip() for name, value in entry.items()} for _, entry in document.entries]
