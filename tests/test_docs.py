"""The examples in the README and the docs, run as written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml
from markdown_it import MarkdownIt

import darkcat
from darkcat.cli.app import build_app
from darkcat.demo import EXAMPLE
from darkcat.findings.parse.reader import read_review
from darkcat.redteam.cases.model import parse_case
from darkcat.reviewers.config import load_config
from darkcat.snapshot.model import Policy
from darkcat.yaml_settings import parse_settings
from tests.support.panel import reply
from tests.support.shop import INJECTION, INJECTION_REWORDED, NO_USER
from tests.support.workspace import DARKCAT, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language, page="*"):
    tokens = (token for path in PAGES if path.match(page) for token in MarkdownIt().parse(path.read_text("utf-8")))
    found = [token.content for token in tokens if token.type == "fence" and token.info == language]
    assert found
    return found


def commands(page="*"):
    lines = (line for block in blocks("sh", page) for line in block.splitlines())
    words = (shlex.split(re.split(r" [>|] ", line)[0], comments=True) for line in lines)
    return [each[1:] for each in words if each and Path(each[0]).name == "darkcat"]


@pytest.fixture
def user(shop, panel):
    """The shop, for a user whose own config holds a panel."""
    panel.configure(a=reply(INJECTION), b=reply(INJECTION_REWORDED, NO_USER))
    config = Path.home() / ".config/darkcat/config.yaml"
    config.parent.mkdir(parents=True)
    config.write_text(panel.config.read_text())
    return shop


@pytest.mark.parametrize("words", commands(), ids=" ".join)
def test_every_command_is_one_that_darkcat_takes(words):
    command, rest = typer.main.get_command(build_app(words)), [word for word in words if word != "[RUN]"]
    while hasattr(command, "commands"):
        command, rest = command.commands[rest[0]], rest[1:]
    assert command.make_context("darkcat", rest).command is command


@pytest.mark.parametrize(
    "page", ["README.md", "guide.md", "review.md", "memory.md", "reports.md", "metrics.md", "stats.md"]
)
def test_the_commands_run(user, page):
    run = user.darkcat("review").stderr.split("Run folder: ")[1].splitlines()[0]
    replies = dict(zip(("claude.md", "gpt.md", "gemini.md"), sorted((EXAMPLE / "replies").iterdir()), strict=True))
    if page == "metrics.md":
        for folder in ("", "replies/", "round-2/"):
            user.write({folder + name: path.read_bytes() for name, path in replies.items()})
    for words in commands(page):
        typed = [run if word == "RUN" else str(user.path) if word.startswith("~/") else word for word in words]
        # The queue needs a terminal and `doctor` a model, which their own tests give them.
        if typed not in (["adjudicate"], ["doctor"]):
            done = user.darkcat(*typed)
            assert done.returncode in ((0, 1, 3) if typed[0] in ("review", "check") else (0,)), done.stderr
            assert done.stdout


def test_the_demo_fails_its_change_says_that_it_is_recorded_and_exits_0(folder):
    done = folder.darkcat("demo")
    assert (done.returncode, done.stdout.startswith("FAIL: 4 blocking findings")) == (0, True)
    assert "recorded" in done.stdout
    assert not list(folder.path.iterdir())


def test_the_python_example(user):
    (example,) = blocks("python", "python.md")
    done = subprocess.run([sys.executable, "-c", example], cwd=user.path, capture_output=True, text=True, check=True)
    lines = done.stdout.splitlines()
    assert (lines[0][:4], lines[1][:24], lines[-1]) == ("fail", "blocking high shop.py:10", "pass")


def test_python_triangulates_a_folder_and_refuses_no_files():
    assert len(darkcat.triangulate_files(EXAMPLE / "replies").reviews) == 3
    with pytest.raises(darkcat.DarkcatError, match="one or more"):
        darkcat.triangulate_files()


def test_the_settings_examples(tmp_path):
    configs = [block for block in blocks("yaml") if block.startswith(("reviewers:", "targets:"))]
    for text in configs:
        (tmp_path / "config.yaml").write_text(text)
        config = load_config(tmp_path / "config.yaml")
        assert len(config.reviewers + config.targets) == len(*yaml.safe_load(text).values())
    (policy,) = blocks("yaml", "policy.md")
    assert (len(configs), parse_settings(policy.encode(), Policy, "policy.md").fail_on) == (2, "medium")


def test_the_review_and_case_examples():
    review = read_review(blocks("yaml", "review-format.md")[0])
    assert (len(review.findings), review.problems) == (1, ())
    assert all(parse_case(line, "redteam.md").id for line in blocks("json", "redteam-cases.md")[0].splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    inlines = (child for token in MarkdownIt().parse(page.read_text("utf-8")) for child in token.children or ())
    for target in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inlines)):
        name, _, anchor = target.partition("#")
        path = page.parent / (name or page.name)
        assert "://" in target or path.exists(), target
        if anchor and "://" not in target:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings], target


def test_shell_completion(folder):
    asked = {"_DARKCAT_COMPLETE": "complete_bash", "COMP_WORDS": "darkcat review --wo", "COMP_CWORD": "2"}
    assert subprocess.run([DARKCAT], env=asked, capture_output=True, text=True).stdout.split() == ["--worktree"]
