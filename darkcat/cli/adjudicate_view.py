"""The queue's screen: a heading, a body that scrolls, a message and the keys."""

from dataclasses import dataclass

from rich.console import Console
from rich.text import Text

from darkcat.report.card import Section, fitted, in_full, paragraph
from darkcat.text import visible

_MESSAGE_LINES = 2


@dataclass
class View:
    console: Console
    heading: str = ""
    message: str = ""
    top: int | None = None
    """The first line in view, once the person scrolls. Until then the body is cut to fit."""

    def scroll(self, lines: int) -> None:
        self.top = 0 if self.top is None else self.top + lines
        if self.top < 0:
            self.top = None

    def frame(self, sections: list[Section], footer: list[Text]) -> list[Text]:
        message = paragraph(self.console, self.message, "bold")[:_MESSAGE_LINES]
        room = max(self.console.height - len(footer) - len(message) - 2, 1)
        body, hint = in_full(sections), ""
        if len(body) > room and self.top is None:
            body, hint = fitted(sections, room), " space: the rest "
        elif len(body) > room and self.top is not None:
            self.top = min(self.top, len(body) - room)
            hint = f" {self.top + 1}-{self.top + room} of {len(body)} "
            body = body[self.top : self.top + room]
        rule = Text(f"--{hint}".ljust(self.console.width, "-"), "dim")
        heading = Text(visible(self.heading), "bold")
        return [heading, *body, *[Text()] * (room - len(body)), rule, *message, *footer]

    def keys(self, keys: dict[str, str]) -> list[Text]:
        lines = [Text()]
        for key, name in keys.items():
            if lines[-1] and len(lines[-1]) + len(key) + len(name) + 3 > self.console.width:
                lines.append(Text())
            lines[-1].append_text(Text.assemble("  " * bool(lines[-1]), (key, "bold cyan"), f" {name}"))
        return lines

    def question(self, label: str, typed: str) -> list[Text]:
        line = Text.assemble((f"{label}: ", "bold"), visible(typed), ("_", "reverse"))
        return [*paragraph(self.console, line)[-3:], *self.keys({"Enter": "done", "Esc": "cancel"})]
