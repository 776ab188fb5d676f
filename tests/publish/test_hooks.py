"""The pre-commit hooks, through the real pre-commit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import shop
from tests.support.ci_jobs import installer_settings
from tests.support.panel import Panel, reply
from tests.support.workspace import DARKCAT, ROOT, Workspace

HOOKS = ROOT / ".pre-commit-hooks.yaml"


def pre_commit(repo, *arguments, **variables):
    command = [sys.executable, "-m", "pre_commit", *arguments]
    return subprocess.run(command, cwd=repo.path, env=os.environ | variables, capture_output=True, text=True)


@pytest.fixture
def panel(repo, tmp_path, monkeypatch):
    repo.commit({"shop.py": shop.BEFORE})
    repo.write({"shop.py": shop.AFTER})
    repo.git("add", "shop.py")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return Panel(tmp_path / "config/darkcat")


def test_the_manifest_is_valid(repo):
    assert pre_commit(repo, "validate-manifest", HOOKS).returncode == 0


def test_the_hooks_gate_what_is_staged(repo, panel, tmp_path):
    hooks = [hook | {"language": "system"} for hook in yaml.safe_load(HOOKS.read_text())]
    config = tmp_path / "hooks.yaml"
    config.write_text(yaml.safe_dump({"repos": [{"repo": "local", "hooks": hooks}]}))
    path = os.pathsep.join([str(Path(DARKCAT).parent), os.environ["PATH"]])

    def passes(hook):
        done = pre_commit(repo, "run", "--config", config, hook, PATH=path)
        assert "exit code: 2" not in done.stdout, done.stdout
        return done.returncode == 0

    panel.seat(a=reply(shop.INJECTION), b=reply(shop.INJECTION))
    assert [passes("darkcat-check"), passes("darkcat-review"), passes("darkcat-check")] == [False, False, False]
    repo.write({"shop.py": shop.BEFORE + "\nLIMIT = 10\n"})
    repo.git("add", "shop.py")
    panel.seat(a=reply(), b=reply())
    assert [passes("darkcat-check"), passes("darkcat-review"), passes("darkcat-check")] == [False, True, True]


@pytest.mark.live
def test_pre_commit_installs_the_hooks(repo, panel, tmp_path):
    source = Workspace(tmp_path / "source")
    for name in ("darkcat", "attacks", "instructions", "reviews", "taxonomies"):
        shutil.copytree(ROOT / name, source.path / name, ignore=shutil.ignore_patterns("__pycache__"))
    source.git("init", "-q")
    source.commit({name: (ROOT / name).read_bytes() for name in ("pyproject.toml", "README.md", HOOKS.name)})
    panel.seat(a=reply(), b=reply())
    done = pre_commit(repo, "try-repo", source.path, **installer_settings())
    outcomes = [line.rsplit(".", 1)[1] for line in done.stdout.splitlines() if line.endswith((".Passed", ".Failed"))]
    assert outcomes == ["Failed", "Passed"], done.stdout + done.stderr
    assert "exit code: 3" in done.stdout
    assert repo.darkcat("check", "--staged").returncode == 0
