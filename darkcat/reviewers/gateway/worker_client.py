"""The gateway's end of a worker process."""

import contextlib
import itertools
import pickle
import threading
from collections.abc import Iterator
from queue import SimpleQueue
from typing import IO, cast

from darkcat.reviewers.gateway.worker_process import worker_process
from darkcat.reviewers.model import Status
from darkcat.reviewers.providers.finish_reasons import FinishReason
from darkcat.reviewers.providers.interface import Event, Request

_DIED = FinishReason(Status.FAILED, "the process that calls this provider ended unexpectedly. Is memory short?", 0)


class WorkerClient:
    def __init__(self, with_sdk_variables: bool) -> None:
        self.process = worker_process(with_sdk_variables=with_sdk_variables)
        self.is_alive = True
        self._outgoing = cast(IO[bytes], self.process.stdin)
        self._sending = threading.Lock()
        self._numbers = itertools.count()
        self._inboxes: dict[int, SimpleQueue[Event]] = {}
        threading.Thread(target=self._deliver, daemon=True).start()

    @contextlib.contextmanager
    def calling(self, call: Request, inbox: SimpleQueue[Event]) -> Iterator[None]:
        """The call's events arrive in the inbox until the block is left, which stops the call."""
        number = next(self._numbers)
        self._inboxes[number] = inbox
        try:
            self._send(number, call)
            if not self.is_alive:
                inbox.put(_DIED)
            yield
        finally:
            del self._inboxes[number]
            self._send(number, None)

    def load(self, adapter: str) -> None:
        """Have the worker import an adapter ahead of its first call."""
        self._send(next(self._numbers), adapter)

    def hang_up(self) -> None:
        with self._sending, contextlib.suppress(OSError):
            self._outgoing.close()

    def _send(self, number: int, call: Request | str | None) -> None:
        with self._sending, contextlib.suppress(OSError):
            if not self._outgoing.closed:
                self._outgoing.write(pickle.dumps((number, call)))
                self._outgoing.flush()

    def _deliver(self) -> None:
        with cast(IO[bytes], self.process.stdout) as incoming, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                number, event = pickle.load(incoming)
                if inbox := self._inboxes.get(number):
                    inbox.put(event)
        self.process.wait()
        self.hang_up()
        self.is_alive = False
        for inbox in list(self._inboxes.values()):
            inbox.put(_DIED)
