"""Against servers that this project did not write. bin/check-live installs them and runs these."""

import json
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import yaml

from tests.support.panel import only, reply, statuses
from tests.support.shop import INJECTION
from tests.support.workspace import MACHINE_ENVIRONMENT

pytestmark = pytest.mark.live
TOOLS = Path(MACHINE_ENVIRONMENT.get("DARKCAT_LIVE", ".live")).resolve()


@contextmanager
def serving(*command):
    """The command ends with its option for the port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    server = subprocess.Popen([*map(str, command), str(port)], env={"PATH": MACHINE_ENVIRONMENT["PATH"]})
    try:
        for _ in range(300):
            with suppress(OSError), urllib.request.urlopen(f"{url}/health"):
                break
            time.sleep(0.2)
        yield url
    finally:
        server.kill()
        server.wait()


def review(workspace, tmp_path, reviewers, **environment):
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"reviewers": reviewers}))
    keys = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"], "dummy")
    done = workspace.darkcat("review", "--config", tmp_path / "config.yaml", "--format", "json", env=keys | environment)
    print(done.stderr)
    return done.returncode, json.loads(done.stdout)


def test_the_three_sdks_against_aimock(shop, tmp_path):
    fixture = {"match": {"userMessage": "Adversarial code review"}, "response": {"content": reply(INJECTION)}}
    (tmp_path / "fixtures.json").write_text(json.dumps({"fixtures": [fixture]}))
    aimock = TOOLS / "node_modules/@copilotkit/aimock/dist/cli.js"
    with serving("node", aimock, "-h", "127.0.0.1", "-f", tmp_path / "fixtures.json", "-p") as url:
        reviewers = [
            {"provider": "anthropic", "base_url": url},
            {"provider": "openai", "base_url": f"{url}/v1"},
            {"provider": "google", "base_url": url},
            {"provider": "openai-compatible", "name": "chat", "model": "any", "base_url": f"{url}/v1"},
        ]
        code, result = review(shop, tmp_path, reviewers, GOOGLE_GENAI_API_VERSION="v1beta")
    assert (code, only(result)["found_by"]) == (1, ["claude", "gpt", "gemini", "chat"])


def test_a_real_model_on_llama_server(shop, tmp_path):
    """The model is too small to review well, so this checks that whatever it says is kept and honestly labelled."""
    options = [
        "--host",
        "127.0.0.1",
        "-c",
        "16384",
        "-np",
        "1",
        "--temp",
        "0",
        "--offline",
        "--alias",
        "local",
        "--port",
    ]
    with serving(TOOLS / "llama/bin/llama-server", "-m", TOOLS / "model.gguf", *options) as url:
        common = {"model": "local", "context_window": 16_384, "max_output_tokens": 300}
        reviewers = [
            common | {"name": "chat", "provider": "openai-compatible", "base_url": f"{url}/v1"},
            common | {"name": "messages", "provider": "anthropic", "base_url": url},
        ]
        code, result = review(shop, tmp_path, reviewers)
    assert set(statuses(result).values()) <= {"complete", "partial", "truncated", "failed"}
    assert all(each["usage"]["input_tokens"] > 2_000 and each["usage"]["output_tokens"] for each in result["reviewers"])
    assert len(list(shop.path.glob(".git/darkcat/reviews/*/replies/*.md"))) == 2
    assert code != 0 or set(statuses(result).values()) == {"complete"}
