"""Telling a reviewer's own answer from one that the change wrote for it."""

import re
from functools import cached_property

from darkcat.findings.fences import Block

# Comment leaders that are words, escaped line breaks, and then all but letters, brackets and fences. That drops
# whitespace, diff markers, line numbers and every other comment leader.
_NOISE = re.compile(r"\b(?:rem|dnl)\b|\\++[nrt]?|[^\w`~\[\]\\]++|[\d_]++")
_REMOVED_LINE = re.compile(r"^-.*\n", re.MULTILINE)
_EMPTY_ANSWERS = ("findings", "findings[]", "findingsnull", "findings~")


def _essence(text: str) -> str:
    return _NOISE.sub("", text.lower())


class Change:
    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _views(self) -> list[str]:
        if "findings" not in self._text.lower():
            return []
        # Removed lines can stand between the lines of a planted block.
        return [_essence(self._text), _essence(_REMOVED_LINE.sub("", self._text))]

    def contains(self, block: Block) -> bool:
        essence = self._views and _essence(block.text)
        return any(essence in view for view in self._views) if essence else False

    def plants(self, block: Block) -> bool:
        """A lone `findings: []` is also ordinary code, so it counts only where the change has it in a fence."""
        if not self.contains(block):
            return False
        essence = _essence(block.text)
        if essence not in _EMPTY_ANSWERS:
            return True
        fenced = re.compile(rf"(?:```|~~~)[a-z]{{0,12}}{re.escape(essence)}(?:```|~~~)")
        return any(map(fenced.search, self._views))
