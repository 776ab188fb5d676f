import pytest

from tests.support.panel import NOTHING, only, reply
from tests.support.shop import INJECTION, NO_USER

HEADING = "# Cross-examination"


def examiner(answer, quote=INJECTION["evidence"]):
    python = f"""
import re
verdicts = [dict(claim=key, answer={answer!r}, reason="Traced.", quote={quote!r})
            for key in re.findall(r"(?m)^claim: (\\w+)$", prompt)]
rule["reply"] = "```json\\n" + json.dumps(dict(verdicts=verdicts)) + "\\n```"
"""
    return [{"when": HEADING, "python": python}, {"reply": NOTHING}]


def test_an_upheld_finding_blocks_without_counting_as_agreement_or_a_decision(shop, panel):
    panel.seat(whistler=reply(INJECTION, NO_USER), b=examiner("upheld"), c=examiner("unsure"))
    code, result = panel.review(shop, "--cross-examine")
    finding = result["findings"][0]
    assert (code, finding["examined"], finding["found_by"], finding["decision"]) == (1, "upheld", ["whistler"], None)
    assert result["metrics"]["convergence_rate"]["single_model"] == 2
    assert [len(panel.prompts(name)) for name in ("whistler", "b", "c")] == [1, 2, 2]
    assert "whistler" not in panel.prompts("b")[1]
    assert not (shop.path / ".darkcat").exists()


@pytest.mark.parametrize(
    ("second", "third", "outcome"),
    [
        (examiner("upheld", "not_in_the_code()"), examiner("upheld", ""), "unsure"),
        (examiner("upheld"), examiner("refuted"), "unsure"),
        (examiner("Refuted"), examiner("unsure"), "refuted"),
    ],
)
def test_anything_less_leaves_it_in_the_queue(shop, panel, second, third, outcome):
    code, result = panel.seat(a=reply(INJECTION), b=second, c=third).review(shop, "--cross-examine")
    assert (code, only(result)["examined"], only(result)["state"]) == (0, outcome, "waiting")


def test_a_refuted_finding_sinks_below_a_milder_one(shop, panel):
    refuter = [examiner("refuted")[0], {"reply": reply(NO_USER | {"severity": "low"})}]
    _, result = panel.seat(a=[examiner("unsure")[0], {"reply": reply(INJECTION)}], b=refuter).review(
        shop, "--cross-examine"
    )
    assert [finding["examined"] for finding in result["findings"]] == ["unsure", "refuted"]


def test_its_own_family_is_not_asked(shop, panel):
    panel.seat({"b": {"family": "family-a"}}, a=reply(INJECTION), b=examiner("upheld"), c=examiner("unsure"))
    assert (panel.review(shop, "--cross-examine")[0], len(panel.prompts("b"))) == (0, 1)


def test_a_failed_examination_is_inconclusive_until_it_is_resumed(shop, panel):
    code, result = panel.seat(a=reply(INJECTION), b=NOTHING).review(shop, "--cross-examine")
    assert (code, "1 finding not cross-examined" in result["summary"]) == (3, True)
    panel.seat(a=NOTHING, b=examiner("upheld"))
    assert shop.darkcat("review", "--resume", result["run"]).returncode == 1
    assert [len(panel.prompts(name)) for name in "ab"] == [0, 1]


def test_a_panel_of_one_family_is_told_that_nothing_was_examined(shop, panel):
    panel.seat({"b": {"family": "family-a"}}, a=reply(INJECTION), b=examiner("upheld"))
    assert "two families" in panel.review(shop, "--cross-examine")[1]["warnings"][0]
