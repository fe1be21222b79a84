"""Laws that hold exactly for a finite belief, on random problems."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Hypotheses, pool_state

from worthwhile.acquisition.audit import mean_interval
from worthwhile.acquisition.pool.refit import RefitEstimator
from worthwhile.beliefs import Observations
from worthwhile.core.policy import returns
from worthwhile.decisions import PayoffTable

X = pd.DataFrame({"at": range(4)})


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    outcomes, actions = draw(st.integers(2, 4)), draw(st.integers(1, 4))
    names = tuple("abcd"[:outcomes])
    belief = Hypotheses(names, rng.dirichlet(np.ones(6)), rng.dirichlet([0.4] * outcomes, (6, 4)))
    payoffs, strategy = (
        rng.uniform(-1, 1, (actions, outcomes)),
        draw(st.sampled_from(["pure", "mixed"])),
    )
    return belief, PayoffTable(tuple("wxyz"[:actions]), names, payoffs, strategy)


def gain_by_definition(belief, decision, rows, targets, settles):
    """The expected payoff after answers at `rows`, less today's, by listing every answer."""
    total = -decision.payoff(belief.predict(X.take(targets)).probabilities).sum()
    for answers in itertools.product(range(len(belief.outcomes)), repeat=len(rows)):
        chance = belief.weights @ belief.tables[:, rows, answers].prod(axis=1)
        after = (
            belief.update(Observations(X.take(rows), np.array(answers))).predict(X).probabilities
        )
        if settles:
            after[rows] = np.eye(len(belief.outcomes))[list(answers)]
        total += chance * decision.payoff(after[targets]).sum()
    return total


@given(problems())
def test_the_regret_form_is_evsi_and_lies_between_zero_and_evpi(problem):
    belief, decision = problem
    values = RefitEstimator.sweep(pool_state(belief, decision, X, [0, 1], [2, 3]))
    expected = [gain_by_definition(belief, decision, [row], [2, 3], False) for row in (0, 1)]
    assert values == pytest.approx(expected, abs=1e-9)
    assert (values >= 0).all()
    assert (values <= decision.evpi(belief.predict(X[2:]).probabilities).sum() + 1e-9).all()


@given(problems())
def test_a_label_on_the_pool_itself_also_settles_its_row(problem):
    rows = [0, 1, 2, 3]
    values = RefitEstimator.sweep(pool_state(*problem, X, rows, rows, settles=True))
    assert values == pytest.approx([gain_by_definition(*problem, [r], rows, True) for r in rows])


@pytest.mark.parametrize("settles", [False, True])
def test_the_value_given_a_pending_query_is_the_pair_less_the_first(settles):
    rng = np.random.default_rng(3)
    belief = Hypotheses(("a", "b"), np.full(6, 1 / 6), rng.dirichlet([0.3, 0.3], (6, 4)))
    decision = PayoffTable(("a", "b"), ("a", "b"), np.eye(2), "mixed")
    targets = [0, 1, 2, 3] if settles else [2, 3]
    runs = RefitEstimator(
        pool_state(belief, decision, X, [1], targets, settles, pending=[0]), 300, rng
    )
    both, first = (gain_by_definition(belief, decision, r, targets, settles) for r in ([0, 1], [0]))
    assert runs.values().mean() == pytest.approx(both - first, rel=0.02)


@given(problems())
def test_the_tangent_touches_the_payoff_and_stays_below_it(problem):
    belief, decision = problem
    p = belief.predict(X).probabilities
    planes = decision.tangent(p) @ p.T
    assert planes.diagonal() == pytest.approx(decision.payoff(p))
    assert (planes <= decision.payoff(p) + 1e-12).all()


@pytest.mark.parametrize("focus", [1, 1.5])
def test_thinned_targets_sum_to_the_whole_on_average(focus):
    rng = np.random.default_rng(0)
    whole = pool_state(None, None, range(500), [0], range(500))
    amounts, stakes = rng.exponential(size=(2, 500))
    samples = [replace(whole, focus=focus).thinned(stakes, 50, rng) for _ in range(8000)]
    assert {len(sample.targets) for sample in samples} == {50}
    totals = [sample.weights @ amounts[sample.targets] for sample in samples]
    assert np.mean(totals) == pytest.approx(amounts.sum(), rel=0.02)  # 3 standard errors or more


def test_free_queries_rank_first_by_value():
    ranked = returns(np.array([50.0, 1, 2, 90, 0]), np.array([1.0, 0, 0, 3, 0]))
    assert np.argsort(-ranked).tolist() == [2, 1, 0, 3, 4]


@pytest.mark.parametrize("size", [5, 100])
def test_the_audit_interval_covers_when_losses_are_rare_and_large(size):
    rng = np.random.default_rng(size)
    samples = rng.choice([0, -100, -500], (150, size), p=[0.87, 0.1, 0.03])
    low, high = np.transpose([mean_interval(sample, -500, 0, 0.95) for sample in samples])
    assert ((low <= -25) & (high >= -25)).mean() >= 0.95
    assert size < 100 or np.mean(high - low) < 80
