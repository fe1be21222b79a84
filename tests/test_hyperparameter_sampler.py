"""The hyperparameter sampler is checked against methods that use no gradient."""

import numpy as np
import pytest
from scipy import stats

from worthwhile.beliefs.gp.regression import hmc
from worthwhile.beliefs.gp.regression.constants import MEAN, MEAN_VARIANCE, THINNING, WARM_UP
from worthwhile.beliefs.gp.regression.evidence import FittedResults, Posterior, draw_hyperparameters
from worthwhile.beliefs.gp.regression.hyperparameters import Hyperparameters, matern, roughness
from worthwhile.beliefs.gp.regression.metric import Metric, gaps
from worthwhile.beliefs.gp.regression.warp import to_latent


def yields(count, zeros):
    """Return results of which a share are exactly 0. Many zeros push the skew to its bound."""
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random(count), rng.integers(3, size=count)])
    y = np.sin(6 * x[:, 0]) + 0.3 * x[:, 1] + 0.3 * rng.normal(size=count)
    y = np.maximum(y - np.quantile(y, zeros), 0) ** 2
    return FittedResults(x, y / y.max(), Metric(np.array([False, True])))


def random_walk(posterior, rng):
    """Return draws by random-walk Metropolis, whose first three runs only tune the proposal."""
    z, root = np.zeros(len(posterior.centre)), 0.2 * np.eye(len(posterior.centre))
    energy = posterior.energy(z)[0]
    for length in (1000, 1000, 1000, 12_000):
        chain = []
        for step in rng.normal(size=(length, len(z))) @ root.T:
            proposed = posterior.energy(z + step)[0]
            if proposed - energy < rng.exponential():
                z, energy = z + step, proposed
            chain.append(z)
        root = 0.8 * np.linalg.cholesky(np.cov(chain[length // 2 :], rowvar=False))
    return posterior.centre + np.array(chain) @ posterior.root.T


@pytest.mark.parametrize(("count", "zeros"), [(15, 0), (50, 0.4)])
def test_short_chains_agree_with_a_long_random_walk(count, zeros):
    data, rng = yields(count, zeros), np.random.default_rng(0)
    exact = random_walk(Posterior(data), rng)
    draws = np.vstack([draw_hyperparameters(data, 8, rng) for _ in range(50)])
    errors = (draws.mean(axis=0) - exact.mean(axis=0)) / exact.std(axis=0)
    assert errors == pytest.approx(0, abs=0.4)
    assert draws.std(axis=0) == pytest.approx(exact.std(axis=0), rel=0.3)


def test_the_step_size_adapts_in_warm_up_only(monkeypatch):
    sizes, transition = [], hmc.transition

    def recorded(energy, state, root, step_size, rng):
        sizes.append(step_size)
        return transition(energy, state, root, step_size, rng)

    monkeypatch.setattr(hmc, "transition", recorded)
    draw_hyperparameters(yields(15, 0), 8, np.random.default_rng(0))
    assert len(set(sizes[: WARM_UP + 1])) == WARM_UP + 1
    assert sizes[WARM_UP:] == [sizes[-1]] * (8 * THINNING)


def test_the_energy_is_the_textbook_one():
    results = yields(12, 0)
    x, y, is_category = results.x, results.scaled, results.metric.is_category
    posterior, z = Posterior(results), np.random.default_rng(0).normal(size=6)
    h = Hyperparameters.of(posterior.centre + posterior.root @ z)
    covariance = h.signal * matern(np.tensordot(h.weights, gaps(x, x, is_category), 1))
    covariance += h.rough * roughness(gaps(x, x, is_category))
    covariance += MEAN_VARIANCE + h.noise * np.eye(12)
    latent, jacobian = to_latent(y, float(h.skew))
    log_density = stats.multivariate_normal(cov=covariance).logpdf(latent - MEAN) + jacobian
    assert posterior.energy(z)[0] == pytest.approx(z @ z / 2 - log_density - 6 * np.log(2 * np.pi))


@pytest.mark.parametrize(
    ("index", "value"), [(0, 7), (0, -10), (2, 5), (3, -8.5), (3, -10), (4, 10), (4, -10)]
)
def test_the_gradient_is_right_near_and_beyond_the_bounds(index, value):
    posterior = Posterior(yields(15, 0))
    draw = posterior.centre.copy()
    draw[-2] = 0.5  # the warp rounds a skew of 0 up, which puts its derivative there out by 1%
    draw[index] = value
    z, energy = np.linalg.solve(posterior.root, draw - posterior.centre), posterior.energy
    numeric = [(energy(z + step)[0] - energy(z - step)[0]) / 0.02 for step in 0.01 * np.eye(6)]
    assert energy(z)[1] == pytest.approx(numeric, rel=1e-2, abs=1e-2)
