import json
import random
from itertools import permutations
from statistics import fmean

import krippendorff
import pytest

from darkcat.findings.model import Finding, Review, Severity
from darkcat.triangulate.metrics import compute_metrics
from darkcat.triangulate.model import Group, Matching, Member

LEVELS = list(Severity)


def measure(rows, count, decisions=None):
    """Each row is a defect: the severity rank that each review gave it, or 0."""
    findings = [[] for _ in range(count)]
    groups = []
    for number, row in enumerate(rows):
        members = []
        for review, rank in enumerate(row):
            if rank:
                findings[review].append(Finding(title=f"D{number}", severity=LEVELS[rank - 1]))
                members.append(Member(review, len(findings[review]) - 1, findings[review][-1]))
        groups.append(Group(tuple(members), 0.6 + number / 10 if len(members) > 1 else None))
    reviews = [Review(model=f"m{index + 1}", findings=tuple(own)) for index, own in enumerate(findings)]
    return compute_metrics(reviews, Matching(tuple(groups), 0.6), decisions)


def random_rows(seed, count):
    rng = random.Random(seed)
    return [row for _ in range(25) if any(row := [rng.choice([0, 0, 0, 1, 2, 3, 4]) for _ in range(count)])]


WORKED = [(4, 3, 3), (2, 2, 0), (1, 0, 0), (0, 0, 3)]


def test_worked_example():
    metrics = measure(WORKED, 3)
    assert metrics["finding_count"]["R1"] == {"model": "m1", "total": 3, "unique": 1, "shared_2": 1, "shared_3": 1}
    assert metrics["convergence_rate"] == {
        "total_unique_findings": 4, "n_reviews": 3, "converged_all": 1, "converged_2": 1, "single_model": 2,
        "rate_all": 0.25, "rate_2plus": 0.5, "rate_single": 0.5, "by_group_size": {"1": 2, "2": 1, "3": 1},
    }  # fmt: skip
    marginal = metrics["marginal_value"]
    assert [step["new_unique"] for step in marginal["dispatch_order"]["cumulative"]] == [3, 0, 1]
    assert [own["mean_new_unique"] for own in marginal["model_means"].values()] == [1.8333, 0.8333, 1.3333]
    assert metrics["severity_distribution"]["R3"] == {"model": "m3", "critical": 0, "high": 2, "medium": 0, "low": 0}
    assert metrics["watchdog_distribution"]["R2"] == {"model": "m2", "categories": {"none": 2}}
    assert metrics["severity_calibration"][0] == {
        "finding": "D0", "match_confidence": 0.6, "severity_R1": "critical", "severity_R2": "high",
        "severity_R3": "high", "agreement": False, "max_delta": 1,
    }  # fmt: skip
    assert [own["mean_bias"] for own in metrics["severity_agreement"]["per_model"].values()] == [0.5, -0.25, -0.5]
    assert [metrics["match_diagnostics"][f"{name}_confidence"] for name in ("min", "avg", "max")] == [0.6, 0.65, 0.7]


def test_false_positive_rate_waits_for_decisions():
    def records(decisions):
        return [
            list(own.values())[1:] for own in measure(WORKED, 3, decisions)["false_positive_rate"]["per_model"].values()
        ]

    assert records(None)[0] == [3, None, None, None, None]
    assert records({1: "wontfix", 2: "false", 3: "disputed"}) == [
        [3, 1, 1, 0, 0.5],
        [2, 1, 0, 0, 0],
        [2, 0, 0, 1, None],
    ]


@pytest.mark.parametrize("count", range(1, 7))
def test_marginal_means_equal_the_means_over_every_order(count):
    rows = random_rows(count, count)
    by_position, by_review = [[] for _ in range(count)], [[] for _ in range(count)]
    for order in permutations(range(count)):
        firsts = [next(review for review in order if row[review]) for row in rows]
        for position, review in enumerate(order):
            by_position[position].append(firsts.count(review))
            by_review[review].append(firsts.count(review))
    marginal = measure(rows, count)["marginal_value"]
    for means, counts in ((marginal["position_means"], by_position), (marginal["model_means"].values(), by_review)):
        assert [own["mean_new_unique"] for own in means] == pytest.approx(list(map(fmean, counts)), abs=1e-4)
    assert marginal["position_means"][-1]["mean_cumulative"] == len(rows)
    assert len(marginal.get("all_permutations", [])) == (marginal["n_permutations"] if count <= 4 else 0)


@pytest.mark.parametrize("count", range(2, 21))
def test_alpha_equals_the_published_implementation(count):
    rows = random_rows(count, count)
    table = [[row[review] or float("nan") for row in rows] for review in range(count)]
    metrics = measure(rows, count)
    expected = krippendorff.alpha(table, level_of_measurement="ordinal")
    assert metrics["severity_agreement"]["krippendorff_alpha"] == pytest.approx(expected, abs=1e-4)
    assert json.loads(json.dumps(metrics, allow_nan=False)) == metrics


@pytest.mark.parametrize("rows", [[], [(1, 0)], [(1, 4)], [(3, 3), (3, 3)]])
def test_alpha_is_null_without_a_sample(rows):
    assert measure(rows, 2)["severity_agreement"]["krippendorff_alpha"] is None


@pytest.mark.parametrize(("rows", "count"), [([], 3), ([(2,)], 1)])
def test_rates_are_null_with_nothing_to_compare(rows, count):
    metrics = measure(rows, count)
    assert [metrics["convergence_rate"][name] for name in ("rate_all", "rate_2plus", "rate_single")] == [None] * 3
    assert metrics["match_diagnostics"]["avg_confidence"] is None
    assert metrics["severity_agreement"]["per_model"]["R1"]["mean_bias"] is None
