"""The linear-Gaussian belief against textbook formulas, by each of its three solvers."""

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import multivariate_normal

import worthwhile as ww
from worthwhile.beliefs import LinearGaussian
from worthwhile.beliefs.linear import statistics as evidence

NOISE = 0.4


def problem(rows, size=12):
    rng = np.random.default_rng(rows)
    design = rng.normal(size=(rows + 20, size)) * (rng.random((rows + 20, size)) < 0.4)
    prior = rng.normal(size=size), rng.uniform(0.5, 2, size)
    return *prior, design[:rows], rng.normal(size=rows), design[rows:]


def textbook(mean, covariance, design, y, noise):
    gain = np.linalg.solve(
        design @ covariance @ design.T + np.diag(noise**2), design @ covariance
    ).T
    return mean + gain @ (y - design @ mean), covariance - gain @ design @ covariance


@pytest.mark.parametrize("rows", [0, 5, 60])
@pytest.mark.parametrize("form", [np.asarray, sparse.coo_matrix])
def test_the_posterior_and_the_evidence_are_the_textbook_ones(rows, form):
    mean, variance, design, y, test = problem(rows)
    weight = np.linspace(0.5, 4, rows)
    belief = LinearGaussian(mean, variance, NOISE).update(form(design), y, weight=weight)
    centre, covariance = textbook(mean, np.diag(variance), design, y, NOISE / np.sqrt(weight))
    assert belief.mean == pytest.approx(centre)
    assert belief.predict(test).sd ** 2 == pytest.approx(
        np.diag(test @ covariance @ test.T) + NOISE**2
    )
    assert np.cov(belief.sample(20_000).T) == pytest.approx(covariance, abs=0.05 * covariance.max())
    if rows:
        spread = design * variance @ design.T + np.diag(NOISE**2 / weight)
        density = multivariate_normal(design @ mean, spread).logpdf(y)
        assert belief.log_evidence == pytest.approx(density)


def test_one_at_a_time_equals_all_at_once_at_every_prefix():
    mean, variance, design, y, test = problem(30)
    belief = prior = LinearGaussian(mean, variance, NOISE)
    for n in range(30):
        belief = belief.update(design[[n]], y[[n]])
        whole = prior.update(design[: n + 1], y[: n + 1])
        assert belief.mean == pytest.approx(whole.mean)
        assert belief.predict(test).sd == pytest.approx(whole.predict(test).sd)


def test_ageing_is_the_kalman_filter():
    mean, variance, design, y, test = problem(25)
    belief, centre, covariance = LinearGaussian(mean, variance, NOISE), mean, np.diag(variance)
    for n, wait in enumerate(np.random.default_rng(0).exponential(0.3, 25)):
        belief, kept = belief.update(design[[n]], y[[n]]).aged(wait), 0.5**wait
        centre, covariance = textbook(centre, covariance, design[[n]], y[[n]], np.array([NOISE]))
        centre = mean + kept * (centre - mean)
        covariance = kept**2 * covariance + (1 - kept**2) * np.diag(variance)
    assert belief.mean == pytest.approx(centre)
    found = belief.predict(test, noisy=False).sd ** 2
    assert found == pytest.approx(np.diag(test @ covariance @ test.T))


def test_the_iterative_solver_has_the_same_mean_and_nearly_the_same_variance(monkeypatch):
    mean, variance, design, y, test = problem(300, size=100)
    exact = LinearGaussian(mean, variance, NOISE).update(design, y)
    monkeypatch.setattr(evidence, "DENSE_WEIGHTS", 10)
    rough = LinearGaussian(mean, variance, NOISE).update(design[:150], y[:150])
    rough = rough.update(design[150:], y[150:])
    assert rough.mean == pytest.approx(exact.mean, abs=1e-5)
    ratios = rough.predict(test, noisy=False).sd / exact.predict(test, noisy=False).sd
    assert 0.01 < ratios.std() < 0.2
    assert ratios.mean() == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("rows", [8, 60])
def test_the_gradient_of_the_evidence_matches_finite_differences(rows):
    mean, variance, design, y, _ = problem(rows)
    belief, groups = LinearGaussian(mean, variance, NOISE).update(design, y), np.arange(12) % 2

    def evidence_at(logs):
        return belief.with_prior(variance * np.exp(logs[groups]), NOISE * np.exp(logs[2] / 2))

    slopes = [evidence_at(h).log_evidence - evidence_at(-h).log_evidence for h in 1e-5 * np.eye(3)]
    assert belief._score(groups)[0] == pytest.approx(np.divide(slopes, 2e-5), rel=1e-4)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: LinearGaussian([0, 0], [1, -1]),
        lambda: LinearGaussian([0, 0], [1, 1, 1]),
        lambda: LinearGaussian([0, 0], 1, 0),
        lambda: LinearGaussian([0, 0], 1).update(np.ones((1, 3)), [1]),
        lambda: LinearGaussian([0, 0], 1).update(np.ones((1, 2)), [np.nan]),
        lambda: LinearGaussian([0, 0], 1).aged(-1),
    ],
)
def test_mistakes_are_refused(mistake):
    with pytest.raises(ww.WorthwhileError):
        mistake()
