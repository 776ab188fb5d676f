"""The HTTP client under every SDK, so that all of them time out, stop and fail alike."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, cast

import httpx2

from darkcat.reviewers.model import Status
from darkcat.reviewers.providers import endings
from darkcat.reviewers.providers.call import Billable, Call, Channel
from darkcat.reviewers.providers.endings import CallEnded, Ending
from darkcat.reviewers.providers.http_errors import broke_off, turned_away

CONNECT_SECONDS = 15
ssl_context = functools.cache(httpx2.create_ssl_context)


class _Admitted(httpx2.SyncByteStream):
    def __init__(self, stream: httpx2.SyncByteStream, channel: Channel) -> None:
        self.stream, self.channel = stream, channel

    def __iter__(self) -> Iterator[bytes]:
        return map(self.channel.admit, self.stream)

    def close(self) -> None:
        self.stream.close()


@contextlib.contextmanager
def connect(call: Call, channel: Channel, *sdk_errors: type[Exception]) -> Iterator[httpx2.Client]:
    """A client for one call. The SDK's errors and the network's leave the block as CallEnded."""
    responses: list[httpx2.Response] = []

    def on_request(request: httpx2.Request) -> None:
        channel.admit(b"")
        channel.send(Billable(True))
        request.extensions["timeout"] = httpx2.Timeout(call.route.idle_timeout, connect=CONNECT_SECONDS).as_dict()

    def on_response(response: httpx2.Response) -> None:
        responses.append(response)
        response.stream = _Admitted(cast(httpx2.SyncByteStream, response.stream), channel)
        if not response.is_success:
            channel.send(Billable(False))
            response.read()

    # No redirects, which would carry the code and some keys to another host; no proxy for a server on this machine.
    client = httpx2.Client(
        verify=ssl_context(),
        trust_env=not call.route.is_loopback,
        follow_redirects=False,
        event_hooks={"request": [on_request], "response": [on_response]},
    )
    # The SDKs do not check what they parse, so a reply of the wrong shape surfaces as one of Python's own errors.
    expected: tuple[type[Exception], ...] = (*sdk_errors, httpx2.HTTPError, ValueError, TypeError, AttributeError)
    try:
        with client:
            yield client
    except expected as error:
        raise CallEnded(_ending(call, channel, error, responses[-1] if responses else None)) from error


def whole_reply(response: httpx2.Response) -> dict[str, Any] | None:
    """The answer of a server that cannot stream, and sends one JSON object. None for a stream."""
    if "json" not in response.headers.get("content-type", "") or not response.read().lstrip().startswith(b"{"):
        return None
    whole: dict[str, Any] = response.json()
    if whole.get("error"):
        raise CallEnded(broke_off(whole))
    return whole


def _ending(call: Call, channel: Channel, error: BaseException, response: httpx2.Response | None) -> Ending:
    cause = error
    while cause.__cause__ and not isinstance(cause, httpx2.RequestError | CallEnded):
        cause = cause.__cause__
    if isinstance(cause, CallEnded):
        return cause.ending
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        channel.send(Billable(False))
        fix = "Start the server, or correct base_url." if call.route.is_loopback else "Check base_url and the network."
        return Ending(Status.FAILED, f"cannot connect to {cause.request.url.netloc.decode()} ({cause}). {fix}", 0)
    if isinstance(cause, httpx2.TimeoutException):
        return endings.silent_for(call.route.idle_timeout)
    if isinstance(cause, httpx2.RequestError):
        return broke_off(f"the connection was lost ({cause})")
    if response is None:
        return Ending(Status.FAILED, f"the request could not be made: {error}")
    if not response.is_success:
        return turned_away(call, response)
    if event := getattr(error, "body", None) or getattr(error, "details", None):
        return broke_off(event)
    return Ending(
        Status.STREAM_ERROR, f"the answer does not follow this provider's protocol ({error}). Check base_url."
    )
