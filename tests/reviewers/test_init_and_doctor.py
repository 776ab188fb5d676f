import json
import os
import re

from darkcat.reviewers.config import default_path, load_config
from tests.support.model_server import Reply
from tests.support.reviewers import KEY, script

NO_FINDINGS = "```yaml\nfindings: []\n```\n"


def test_init_adds_what_has_a_key_and_only_suggests_a_cli(folder, tmp_path):
    script(tmp_path, "open(sys.argv[0] + '.ran', 'w')", name="claude")
    done = folder.darkcat("init", env={"OPENAI_API_KEY": KEY, "OPENROUTER_API_KEY": KEY, "PATH": str(tmp_path)})
    assert done.returncode == 0
    assert [reviewer.name for reviewer in load_config(None).reviewers] == ["gpt"]
    assert "suggested  claude-cli" in done.stdout
    assert KEY not in default_path().read_text() + done.stdout
    assert not (tmp_path / "claude.ran").exists()
    default_path().write_text(default_path().read_text().replace("# - ", "- "))
    names = [reviewer.name for reviewer in load_config(None).reviewers]
    assert names == ["gpt", "claude-cli", "openrouter", "claude", "gemini", "local", "mine"]


def test_init_overwrites_only_when_forced(folder):
    folder.write({"mine.yaml": "# precious"})
    refused = folder.darkcat("init", "--config", "mine.yaml")
    assert (refused.returncode, (folder.path / "mine.yaml").read_text()) == (2, "# precious")
    assert "--force" in refused.stderr
    forced = folder.darkcat("init", "--config", "mine.yaml", "--force")
    assert "no reviewer yet" in forced.stdout
    assert load_config(folder.path / "mine.yaml").reviewers == ()


def test_doctor_passes_a_working_panel_with_one_call_each(folder, server):
    server.default = NO_FINDINGS
    done = folder.darkcat("doctor", env=server.environment())
    assert done.returncode == 0, done.stdout
    assert "3 of 3 reviewers ready, from 3 families." in done.stdout
    assert sorted(request.protocol for request in server.requests) == ["gemini", "messages", "responses"]


def test_doctor_says_how_to_mend_each_fault(folder, server, tmp_path):
    server.default = lambda request: Reply(status=404) if request.model == "absent" else NO_FINDINGS
    script(tmp_path, "print('\\x1b[35mGemini\\x1b[0m\\nAll good!')", name="gemini")
    reviewers = {
        "good": ({"provider": "ollama", "model": "qwen", "base_url": server.url}, "Answered"),
        "no-model": ({"provider": "ollama", "model": "absent", "base_url": server.url}, "ollama pull absent"),
        "cramped": ({"provider": "ollama", "model": "qwen", "base_url": server.url, "context_window": 2048}, "no room"),
        "no-key": ({"provider": "openai", "base_url": server.url}, "OPENAI_API_KEY is not set"),
        "banner": ({"provider": "gemini-cli"}, "where its JSON result was expected"),
        "absent": ({"provider": "codex-cli", "command": ["./codex"]}, "was not found"),
        "echo": ({"provider": "command", "command": ["cat"]}, "cannot be read"),
    }
    entries = [{"name": name, **settings} for name, (settings, _) in reviewers.items()]
    folder.write({"config.yaml": json.dumps({"reviewers": entries})})
    path = os.pathsep.join([str(tmp_path), os.environ["PATH"]])
    done = folder.darkcat("doctor", "--config", "config.yaml", env={"PATH": path})
    reports = dict(re.findall(r"^(?:ok  |FAIL)  ([\w-]+):.*\n((?: .*\n)+)", done.stdout, re.MULTILINE))
    assert [name for name, (_, words) in reviewers.items() if words not in reports[name]] == []
    assert (done.returncode, done.stdout.count("FAIL"), "\x1b" in done.stdout) == (2, 6, False)


def test_doctor_with_no_reviewer_says_what_to_set(folder):
    done = folder.darkcat("doctor")
    assert done.returncode == 2
    assert "ANTHROPIC_API_KEY" in done.stderr
