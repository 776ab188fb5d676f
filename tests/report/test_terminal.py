import re
import subprocess
import sys

import pytest
from rich.cells import cell_len

from darkcat.report.formats import render
from darkcat.report.terminal import terminal
from darkcat.result import FileOutcome, Ruling
from tests.report.rendered import LOG_COMMAND
from tests.support.results import BASE, HEAD, defect, inconclusive, many_defects, result, saturated, second_round
from tests.support.workspace import ROOT

COLOUR = re.compile(r"\x1b\[[\d;]+m")


def flat(run, /, **options):
    return " ".join(terminal(run, **options).split())


def test_the_most_urgent_comes_first():
    run = second_round()
    expected = (
        "FAIL: 1 blocking finding", "CRITICAL Refund exceeds the charge shop/refunds.py:12",
        f"found by claude, gpt, gemini; repeated; id {run.findings[0].id}", "Why: `refund()` never", "Fix: Reject",
        "Agreed, not blocking (1)", "Lone findings (1)", "Rejected as false by Tester on 2027-01-01: The caller holds",
        "Currency is ignored", "claude complete 2 findings cost 0.04 USD 12.5 s", "lock file: uv.lock",
        f"Base main {BASE[:10]}, head feature {HEAD[:10]}", "4 files: 3 reviewed, 1 skipped",
        "Round 2: cost 0.12 USD; 0.31 USD", "3 new, 1 repeated, 1 fixed",
        "Convergence 2 of 4 findings (50%) raised by two or more, 1 by all 3",
        "Marginal value claude 0.8, gpt 1.8, gemini 1.3", "the same on 2 of 2", "The change edits .darkcat.yaml.",
        f"darkcat adjudicate {run.run}",
    )  # fmt: skip
    positions = [flat(run).index(text) for text in expected]
    assert positions == sorted(positions)


def test_a_run_below_quorum_names_each_failure_and_shows_no_convergence():
    run = inconclusive(defect(found_by=["claude"]))
    text = flat(run)
    assert text.startswith("INCONCLUSIVE: 1 of 3 answered")
    assert "Refund exceeds the charge" in text
    assert "gpt failed no review cost unknown 12.5 s 401: the key was refused" in text
    assert "cost at least 0.04 USD" in text
    assert f"darkcat review --resume {run.run}" in text
    assert "Convergence" not in text


@pytest.mark.parametrize("width", [24, 40, 60, 80, 110])
def test_only_commands_may_be_wider_than_the_terminal(width):
    wide = result(defect("金額が二重に返金される" * 12, description="🙂 " * 90, recommendation="x" * 200))
    for run in (second_round(), inconclusive(), wide):
        lines = [line for line in terminal(run, width=width).splitlines() if not line.startswith("    darkcat ")]
        assert max(map(cell_len, lines)) <= width


def test_wrapping_loses_nothing():
    run = result(defect("金額 " + "返金" * 40 + " e\u0301" * 9))
    assert run.findings[0].title.replace(" ", "") in flat(run, width=31).replace(" ", "")


def test_its_own_words_are_ascii():
    assert terminal(second_round(), colour=True).isascii()


def test_colour_changes_nothing_else():
    coloured = terminal(saturated(), colour=True)
    assert COLOUR.search(coloured)
    assert COLOUR.sub("", coloured) == terminal(saturated())


@pytest.mark.parametrize("text", ["a ::error::x " * 12, "::" * 60, "##[group]##vso[x] " * 9, "x\r::error::y\x85::z::"])
def test_no_width_wraps_text_into_a_workflow_command(text):
    run = saturated(text)
    for width in range(20, 90):
        assert not LOG_COMMAND.search(terminal(run, width=width))


def test_escapes_and_markup_are_shown_as_text():
    text = flat(result(defect("\x1b]0;title\x07 [bold]x[/] \u202e\x9b", file="a\x1b[2J.py")))
    assert "<U+001B>]0;title<U+0007> [bold]x[/] <U+202E><U+009B> a<U+001B>[2J.py:12" in text


def test_long_lists_are_cut_but_never_what_blocks_or_went_unreviewed():
    files = tuple(FileOutcome(path=f"big_{n}.py", status="unreviewed", reason="too large") for n in range(60))
    run = result(*many_defects(300), files=files)
    text = flat(run)
    assert all(finding.id in text for finding in run.findings if finding.state == "blocking")
    assert all(file.path in text for file in files)
    assert f"and {sum(finding.state == 'waiting' for finding in run.findings) - 25} more" in text
    assert text.endswith(f"FAIL: {run.summary}")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"anchored": False}, "unanchored"),
        ({"one_family": True}, "found by claude, gpt (one family)"),
        ({"side": "old"}, "in deleted code"),
        ({"file": "", "line": None}, "no file"),
        ({"found_by": (), "source": "darkcat"}, "found by darkcat"),
        ({"examined": "refuted"}, "refuted in cross-examination"),
        ({"found_by": ["gpt"], "state": "blocking", "why": "a lone critical"}, "Blocks: a lone critical"),
        ({"ruling": Ruling(verdict="false", by="A", at="", standing="arrived with the change")}, "does not count"),
    ],
)
def test_what_bears_on_trust_is_said(fields, expected):
    assert expected in flat(result(defect(**fields)))


def test_commands_name_the_folder_of_a_run_stored_elsewhere():
    assert "darkcat adjudicate 'my runs/a'" in flat(second_round(), run="my runs/a")


def test_a_run_that_was_not_kept_gets_no_commands():
    assert "darkcat adjudicate" not in flat(second_round(), run=None)


@pytest.mark.parametrize(
    ("variables", "coloured"),
    [({}, False), ({"FORCE_COLOR": "1"}, True), ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, False)],
)
def test_a_pipe_has_no_colour_unless_asked(monkeypatch, capsys, variables, coloured):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert ("\x1b" in render(second_round(), "terminal")) == coloured


def test_it_imports_no_heavy_library():
    script = (
        "import sys; from darkcat.report.formats import render; from tests.support.results import second_round;"
        "render(second_round(), 'terminal'); print({'rich', 'jinja2', 'markdown_it'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).strip() == "set()"
