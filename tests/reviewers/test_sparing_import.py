"""Each check has its own interpreter, as a worker does."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from darkcat.reviewers.gateway import Gateway
from darkcat.reviewers.model import Status
from tests.support.model_server import Reply
from tests.support.reviewers import prompt, served


def after_importing(name, expression, folder):
    code = (
        "import sys; from darkcat.reviewers.sparing_import import import_sparingly\n"
        f"adapter = import_sparingly({name!r}); print({expression})"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize(
    ("adapter", "used", "unused"),
    [
        ("anthropic_messages", "anthropic.resources.messages.messages", "anthropic.resources.beta.beta"),
        ("openai_responses", "openai.resources.responses.responses", "openai.types.moderation"),
        ("openai_chat", "openai.resources.chat.completions.completions", "openai.types.moderation"),
    ],
)
def test_an_adapter_loads_what_it_uses_and_not_the_whole_sdk(tmp_path, adapter, used, unused):
    expression = f"{used!r} in sys.modules, {unused!r} in sys.modules, bool(__import__({unused!r}))"
    assert after_importing(f"darkcat.reviewers.providers.{adapter}", expression, tmp_path) == ["True", "False", "True"]


LATER_RELEASES = {
    "needs its usual order": {
        "types/__init__.py": "from .first import First\nfrom .second import VALUE",
        "types/first.py": "class First: pass\nfrom .second import VALUE",
        "types/second.py": "from .first import First\nVALUE = [7]",
    },
    "does work in a package": {
        "types/__init__.py": "from .second import VALUE\nVALUE.append(7)",
        "types/second.py": "VALUE = []",
    },
    "exports with a star": {"types/__init__.py": "from .second import *", "types/second.py": "VALUE = [7]"},
}


@pytest.mark.parametrize("release", LATER_RELEASES)
def test_an_sdk_laid_out_otherwise_still_loads(tmp_path, release):
    (tmp_path / "anthropic/types").mkdir(parents=True)
    for path, source in {"__init__.py": "from . import types", **LATER_RELEASES[release]}.items():
        (tmp_path / "anthropic" / path).write_text(source)
    (tmp_path / "adapter.py").write_text("from anthropic.types import VALUE")
    assert after_importing("adapter", "adapter.VALUE", tmp_path) == ["[7]"]


@pytest.mark.parametrize("kind", ["anthropic", "openai", "openai-compatible"])
def test_a_fresh_worker_takes_answers_and_errors_at_once(server, kind):
    server.script(*[Reply("Fine."), Reply(status=400)] * 6)
    reviewer = served(kind, server, concurrency=12)
    with Gateway() as fresh, ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda _: fresh.ask(reviewer, prompt()), range(12)))
    assert [answer.text for answer in answers if answer.status is Status.COMPLETE] == ["Fine."] * 6
    assert sum("400" in answer.detail for answer in answers) == 6
