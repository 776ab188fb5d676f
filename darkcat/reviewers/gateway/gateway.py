"""The one way to a model: bounded concurrency, the budget, retries and cancellation."""

import functools
import os
import random
import re
import threading
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable
from queue import SimpleQueue
from typing import Self

from msgspec.structs import replace

from darkcat.redaction import hide_keys
from darkcat.reviewers import cost
from darkcat.reviewers.config import Reviewer
from darkcat.reviewers.cost import Budget
from darkcat.reviewers.endpoint import Endpoint, setup_fault
from darkcat.reviewers.estimate import lowest_limit
from darkcat.reviewers.executables import find_program
from darkcat.reviewers.gateway.response import Response, prompt_tokens
from darkcat.reviewers.gateway.threads import spare_address_space
from darkcat.reviewers.gateway.worker_client import WorkerClient
from darkcat.reviewers.gateway.worker_process import CORES
from darkcat.reviewers.model import Completion, Prompt, Status, Usage
from darkcat.reviewers.providers import finish_reasons
from darkcat.reviewers.providers.finish_reasons import FinishReason
from darkcat.reviewers.providers.interface import Event, Request
from darkcat.reviewers.providers.registry import PROVIDERS
from darkcat.text import one_line

FIRST_BACKOFF_SECONDS = 0.5
MAX_DETAIL_CHARACTERS = 600
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
Progress = Callable[[int], None] | None


class Gateway:
    """Use it in a `with` block, from any number of threads."""

    def __init__(self, max_cost: float | None = None) -> None:
        spare_address_space()
        self._budget = Budget(max_cost)
        self._cancelled = threading.Event()
        self._lock = threading.Lock()
        self._workers: dict[tuple[str, bool], WorkerClient] = {}
        self._shared: dict[bool, list[WorkerClient]] = {True: [], False: []}
        self._slots: dict[tuple[object, ...], threading.Semaphore] = {}
        self._inboxes: set[SimpleQueue[Event]] = set()
        self._served: dict[Reviewer, str] = {}
        self._output_limits: dict[Reviewer, int] = {}
        self._out_of_quota: dict[Reviewer, FinishReason] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        with self._lock:
            for worker in self._workers.values():
                worker.hang_up()
            for worker in self._workers.values():
                worker.process.wait()

    @property
    def spent(self) -> float:
        """In USD, of what counts toward the cap."""
        return self._budget.spent

    def prepare(self, panel: Iterable[Reviewer]) -> None:
        """Start loading the panel's SDKs in the background. Nothing is sent."""
        # Anthropic's takes as long as the others together, so it gets the first worker, which is the last to be shared.
        slowest = PROVIDERS["anthropic"].adapter
        for reviewer in sorted(panel, key=lambda each: each.endpoint.provider.adapter != slowest):
            if not setup_fault(reviewer):
                self._worker(reviewer.endpoint)

    def cancel(self) -> None:
        """Make every pending and later `ask` return as interrupted. Safe in a signal handler."""
        self._cancelled.set()
        # A call that waits for a slot or for money is let through by those that end here, and then ends too.
        for inbox in list(self._inboxes):
            inbox.put(finish_reasons.INTERRUPTED)

    def ask(self, reviewer: Reviewer, prompt: Prompt, on_progress: Progress = None) -> Completion:
        """Blocks until the reply has ended. `on_progress` is told how many characters have arrived."""
        if fault := setup_fault(reviewer):
            return Completion(status=Status.FAILED, detail=one_line(fault), cost=0.0)
        endpoint = reviewer.endpoint
        program = (endpoint.command and find_program(endpoint.command[0])) or ""
        environment = {name: os.environ[name] for name in endpoint.variables if name in os.environ}
        call = Request(reviewer, endpoint, prompt, endpoint.key, program, environment, endpoint.limits.output)
        self._worker(endpoint)
        # Loads the price list while the worker loads its SDK.
        cost.price(reviewer, Usage())
        with self._slot(reviewer, endpoint):
            started = time.monotonic()
            responses = self._with_enough_room(call, on_progress)
            if responses[-1].finish.status is Status.QUOTA:
                self._out_of_quota[reviewer] = responses[-1].finish
        kept = _best(responses)
        prices = [cost.price(reviewer, each.billed, kept.model) for each in responses]
        return Completion(
            status=kept.finish.status,
            text=_without_keys(kept.text, call),
            detail=_fit_to_show(kept.finish.detail, call),
            model=one_line(kept.model)[:200] or reviewer.model,
            usage=sum((each.usage for each in responses), Usage()),
            cost=None if None in prices else sum(filter(None, prices), 0.0),
            seconds=time.monotonic() - started,
        )

    def _with_enough_room(self, call: Request, on_progress: Progress) -> list[Response]:
        """Lower a limit that the service rejects, or raise, once, one that cut the reply. Later calls start there."""
        limits, size = call.endpoint.limits, prompt_tokens(call.prompt)
        lowest, first = lowest_limit(call.reviewer, size), self._output_limits.get(call.reviewer, limits.output)
        call = replace(call, output_limit=first)
        responses = self._with_retries(call, lowest, on_progress)
        if responses[-1].finish == finish_reasons.OUT_OF_TOKENS and not call.program:
            higher = min(2 * call.output_limit, limits.most, limits.window - size)
            if higher > call.output_limit:
                # With hardly more room, it would be cut again.
                call, lowest = replace(call, output_limit=higher), (call.output_limit + higher + 1) // 2
                responses += self._with_retries(call, lowest, on_progress)
        else:
            while responses[-1].finish.wants_lower_limit and call.output_limit > limits.least:
                lower = max(call.output_limit // 2, limits.least)
                responses += self._with_retries(call := replace(call, output_limit=lower), lowest, on_progress)
        if call.output_limit != first and responses[-1].finish.status is Status.COMPLETE:
            self._output_limits[call.reviewer] = call.output_limit
        return responses

    def _with_retries(self, call: Request, lowest: int, on_progress: Progress) -> list[Response]:
        responses: list[Response] = []
        for retry in range(call.reviewer.retries + 1):
            responses.append(response := self._within_budget(call, lowest, on_progress))
            wait = response.finish.retry_after
            # Text that has arrived is paid for, and is kept.
            if wait is None or response.text or retry == call.reviewer.retries:
                break
            self._cancelled.wait(max(wait, backoff(retry)))
        return responses

    def _within_budget(self, call: Request, lowest: int, on_progress: Progress) -> Response:
        """Where the cap cannot cover the call's limit on the reply, that limit sinks as far as `lowest`."""
        reviewer, size, wanted = call.reviewer, prompt_tokens(call.prompt), call.output_limit
        if finish := self._out_of_quota.get(reviewer):
            return Response(call, finish)
        worst_case = functools.partial(cost.worst_case, reviewer, size, served=self._served.get(reviewer, ""))
        limits = range(min(lowest, wanted), wanted + 1)
        full, least = worst_case(limits[-1]), worst_case(limits[0])
        if (reserved := self._budget.reserve(full, least)) is None:
            is_cancelled = self._cancelled.is_set()
            return Response(call, finish_reasons.INTERRUPTED if is_cancelled else self._over_budget(reviewer, least))
        if reserved < full:
            call = replace(call, output_limit=limits[bisect_right(limits, reserved, key=worst_case) - 1])
        response = Response(call)
        inbox: SimpleQueue[Event] = SimpleQueue()
        self._inboxes.add(inbox)
        try:
            if worker := self._worker(call.endpoint):
                with worker.calling(call, inbox):
                    response.gather(inbox, on_progress)
        finally:
            self._inboxes.remove(inbox)
            actual = reserved if response.is_open_ended else cost.charge(reviewer, response.billed, response.model)
            if response.model:
                self._served[reviewer] = response.model
            self._budget.settle(reserved, actual)
        if reserved < full and response.finish == finish_reasons.OUT_OF_TOKENS:
            response.finish = finish_reasons.OUT_OF_MONEY
        return response

    def _over_budget(self, reviewer: Reviewer, reserved: float) -> FinishReason:
        left = max(0, self._budget.cap - self.spent)
        detail = f"not sent: it could cost ${reserved:.2f}, and ${left:.2f} of ${self._budget.cap:.2f} is left."
        if cost.price(reviewer, Usage()) is None:
            detail += f" {cost.unknown_price(reviewer.model)}"
        return FinishReason(Status.OVER_BUDGET, f"{detail} --max-cost raises the cap.")

    def _worker(self, endpoint: Endpoint) -> WorkerClient | None:
        """None once cancelled, so that no worker starts after the gateway has closed."""
        key = (endpoint.provider.adapter, endpoint.is_vendors_own)
        with self._lock:
            if self._cancelled.is_set():
                return None
            if key not in self._workers or not self._workers[key].is_alive:
                # A program has no SDK to wait for, and after a crash nobody knows which of two SDKs caused it.
                may_share = not endpoint.command and key not in self._workers
                self._workers[key] = (self._shared_worker if may_share else WorkerClient)(endpoint.is_vendors_own)
                self._workers[key].load(endpoint.provider.adapter)
            return self._workers[key]

    def _shared_worker(self, with_sdk_variables: bool) -> WorkerClient:
        """More workers than cores would only load the SDKs' common libraries more often."""
        shared = self._shared[with_sdk_variables]
        if len(shared) < CORES or not shared[-1].is_alive:
            shared.append(WorkerClient(with_sdk_variables))
        return shared[-1]

    def _slot(self, reviewer: Reviewer, endpoint: Endpoint) -> threading.Semaphore:
        limit = reviewer.concurrency or endpoint.provider.concurrency
        return self._slots.setdefault(
            (reviewer.provider, endpoint.url, endpoint.command, limit), threading.Semaphore(limit)
        )


def backoff(retry: int) -> float:
    """The wait in seconds before a retry, counted from 0."""
    return min(FIRST_BACKOFF_SECONDS * 2.0**retry * random.uniform(0.75, 1.25), 60)


def _best(responses: list[Response]) -> Response:
    """The last, unless it failed with less to show than the cut reply that it was to replace."""
    last = responses[-1]
    cut = next((each for each in responses if each.finish == finish_reasons.OUT_OF_TOKENS), last)
    if last.finish.status is Status.COMPLETE or len(last.text) > len(cut.text):
        return last
    if cut is not last and last.finish.status is Status.OVER_BUDGET:
        cut.finish = finish_reasons.OUT_OF_MONEY
    return cut


def _without_keys(reply: str, call: Request) -> str:
    """A script under `set -x`, or a server that echoes its request, puts a key where the reply belongs."""
    passed = (value for name, value in call.environment.items() if _SECRET_NAME.search(name))
    # A shorter one is a dummy, such as "placeholder", which a review may well use as a word.
    return hide_keys(reply, (call.key, *passed), shortest=16)


def _fit_to_show(detail: str, call: Request) -> str:
    """Services and programs quote keys back in their errors, and some answer with a whole web page."""
    named = (*call.reviewer.env, call.reviewer.api_key_env, *call.endpoint.provider.login_variables)
    detail = hide_keys(detail, (call.key, *(call.environment.get(name, "") for name in named)))
    half = MAX_DETAIL_CHARACTERS // 2
    detail = one_line(detail)
    return detail if len(detail) <= 2 * half else f"{detail[:half]} ... {detail[-half:]}"
