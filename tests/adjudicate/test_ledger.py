import json
import subprocess
import sys

import pytest

import darkcat
from tests.support.decisions import decide, raised_by_two
from tests.support.panel import only
from tests.support.shop import INJECTION, NO_USER
from tests.support.workspace import Workspace

LEDGER = ".darkcat/decisions.jsonl"
WRITER = """
import darkcat, sys
session = darkcat.open_run()
for number in range(int(sys.argv[1])):
    session.decide(session.result.findings[0].id, "disputed", f"note {number}")
    print(flush=True)
"""


def writer(workspace, decisions):
    return subprocess.Popen([sys.executable, "-c", WRITER, str(decisions)], cwd=workspace.path, stdout=subprocess.PIPE)


def lines(workspace):
    return [json.loads(line) for line in (workspace.path / LEDGER).read_text().splitlines()]


def test_a_line_says_who_when_and_which_version(shop, panel):
    shop.git("config", "user.name", "Tester")
    raised_by_two(panel, shop, INJECTION)
    decide(shop, INJECTION, "false", "Only constants reach it.")
    (line,) = lines(shop)
    assert (line["version"], line["verdict"], line["reason"]) == (1, "false", "Only constants reach it.")
    assert "Tester" in line["by"]
    assert line["at"].endswith("+00:00")


def test_a_decision_that_arrives_with_the_change_is_shown_and_counts_only_once_merged(shop, panel, tmp_path):
    raised_by_two(panel, shop, INJECTION)
    decide(shop, INJECTION, "false")
    shop.commit({}, "Record the decision")
    assert raised_by_two(panel, shop, INJECTION)[0] == 0
    assert ".darkcat" not in panel.prompts("a")[0]

    shop.git("clone", "-q", ".", tmp_path / "ci")
    ci = Workspace(tmp_path / "ci")
    ci.git("branch", "main", "origin/main")
    code, result = raised_by_two(panel, ci, INJECTION, flags=["--base", "main"])
    assert (code, only(result)["decision"], only(result)["ruling"]["standing"]) == (1, None, "arrived with the change")
    assert raised_by_two(panel, ci, INJECTION, flags=["--base", "main", "--trust-head"])[0] == 0

    ci.git("checkout", "-q", "main")
    ci.commit({LEDGER: (shop.path / LEDGER).read_bytes().replace(b"\n", b"\r\n")})
    assert raised_by_two(panel, ci, INJECTION, flags=["feature", "--base", "main"])[0] == 0


def test_editing_a_line_does_not_make_it_this_clones_own(shop, panel):
    raised_by_two(panel, shop, INJECTION)
    decide(shop, INJECTION, "confirmed")
    shop.write({LEDGER: (shop.path / LEDGER).read_text().replace('"confirmed"', '"false"')})
    assert darkcat.load_run(cwd=shop.path).verdict == "fail"


def test_half_a_line_is_named_and_costs_no_other_decision(shop, panel):
    raised_by_two(panel, shop, INJECTION, NO_USER)
    decide(shop, INJECTION, "false")
    with (shop.path / LEDGER).open("ab") as file:
        file.write(b'{"version":1,"id":"\xc3')
    decide(shop, NO_USER, "false")
    shop.commit({})
    (shop.path / ".git/darkcat/decisions.jsonl").unlink()
    code, result = raised_by_two(panel, shop, INJECTION, NO_USER, flags=["--trust-head"])
    assert code == 0
    assert any(f"{LEDGER}:2:" in warning for warning in result["warnings"])


def test_two_writers_at_once_lose_nothing(shop, panel):
    raised_by_two(panel, shop, INJECTION)
    for process in [writer(shop, 15), writer(shop, 15)]:
        process.communicate()
    assert len({line["id"] for line in lines(shop)}) == 30


def test_a_killed_writer_leaves_its_acknowledged_decisions_and_no_lock(shop, panel):
    raised_by_two(panel, shop, INJECTION)
    process = writer(shop, 100_000)
    process.stdout.read(5)
    process.kill()
    process.communicate()
    decide(shop, INJECTION, "false")
    assert (shop.path / LEDGER).read_text().count('"disputed"') >= 5
    assert darkcat.load_run(cwd=shop.path).verdict == "pass"


def test_git_merges_two_branches_decisions_without_a_conflict(shop, panel):
    raised_by_two(panel, shop, INJECTION, NO_USER)
    for branch, finding in (("one", INJECTION), ("two", NO_USER)):
        shop.git("checkout", "-q", "-b", branch, "feature")
        decide(shop, finding, "false")
        shop.commit({})
    shop.git("merge", "-q", "one", "-m", "Merge")
    assert len(lines(shop)) == 2


def test_the_change_cannot_redirect_the_ledger(shop, panel, tmp_path):
    raised_by_two(panel, shop, INJECTION)
    (tmp_path / "elsewhere").mkdir()
    (shop.path / ".darkcat").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(darkcat.DarkcatError, match="symbolic link"):
        decide(shop, INJECTION, "false")
    assert not list((tmp_path / "elsewhere").iterdir())


def test_a_line_with_no_wording_is_damaged_and_stops_nothing(shop, panel):
    raised_by_two(panel, shop, INJECTION)
    decide(shop, INJECTION, "false")
    (line,) = lines(shop)
    (shop.path / ".git" / LEDGER[1:]).unlink()
    shop.write({LEDGER: json.dumps(line | {"subject": line["subject"] | {"wordings": []}})})
    result = darkcat.load_run(cwd=shop.path)
    assert (result.verdict, f"{LEDGER}:1: this damaged line" in result.warnings[-1]) == ("fail", True)


def test_the_change_cannot_tie_one_defects_dismissal_to_anothers_confirmation(shop, panel):
    raised_by_two(panel, shop, INJECTION, NO_USER)
    confirmed = decide(shop, INJECTION, "confirmed")
    own = (shop.path / ".git" / LEDGER[1:]).read_bytes()
    decide(shop, NO_USER, "disputed")
    shop.write({LEDGER: json.dumps(lines(shop)[1] | {"defect": confirmed.defect}), f".git/{LEDGER[1:]}": own})
    decide(shop, NO_USER, "false")
    assert [each.decision for each in darkcat.load_run(cwd=shop.path).findings] == ["confirmed", "false"]


def test_other_line_ends_and_numbers_as_text(shop, panel):
    raised_by_two(panel, shop, INJECTION, NO_USER)
    for finding in (INJECTION, NO_USER):
        decide(shop, finding, "false")
    shop.write({f".git/{LEDGER[1:]}": "\r".join(json.dumps(line | {"version": "1"}) for line in lines(shop))})
    assert darkcat.load_run(cwd=shop.path).verdict == "pass"
