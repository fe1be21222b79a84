"""This module has the default process's kernel, and the posterior of its hyperparameters.

The kernel is Matérn 5/2 in r² = Σ gap / length², where a number's gap is its squared difference
and a category's is 1 between different levels, plus a constant for the unknown mean. Results
scatter about that surface. Some of the scatter is noise, and the rest is roughness: a Matérn
process with a very short length, which a repeat of the experiment shows again. Only repeats and
close neighbours tell the two apart.

A draw is the log of each length scale, the log amplitude, the log of scatter ÷ amplitude, the
warp's skew, and the logit of the rough share of the scatter's variance.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import blas, lapack
from scipy.special import expit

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
    ROUGH_LENGTH,
    ROUGH_LOGIT,
    ROUGH_LOGIT_SD,
    SHARED_LENGTH_SD,
    SKEW_SD,
)
from worthwhile.beliefs.gp.regression.warp import to_latent

JITTER = 1e-8  # of the prior variance: far above rounding, so that every factorisation succeeds
_NUDGE = 1e-4


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """`weights`, (..., inputs), is 1 / length². The rest are (...), and all but the `skew` are
    variances.
    """

    weights: Floats
    signal: Floats
    noise: Floats
    skew: Floats
    rough: Floats

    @classmethod
    def of(cls, draws: Floats, least_noise: Floats | float = 0.0) -> "Hyperparameters":
        """Convert draws, (..., inputs + 4). One that is out of bounds counts as at the bound."""
        kept = _clipped(draws)
        signal = np.exp(2 * kept[..., -4])
        scatter = signal * np.exp(2 * kept[..., -3])
        rough = scatter * expit(kept[..., -1])
        noise = scatter - rough + JITTER * (signal + scatter + MEAN_VARIANCE) + least_noise
        return cls(np.exp(-2 * kept[..., :-4]), signal, noise, kept[..., -2], rough)


def prior_lengths(is_category: Flags) -> Floats:
    """Return the prior median of each input's length scale."""
    return np.where(is_category, CATEGORY_LENGTH, NUMBER_LENGTH) * np.sqrt(len(is_category))


def gaps(a: Floats, b: Floats, is_category: Flags) -> Floats:
    """Return each input's squared distance between rows: (inputs, rows of a, rows of b)."""
    squares = (a.T[:, :, None] - b.T[:, None, :]) ** 2
    squares[is_category] = squares[is_category] > 0
    return squares


def matern(squares: Floats) -> Floats:
    """Return the Matérn 5/2 correlation at these squared distances."""
    r = np.sqrt(5 * squares)
    found = r / 3  # (1 + r + r² / 3) exp(−r), in place since this is most of a round's work
    found += 1
    found *= r
    found += 1
    found *= np.exp(np.negative(r, out=r), out=r)
    return found


def roughness(gaps: Floats) -> Floats:
    """Return the rough part's correlation for these gaps, (inputs, ...)."""
    return matern(gaps.mean(axis=0) / ROUGH_LENGTH**2)


def draw_hyperparameters(
    x: Floats,
    scaled: Floats,
    is_category: Flags,
    count: int,
    rng: np.random.Generator,
    least_noise: float = 0.0,
) -> Floats:
    """Draw from the posterior given outcomes `scaled` to 0–1 at rows `x`: (count, inputs + 4)."""
    posterior = Posterior(x, scaled, is_category, least_noise)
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

    def __init__(
        self, x: Floats, scaled: Floats, is_category: Flags, least_noise: float = 0.0
    ) -> None:
        size, lengths = len(is_category), prior_lengths(is_category)
        self.centre = np.r_[np.log([*lengths, AMPLITUDE, NOISE_SHARE]), 0, ROUGH_LOGIT]
        spreads = np.r_[
            np.full(size, OWN_LENGTH_SD), AMPLITUDE_SD, NOISE_SHARE_SD, SKEW_SD, ROUGH_LOGIT_SD
        ]
        covariance = np.diag(spreads**2)
        covariance[:size, :size] += SHARED_LENGTH_SD**2
        self.root = np.linalg.cholesky(covariance)
        self._scaled, self._pairs = scaled, np.tril_indices(len(x), -1)
        self._cells = np.ravel_multi_index(self._pairs, (len(x), len(x)), order="F")
        self._gaps = gaps(x, x, is_category).reshape(size, -1).take(self._cells, axis=1)
        self._roughness, self._least_noise = roughness(self._gaps), least_noise

    def energy(self, z: Floats) -> tuple[float, Floats]:
        """Return the negative log posterior, up to a constant, and its gradient."""
        draw = self.centre + self.root @ z
        h = Hyperparameters.of(draw, self._least_noise)
        signal, rough, skew = float(h.signal), float(h.rough), float(h.skew)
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
        noise = float(h.noise) - self._least_noise - JITTER * (signal + MEAN_VARIANCE)
        nearby = rough * (pairs @ self._roughness)
        gradient[:-4] = h.weights * (self._gaps @ (pairs * by_length))
        gradient[-3] = 2 * nearby + (rough + noise) * trace
        gradient[-4] = 2 * (pairs @ between) + (1 + JITTER) * signal * trace + gradient[-3]
        gradient[-1] = nearby * expit(-draw[-1])
        gradient[-2] = (alpha @ (nudged - latent) - nudged_jacobian + jacobian) / _NUDGE
        gradient[draw != _clipped(draw)] = 0  # the likelihood is flat beyond a bound
        return float(energy + z @ z / 2), gradient @ self.root + z

    def curvature(self, z: Floats) -> Floats:
        """Return the Fisher information plus the prior's precision: (parameters, parameters)."""
        h = Hyperparameters.of(self.centre + self.root @ z, self._least_noise)
        between, by_length, factor = self._covariance(h)
        eye = np.eye(len(factor))
        inverse, _ = lapack.dpotrs(factor, eye, lower=True)
        derivatives, nearby = np.zeros((len(z), *eye.shape)), h.rough * self._roughness
        derivatives[:-4, *self._pairs] = h.weights[:, None] * self._gaps * by_length
        derivatives[-4, *self._pairs] = 2 * (between + nearby)
        derivatives[-3, *self._pairs] = 2 * nearby
        derivatives[-1, *self._pairs] = nearby * expit(-(self.centre + self.root @ z)[-1])
        derivatives += derivatives.swapaxes(1, 2)
        scatter = h.rough + h.noise - self._least_noise
        derivatives[-4] += 2 * (h.signal + scatter) * eye
        derivatives[-3] += 2 * scatter * eye
        changes = inverse @ derivatives
        flat, turned = (a.reshape(len(changes), -1) for a in (changes, changes.swapaxes(1, 2)))
        latent, nudged = (to_latent(self._scaled, h.skew.item() + by)[0] for by in (0, _NUDGE))
        fisher = flat @ turned.T / 2
        fisher[-2, -2] = (nudged - latent) @ inverse @ (nudged - latent) / _NUDGE**2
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
        cells[self._cells] = between + h.rough * self._roughness + MEAN_VARIANCE
        cells[:: size + 1] = h.signal + h.rough + h.noise + MEAN_VARIANCE
        factor, _ = lapack.dpotrf(cells.reshape(size, size).T, lower=True, overwrite_a=True)
        return between, 5 / 3 * linear, factor


def _clipped(draws: Floats) -> Floats:
    low, high = _bounds(draws.shape[-1])
    return np.minimum(np.maximum(draws, low), high)


@cache
def _bounds(size: int) -> tuple[Floats, Floats]:
    """Return the least and the largest draw that is used. The rough share needs no bounds."""
    return np.r_[np.full(size - 1, -9.0), -np.inf], np.r_[np.full(size - 4, 6.0), 4, 6, 9, np.inf]
