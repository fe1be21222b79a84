"""Decisions about a number, and the value of an answer to them, against independent routes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from support import pool_state

import worthwhile as ww
from worthwhile.acquisition.pool.normal import NormalGainsEstimator
from worthwhile.acquisition.pool.refit import RefitEstimator
from worthwhile.beliefs import BCMAC, Observations
from worthwhile.decisions.numeric import Estimate, Formulas
from worthwhile.io.expressions import expression

ROWS = pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["a", "b"])


def formulas(*sources):
    parsed = tuple(expression(source, ["a"], "payoff", ["y"]) for source in sources)
    return Formulas(tuple("wxyz"[: len(sources)]), parsed, cells={"a": ROWS["a"].to_numpy()})


DECISIONS = {
    "threshold": formulas("where(y > 0.9, 1, -4)", 0),
    "by row": formulas("y - 2 * a", "where(abs(y - 1) < 0.4, 0.5, -0.5)", 0),
    "squared": Estimate(squared=3),
    "lopsided": Estimate(over=1, under=9),
}


def case(name, **options):
    prior = BCMAC(ROWS, tiles=4, layers=4, prior=(0.2, 0.1), noise=0.15)
    x, y = prior.encode(ROWS), ROWS.sum(axis=1).to_numpy()
    belief = prior.update(Observations(x.take(np.arange(6)), y[:6]))
    return pool_state(belief, DECISIONS[name], x, range(6, 14), range(6, 40), **options)


@pytest.mark.parametrize(("sd", "payoff"), [(3, -5.237458), (3**0.5, -2.710698)])
def test_the_toxic_mushroom(sd, payoff):
    decision = formulas("where(y < 10, 1, 51 - 5 * y)", -1)
    assert decision.expected(np.array([[10.1, sd]]))[0] == pytest.approx([payoff, -1], abs=5e-7)
    assert decision.decide(np.array([[10.1, sd], [10.1, 0]])).tolist() == ["x", "w"]


def test_expected_payoffs_match_closed_forms():
    rng = np.random.default_rng(0)
    mean, sd = rng.normal(size=40), rng.uniform(0.01, 1.5, 40)
    found = formulas("y > a", "y^2", "exp(y)", "floor(y) - floor(y + 1)").expected(np.c_[mean, sd])
    exact = [norm.sf(ROWS["a"], mean, sd), mean**2 + sd**2, np.exp(mean + sd**2 / 2), -np.ones(40)]
    assert pytest.approx(np.array(exact), rel=1e-6, abs=1e-7) == found.T


def test_a_payoff_that_is_rough_everywhere_is_still_quick_and_bounded():
    assert formulas("sign(sin(1e6 * y))").payoff(np.array([[0.3, 1]])) == pytest.approx(0, abs=0.2)


@pytest.mark.parametrize("decision", [Estimate(2), Estimate(0, 1, 1), Estimate(0, 1, 9)])
def test_the_estimate_is_the_best_number_and_pays_what_it_says(decision):
    y, forecast = norm.ppf((np.arange(20_000) + 0.5) / 20_000, 5, 2), np.array([[5, 2.0]])

    def paid(action):
        miss = action - y
        losses = decision.squared * miss**2 + np.maximum(
            decision.over * miss, -decision.under * miss
        )
        return -losses.mean()

    (action,), (payoff,) = decision.decide(forecast), decision.payoff(forecast)
    assert payoff == pytest.approx(paid(action), rel=1e-3)
    assert paid(action) > max(paid(action - 0.05), paid(action + 0.05))
    assert decision.payoff_of([3.0], forecast) == pytest.approx(paid(3), rel=1e-3)


def test_the_gain_under_a_linear_payoff_is_the_unit_normal_loss():
    mean, shares = np.linspace(-0.5, 0.5, 40), np.array([[0], [0.02], [0.3], [0.8], [1]])
    spread = 2 * np.sqrt(shares[1:])
    exact = spread * norm.pdf(mean / spread) - np.abs(mean) * norm.cdf(-np.abs(mean) / spread)
    found = formulas("y", 0).gains(np.c_[mean, np.full(40, 2)])(np.tile(shares, 40))
    assert not found[0].any()
    assert found[1:] == pytest.approx(exact, rel=0.03, abs=0.005)


@pytest.mark.parametrize("name", DECISIONS)
@pytest.mark.parametrize("settles", [False, True])
def test_the_sweep_is_within_three_percent_of_update_and_decide(name, settles):
    problem = case(name, settles=settles)
    fast, plain = NormalGainsEstimator.sweep(problem), RefitEstimator.sweep(problem)
    assert fast == pytest.approx(plain, abs=0.03 * plain.max())
    assert NormalGainsEstimator(problem, 2, None).values() == pytest.approx(
        np.tile(fast, (2, 1)), rel=1e-3
    )
    forecast = problem.belief.predict(problem.x.take(problem.targets))
    perfect = problem.decision.take(problem.targets).evpi(np.c_[forecast.mean, forecast.sd]).sum()
    assert 0 <= fast.min() < fast.max() < perfect


@pytest.mark.parametrize("name", ["by row", "squared"])
def test_simulated_answers_move_both_routes_alike(name):
    problem = case(name, settles=True, pending=[20, 21]).among(np.arange(4))
    fast, plain = (
        route(problem, 2, np.random.default_rng(0))
        for route in (NormalGainsEstimator, RefitEstimator)
    )
    for runs in (fast, plain):
        runs.answer(np.array([0, 1]))
    expected = plain.values()[:, 2:]
    assert fast.values()[:, 2:] == pytest.approx(expected, abs=0.04 * expected.max())


def test_the_gain_from_many_answers_is_that_of_asking_each_candidate_equally_often():
    problem = case("squared")
    problem = replace(problem, targets=problem.targets[8:], weights=problem.weights[8:])
    belief, targets = problem.belief, problem.x.take(problem.targets)
    after = belief.update(
        Observations(problem.x.take(np.tile(problem.queries.rows, 3)), np.zeros(24))
    )
    gain = 3 * (belief.predict(targets).sd ** 2 - after.predict(targets).sd ** 2).sum()
    assert NormalGainsEstimator(problem, 1, None).distant_gains(np.array([24])) == pytest.approx(
        gain, rel=1e-3
    )


@pytest.mark.parametrize("threshold", [3, 7])
def test_the_threshold_moves_where_it_samples(threshold):
    """Example 6.7.6: toxicity rises with darkness, and some people can bear less of it."""
    darkness = np.linspace(0, 10, 201)
    study = ww.Study(
        data={"pool": pd.DataFrame({"darkness": darkness})},
        decision={"uses": 1000, "payoff": {"eat": f"where(y < {threshold}, 1, -1)", "leave": 0}},
        sources={"laboratory": {"cost": 1}},
        belief={"model": "kcmac"},
    )
    rng, asked = np.random.default_rng(0), []
    study.add(pd.DataFrame({"item": range(1, 202, 25), "answer": rng.normal(darkness[::25], 0.5)}))
    for _ in range(8):
        (query,) = study.ask(force=True)
        asked.append(query.x["darkness"])
        study.tell(query.id, rng.normal(asked[-1], 0.5))
    assert np.abs(np.subtract(asked, threshold)).mean() < 1
