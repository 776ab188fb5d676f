import pytest

from darkcat.report.markdown import finding_comment, markdown
from tests.report.rendered import assert_inert, on_github
from tests.report.test_escape import awkward_texts
from tests.support.results import defect, inconclusive, many_defects, result, saturated, second_round

OWN_TAGS = {"h2", "h3", "h4", "p", "strong", "code", "pre", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}


def test_it_holds_the_whole_result():
    shown = on_github(markdown(second_round())).text
    expected = (
        "darkcat: FAIL", "Critical: Refund exceeds the charge", "shop/refunds.py:12", "found by claude, gpt, gemini",
        "charge.refunded += amount", "Fix: Reject an amount", "Retry log omits", "Rounding drops a cent",
        "The caller holds the lock.", "The change edits .darkcat.yaml.", "uv.lock: lock file", "Currency is ignored",
        "Convergence: 2 of 4",
    )  # fmt: skip
    positions = [shown.index(text) for text in expected]
    assert positions == sorted(positions)


def test_untrusted_text_changes_nothing_but_text():
    frame = ("h2", "h3", "h4", "li", "tr", "td")
    plain = on_github(markdown(saturated("plain"))).tags
    for text in awkward_texts(200):
        run = saturated(text)
        tags = assert_inert(markdown(run), OWN_TAGS).tags
        assert [tags[tag] for tag in frame] == [plain[tag] for tag in frame], text
        assert_inert(finding_comment(run.findings[0]), {"p", "strong", "code", "pre"})


def test_a_failed_reviewer_shows_its_cause_and_no_count():
    assert "| failed: 401: the key was refused. Check OPENAI_API_KEY. | no review | unknown |" in markdown(
        inconclusive()
    )


@pytest.mark.parametrize("limit", [150, 700, 5000, 65536])
def test_a_shortened_report_fits_and_says_so(limit):
    text = markdown(result(*many_defects(200)), max_chars=limit)
    assert limit - 300 < len(text) <= limit
    assert text.startswith("## darkcat: FAIL")
    assert "Shortened to fit" in text.splitlines()[-1]
    assert_inert(text, OWN_TAGS | {"em"})


def test_what_blocks_is_the_last_to_go():
    run = result(*many_defects(200))
    text = markdown(run, max_chars=20000)
    assert all(finding.id in text for finding in run.findings if finding.state == "blocking")
    assert not all(finding.id in text for finding in run.findings if finding.state == "waiting")
    assert "| gemini |" in text


def test_one_huge_finding_does_not_push_out_the_others():
    text = markdown(result(defect("Huge", description="word " * 50000), defect("Small")), max_chars=3000)
    assert "High: Huge" in text
    assert "High: Small" in text
    assert "two refunds pay out twice" in text


def test_a_report_that_just_fits_is_whole():
    whole = markdown(second_round())
    assert markdown(second_round(), max_chars=len(whole)) == whole


@pytest.mark.parametrize("unit", ["&", "`a` ", "\n```\n\n", "<"])
def test_an_inline_comment_fits_githubs_limit(unit):
    huge = unit * 20000
    assert len(finding_comment(defect(huge, description=huge, recommendation=huge))) < 65536
