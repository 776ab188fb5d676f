from darkcat.triangulate.confidence import confidences
from darkcat.triangulate.matching import match
from darkcat.triangulate.model import Group, Member
from tests.support.findings_for_matching import finding, review

LEAK = finding("Connection is never released", "The pool runs dry when fetch_rows raises.")
OTHERS = [finding(title, file=f"{title}.py") for title in ("first", "second", "third")]


def confidence(*reviews, title=LEAK.title):
    groups = match(reviews).groups
    by_title = {
        m.finding.title: c for g, c in zip(groups, confidences(reviews, groups), strict=True) for m in g.members
    }
    return by_title[title]


def test_agreement_gives_about_the_measured_rates():
    raised = review(OTHERS[0], LEAK, *OTHERS[1:])
    one, two, three = (confidence(*[raised] * count, *[review()] * (3 - count)) for count in (1, 2, 3))
    assert 0.05 < one < 0.2 < 0.3 < two < 0.55 < three < 0.85


def test_agreement_inside_one_family_counts_for_less():
    def panel(*families):
        return [review(LEAK, family=family) for family in families] + [review()] * (3 - len(families))

    assert confidence(*panel("a")) < confidence(*panel("a", "a")) < confidence(*panel("a", "b"))
    assert confidence(*panel("a", "a", "a")) < confidence(*panel("a", "b")) == confidence(*panel("", ""))


def test_an_unanchored_finding_ranks_lower():
    placed, unchecked, lost = (confidence(review(finding(LEAK.title, anchored=each))) for each in (True, None, False))
    assert placed == unchecked > lost


def test_a_reviewers_first_finding_outranks_its_last():
    assert confidence(review(LEAK, *OTHERS)) > confidence(review(*OTHERS, LEAK))


def test_the_silence_of_more_reviewers_counts_for_more():
    assert confidence(review(LEAK)) > confidence(review(LEAK), review(), review())


def test_a_related_finding_from_another_reviewer_lends_support():
    related = finding(
        "Requests queue up at peak hours", "With ten workers, a pool of two connections is too few.", line="25"
    )
    assert len(match([review(LEAK), review(related)]).groups) == 2
    assert confidence(review(LEAK), review(related)) > confidence(review(LEAK), review(OTHERS[0]))


def test_a_persons_merge_within_one_review_is_still_one_vote():
    reviews = [review(LEAK, OTHERS[0]), review(), review()]
    merged = Group((Member(0, 0, LEAK), Member(0, 1, OTHERS[0])))
    assert confidences(reviews, [merged])[0] <= confidence(*reviews)


def test_confidence_is_never_certain():
    assert 0 < confidence(review(LEAK), *[review()] * 19) < confidence(*[review(LEAK)] * 20) < 1
    assert confidences([], []) == []
