"""The machine misbehaves: kills, full disks, closed streams, and two runs at once."""

import json
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.panel import NOTHING, only, reply, statuses
from tests.support.shop import INJECTION
from tests.support.terminal import CTRL_C, Terminal
from tests.support.workspace import DARKCAT

CRITICAL = reply(INJECTION | {"severity": "critical"})
HANGS = [{"reply": "Half a rep", "sleep": 100}]
# Every file reaches its place through os.replace, which raises the audit event os.rename.
KILLED_AT = """
import os, sys
name = sys.argv.pop(1)
sys.addaudithook(lambda event, args: event == "os.rename" and str(args[1]).endswith(name) and os.kill(os.getpid(), 9))
from darkcat.cli.main import main
main()
"""


def killed_before_writing(name, workspace, *arguments):
    done = subprocess.run([sys.executable, "-c", KILLED_AT, name, "review", *map(str, arguments)], cwd=workspace.path)
    assert done.returncode == -signal.SIGKILL


def started(workspace, panel, *arguments, until):
    command = [DARKCAT, "review", "--config", panel.config, "--format", "json", *arguments]
    process = subprocess.Popen(command, cwd=workspace.path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    while not until():
        assert process.poll() is None
        time.sleep(0.02)
    return process


@pytest.mark.parametrize("name", ["replies/a.md", "answer.json", "findings.json", "result.json"])
def test_a_reply_that_reached_the_disk_is_not_bought_again(shop, panel, name):
    killed_before_writing(name, shop, "--config", panel.configure(a=CRITICAL).config, "--no-cache")
    assert (shop.darkcat("review", "--resume", "latest").returncode, len(panel.prompts("a"))) == (1, 1)


def test_a_killed_resume_does_not_leave_the_earlier_pass_standing(shop, panel):
    assert panel.configure(a=NOTHING, b=NOTHING, c=[{"exit": 1}]).review(shop)[0] == 0
    panel.configure(a=NOTHING, b=NOTHING, c=CRITICAL)
    killed_before_writing("findings.json", shop, "--resume", "latest")
    assert shop.darkcat("check").returncode == 3
    assert (shop.darkcat("review", "--resume", "latest").returncode, len(panel.prompts("c"))) == (1, 1)


@pytest.mark.parametrize("name", ["calls", "change.diff", "run/snapshot.json"])
def test_a_kill_while_the_folder_changes_hands_loses_neither_run(shop, panel, tmp_path, name):
    run = tmp_path / "run"
    _, first = panel.configure(a=CRITICAL).review(shop, "--out", run)
    killed_before_writing(name, shop, "--config", panel.config, "--out", run)
    _, second = panel.review(shop, "--out", run)
    assert json.loads((run / "result.json").read_text()) == second
    assert shop.darkcat("review", "--resume", first["run"]).returncode == 1


def test_a_second_run_leaves_a_busy_folder_alone(shop, panel, tmp_path):
    gate = tmp_path / "gate"
    panel.configure(
        a=[{"python": f"while not pathlib.Path({str(gate)!r}).exists(): time.sleep(0.02)", "reply": CRITICAL}]
    )
    first = started(shop, panel, "--out", tmp_path / "run", until=lambda: panel.prompts("a"))
    second = shop.darkcat("review", "--config", panel.config, "--out", tmp_path / "run")
    gate.touch()
    first.communicate()
    assert (first.returncode, second.returncode, "Another darkcat" in second.stderr) == (1, 2, True)
    assert not (tmp_path / "run/earlier").exists()


def test_a_stopped_review_is_no_pass_even_with_a_quorum(shop, panel, tmp_path):
    run = tmp_path / "run"
    panel.configure(a=NOTHING, b=NOTHING, c=HANGS)
    process = started(shop, panel, "--out", run, until=lambda: len(list(run.glob("calls/*/*.answer.json"))) == 2)
    process.terminate()
    assert ("interrupted" in json.loads(process.communicate()[0])["summary"], process.returncode) == (True, 3)
    assert shop.darkcat("check").returncode == 3
    assert panel.configure(a=NOTHING, b=NOTHING, c=NOTHING).review(shop, "--resume", run)[0] == 0


def test_a_full_disk_names_the_file_and_the_run_resumes(shop, panel):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    panel.configure(a=[{"python": "rule['reply'] = 'Words. ' * 20_000 + rule['reply']", "reply": CRITICAL}])
    command = [DARKCAT, "review", "--config", panel.config]
    done = subprocess.run(command, cwd=shop.path, preexec_fn=limit, capture_output=True, text=True)
    assert (done.returncode, "call-001.json: File too large" in done.stderr) == (2, True), done.stderr
    assert (shop.darkcat("check").returncode, shop.darkcat("review", "--resume", "latest").returncode) == (3, 1)


def test_a_cache_that_cannot_be_used_costs_no_review(shop, panel):
    shop.write({".git/darkcat/cache": "not a folder"})
    assert only(panel.configure(a=CRITICAL).review(shop)[1])["state"] == "blocking"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(("redirect", "code"), [("2>/dev/full", 0), ("2>&-", 0), (">&-", 0), (">/dev/full", 2)])
def test_a_lost_log_leaves_the_verdict_alone_and_a_lost_result_is_an_error(shop, panel, redirect, code):
    command = ["sh", "-c", f'"$@" {redirect}', "sh", DARKCAT, "review", "--config", panel.configure(a=NOTHING).config]
    done = subprocess.run(command, cwd=shop.path, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr, "Run folder" in done.stdout) == (code, False, False)


def test_a_closed_input_is_an_empty_patch(shop, panel):
    command = ["sh", "-c", '"$@" <&-', "sh", DARKCAT, "review", "--patch", "-", "--config"]
    done = subprocess.run([*command, panel.configure(a=NOTHING).config], cwd=shop.path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.startswith("darkcat: The patch is empty.")) == (2, True)


def test_ctrl_c_while_darkcat_loads_is_quiet(shop, tmp_path):
    (tmp_path / "typer.py").write_text("raise KeyboardInterrupt\n")
    done = shop.darkcat("review", env={"PYTHONPATH": str(tmp_path)})
    assert (done.returncode, done.stderr) == (130, "")


def test_reviewers_that_hang_or_never_stop_are_cut_off(shop, panel):
    endless = [{"python": "while True: sys.stdout.write('word ' * 9999)"}]
    code, result = panel.configure({"b": {"timeout": 0.5, "retries": 0}}, a=NOTHING, b=HANGS, c=endless).review(shop)
    assert (code, statuses(result)) == (3, {"a": "complete", "b": "timeout", "c": "truncated"})


def test_live_progress_and_ctrl_c_in_a_narrow_ascii_terminal(shop, panel):
    panel.configure(a=reply(INJECTION), b=HANGS)
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    terminal = Terminal(shop, "review", "--config", str(panel.config), size=(90, 30), env=ascii_only)
    terminal.see("b: 10 characters")
    terminal.see("a: 1 finding")
    assert terminal.leave(CTRL_C) == 3
    assert ("INCONCLUSIVE" in terminal.text, "characters" in terminal.text) == (True, False)
    assert not terminal.screen.cursor.hidden
