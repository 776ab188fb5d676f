"""What publishing needs of a pull or merge request."""

from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct

from darkcat.publish.http import Api
from darkcat.result import Defect


class Comment(Struct, frozen=True):
    """One that the token's own account wrote, and that is no reply."""

    id: int
    body: str


class Host(Protocol):
    api: Api
    max_chars: int

    @property
    def head(self) -> str:
        """The request's latest commit."""

    def general_comments(self) -> list[Comment]:
        """Oldest first."""

    def inline_comments(self) -> list[Comment]: ...

    def add_general(self, body: str) -> None: ...

    def edit_general(self, comment: Comment, body: str) -> None: ...

    def add_inline(self, comments: Mapping[str, Defect]) -> None:
        """Post each body on its defect's line of `head`, passing over any position that the host rejects."""
