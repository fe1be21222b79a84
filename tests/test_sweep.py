"""The fast route against plain update-and-decide, with the kernel frozen."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import FrozenProcess, pool_state

from worthwhile import arrays
from worthwhile.acquisition.pool.marginal import MarginalValues
from worthwhile.acquisition.pool.probit import TabularProbitEstimator
from worthwhile.acquisition.pool.refit import RefitEstimator
from worthwhile.acquisition.pool.screening import Screening
from worthwhile.beliefs import Observations, ProbitProcess
from worthwhile.beliefs.probit import ProbitLink, moment_update
from worthwhile.core.problem import Budget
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


def case(name, rows=90, settles=False, pending=(), refits=False):
    payoffs, strategy = DECISIONS[name]
    rng, outcomes = np.random.default_rng(1), tuple("abc"[: payoffs.shape[1]])
    frame = pd.DataFrame(rng.normal(size=(rows, 3)))
    y = (
        frame.to_numpy()[:, : len(outcomes)] + 0.5 * rng.normal(size=(rows, len(outcomes)))
    ).argmax(1)
    prior = ProbitProcess(frame, outcomes)
    x = prior.encode(frame)
    belief = FrozenProcess.of(prior.update(Observations(x.take(np.arange(20)), y[:20])), refits)
    decision = PayoffTable(tuple("wxyz"[: len(payoffs)]), outcomes, payoffs, strategy)
    return pool_state(belief, decision, x, range(20, 45), range(20, rows), settles, pending)


@pytest.mark.parametrize("name", DECISIONS)
@pytest.mark.parametrize("settles", [False, True])
@pytest.mark.parametrize(("refits", "tolerance"), [(False, 0.01), (True, 0.25)])
def test_the_sweep_equals_updating_and_is_near_refitting(name, settles, refits, tolerance):
    """A refit also revises the earlier answers' sites, which an update leaves alone."""
    problem = case(name, settles=settles, refits=refits)
    fast, plain = TabularProbitEstimator.sweep(problem), RefitEstimator.sweep(problem)
    assert plain.max() > 0.05
    assert fast == pytest.approx(plain, abs=tolerance * plain.max())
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
            sign = link.signs(np.array([y]))
            step, shrink = moment_update(shift.mean[:, [j]], shift.variance[:, [j]], sign)
            weights = link.weights * link.by_member(shift.mean, shift.variance)[:, j, y] / now[j, y]
            after = link.probabilities(
                shift.mean + along * step, shift.variance - along**2 * shrink, weights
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
    assert fast == pytest.approx(plain, abs=plain.max() / 50)


def test_block_size_changes_nothing(monkeypatch):
    problem = case("three classes")
    whole = TabularProbitEstimator.sweep(problem)
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 500)
    assert TabularProbitEstimator.sweep(problem) == pytest.approx(whole, rel=1e-3)


@pytest.mark.parametrize("name", ["two classes", "three classes"])
def test_screening_a_large_pool_keeps_most_of_the_best_value(name):
    problem = case(name, rows=3000)
    problem = pool_state(
        problem.belief, problem.decision, problem.x, problem.targets, problem.targets
    )
    screened, whole = (
        Screening(problem, np.random.default_rng(0)).values,
        TabularProbitEstimator.screen(problem),
    )
    assert np.isnan(screened).any()
    assert whole[np.nanargmax(screened)] >= 0.95 * whole.max()


@pytest.mark.parametrize("name", ["two classes", "refer", "four actions"])
def test_marginal_values_are_the_evsi_where_answers_move_forecasts_little(name):
    """With one member and many targets, the second-order expansion that they rest on holds."""
    payoffs, rng = DECISIONS[name][0], np.random.default_rng(0)
    mean, variance = rng.normal(0, 1.5, (1, 40_000)), np.full((1, 40_000), 0.3)
    covariance = (0.05 * rng.normal(size=(1, 6, 40_000))).astype(np.float32)
    link = ProbitLink(2)
    table = PayoffTable(tuple("wxyz"[: len(payoffs)]), ("a", "b"), payoffs, "pure")
    at, weights, own = (mean[:, :6], variance[:, :6]), np.ones(40_000), np.full(6, -1)
    now, exact = link.probabilities(mean, variance), np.zeros(6)
    for j, y in np.ndindex(6, 2):
        step, shrink = moment_update(mean[0, j], variance[0, j], 2.0 * y - 1)
        along = covariance[:, j]
        after = link.probabilities(mean + along * step, variance - along**2 * shrink)
        exact[j] += now[j, y] * table.regret(now, after[None], weights)[0]
    marginal = MarginalValues(link, mean, variance, table, weights)(covariance, *at, own)
    assert marginal == pytest.approx(exact, rel=0.15)


def test_the_last_few_queries_are_ranked_by_their_own_evsi():
    problem = case("two classes")
    exact = TabularProbitEstimator.sweep(problem)
    assert TabularProbitEstimator.screen(problem) != pytest.approx(exact, rel=0.01)
    for budget in Budget(queries=3), Budget(money=3):
        assert TabularProbitEstimator.screen(replace(problem, budget=budget)) == pytest.approx(
            exact
        )
