"""Asking one reviewer about one topic, without ever buying a reply twice or losing one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from darkcat import stored
from darkcat.reviewers.cache import Cache
from darkcat.reviewers.config import Reviewer
from darkcat.reviewers.journal import Call, Journal
from darkcat.reviewers.model import Completion, Prompt, Status, Usage
from darkcat.reviewers.panel import cache_identity
from darkcat.snapshot.masking import mask
from darkcat.text import digest


class Asker(Protocol):
    """What a line needs of a gateway."""

    def ask(self, reviewer: Reviewer, prompt: Prompt, on_progress: Callable[[int], None] | None) -> Completion: ...


def call_key(reviewer: Reviewer, prompt: Prompt) -> str:
    return digest(cache_identity(reviewer), *(message.text for message in prompt.messages))


@dataclass
class Line:
    reviewer: Reviewer
    topic: str
    journal: Journal
    gateway: Asker
    cache: Cache | None = None
    on_progress: Callable[[int], None] | None = None
    reply_file: Path | None = None
    recorded: list[Call] = field(init=False)

    def __post_init__(self) -> None:
        self.recorded = self.journal.calls(self.topic)

    def ask(self, prompt: Prompt, *, replay_from: int = 0) -> Call:
        """Replay this run's own complete call, else take the cache's, else pay. The reply is on disk on return."""
        key = call_key(self.reviewer, prompt)
        for call in self.recorded[replay_from:]:
            if call.key == key and call.completion.status is Status.COMPLETE:
                self._show(call)
                return call
        call = self._cached(key) or self._buy(key, prompt)
        self.recorded.append(call)
        self.journal.record(self.topic, len(self.recorded), call)
        self._show(call)
        return call

    def remember(self, calls: list[Call]) -> None:
        for call in calls:
            if self.cache and not call.cached:
                self.cache.put(call)

    def _cached(self, key: str) -> Call | None:
        call = self.cache.get(key) if self.cache else None
        if call is None:
            return None
        return replace(call, cached=True, completion=replace(call.completion, usage=Usage(), cost=0.0, seconds=0.0))

    def _buy(self, key: str, prompt: Prompt) -> Call:
        completion = self.gateway.ask(self.reviewer, prompt, self.on_progress)
        return Call(
            key=key,
            follow_up=prompt.messages[-1].text if len(prompt.messages) > 1 else "",
            completion=replace(completion, text=mask(completion.text), detail=mask(completion.detail)),
        )

    def _show(self, call: Call) -> None:
        """The reply file holds the latest reply, and the earlier ones stand readable beside the journal."""
        if self.reply_file and call.completion.text:
            if self.reply_file.exists() and self.reply_file.read_bytes() != call.completion.text.encode():
                number = len(list(self.journal.folder.glob(f"{self.topic}.earlier-*.md"))) + 1
                self.reply_file.replace(self.journal.folder / f"{self.topic}.earlier-{number}.md")
            stored.write_whole(self.reply_file, call.completion.text)
