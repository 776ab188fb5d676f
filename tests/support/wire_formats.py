"""Each protocol's events for one reply: (those that open it, a function for a piece of text, those for each ending)."""

OVERLOADED = "The model is overloaded."


def _tokens(request, reply):
    """Input and output tokens, or None for a server that reports no usage."""
    if reply.input_tokens == 0:
        return None
    return reply.input_tokens or len(request.prompt) // 4 + 1, reply.output_tokens or len(reply.text) // 4 + 1


def _messages(request, reply):
    read, written = _tokens(request, reply) or (0, 0)
    usage = {"input_tokens": read - reply.cached_tokens, "cache_read_input_tokens": reply.cached_tokens}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.model, "content": []}

    def stop(reason, **more):
        return [
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason, **more}, "usage": {"output_tokens": written}},
            {"type": "message_stop"},
        ]

    return (
        [
            {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        ],
        lambda text: {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {
            "complete": stop("end_turn"),
            "length": stop("max_tokens"),
            "refusal": stop("refusal", stop_details={"type": "refusal", "category": "cyber"}),
            "error": [{"type": "error", "error": {"type": "overloaded_error", "message": OVERLOADED}}],
        },
    )


def _responses(request, reply):
    tokens = _tokens(request, reply)
    usage = tokens and {
        "input_tokens": tokens[0],
        "output_tokens": tokens[1],
        "total_tokens": sum(tokens),
        "input_tokens_details": {"cached_tokens": reply.cached_tokens},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": request.model, "output": []}
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}

    def stop(status, **more):
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        output = [{"id": "msg_1", "type": "message", "role": "assistant", "status": status, "content": content}]
        final = response | {"status": status, "usage": usage, "output": output, **more}
        return [{"type": f"response.{status}", "response": final}]

    return (
        [{"type": "response.created", "response": response | {"status": "in_progress"}}],
        lambda text: {"type": "response.output_text.delta", "delta": text, **place},
        {
            "complete": stop("completed"),
            "length": stop("incomplete", incomplete_details={"reason": "max_output_tokens"}),
            "refusal": [{"type": "response.refusal.done", "refusal": "I cannot help.", **place}, *stop("completed")],
            "error": [{"type": "error", "code": "server_error", "message": OVERLOADED}],
        },
    )


_CHAT_REASONS = {"complete": "stop", "length": "length", "refusal": "content_filter"}


def _chat_usage(request, reply):
    tokens = _tokens(request, reply)
    return tokens and {
        "prompt_tokens": tokens[0],
        "completion_tokens": tokens[1],
        "total_tokens": sum(tokens),
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
    }


def _chat(request, reply):
    base = {"id": "chat_1", "object": "chat.completion.chunk", "created": 1, "model": request.model}
    usage = _chat_usage(request, reply)

    def chunk(delta, reason=None):
        return base | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    last = [base | {"choices": [], "usage": usage}] if usage else []
    endings = {ending: [chunk({}, reason), *last, "[DONE]"] for ending, reason in _CHAT_REASONS.items()}
    return (
        [chunk({"role": "assistant"})],
        lambda text: chunk({"content": text}),
        endings | {"error": [{"error": {"type": "server_error", "message": OVERLOADED}}]},
    )


def whole_chat(request, reply):
    message = {"role": "assistant", "content": reply.text}
    choices = [{"index": 0, "message": message, "finish_reason": _CHAT_REASONS.get(reply.ending)}]
    base = {"id": "chat_1", "object": "chat.completion", "created": 1, "model": request.model}
    return base | {"choices": choices, "usage": _chat_usage(request, reply)}


def _gemini(request, reply):
    tokens = _tokens(request, reply)
    usage = tokens and {
        "promptTokenCount": tokens[0],
        "cachedContentTokenCount": reply.cached_tokens,
        "thoughtsTokenCount": tokens[1] // 2,
        "candidatesTokenCount": tokens[1] - tokens[1] // 2,
    }

    def chunk(text, **more):
        candidate = {"content": {"role": "model", "parts": [{"text": text}]}, **more}
        return {"candidates": [candidate], "modelVersion": request.model}

    reasons = {"complete": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}
    endings = {name: [chunk("", finishReason=reason) | {"usageMetadata": usage}] for name, reason in reasons.items()}
    return [], chunk, endings | {"error": [{"error": {"code": 503, "status": "UNAVAILABLE", "message": OVERLOADED}}]}


def _ollama(request, reply):
    read, written = _tokens(request, reply) or (0, 0)

    def chunk(text, **more):
        return {"model": request.model, "message": {"role": "assistant", "content": text}, "done": False} | more

    def stop(reason):
        return [chunk("", done=True, done_reason=reason, prompt_eval_count=read, eval_count=written)]

    return [], chunk, {"complete": stop("stop"), "length": stop("length"), "error": [{"error": OVERLOADED}]}


STREAMS = {
    "messages": _messages,
    "bedrock": _messages,
    "responses": _responses,
    "chat": _chat,
    "gemini": _gemini,
    "ollama": _ollama,
}
