import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from scipy.stats import multivariate_normal
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import FrozenProcess, loans

import worthwhile as ww
from worthwhile.beliefs import Observations, ProbitProcess
from worthwhile.beliefs.gp.classification import averaging, fitting
from worthwhile.beliefs.gp.classification.kernel import PRIOR_MEAN, Kernel
from worthwhile.beliefs.propagation import Sites, propagate
from worthwhile.estimators import BayesianClassifier

ROWS = loans()[["income", "debt", "region"]]
Y = (loans()["risk"] == "bad").to_numpy(dtype=int)


@parametrize_with_checks([BayesianClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_propagation_matches_the_exact_posterior_by_sampling():
    covariance = np.array([[3, 2, 1], [2, 3, 0.5], [1, 0.5, 2]])
    sign = np.array([1.0, -1, 1])
    draws = multivariate_normal(np.full(3, 0.3), covariance).rvs(400_000, random_state=0)
    weights = ndtr(draws * sign).prod(axis=1)
    mean = np.average(draws, axis=0, weights=weights)
    variance = np.average((draws - mean) ** 2, axis=0, weights=weights)
    fit = propagate(covariance, 0.3, sign, Sites.vague(sign))
    assert 0.3 + covariance @ fit.weights == pytest.approx(mean, abs=0.03)
    explained = ((fit.whitener @ covariance) ** 2).sum(axis=0)
    assert covariance.diagonal() - explained == pytest.approx(variance, rel=0.04)


def test_the_kernel_gradient_matches_finite_differences():
    belief = ProbitProcess(ROWS, "ab")
    x, axes = belief.encode(ROWS[:15]).double(), belief._geometry.axes
    relevance = np.zeros(len(axes.centre))
    weights = np.cov(np.random.default_rng(0).normal(size=(15, 5)))
    steps = 0.01 * np.eye(len(PRIOR_MEAN))
    up, down = (
        np.array(
            [
                (Kernel(axes, logs, relevance)(x, x) * weights).sum()
                for logs in PRIOR_MEAN + s * steps
            ]
        )
        for s in (1, -1)
    )
    kernel = Kernel.untuned(axes)
    assert kernel.gradient(x, weights) == pytest.approx((up - down) / 0.02, rel=0.01)
    kernel = Kernel(axes, PRIOR_MEAN, relevance + np.arange(len(relevance)))
    assert kernel.diagonal(x) == pytest.approx(kernel(x, x).diagonal(), rel=1e-4)


@pytest.mark.parametrize("chosen", [False, True])
def test_one_at_a_time_equals_all_at_once_and_leaves_the_prior_alone(chosen):
    prior = belief = ProbitProcess(ROWS, "ab")
    for n in range(25):
        belief = belief.update(Observations(ROWS[n : n + 1], Y[n : n + 1], np.array([chosen])))
        belief.predict(ROWS[:1])
    at_once = ProbitProcess(ROWS, "ab").update(Observations(ROWS[:25], Y[:25], np.full(25, chosen)))
    assert belief.predict(ROWS).probabilities == pytest.approx(at_once.predict(ROWS).probabilities)
    assert prior.predict(ROWS).probabilities == pytest.approx(0.5)


def test_the_belief_averages_back_over_possible_answers_within_five_points():
    prior = ProbitProcess(ROWS, "ab")
    x, belief = prior.encode(ROWS), FrozenProcess.of(prior.update(Observations(ROWS[:30], Y[:30])))
    now = belief.predict(x).probabilities
    for row in range(30, 40):
        told = [belief.update(Observations(x.take([row]), np.array([y]))) for y in (0, 1)]
        after = np.tensordot(now[row], [b.predict(x).probabilities for b in told], 1)
        assert after == pytest.approx(now, abs=0.05)


def test_forecasts_come_true_as_often_as_they_say_on_functions_drawn_from_the_prior():
    rng = np.random.default_rng(0)
    prior = ProbitProcess(ROWS, "ab")
    x = prior.encode(ROWS)
    members, link = prior._average.fit.prior, prior._average.link
    kernel = members.kernel(x.double(), x.double())
    forecasts, truths = [], []
    for member in rng.choice(link.fits, 80, p=link.weights):
        latent = rng.multivariate_normal(np.zeros(len(x)), members.covariance(member, kernel))
        y = (rng.random(len(latent)) < ndtr(latent)).astype(int)
        belief = prior.update(Observations(x.take(np.arange(30)), y[:30]))
        forecasts += [*belief.predict(x).probabilities[30:, 1]]
        truths += [*y[30:]]
    bins = pd.DataFrame({"p": forecasts, "y": truths}).groupby(np.floor(np.multiply(forecasts, 5)))
    assert bins["y"].mean().tolist() == pytest.approx(bins["p"].mean().tolist(), abs=0.06)


@pytest.mark.parametrize("classes", [2, 4])
def test_inputs_that_say_nothing_leave_forecasts_near_the_base_rate(classes):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(600, 8)), rng.integers(0, classes, 600)
    forecasts = BayesianClassifier().fit(x[:100], y[:100]).predict_proba(x[100:])
    assert forecasts.max(axis=1).mean() < 1 / classes + 0.1
    assert log_loss(y[100:], forecasts) < 1.04 * np.log(classes)


def test_one_column_that_matters_is_found_among_many_that_do_not():
    x = np.random.default_rng(0).normal(size=(500, 40))
    y = x[:, 7] > 0
    assert BayesianClassifier().fit(x[:40], y[:40]).score(x[40:], y[40:]) > 0.9


def test_a_new_answer_updates_the_fit_and_is_within_two_points_of_a_refit(monkeypatch):
    chosen = np.ones(100, bool)
    belief = ProbitProcess(ROWS, "ab").update(Observations(ROWS[:95], Y[:95], chosen[:95]))
    belief.predict(ROWS)
    with monkeypatch.context() as patch:
        patch.setattr(fitting.Fit, "exact", None)
        belief = belief.update(Observations(ROWS[95:100], Y[95:100], chosen[95:]))
        updated = belief.predict(ROWS).probabilities
    refitted = FrozenProcess.of(belief).predict(belief.encode(ROWS)).probabilities
    assert updated == pytest.approx(refitted, abs=0.02)


@pytest.mark.parametrize("answers", [50, 300])
def test_rough_forecasts_are_near_the_predictions(answers):
    rows = loans(900)
    x, y = rows[ROWS.columns], (rows["risk"] == "bad").to_numpy(int)
    belief = ProbitProcess(x, "ab").update(Observations(x[:answers], y[:answers]))
    assert np.abs(belief.rough_forecasts(x) - belief.predict(x).probabilities).mean() < 0.02


@pytest.mark.parametrize("exact", [2000, 660])
def test_the_preview_of_many_answers_agrees_with_the_prediction(exact, monkeypatch):
    monkeypatch.setattr(averaging, "EXACT_ANSWERS", exact)
    rows = loans(900)
    x, y = rows[ROWS.columns], (rows["risk"] == "bad").to_numpy(int)
    belief = ProbitProcess(x, ["good", "bad"]).update(Observations(x[:700], y[:700]))
    monkeypatch.setattr(fitting, "BLOCK_CELLS", 0)
    shift = belief.gaussian_shift(x)
    previewed = shift.link.probabilities(shift.mean, shift.variance)
    assert previewed == pytest.approx(belief.predict(x).probabilities, abs=0.002)


def test_no_labels_and_one_class_seen():
    classes = ["bad", "fair", "good"]
    blank = BayesianClassifier(classes).fit(ROWS, [None] * len(ROWS))
    assert blank.predict_proba(ROWS) == pytest.approx(1 / 3, abs=0.01)
    assert BayesianClassifier(classes).fit(ROWS[:0], []).predict_proba(ROWS) == pytest.approx(1 / 3)
    one = BayesianClassifier(classes).fit(ROWS, ["good"] * 6 + [None] * (len(ROWS) - 6))
    assert 0.5 < one.predict_proba(ROWS)[:, 2].mean() < 0.97
    with pytest.raises(ww.WorthwhileError, match="'poor'"):
        BayesianClassifier(classes).fit(ROWS[:1], ["poor"])


def column_of(kind, y, rng):
    filler = rng.choice(["please", "see", "the", "notes", "about", "today", "thanks"], (len(y), 4))
    words = np.where(y, "prize", "meeting")
    monday = pd.Timestamp("2023-01-02") + pd.to_timedelta(7 * rng.integers(0, 40, len(y)), "D")
    return {
        "number": np.exp(3 * (y + 0.2 * rng.normal(size=len(y)))),
        "category": np.where(y, rng.choice(["A", "b "], len(y)), rng.choice(["c", "D"], len(y))),
        "date": (monday + pd.to_timedelta(400 * y, "D")).strftime("%d %b %Y"),
        "weekday": monday + pd.to_timedelta(4 * y, "D"),
        "missing": np.where(y, np.nan, rng.normal(size=len(y))),
        "text": [" ".join([*rest, word]) for word, rest in zip(words, filler, strict=True)],
        "embedding": list(rng.normal(size=(len(y), 40)) + y[:, None]),
    }[kind]


@pytest.mark.parametrize(
    "kind", ["number", "category", "date", "weekday", "missing", "text", "embedding"]
)
def test_it_learns_from_each_kind_of_column(kind):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 200)
    rows = pd.DataFrame(
        {"signal": column_of(kind, y, rng), "noise": rng.normal(size=200), "same": 1}
    )
    model = pickle.loads(pickle.dumps(BayesianClassifier().fit(rows[:60], y[:60])))
    assert model.score(rows[60:], y[60:]) > 0.93


def test_rows_that_are_all_alike_give_the_base_rate():
    model = BayesianClassifier().fit(np.ones((40, 2)), [0] * 30 + [1] * 10)
    assert model.predict_proba(np.ones((1, 2)))[0, 1] == pytest.approx(0.25, abs=0.06)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_basis_of_rows_forecasts_nearly_as_well_as_the_exact_process(classes, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1400, 3))
    y = (x + np.sin(2 * x[:, ::-1]) + 0.4 * rng.normal(size=x.shape))[:, :classes].argmax(axis=1)
    losses = []
    for most in (2000, 250):
        monkeypatch.setattr(averaging, "EXACT_ANSWERS", most)
        model = BayesianClassifier().fit(x[:400], y[:400])
        losses.append(log_loss(y[400:], model.predict_proba(x[400:])))
    assert len(model._belief._average.fit.basis) < 200
    assert losses[1] == pytest.approx(losses[0], rel=0.06)
