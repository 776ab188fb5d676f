"""Reviewers that lead to a loopback server or to a stand-in script."""

import itertools
import sys
import textwrap
import threading

from darkcat.reviewers.config import Reviewer
from darkcat.reviewers.model import Message, Prompt

KEY = "dummy-" + "key-for-tests"
SERVED = {
    "anthropic": {"provider": "anthropic", "model": "claude-opus-5-6"},
    "openai": {"provider": "openai", "model": "gpt-6.2-sol"},
    "google": {"provider": "google", "model": "gemini-4-argon"},
    "openai-compatible": {"provider": "openai-compatible", "model": "qwen3"},
    "ollama": {"provider": "ollama", "model": "qwen3:8b"},
    "openrouter": {"provider": "openrouter", "model": "anthropic/claude-opus-5.6"},
    "azure": {"provider": "azure", "model": "gpt-6.2-sol"},
    "bedrock": {"provider": "bedrock", "model": "us.anthropic.claude-opus-5-6", "region": "us-east-1"},
    "vertex-claude": {"provider": "vertex", "model": "claude-opus-5-6", "region": "europe-west1", "project": "demo"},
    "vertex-gemini": {"provider": "vertex", "model": "gemini-4-argon", "region": "europe-west1", "project": "demo"},
}
_numbers = itertools.count()


def prompt(text="Review this."):
    return Prompt((Message("user", text),))


def served(kind, server, **settings):
    """Always with a key and an address, so that no SDK looks for a login. Set TEST_KEY to KEY."""
    usual = {"name": f"r{next(_numbers)}", "base_url": server.url, "api_key_env": "TEST_KEY", "retries": 0}
    return Reviewer(**SERVED[kind] | usual | settings)


def script(folder, source, name="ask.py"):
    path = folder / name
    path.write_text(f"#!{sys.executable}\nimport json, os, subprocess, sys, time\n{textwrap.dedent(source)}")
    path.chmod(0o755)
    return str(path)


def scripted(folder, source, provider="command", **settings):
    return Reviewer(name=f"r{next(_numbers)}", provider=provider, command=(script(folder, source),), **settings)


def wait_until(condition):
    for _ in range(6_000):
        if condition():
            return
        threading.Event().wait(0.01)
    raise AssertionError("it never happened")
