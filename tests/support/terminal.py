"""The real command in a real pseudo-terminal, and what a person would see there."""

import os
import time

import pexpect
import pyte

from tests.support.workspace import DARKCAT

ENTER, ESCAPE, CTRL_C, CTRL_D, BACKSPACE = "\r", "\x1b", "\x03", "\x04", "\x7f"
PATIENCE = 60


class Terminal:
    def __init__(self, workspace, *arguments, size=(24, 80), env=None):
        self.screen = pyte.Screen(*reversed(size))
        self.stream = pyte.ByteStream(self.screen)
        self.written = b""
        environment = os.environ | {"TERM": "xterm-256color"} | (env or {})
        self.child = pexpect.spawn(DARKCAT, list(arguments), cwd=workspace.path, env=environment, dimensions=size)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def see(self, wanted):
        """The whole screen, once it shows some words, however they are wrapped, and has stopped changing."""
        deadline = time.monotonic() + PATIENCE
        while self._read() or wanted not in " ".join(self.text.split()):
            assert time.monotonic() < deadline, f"{wanted!r} never appeared on:\n{self.text}"
        return self.text

    def press(self, keys, then):
        self.child.send(keys)
        return self.see(then)

    def leave(self, keys="q"):
        """The exit code."""
        self.child.send(keys)
        self.child.expect(pexpect.EOF, timeout=PATIENCE)
        self._show(self.child.before)
        self.child.close()
        assert b"Traceback" not in self.written
        return self.child.exitstatus

    def _read(self):
        try:
            self._show(self.child.read_nonblocking(65536, timeout=0.05))
        except pexpect.TIMEOUT:
            return False
        except pexpect.EOF:
            raise AssertionError(f"darkcat ended, showing:\n{self.text}") from None
        return True

    def _show(self, data):
        self.written += data
        self.stream.feed(data)
