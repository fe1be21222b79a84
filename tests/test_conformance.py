"""The laws of beliefs, decisions and sources, for every one in the package and in the manual.

Classes are found by what they can do, and built from the names of their parameters.
"""

import functools
import importlib
import inspect
import pkgutil
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from support import Hypotheses, pool_state
from test_docs import BLOCK, ROOT

import worthwhile as ww
from worthwhile.acquisition.experiments.routes import estimator_for
from worthwhile.acquisition.pool.refit import RefitEstimator
from worthwhile.acquisition.pool.screening import ESTIMATORS
from worthwhile.acquisition.pool.shared_covariance import SharedCovarianceEstimator
from worthwhile.beliefs import Observations
from worthwhile.beliefs.linear.kalman import KalmanBank
from worthwhile.beliefs.predictions.base import Recalibration
from worthwhile.beliefs.predictions.numbers import RecalibratedNumber
from worthwhile.beliefs.predictions.statements import ModelColumns
from worthwhile.core.belief import (
    Encoding,
    LeaveOneOut,
    Reweighting,
    Weighted,
    forecasts,
)
from worthwhile.core.decision import CHANCES, SCORES, Decision
from worthwhile.core.source import Source
from worthwhile.decisions.adoption import Adoption
from worthwhile.io.expressions import expression
from worthwhile.io.inputs import Inputs
from worthwhile.tasks.optimize.belief import prior_belief
from worthwhile.tasks.optimize.box import box
from worthwhile.tasks.optimize.settings import BeliefKeys

RNG = np.random.default_rng(0)
CLASSES, GROUPS, TOLD = ("a", "b"), 10, 24
ROWS = pd.DataFrame({"at": np.arange(40) % GROUPS, "distance": RNG.uniform(0, 9, 40)})
NUMBERS = (ROWS["at"] - 4.5 + 1.5 * RNG.normal(size=40)).to_numpy() / 3
GUESSES = NUMBERS + np.random.default_rng(1).normal(size=40)
GUESSED = ROWS.assign(number=GUESSES, **{"class": np.where(GUESSES < 0, "b", "a")})
SPACE = box({"heat": {"low": 0, "high": 1}}, "test")
SETTINGS = np.linspace(0, 1, 9)[:, None]
RESULTS = 1 - 3 * (SETTINGS - 0.4) ** 2 + 0.1 * RNG.normal(size=SETTINGS.shape)
FORMULA = {
    "mean": "b - 3 * (heat - a)^2",
    "noise": 0.3,
    "priors": {n: {"normal": [0, 1]} for n in "ab"},
}
ARGUMENTS = {
    "rows": ROWS,
    "inputs": range(GROUPS),
    "column": "at",
    "functions": RNG.dirichlet([0.9, 0.9], (12, GROUPS)),
    "actions": ("yes", "no"),
    "payoffs": np.array([[1.0, -1.5], [0, 0]]),
    "formulas": tuple(expression(f, [], "payoff", ["y"]) for f in ("where(y > 0, 1, -2)", 0)),
    "squared": 2.0,
    "cost": expression("1 + distance / 4", ["distance"], "cost"),
    "space": SPACE,
    "ranges": np.array([[-0.5, 1.5]]),
    "settings": np.empty((0, 1)),
    "y": np.empty((1, 0)),
    "classes": prior_belief(BeliefKeys(**FORMULA), SPACE, 0, "test").classes,
}
EXACT = 1e-9
APPROXIMATE = 0.08
"""For a belief that refits its hyperparameters or samples: in probability, or in forecast sds."""
EACH_VALUE, ALL_VALUES = 0.02, 0.45
"""As shares of the EVPI and of the values' sum. Only a refit learns hyperparameters from an answer.
With those frozen, test_sweep.py and test_numeric_values.py hold the estimators much closer."""


def every_class():
    for package in (ww.beliefs, ww.decisions, ww.sources):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            members = inspect.getmembers(importlib.import_module(found.name), inspect.isclass)
            yield from (own for _, own in members if own.__module__ == found.name)
    for language, title, body in BLOCK.findall((ROOT / "docs/architecture.md").read_text("utf-8")):
        if language == "python" and title:
            exec(body, names := {"__name__": __name__})
            yield from (
                c for c in names.values() if inspect.isclass(c) and c.__module__ == __name__
            )


def build(kind, outcomes=None):
    given = ARGUMENTS if outcomes is None else ARGUMENTS | {"outcomes": outcomes}
    parameters = inspect.signature(kind).parameters.values()
    if issubclass(kind, Recalibration):
        model = ModelColumns(outcomes, "class" if outcomes else "number")
        return kind(GUESSED[["at", "distance", model.prediction]], model)
    lacking = [p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]
    assert {*lacking} <= {*given}, f"add the parameters of {kind.__name__} to ARGUMENTS"
    return kind(**{p.name: given[p.name] for p in parameters if p.name in given})


def outcomes_of(kind, is_belief):
    """One whose `outcomes` are empty by default is about a number. A belief can be about both."""
    if issubclass(kind, Recalibration):
        return [() if kind is RecalibratedNumber else CLASSES]
    parameter = inspect.signature(kind).parameters.get("outcomes")
    if parameter is None:
        return [None]
    return [CLASSES] if parameter.default != () else [CLASSES, ()] if is_belief else [()]


def learns(kind):
    update = getattr(kind, "update", None)
    return inspect.isfunction(update) and "observations" in inspect.signature(update).parameters


FOUND = [own for own in every_class() if not inspect.isabstract(own)]
BELIEFS = {
    f"{kind.__name__} of {'numbers' if outcomes == () else 'classes'}": (kind, outcomes)
    for kind in FOUND
    if learns(kind) and hasattr(kind, "predict")
    for outcomes in outcomes_of(kind, True)
}
FUNCTION_BELIEFS = {k.__name__: k for k in FOUND if learns(k) and not hasattr(k, "predict")}
DECISIONS = {
    kind.__name__: build(kind, *outcomes_of(kind, False))
    for kind in FOUND
    if Decision in kind.__mro__
}
SOURCES = {kind.__name__: kind for kind in FOUND if Source in kind.__mro__}
PAIRS = [
    (belief, name)
    for belief, (_, outcomes) in BELIEFS.items()
    for name, decision in DECISIONS.items()
    if bool(outcomes) == bool(decision.outcomes)
]


@dataclass
class Case:
    """A belief before and after the first `TOLD` rows' answers."""

    prior: object
    x: object
    y: np.ndarray

    def told(self, belief, rows, y=None):
        return belief.update(Observations(self.x.take(rows), self.y[rows] if y is None else y))

    @functools.cached_property
    def belief(self):
        return self.told(self.prior, np.arange(TOLD))

    @property
    def tolerance(self):
        """A belief that is built from the rows fits something to them. The others are exact."""
        return APPROXIMATE if "rows" in inspect.signature(type(self.prior)).parameters else EXACT

    def scaled(self, belief, rows=range(40)):
        """Forecasts in which a number's mean and sd are in units of its usual sd."""
        found = forecasts(belief, self.x.take(np.array(rows)))
        return found if belief.outcomes else found / forecasts(self.belief, self.x)[:, 1].mean()


@functools.cache
def case(name):
    prior = build(*BELIEFS[name])
    x = prior.encode(GUESSED) if isinstance(prior, Encoding) else ROWS
    return Case(prior, x, (NUMBERS < 0).astype(int) if prior.outcomes else NUMBERS)


def answers_to(forecast, outcomes):
    """The possible answers about one row, and their chances."""
    return (
        (range(len(outcomes)), forecast)
        if outcomes
        else (forecast[0] + forecast[1] * SCORES, CHANCES)
    )


def test_the_search_finds_what_is_public_and_what_the_manual_adds():
    names = {name.split()[0] for name in (*BELIEFS, *FUNCTION_BELIEFS, *DECISIONS, *SOURCES)}
    assert names >= {
        "ProbitProcess",
        "BCMAC",
        "Mixture",
        "FunctionSet",
        "Dirichlets",
        "GaussianProcess",
    }
    assert names >= {"PayoffTable", "FormulaSource", "GroupRates", "QuotedChance", "Courier"}


@pytest.mark.parametrize("name", BELIEFS)
def test_an_update_teaches_and_leaves_the_belief_as_it_was(name):
    own = case(name)
    before = own.scaled(own.belief)
    after = own.scaled(own.told(own.belief, np.arange(TOLD, 40)))
    assert np.array_equal(own.scaled(own.belief), before)
    assert np.abs(after - before).max() > 0.01
    assert np.isfinite(after).all()
    assert after.sum(axis=1) == pytest.approx(1) if own.prior.outcomes else (after[:, 1] > 0).all()


@pytest.mark.parametrize("name", BELIEFS)
def test_one_answer_at_a_time_equals_all_at_once(name):
    own = case(name)
    belief = functools.reduce(own.told, np.arange(TOLD)[:, None], own.prior)
    assert own.scaled(belief) == pytest.approx(own.scaled(own.belief), abs=1e-6)


@pytest.mark.parametrize("name", BELIEFS)
def test_forecasts_average_back_over_the_possible_answers(name):
    own, row = case(name), np.array([34])
    answers, chances = answers_to(forecasts(own.belief, own.x.take(row))[0], own.prior.outcomes)
    after = np.array([own.scaled(own.told(own.belief, row, np.array([y]))) for y in answers])
    mean = np.tensordot(chances, after, 1)
    if not own.prior.outcomes:  # the law of total variance
        mean[:, 1] = np.sqrt(chances @ (after**2).sum(axis=2) - mean[:, 0] ** 2)
    assert mean == pytest.approx(own.scaled(own.belief), abs=own.tolerance)


@pytest.mark.parametrize("name", [name for name in BELIEFS if BELIEFS[name][1] == ()])
def test_intervals_cover_on_data_drawn_from_the_belief(name):
    """Each answer is drawn given those before it, and is held to the interval from before any."""
    own, rng, rows = case(name), np.random.default_rng(0), np.arange(TOLD, 40).reshape(4, 4)
    scores = []
    for _ in range(10):
        belief = own.belief
        for some in rows:
            y = rng.normal(*forecasts(belief, own.x.take(some)).T)
            mean, sd = forecasts(own.belief, own.x.take(some)).T
            belief, scores = own.told(belief, some, y), [*scores, *(y - mean) / sd]
    assert np.mean(np.abs(scores) < 1.645) == pytest.approx(0.9, abs=0.07)


@pytest.mark.parametrize(
    "name", [name for name in BELIEFS if issubclass(BELIEFS[name][0], LeaveOneOut)]
)
def test_leaving_one_out_is_close_to_refitting_without_it(name):
    own, rows = case(name), np.arange(0, TOLD, 3)
    refits = (own.told(own.prior, np.delete(np.arange(TOLD), row)) for row in rows)
    expected = np.vstack(
        [forecasts(b, own.x.take([row])) for b, row in zip(refits, rows, strict=True)]
    )
    error = np.abs(own.belief.leave_one_out()[rows] - expected).mean()
    assert error < np.abs(forecasts(own.belief, own.x.take(rows)) - expected).mean()
    assert error < own.tolerance


@pytest.mark.parametrize(("name", "decision"), PAIRS)
@pytest.mark.parametrize("settles", [False, True])
def test_each_estimator_agrees_with_refitting_and_lies_between_zero_and_evpi(
    name, decision, settles
):
    own, targets = case(name), np.arange(TOLD, 40)
    state = pool_state(own.belief, DECISIONS[decision], own.x, [33, 34, 35, 39], targets, settles)
    oracle, is_exact = state, own.tolerance == EXACT
    if isinstance(own.belief, Reweighting):  # new draws would bury the values in sampling noise
        tables = own.belief.hypotheses(own.x)
        weights = own.belief.weights if isinstance(own.belief, Weighted) else np.ones(len(tables))
        finite = Hypotheses(CLASSES, weights / weights.sum(), tables)
        oracle, is_exact = replace(state, belief=finite, x=pd.DataFrame({"at": range(40)})), True
    expected = RefitEstimator.sweep(oracle)
    evpi = state.decision.evpi(forecasts(own.belief, own.x.take(targets))).sum()
    swept = {own: own.sweep(state) for own in ESTIMATORS[:-1] if own.serves(state)}
    for values in (expected, *swept.values()):
        assert 0 <= values.min() <= values.max() <= evpi
    # These value a share in a long plan's gain, and other tests hold whole studies to real gains.
    # A recalibration's refit also learns anew how much its other columns count.
    loose = swept if isinstance(own.belief, Recalibration) else {SharedCovarianceEstimator}
    for estimator in swept.keys() & {*loose}:
        assert swept.pop(estimator) == pytest.approx(expected, abs=3 * EACH_VALUE * evpi)
    for values in (fast := [*swept.values()]):
        assert values == pytest.approx(expected, abs=(1e-6 if is_exact else EACH_VALUE) * evpi)
        assert values.sum() == pytest.approx(expected.sum(), rel=ALL_VALUES, abs=1e-9)
        assert values == pytest.approx(fast[0], abs=0.06 * fast[0].max())


def test_every_fast_estimator_is_held_to_refitting():
    states = [pool_state(case(b).belief, DECISIONS[d], case(b).x, [0], [1]) for b, d in PAIRS]
    assert all(any(map(estimator.serves, states)) for estimator in ESTIMATORS)


@pytest.mark.parametrize("name", FUNCTION_BELIEFS)
def test_a_belief_about_a_function_learns_alike_at_once_and_in_turn(name):
    kind, rng = FUNCTION_BELIEFS[name], np.random.default_rng(0)
    prior = kind.of(SPACE, -0.5, 1.5, False, None) if kind is KalmanBank else build(kind)
    whole = prior.update(Observations(SETTINGS, RESULTS))
    in_turn = prior.update(Observations(SETTINGS[:4], RESULTS[:4]))
    in_turn = in_turn.update(Observations(SETTINGS[4:], RESULTS[4:]))
    if kind is KalmanBank:  # trials that earn have a strategy of their own, and no estimator
        means = [own.marginals(SETTINGS)[0] for own in (prior, whole, in_turn)]
    else:
        adoption = Adoption(expression("y", [], "payoff", ["y"]), ["y"])
        estimators = [estimator_for(own, adoption) for own in (prior, whole, in_turn)]
        means = [own.expected(SETTINGS) for own in estimators]
        cases = estimators[1].forecast(SETTINGS, True, rng)
        evpi = cases.weights @ cases.payoffs.max(axis=1) - cases.expected.max()
        values = estimators[1].fantasies(SETTINGS, SETTINGS, False, rng).values().mean(axis=0)
        assert 0 <= values.min() < values.max() <= evpi
    assert means[2] == pytest.approx(means[1])
    assert np.abs(means[1] - RESULTS.T).mean() < np.abs(means[0] - RESULTS.T).mean()


def some_forecasts(decision, shape):
    rng = np.random.default_rng(1)
    if decision.outcomes:
        return rng.dirichlet(np.ones(len(decision.outcomes)), shape)
    return np.stack([rng.normal(size=shape), rng.uniform(0.2, 2, shape)], axis=-1)


@pytest.mark.parametrize("decision", DECISIONS.values(), ids=DECISIONS)
def test_a_decision_takes_its_best_action_and_pays_what_it_says(decision):
    today, *others = cases = some_forecasts(decision, (4, 30))
    best, weights = decision.payoff(today), np.arange(30.0)
    acted = decision.act(today, np.zeros(30))
    assert acted["expected_payoff"] == pytest.approx(best)
    assert decision.payoff_of(acted["action"], today) == pytest.approx(best)
    assert decision.expected_payoff(today, weights) == pytest.approx(weights @ best)
    regrets = [decision.payoff(own) - decision.realized(today, own) for own in others]
    assert np.min(regrets) >= -1e-9
    assert np.max(regrets) > 0
    assert decision.regret(today, cases, weights) == pytest.approx(
        [0, *(regrets @ weights)], abs=1e-9
    )
    assert np.isfinite(decision.margin(today)).all()


@pytest.mark.parametrize("decision", DECISIONS.values(), ids=DECISIONS)
def test_the_evpi_is_the_gain_from_knowing_the_outcome(decision):
    today = some_forecasts(decision, 5)
    if decision.outcomes:
        sure = np.eye(len(decision.outcomes))
        informed, (low, high) = today @ decision.payoff(sure), decision.payoff_range(sure[:, None])
        assert low <= decision.payoff(today).min() <= informed.max() <= high
    else:
        scores = np.sort(np.random.default_rng(0).normal(size=4000))
        informed = [decision.payoff(np.c_[m + sd * scores, 0 * scores]).mean() for m, sd in today]
    assert decision.evpi(today) == pytest.approx(informed - decision.payoff(today), abs=0.02)


@pytest.mark.parametrize("name", SOURCES)
def test_a_source_prices_each_row_by_itself_and_is_paid_that(name):
    source = build(SOURCES[name])

    def quotes(rows):
        x = Inputs(rows, lambda column: rows[column].to_numpy(), (len(rows),), str)
        return np.broadcast_to(source.quote(x), len(rows))

    prices = quotes(ROWS)
    assert (np.isfinite(prices) & (prices >= 0)).all()
    assert np.array_equal(quotes(ROWS[5:7]), prices[5:7])
    study = ww.Study(
        data={"pool": ROWS},
        decision={"payoff": DECISIONS["PayoffTable"]},
        sources={"own": source},
        belief=case("Dirichlets of classes").prior,
    )
    for query in (asked := study.ask(3, force=True)):
        study.tell(query.id, "a")
    assert study.status().spent == pytest.approx(sum(prices[int(own.item) - 1] for own in asked))


@pytest.mark.parametrize(("name", "decision"), PAIRS)
def test_scaling_payoffs_and_costs_together_changes_no_choice(name, decision):
    def asked(factor):
        study = ww.Study(
            data={"pool": GUESSED[TOLD : TOLD + 6]},
            decision={"payoff": DECISIONS[decision], "importance": float(factor)},
            sources={"own": {"cost": f"{factor} * (1 + distance) / 100"}},
            belief=case(name).belief,
        )
        return [(query.item, query.value / factor) for query in study.ask(2, force=True)]

    (items, values), (scaled_items, scaled_values) = (
        zip(*asked(f), strict=True) for f in (1, 1024)
    )
    assert items == scaled_items
    assert values == pytest.approx(scaled_values, rel=1e-5)
