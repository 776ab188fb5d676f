"""What a service's error means for the call, and how the user mends it."""

import contextlib
import email.utils
import json
import re
import time

import httpx2

from darkcat.reviewers.model import Status
from darkcat.reviewers.providers import endings
from darkcat.reviewers.providers.call import Call
from darkcat.reviewers.providers.endings import Ending

LONGEST_RETRY_WAIT = 120
# The vendors' codes for a stop that waiting will not lift. Google names the quota, as in ...RequestsPerDay...
_QUOTA = re.compile(r"insufficient_quota|billing_error|(spend|usage|hard)_limit_reached|PerDay|credit balance is too")
_POLICY = re.compile(r'"(content_filter|invalid_prompt|\w+_policy(_violation)?)"')
_GOOGLE_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')


def turned_away(call: Call, response: httpx2.Response) -> Ending:
    """A request that got an error status instead of a reply."""
    code, body, wait = response.status_code, response.text, max(0, _retry_after(response))
    cause = f"HTTP {code}: {_message(body) or response.reason_phrase}."
    if code == 402 or _QUOTA.search(body) or (code == 429 and wait > LONGEST_RETRY_WAIT):
        return _out_of_quota(cause + (f" It lifts in {wait / 60:.0f} min." if wait > LONGEST_RETRY_WAIT else ""))
    if code == 400 and (policy := _POLICY.search(body)):
        return endings.refused(policy[1])
    may_retry = wait <= LONGEST_RETRY_WAIT and response.headers.get("x-should-retry") != "false"
    if code == 429:
        return Ending(Status.RATE_LIMITED, f"{cause} Wait, or lower concurrency.", wait if may_retry else None)
    if code in (408, 409) or code >= 500:
        return Ending(Status.FAILED, f"{cause} Try again later.", wait if may_retry else None)
    return Ending(Status.FAILED, f"{cause} {_fix(call, code, body)}")


def broke_off(error: object) -> Ending:
    """An error that arrived inside a stream, as parsed JSON or as text."""
    body = error if isinstance(error, str) else json.dumps(error)
    if _QUOTA.search(body):
        return _out_of_quota(f"{_message(body)}.")
    if policy := _POLICY.search(body):
        return endings.refused(policy[1])
    return Ending(Status.STREAM_ERROR, f"the reply broke off: {_message(body)}. Try again.", 0)


def _out_of_quota(cause: str) -> Ending:
    return Ending(Status.QUOTA, f"{cause} The quota is used up: add credit or wait, then use --resume.")


def _fix(call: Call, code: int, body: str) -> str:
    if code in (401, 403) or "API_KEY_INVALID" in body:
        if call.route.key_variable:
            return f"Check the key in {call.route.key_variable}, and that it may use {call.reviewer.model}."
        return "Check your cloud login." if call.route.provider.region_variables else "Name a key with api_key_env."
    if code == 404 and call.reviewer.provider == "ollama":
        return f"Run `ollama pull {call.reviewer.model}`."
    if code in (404, 405) or code < 400:
        return f"Check the model id '{call.reviewer.model}' and base_url."
    return "Check this reviewer's model, effort, context_window and max_output_tokens."


def _message(body: str) -> str:
    found: object = body
    with contextlib.suppress(ValueError):
        found = json.loads(body)
    for key in ("error", "message"):
        found = found.get(key) or found if isinstance(found, dict) else found
    return str(found).strip().rstrip(".")


def _retry_after(response: httpx2.Response) -> float:
    header = response.headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return float(response.headers.get("retry-after-ms", "")) / 1000
    with contextlib.suppress(ValueError):
        return float(header)
    with contextlib.suppress(ValueError):
        return email.utils.parsedate_to_datetime(header).timestamp() - time.time()
    delay = _GOOGLE_DELAY.search(response.text)
    return float(delay[1]) if delay else 0
