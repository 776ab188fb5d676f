"""A request to a model and what came of it."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct


class Status(StrEnum):
    """How a call, or a whole review, ended. Only `complete` counts toward the quorum."""

    COMPLETE = "complete"
    PARTIAL = "partial"
    TRUNCATED = "truncated"
    REFUSED = "refused"
    STREAM_ERROR = "stream_error"
    TIMEOUT = "timeout"
    RATE_LIMITED = "rate_limited"
    QUOTA = "quota"
    OVER_BUDGET = "over_budget"
    INTERRUPTED = "interrupted"
    FAILED = "failed"
    PENDING = "pending"


class Message(Struct, frozen=True):
    role: Literal["user", "assistant"]
    text: str


class Prompt(Struct, frozen=True):
    messages: tuple[Message, ...]
    stable_prefix: int = 0
    """How many leading characters of the first message recur between requests, for the vendors' prompt caches."""


class Usage(Struct, frozen=True):
    """`input_tokens` includes the cached ones, and `output_tokens` includes reasoning."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
        )


class Completion(Struct, frozen=True, kw_only=True):
    """One answered or failed request, retries included. `text` is whatever arrived, whatever the status."""

    status: Status
    text: str = ""
    detail: str = ""
    """For any other status than complete: the cause and the fix, in one line."""
    model: str = ""
    """The model id that the service reported."""
    usage: Usage = Usage()
    cost: float | None = None
    """In USD. None when the price is unknown."""
    seconds: float = 0.0
