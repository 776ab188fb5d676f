"""A GitLab merge request."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote, unquote

from msgspec import Struct

from darkcat.errors import DarkcatError
from darkcat.publish.host import Comment
from darkcat.publish.http import Api, Rejected
from darkcat.result import Defect


class _Account(Struct):
    id: int


class _Note(Struct):
    id: int
    body: str
    author: _Account | None = None
    type: str | None = None
    system: bool = False


class _Discussion(Struct):
    notes: list[_Note]


class _Version(Struct):
    head_commit_sha: str | None = None
    base_commit_sha: str | None = None
    start_commit_sha: str | None = None


class GitLab:
    # GitLab takes a million characters. This many stay within a million bytes too.
    max_chars = 250_000

    def __init__(self, url: str, token: str, project: str, number: int) -> None:
        if not re.fullmatch(r"\d+|\w[\w.-]*(/[\w.-]+)+", unquote(project), re.ASCII):
            raise DarkcatError(f"'{project}' does not name a project. Give --project GROUP/NAME, or its number.")
        self.api = Api(url, token, {"PRIVATE-TOKEN": token})
        self._request = f"projects/{quote(unquote(project), safe='')}/merge_requests/{number}"

    @property
    def head(self) -> str:
        return self._version.head_commit_sha or ""

    def general_comments(self) -> list[Comment]:
        return self._own(inline=False)

    def inline_comments(self) -> list[Comment]:
        return self._own(inline=True)

    def add_general(self, body: str) -> None:
        self.api.write("POST", f"{self._request}/notes", {"body": body})

    def edit_general(self, comment: Comment, body: str) -> None:
        self.api.write("PUT", f"{self._request}/notes/{comment.id}", {"body": body})

    def add_inline(self, comments: Mapping[str, Defect]) -> None:
        for body, defect in comments.items():
            with suppress(Rejected):
                self.api.write("POST", f"{self._request}/discussions", {"body": body, "position": self._place(defect)})

    def _place(self, defect: Defect) -> dict[str, object]:
        """An added line has a new number, a removed line an old one, and an unchanged line must have both."""
        position = {
            "position_type": "text",
            "base_sha": self._version.base_commit_sha,
            "start_sha": self._version.start_commit_sha,
            "head_sha": self.head,
            "old_path": defect.old_file or defect.file,
            "new_path": defect.file,
            "old_line": defect.line if defect.side == "old" else defect.old_line,
            "new_line": defect.line if defect.side == "new" else None,
        }
        return {key: value for key, value in position.items() if value is not None}

    def _own(self, *, inline: bool) -> list[Comment]:
        discussions = self.api.pages(f"{self._request}/discussions", list[_Discussion])
        return [
            Comment(note.id, note.body)
            for discussion in discussions
            for note in discussion.notes[:1]
            if note.author == self._account and not note.system and (note.type == "DiffNote") == inline
        ]

    @cached_property
    def _account(self) -> _Account:
        return self.api.read("user", _Account)

    @cached_property
    def _version(self) -> _Version:
        newest_first = self.api.read(f"{self._request}/versions", list[_Version])
        if not newest_first or not newest_first[0].head_commit_sha:
            raise DarkcatError("GitLab has no diff for this merge request yet. Publish again in a moment.")
        return newest_first[0]
