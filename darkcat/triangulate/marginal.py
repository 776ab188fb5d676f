"""What each further review adds."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations
from math import comb, factorial, fsum
from typing import Any

from darkcat.findings.model import Review
from darkcat.triangulate.figures import review_id, rounded
from darkcat.triangulate.model import Group

MAX_LISTED_REVIEWS = 4


def marginal_value(reviews: Sequence[Review], groups: Sequence[Group]) -> dict[str, Any]:
    count = len(reviews)
    finders = Counter(frozenset(group.reviews) for group in groups)
    sizes = Counter(len(group.reviews) for group in groups)
    # The first `taken` reviews miss a defect only when all of them come from the reviews that did not find it.
    covered = [
        fsum(n * (1 - comb(count - size, taken) / comb(count, taken)) for size, n in sizes.items())
        for taken in range(count + 1)
    ]
    value: dict[str, Any] = {
        "dispatch_order": _in_order(reviews, finders, range(count)),
        "position_means": [
            {
                "position": position,
                "mean_new_unique": rounded(covered[position] - covered[position - 1]),
                "mean_cumulative": rounded(covered[position]),
            }
            for position in range(1, count + 1)
        ],
        "model_means": {
            review_id(index): {
                "model": review.model,
                "mean_new_unique": rounded(fsum(n / len(found) for found, n in finders.items() if index in found)),
            }
            for index, review in enumerate(reviews)
        },
        "n_permutations": factorial(count),
    }
    if count <= MAX_LISTED_REVIEWS:
        value["all_permutations"] = [_in_order(reviews, finders, order) for order in permutations(range(count))]
    return value


def _in_order(reviews: Sequence[Review], finders: Counter[frozenset[int]], order: Sequence[int]) -> dict[str, Any]:
    unseen = dict(finders)
    steps = []
    total = 0
    for index in order:
        new = sum(unseen.pop(found) for found in list(unseen) if index in found)
        total += new
        steps.append(
            {
                "model": reviews[index].model,
                "review_id": review_id(index),
                "new_unique": new,
                "cumulative_unique": total,
            }
        )
    return {"order": [review_id(index) for index in order], "cumulative": steps}
