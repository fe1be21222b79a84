"""Each theorem holds under its assumptions, and fails without one of them."""

from itertools import pairwise

import numpy as np
import pytest

import worthwhile as ww
from worthwhile import theory


def nearest(examples, x):
    return min(examples, key=lambda example: abs(example[0] - x))[1]


def contrary(examples, x):
    return int(not nearest(examples, x))


def zero(examples, x):
    return 0


def climb(examples):
    return 1 if not examples else 2 if examples[-1][1] else 3


def smooth(f):
    return 0.2 ** sum(a != b for a, b in pairwise(f))


def rising(f):
    return 3.0 ** np.dot(f, range(len(f)))


COSTS = [0, 0.1, 0.2, 0.3]
CASES = [
    (theory.no_free_lunch, (nearest, contrary, zero), {}, {"prior": smooth}),
    (theory.no_free_lunch, (nearest, contrary), {"classes": 3}, {"off_training_set": False}),
    (theory.no_free_lunch, (nearest, zero), {}, {"payoff": [[1, -5], [0, 0]]}),
    (theory.bayesian_no_free_lunch, (), {"classes": 3}, {"prior": smooth}),
    (theory.bayesian_no_free_lunch, (), {}, {"off_training_set": False}),
    (theory.inner_product, (nearest,), {"prior": smooth}, {"leak": 0.3}),
    (theory.active_no_free_lunch, (climb,), {"learner": nearest}, {"prior": smooth}),
    (theory.active_no_free_lunch, (climb,), {"learner": nearest}, {"cost": COSTS}),
    (theory.bayesian_active_no_free_lunch, (), {"size": 1}, {"prior": smooth}),
    (theory.bayesian_active_no_free_lunch, (), {}, {"cost": COSTS}),
    (theory.optimization_no_free_lunch, (climb,), {"classes": 3}, {"prior": rising}),
    (theory.bayesian_optimization_no_free_lunch, (), {"classes": 3}, {"prior": rising}),
    (theory.bayesian_optimization_no_free_lunch, (), {}, {"cost": COSTS}),
    (
        theory.no_free_dinner,
        (nearest, contrary),
        {"prior": smooth},
        {"end_uses": lambda t: 2 ** t.trace()},
    ),
    (theory.best_learner, (nearest,), {"prior": smooth}, {"believed": lambda f: 1 / smooth(f)}),
]


@pytest.mark.parametrize(("theorem", "learners", "kept", "dropped"), CASES)
def test_a_theorem_holds_until_an_assumption_is_dropped(theorem, learners, kept, dropped):
    assert theorem(*learners, **kept).holds
    assert not theorem(*learners, **kept, **dropped).holds


def test_expected_utility_by_hand():
    assert theory.expected_utility(nearest, classes=3) == pytest.approx(1 / 3)
    assert theory.expected_utility(nearest, off_training_set=False) == pytest.approx(0.75)
    assert theory.expected_utility(nearest, inputs=2, size=1, prior=smooth) == pytest.approx(
        1 / 1.2
    )


def test_a_searcher_that_goes_back_does_worse():
    found = theory.optimization_no_free_lunch(lambda examples: 0)
    assert not found
    assert [*found.values.values()] == pytest.approx([0.5, 0.75, 0.75])


def test_a_summary_has_a_witness_unless_it_is_the_whole_forecast():
    true, mode = [0.5, 0.3, 0.2], [1, 0, 0]
    found = theory.witness(true, mode)
    expected = found.payoff.expected(true)
    assert expected.max() - expected[found.payoff.best(mode)] == pytest.approx(found.loss)
    assert found.loss > 0
    assert theory.witness(true, true) is None


def test_too_many_functions_are_refused():
    with pytest.raises(ww.WorthwhileError, match="past the limit"):
        theory.no_free_lunch(nearest, inputs=40)
