"""The process in which adapters run: `python -m darkcat.reviewers.gateway.worker [--spare]`.

SDKs take a second or more each to import, and threads would import them one after another. A process also ends at once,
whatever its threads are waiting for, and it notices when darkcat is killed and takes its children with it.

Pickles come in on stdin, as a number with an adapter to load, a Request to start or None to stop it. They go out on
stdout, as a number with an Event.
"""

import contextlib
import functools
import gc
import importlib
import os
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from darkcat.errors import DarkcatError
from darkcat.reviewers.gateway.threads import spare_address_space
from darkcat.reviewers.model import Status
from darkcat.reviewers.providers.finish_reasons import CallEnded, FinishReason
from darkcat.reviewers.providers.interface import Channel, Event, Request

Adapter = Callable[[Request, Channel], FinishReason]


@functools.cache
def _load(name: str) -> Adapter:
    gc.disable()
    adapter: Adapter = importlib.import_module(f"darkcat.reviewers.providers.{name}").ask
    gc.freeze()
    gc.enable()
    return adapter


def _load_shared_libraries() -> None:
    from pydantic import BaseModel, Field  # noqa: F401 - Pydantic loads each name on first use.

    from darkcat.reviewers.network import ssl_context

    ssl_context()


def _serve(adapter: Future[Adapter], call: Request, channel: Channel) -> None:
    try:
        finish = adapter.result()(call, channel)
    except CallEnded as ended:
        finish = ended.finish
    except DarkcatError as error:
        finish = FinishReason(Status.FAILED, str(error))
    except Exception as error:  # noqa: BLE001 - On a malformed reply or a failed cloud login, the SDKs raise anything.
        finish = FinishReason(Status.FAILED, f"{type(error).__name__}: {error}")
    channel.send(finish)
    channel.stopped.set()


def main() -> None:
    spare_address_space()
    outgoing, sys.stdout = sys.stdout.buffer, sys.stderr
    sending = threading.Lock()

    def send(number: int, event: Event) -> None:
        with sending, contextlib.suppress(OSError):
            outgoing.write(pickle.dumps((number, event)))
            outgoing.flush()

    importer = ThreadPoolExecutor(1)
    if "--spare" in sys.argv:
        importer.submit(_load_shared_libraries)
    channels: dict[int, Channel] = {}
    with_children: list[threading.Thread] = []
    with contextlib.suppress(EOFError, pickle.UnpicklingError, KeyboardInterrupt):
        while True:
            number, call = pickle.load(sys.stdin.buffer)
            if call is None:
                channels.pop(number).stopped.set()
            elif isinstance(call, str):
                importer.submit(_load, call)
            else:
                channels[number] = Channel(functools.partial(send, number))
                # Behind every import: an SDK imports more on its first call, and two at once can deadlock.
                adapter = importer.submit(_load, call.endpoint.provider.adapter)
                thread = threading.Thread(target=_serve, args=(adapter, call, channels[number]))
                thread.start()
                if call.program:
                    with_children.append(thread)
    for channel in channels.values():
        channel.stopped.set()
    for thread in with_children:
        thread.join()
    os._exit(0)  # Tearing down an SDK's modules would take tenths of a second.


if __name__ == "__main__":
    main()
