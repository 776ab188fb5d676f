"""The ways in which a call ends, each with its cause and its fix."""

from msgspec import Struct

from darkcat.reviewers.model import Status


class Ending(Struct, frozen=True):
    status: Status
    detail: str = ""
    retry_after: float | None = None
    """The least wait before another attempt, in seconds. None when another attempt would not help."""


COMPLETE = Ending(Status.COMPLETE)
INTERRUPTED = Ending(Status.INTERRUPTED, "interrupted before the reply was complete.")
OUT_OF_TOKENS = Ending(Status.TRUNCATED, "the reply reached its limit. Raise max_output_tokens, or lower effort.")
ENDLESS = Ending(Status.TRUNCATED, "the reviewer did not stop writing, and was cut off. Try another model.")
ENDED_EARLY = Ending(
    Status.STREAM_ERROR, "the reply ended with no sign that it was complete. If that recurs, check base_url.", 0
)


def refused(reason: object) -> Ending:
    return Ending(Status.REFUSED, f"the model declined ({reason}). Try another model for this change.")


def stopped_for(reason: object) -> Ending:
    return Ending(Status.FAILED, f"the model stopped before it was done ({reason}). Try again, or try another model.")


def of_claude(stop_reason: str) -> Ending:
    if stop_reason in ("max_tokens", "model_context_window_exceeded"):
        return OUT_OF_TOKENS
    return {"end_turn": COMPLETE, "refusal": refused(stop_reason)}.get(stop_reason, stopped_for(stop_reason))


def after(earlier: Ending, later: Ending) -> Ending:
    """A proxy may close every stream with a "stop" of its own, which must not undo the model's reason."""
    return later if earlier in (ENDED_EARLY, COMPLETE) else earlier


def silent_for(seconds: float) -> Ending:
    return Ending(Status.TIMEOUT, f"nothing arrived for {seconds:g} s. Raise idle_timeout if the model is that slow.")


class CallEnded(Exception):
    """Ends a call from below its adapter."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending
