"""The beliefs about a function, against what can be worked out another way."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from support import make_bench

from worthwhile.beliefs.gp.regression import hmc as hamiltonian
from worthwhile.beliefs.gp.regression.constants import MEAN, MEAN_VARIANCE, ROUGH_LENGTH
from worthwhile.beliefs.gp.regression.evidence import FittedResults, Posterior
from worthwhile.beliefs.gp.regression.metric import Metric
from worthwhile.beliefs.gp.regression.process import GaussianProcess
from worthwhile.beliefs.gp.regression.warp import to_latent, to_outcome
from worthwhile.beliefs.parametric.priors import prior
from worthwhile.beliefs.parametric.smc import temper
from worthwhile.io.descriptors import Descriptors
from worthwhile.tasks.optimize.box import box

SQUARE = box({"a": (0, 1), "b": (0, 1)}, "test")
LINE = {"x": (0, 10)}


def fitted(count=25, noise=0.02):
    """Only the first input matters."""
    rng = np.random.default_rng(0)
    x = SQUARE.sample(count, rng)
    y = np.sin(6 * x[:, 0]) + noise * rng.normal(size=count)
    return GaussianProcess(SQUARE, np.full((1, 2), np.nan), x, y[None]).processes


def told(x, y, belief, space=LINE, cost=0.01):
    study = make_bench(cost, space=space, belief=belief, decision={})
    study.add(pd.DataFrame({"x": x, "answer": y}))
    return study


def test_each_process_is_the_textbook_posterior():
    processes, new = fitted(12), SQUARE.sample(5, np.random.default_rng(1))
    processes = replace(processes, added=())
    means, covariances = processes.joint(new)
    kernel, points = processes.kernel, np.vstack([processes.x, SQUARE.unit(new)])
    for n in range(means.shape[1]):
        r = np.sqrt(5 * ((points[:, None] - points) ** 2 @ kernel.weights[0, n]))
        k = kernel.signal[0, n] * (1 + r + r**2 / 3) * np.exp(-r) + MEAN_VARIANCE
        r = np.sqrt(5 * ((points[:, None] - points) ** 2).mean(axis=-1)) / ROUGH_LENGTH
        k += kernel.rough[0, n] * (1 + r + r**2 / 3) * np.exp(-r)
        gain = k[12:, :12] @ np.linalg.inv(k[:12, :12] + kernel.noise[0, n] * np.eye(12))
        assert means[0, n] == pytest.approx(MEAN + gain @ (processes.latents[0, n] - MEAN))
        assert covariances[0, n] == pytest.approx(k[12:, 12:] - gain @ k[:12, 12:], abs=1e-7)
    assert processes.marginals(new)[1] == pytest.approx(covariances.diagonal(0, -2, -1))


def test_lengths_and_noise_are_learned_and_not_fixed():
    quiet, loud = fitted(40).kernel, fitted(40, noise=0.4).kernel
    assert (quiet.weights[0, :, 0] > 10 * quiet.weights[0, :, 1]).all()
    assert len(set(quiet.signal[0])) > 4
    assert np.median(loud.noise) > 20 * np.median(quiet.noise)


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"tasks": np.arange(12) % 3, "related": 2},
        {"least_noise": 0.01, "is_known": True, "is_censored": np.arange(12) < 3},
        {"metric": Metric(np.array([False, True]), {1: Descriptors.of(np.eye(3)[:, :2])})},
    ],
)
def test_the_hyperparameters_gradient_is_that_of_their_energy(more):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random(12), rng.integers(3, size=12)])
    posterior = Posterior(
        FittedResults(x, rng.random(12), **{"metric": Metric(np.array([False, True])), **more})
    )
    z = rng.normal(size=len(posterior.centre))
    numeric = optimize.approx_fprime(z, lambda z: posterior.energy(z)[0], 1e-6)
    assert posterior.energy(z)[1] == pytest.approx(numeric, rel=1e-2, abs=1e-2)


def test_hamiltonian_draws_have_the_moments_of_their_target():
    precision, centre = np.array([[4, 1.5], [1.5, 1]]), np.array([1, -2])

    def energy(z):
        return (z - centre) @ precision @ (z - centre) / 2, precision @ (z - centre)

    rng = np.random.default_rng(0)
    draws = hamiltonian.sample(energy, lambda z: precision, np.zeros(2), 2000, rng)
    assert draws.mean(axis=0) == pytest.approx(centre, abs=0.15)
    assert np.cov(draws.T) == pytest.approx(np.linalg.inv(precision), rel=0.2)


@pytest.mark.parametrize("skew", [-4, 0, 0.5, 9])
def test_the_warp_has_an_inverse_and_a_jacobian(skew):
    scaled = np.linspace(0.05, 0.95, 7)
    latent, jacobian = to_latent(scaled, skew)
    assert to_outcome(latent, np.array(skew), np.array(1)) == pytest.approx(scaled)
    slopes = (to_latent(scaled + 1e-7, skew)[0] - latent) / 1e-7
    assert np.log(slopes).sum() == pytest.approx(jacobian, abs=1e-3)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([3] * 30, [1, 2] * 15),
        ([3] * 30, [7] * 30),
        (range(10), [0] * 10),
        (3 + 1e-11 * np.arange(8), range(8)),
        (range(8), [0, 0, 0, 1e12, 0, 0, 0, 0]),
        (range(8), 1e9 + 1e-4 * np.arange(8)),
    ],
)
def test_awkward_answers_give_finite_values(x, y):
    study = told(list(x), list(y), {})
    (query,) = study.ask(force=True)
    assert 0 <= query.value < np.inf
    assert min(y) - 1 <= study.decide()["expected_payoff"].iat[0] <= 2 * max(y) + 1


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, -1e4)])
def test_the_outcomes_scale_does_not_change_the_advice(scale, shift):
    x = np.array([0.5, 2, 4, 5.5, 8, 9.5])
    (plain,) = told(x, np.sin(x), {}).ask()
    (scaled,) = told(x, scale * np.sin(x) + shift, {}, cost=0.01 * scale).ask()
    assert scaled.x == pytest.approx(plain.x, abs=0.2)
    assert scaled.value == pytest.approx(scale * plain.value, rel=0.05)


def test_with_no_range_and_no_answers_it_asks_and_says_that_the_scale_is_a_guess():
    study = make_bench(1000, belief={})
    assert study.status().verdict == "continue"
    assert "`range`" in study.status().warnings[0]
    assert len(study.ask(3)) == 3


def test_tempering_finds_a_sharp_posterior_and_its_evidence():
    seen, sd = np.array([1.5, -0.5, 2.5]), 1e-3
    particles, evidence = temper(
        lambda z: stats.norm.logpdf(seen, z, sd).sum(axis=1), 3, 4096, np.random.default_rng(0)
    )
    assert particles.mean(axis=0) == pytest.approx(seen, abs=sd / 4)
    assert particles.std(axis=0) == pytest.approx(sd, rel=0.1)
    assert len(np.unique(particles, axis=0)) > 3500
    assert evidence == pytest.approx(stats.norm.logpdf(seen).sum(), abs=0.4)


def test_tempering_keeps_two_modes():
    particles, _ = temper(
        lambda z: stats.norm.logpdf(1, z[:, 0] ** 2, 0.01), 1, 4096, np.random.default_rng(0)
    )
    assert (particles > 0).mean() == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    ("declared", "law"),
    [
        ({"normal": [0.5, 0.2], "low": 0, "high": 1}, stats.truncnorm(-2.5, 2.5, 0.5, 0.2)),
        ({"lognormal": [1, 0.5]}, stats.lognorm(0.5, scale=np.e)),
        ({"low": 2, "high": 5}, stats.uniform(2, 3)),
        ({"gamma": [2, 3]}, stats.gamma(2, scale=3)),
        (stats.beta(2, 5), stats.beta(2, 5)),
    ],
)
def test_priors_have_their_quantiles(declared, law):
    draws = np.linspace(-3, 3, 13)
    assert prior(declared, "test")(draws) == pytest.approx(law.ppf(stats.norm.cdf(draws)))


SLOPE = {"a": {"normal": [0, 1]}}
X, Y = np.array([1.0, 2, 3]), np.array([0.9, 1.3, 2.4])


@pytest.mark.parametrize(
    "formulas",
    [
        {"mean": "a * x", "noise": "0.3 * x"},
        {"mean": lambda a, x: a * x, "noise": lambda x: 0.3 * x},
    ],
)
def test_a_declared_line_gives_the_conjugate_posterior(formulas):
    study = told(X, Y, formulas | {"priors": SLOPE}, {"x": (1, 10)})
    precision = 1 + 3 / 0.3**2
    mean, sd = (Y / X).sum() / 0.3**2 / precision, precision**-0.5
    best = study.decide().iloc[0]
    assert (best["x"], best["tried"]) == (10, False)
    assert (best["y_mean"], best["y_sd"]) == pytest.approx((10 * mean, 10 * sd), rel=0.04)
    interval = stats.norm(10 * mean, 10 * sd).interval(0.9)
    assert (best["payoff_low"], best["payoff_high"]) == pytest.approx(interval, rel=0.03)


CLASSES = {
    "noise": 0.5,
    "priors": SLOPE,
    "classes": {"line": {"mean": "a * x"}, "level": {"mean": "a", "weight": 3}},
}


def test_classes_are_weighted_by_their_evidence():
    line, level = (
        stats.multivariate_normal(cov=np.outer(v, v) + 0.25 * np.eye(3)).pdf(Y)
        for v in (X, np.ones(3))
    )
    status = told(X, Y, CLASSES).status()
    chance = line / (line + 3 * level)
    assert status.classes == pytest.approx({"line": chance, "level": 1 - chance}, abs=0.02)
    assert not status.warnings


def test_answers_that_fit_no_class_are_warned_of():
    (warning,) = told([1, 2, 3, 4, 5], [3, -3, 3, -3, 3], CLASSES).status().warnings
    assert "contradict every declared class" in warning
