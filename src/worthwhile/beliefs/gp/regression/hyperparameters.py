"""This module has the default process's kernel, and the posterior of its hyperparameters.

The kernel is Matérn 5/2 in r² = Σ gap / length², where a number's gap is its squared difference
and a category's is 1 between different levels, plus a constant for the unknown mean. A draw is the
log of each length scale, the log amplitude, the log of noise ÷ amplitude, and the warp's skew.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import blas, lapack

from worthwhile.arrays import Flags, Floats
from worthwhile.beliefs.gp.regression import hmc
from worthwhile.beliefs.gp.regression.constants import (
    AMPLITUDE,
    AMPLITUDE_SD,
    CATEGORY_LENGTH,
    MEAN,
    MEAN_VARIANCE,
    NOISE_SHARE,
    NOISE_SHARE_SD,
    NUMBER_LENGTH,
    OWN_LENGTH_SD,
    SHARED_LENGTH_SD,
    SKEW_SD,
)
from worthwhile.beliefs.gp.regression.warp import to_latent

JITTER = 1e-8  # of the prior variance: far above rounding, so that every factorisation succeeds
_NUDGE = 1e-4


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """`weights`, (..., inputs), is 1 / length². `signal` and `noise`, (...), are variances."""

    weights: Floats
    signal: Floats
    noise: Floats
    skew: Floats

    @classmethod
    def of(cls, draws: Floats) -> "Hyperparameters":
        """Convert draws, (..., inputs + 3). One that is out of bounds counts as at the bound."""
        kept = _clipped(draws)
        signal = np.exp(2 * kept[..., -3])
        noise = signal * np.exp(2 * kept[..., -2]) + JITTER * (signal + MEAN_VARIANCE)
        return cls(np.exp(-2 * kept[..., :-3]), signal, noise, kept[..., -1])


def gaps(a: Floats, b: Floats, is_category: Flags) -> Floats:
    """Return each input's squared distance between rows: (inputs, rows of a, rows of b)."""
    squares = (a.T[:, :, None] - b.T[:, None, :]) ** 2
    squares[is_category] = squares[is_category] > 0
    return squares


def matern(squares: Floats) -> Floats:
    """Return the Matérn 5/2 correlation at these squared distances."""
    r = np.sqrt(5 * squares)
    return (1 + r * (1 + r / 3)) * np.exp(-r)


def draw_hyperparameters(
    x: Floats, scaled: Floats, is_category: Flags, count: int, rng: np.random.Generator
) -> Floats:
    """Draw from the posterior given outcomes `scaled` to 0–1 at rows `x`: (count, inputs + 3)."""
    posterior = Posterior(x, scaled, is_category)
    start = np.zeros(len(posterior.centre))
    if len(x):
        whitened = hmc.sample(posterior.energy, posterior.curvature, start, count, rng)
    else:
        half = rng.normal(size=(-(-count // 2), len(start)))
        whitened = np.vstack([half, -half])[:count]
    return posterior.centre + whitened @ posterior.root.T


class Posterior:
    """The posterior is over z, whose prior is a standard normal. A draw is `centre + root @ z`.

    The covariance is symmetric, so each pair of rows is computed once, in its lower triangle.
    """

    def __init__(self, x: Floats, scaled: Floats, is_category: Flags) -> None:
        size = len(is_category)
        lengths = np.where(is_category, CATEGORY_LENGTH, NUMBER_LENGTH) * np.sqrt(size)
        self.centre = np.r_[np.log([*lengths, AMPLITUDE, NOISE_SHARE]), 0]
        spreads = np.r_[np.full(size, OWN_LENGTH_SD), AMPLITUDE_SD, NOISE_SHARE_SD, SKEW_SD]
        covariance = np.diag(spreads**2)
        covariance[:size, :size] += SHARED_LENGTH_SD**2
        self.root = np.linalg.cholesky(covariance)
        self._scaled, self._pairs = scaled, np.tril_indices(len(x), -1)
        self._cells = np.ravel_multi_index(self._pairs, (len(x), len(x)), order="F")
        self._gaps = gaps(x, x, is_category).reshape(size, -1).take(self._cells, axis=1)

    def energy(self, z: Floats) -> tuple[float, Floats]:
        """Return the negative log posterior, up to a constant, and its gradient."""
        draw = self.centre + self.root @ z
        h = Hyperparameters.of(draw)
        signal, noise, skew = float(h.signal), float(h.noise), float(h.skew)
        between, by_length, factor = self._covariance(h)
        latent, jacobian = to_latent(self._scaled, skew)
        nudged, nudged_jacobian = to_latent(self._scaled, skew + _NUDGE)
        alpha, _ = lapack.dpotrs(factor, latent - MEAN, lower=True)
        energy = (latent - MEAN) @ alpha / 2 + np.log(factor.diagonal()).sum() - jacobian

        # A kernel parameter's derivative is tr((K⁻¹ − ααᵀ) ∂K) / 2, where α = K⁻¹ (latent − mean).
        inverse, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
        excess = blas.dsyr(-1.0, alpha, lower=True, a=inverse, overwrite_a=True)
        pairs, trace = excess.ravel("F").take(self._cells), excess.trace()
        gradient = np.empty(len(z))
        gradient[:-3] = h.weights * (self._gaps @ (pairs * by_length))
        gradient[-3] = 2 * (pairs @ between) + (signal + noise - JITTER * MEAN_VARIANCE) * trace
        gradient[-2] = (noise - JITTER * (signal + MEAN_VARIANCE)) * trace
        gradient[-1] = (alpha @ (nudged - latent) - nudged_jacobian + jacobian) / _NUDGE
        gradient[draw != _clipped(draw)] = 0  # the likelihood is flat beyond a bound
        return float(energy + z @ z / 2), gradient @ self.root + z

    def curvature(self, z: Floats) -> Floats:
        """Return the Fisher information plus the prior's precision: (parameters, parameters)."""
        h = Hyperparameters.of(self.centre + self.root @ z)
        between, by_length, factor = self._covariance(h)
        eye = np.eye(len(factor))
        inverse, _ = lapack.dpotrs(factor, eye, lower=True)
        derivatives = np.zeros((len(z) - 1, *eye.shape))
        derivatives[:-2, *self._pairs] = h.weights[:, None] * self._gaps * by_length
        derivatives[-2, *self._pairs] = 2 * between
        derivatives += derivatives.swapaxes(1, 2)
        derivatives[-2] += 2 * (h.signal + h.noise) * eye
        derivatives[-1] = 2 * h.noise * eye
        changes = inverse @ derivatives
        flat, turned = (a.reshape(len(changes), -1) for a in (changes, changes.swapaxes(1, 2)))
        latent, nudged = (to_latent(self._scaled, h.skew.item() + by)[0] for by in (0, _NUDGE))
        fisher = np.zeros((len(z), len(z)))
        fisher[:-1, :-1] = flat @ turned.T / 2
        fisher[-1, -1] = (nudged - latent) @ inverse @ (nudged - latent) / _NUDGE**2
        values, vectors = np.linalg.eigh(self.root.T @ fisher @ self.root)
        return (vectors * (1 + np.clip(values, 0, 1e8))) @ vectors.T

    def _covariance(self, h: Hyperparameters) -> tuple[Floats, Floats, Floats]:
        """Return the Matérn covariance of each pair of rows, its derivative by log length for a
        unit weighted gap, and the Cholesky factor of the whole covariance matrix.
        """
        r, size = np.sqrt((5 * h.weights) @ self._gaps), len(self._scaled)
        decay = h.signal * np.exp(-r)
        linear = (1 + r) * decay
        between = linear + r * r * decay / 3
        cells = np.zeros(size * size)
        cells[self._cells] = between + MEAN_VARIANCE
        cells[:: size + 1] = h.signal + h.noise + MEAN_VARIANCE
        factor, _ = lapack.dpotrf(cells.reshape(size, size).T, lower=True, overwrite_a=True)
        return between, 5 / 3 * linear, factor


def _clipped(draws: Floats) -> Floats:
    return np.minimum(np.maximum(draws, -9), _upper_bounds(draws.shape[-1]))


@cache
def _upper_bounds(size: int) -> Floats:
    """Return the largest log lengths, log amplitude, log noise share and skew that are used."""
    return np.r_[np.full(size - 3, 6.0), 4, 6, 9]
