"""OpenAI and Azure OpenAI through the Responses API."""

from collections.abc import Iterable

import openai
import openai.resources.responses  # The SDK would import this on first use, in several threads at once.
from openai.types.responses import Response, ResponseStreamEvent

from darkcat.reviewers.catalog import is_openai_reasoner, takes_cache_breakpoints
from darkcat.reviewers.providers import endings
from darkcat.reviewers.providers.call import Call, Channel
from darkcat.reviewers.providers.endings import Ending
from darkcat.reviewers.providers.http import connect
from darkcat.reviewers.providers.http_errors import broke_off
from darkcat.text import digest


def ask(call: Call, channel: Channel) -> Ending:
    model = call.reviewer.model
    # Left unset, some reasoning models do not reason at all.
    effort = call.reviewer.effort or ("medium" if is_openai_reasoner(model) else None)
    messages = call.messages()
    stable, rest = call.split_prompt()
    if stable and rest and call.reviewer.provider == "openai" and takes_cache_breakpoints(model):
        cached = {"type": "input_text", "text": stable, "prompt_cache_breakpoint": {"mode": "explicit"}}
        messages[0]["content"] = [cached, {"type": "input_text", "text": rest}]
    with connect(call, channel, openai.OpenAIError) as http:
        client = openai.OpenAI(api_key=call.key, base_url=call.route.url, http_client=http, max_retries=0)
        events = client.responses.create(
            model=model,
            input=messages,
            max_output_tokens=call.route.limits.output,
            reasoning={"effort": effort} if effort else openai.omit,
            prompt_cache_key=digest(stable)[:32] if stable else openai.omit,
            store=False,
            stream=True,
        )
        return _read(events, call, channel)


def _read(events: Iterable[ResponseStreamEvent], call: Call, channel: Channel) -> Ending:
    items_with_text: set[int] = set()
    refusal = ""
    for event in events:
        if event.type == "response.output_text.delta":
            starts_another = bool(items_with_text) and event.output_index not in items_with_text
            items_with_text.add(event.output_index)
            channel.write("\n\n" * starts_another + event.delta)
        elif event.type == "response.refusal.done":
            refusal = event.refusal
        elif event.type == "error":
            return broke_off({"code": event.code, "message": event.message})
        elif (
            event.type == "response.completed" or event.type == "response.incomplete" or event.type == "response.failed"
        ):
            if not items_with_text and event.response.output:
                channel.write(event.response.output_text)
            ending = _finish(event.response, call, channel)
            return endings.refused(refusal) if refusal else ending
    return endings.ENDED_EARLY


def _finish(response: Response, call: Call, channel: Channel) -> Ending:
    usage = response.usage
    channel.report(response.model)
    if usage:
        cache = (getattr(usage.input_tokens_details, name, 0) for name in ("cached_tokens", "cache_write_tokens"))
        channel.report(response.model, usage.input_tokens, usage.output_tokens, *cache)
    reason = response.incomplete_details and response.incomplete_details.reason
    if response.error:
        return broke_off({"code": response.error.code, "message": response.error.message})
    # llama-server says "completed" of a reply that it cut at the limit.
    if reason == "max_output_tokens" or (usage and usage.output_tokens == call.route.limits.output):
        return endings.OUT_OF_TOKENS
    if reason == "content_filter":
        return endings.refused(reason)
    return endings.COMPLETE if response.status == "completed" else endings.stopped_for(reason or response.status)
