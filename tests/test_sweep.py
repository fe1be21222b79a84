"""The fast route against plain update-and-decide, with the kernel and the temperature frozen."""

import copy

import numpy as np
import pandas as pd
import pytest
from support import pool_state

from worthwhile import arrays
from worthwhile.acquisition.pool.probit import TabularProbitEstimator
from worthwhile.acquisition.pool.refit import RefitEstimator
from worthwhile.acquisition.pool.screening import Screening
from worthwhile.beliefs import Observations, ProbitProcess
from worthwhile.beliefs.probit import moment_update, signs
from worthwhile.decisions import PayoffTable

TWO = np.array([[0, -5], [-1, 0.0]])
DECISIONS = {
    "two classes": (TWO, "pure"),
    "refer": (np.vstack([TWO, [-0.4, -0.4]]), "pure"),
    "four actions": (np.vstack([TWO, [-0.4, -0.4], [-0.1, -2]]), "pure"),
    "mixed": (TWO + 7, "mixed"),
    "three classes": (np.array([[3, -1, 0], [0, 1, 0], [-2, 0, 2], [0.6, 0.6, 0.6]]), "pure"),
    "three classes, mixed": (np.eye(3), "mixed"),
}


def case(name, rows=90, settles=False, pending=()):
    payoffs, strategy = DECISIONS[name]
    rng, outcomes = np.random.default_rng(1), tuple("abc"[: payoffs.shape[1]])
    frame = pd.DataFrame(rng.normal(size=(rows, 3)))
    y = (
        frame.to_numpy()[:, : len(outcomes)] + 0.5 * rng.normal(size=(rows, len(outcomes)))
    ).argmax(1)
    prior = ProbitProcess(frame, outcomes)
    x = prior.encode(frame)
    belief = copy.copy(prior.update(Observations(x.take(np.arange(20)), y[:20])))
    belief._frozen = belief._fit
    decision = PayoffTable(tuple("wxyz"[: len(payoffs)]), outcomes, payoffs, strategy)
    return pool_state(belief, decision, x, range(20, 45), range(20, rows), settles, pending)


@pytest.mark.parametrize("name", DECISIONS)
@pytest.mark.parametrize("settles", [False, True])
def test_the_sweep_is_within_an_eighth_of_refitting(name, settles):
    """A refit also revises the earlier answers' sites, which a rank-one preview leaves alone."""
    problem = case(name, settles=settles)
    fast, plain = TabularProbitEstimator.sweep(problem), RefitEstimator.sweep(problem)
    assert plain.max() > 0.05
    assert fast == pytest.approx(plain, abs=plain.max() / 8)
    assert plain[fast.argmax()] >= 0.95 * plain.max()


@pytest.mark.parametrize("name", DECISIONS)
def test_the_compiled_loops_equal_the_same_preview_in_numpy(name):
    problem = case(name)
    shift, decision = problem.belief.gaussian_shift(problem.x), problem.decision
    link, every = shift.link, np.arange(len(problem.x))
    now = link.probabilities(shift.mean, shift.variance)
    expected = np.zeros(len(problem.queries.rows))
    for n, j in enumerate(problem.queries.rows):
        along = shift.covariance(every)(np.array([j]))[:, 0]
        others = problem.targets[problem.targets != j]
        for y in range(link.classes):
            sign = signs(np.array([y]), link.classes)
            step, shrink = moment_update(shift.mean[:, [j]], shift.variance[:, [j]], sign)
            after = link.probabilities(
                shift.mean + along * step, shift.variance - along**2 * shrink
            )
            regret = decision.payoff(after) - (decision.tangent(now) * after).sum(axis=1)
            expected[n] += now[j, y] * regret[others].sum()
    assert TabularProbitEstimator.sweep(problem) == pytest.approx(
        expected, abs=2e-3 * expected.max()
    )
    assert TabularProbitEstimator(problem, 1, None).values()[0] == pytest.approx(
        expected, abs=2e-3 * expected.max()
    )
    assert expected.max() <= decision.evpi(now[problem.targets]).sum()


@pytest.mark.parametrize("name", ["two classes", "three classes"])
@pytest.mark.parametrize("settles", [False, True])
def test_simulated_answers_move_both_routes_alike(name, settles):
    problem = case(name, settles=settles, pending=[50, 51]).among(np.arange(8))
    routes = [
        route(problem, 4, np.random.default_rng(0))
        for route in (TabularProbitEstimator, RefitEstimator)
    ]
    for runs in routes:
        runs.answer(np.zeros(4, int))
    fast, plain = (runs.values()[:, 1:].mean(axis=0) for runs in routes)
    assert fast == pytest.approx(plain, abs=plain.max() / 6)


def test_block_size_changes_nothing(monkeypatch):
    problem = case("three classes")
    whole = TabularProbitEstimator.sweep(problem)
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 500)
    assert TabularProbitEstimator.sweep(problem) == pytest.approx(whole, rel=1e-3)


def test_screening_a_large_pool_keeps_most_of_the_best_value():
    problem = case("two classes", rows=3000)
    problem = pool_state(
        problem.belief, problem.decision, problem.x, problem.targets, problem.targets
    )
    screened, exact = (
        Screening(problem, np.random.default_rng(0)).values,
        TabularProbitEstimator.sweep(problem),
    )
    assert np.isnan(screened).any()
    assert exact[np.nanargmax(screened)] >= 0.95 * exact.max()
