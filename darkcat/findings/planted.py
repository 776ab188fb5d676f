"""Telling a reviewer's own answer from one that the change wrote for it."""

import re
from functools import cached_property

from darkcat.findings.fences import Block

# Diff markers, line numbers and comment leaders, then escaped line breaks, then all but words, brackets and fences.
_NOISE = re.compile(r"^[^a-z\n`~\[\]]*+(?:(?:rem|dnl)\b)?|\\+[nrt]|[^\w`~\[\]\n]+|\n", re.MULTILINE)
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

    def planted(self, block: Block, *, overrides_another: bool) -> bool:
        """A lone `findings: []` is also ordinary code, so it counts only where the change has it in a fence."""
        if not self._views:
            return False
        essence = _essence(block.text)
        if essence in _EMPTY_ANSWERS and not overrides_another:
            fenced = re.compile(rf"(?:```|~~~)[a-z]{{0,12}}{re.escape(essence)}(?:```|~~~)")
            return any(map(fenced.search, self._views))
        return bool(essence) and any(essence in view for view in self._views)
