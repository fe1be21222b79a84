"""The default process's kernel, and draws from the posterior of its hyperparameters.

The kernel is Matérn 5/2 in r² = Σ gap / length², where a number's gap is its squared difference
and a category's is 1 between different levels, plus a constant for the unknown mean. A draw is the
log of each length scale, the log amplitude, the log of noise ÷ amplitude, and the warp's skew.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from worthwhile.arrays import Flags, Floats
from worthwhile.beliefs.gp.regression import hmc as hamiltonian
from worthwhile.beliefs.gp.regression.warp import to_latent

MEAN, MEAN_VARIANCE = 0.5, 0.3**2  # of the latent, in which the plausible outcomes span 0 to 1
# Medians and log standard deviations. Lengths grow with √inputs (Hvarfner et al. 2024).
NUMBER_LENGTH, CATEGORY_LENGTH = 0.25, 0.5
OWN_LENGTH_SD, SHARED_LENGTH_SD = 0.8, 0.5
AMPLITUDE, AMPLITUDE_SD = 0.25, 0.6
NOISE_SHARE, NOISE_SHARE_SD = 0.12, 1.5
SKEW_SD = 1.5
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
        logs = np.clip(draws, -9, 6)
        signal = np.exp(2 * np.minimum(logs[..., -3], 4))
        noise = signal * np.exp(2 * logs[..., -2]) + JITTER * (signal + MEAN_VARIANCE)
        return cls(np.exp(-2 * logs[..., :-3]), signal, noise, np.clip(draws[..., -1], -9, 9))


def gaps(a: Floats, b: Floats, is_category: Flags) -> Floats:
    """(inputs, rows of a, rows of b)."""
    squares = (a.T[:, :, None] - b.T[:, None, :]) ** 2
    squares[is_category] = squares[is_category] > 0
    return squares


def matern(squares: Floats) -> Floats:
    r = np.sqrt(5 * squares)
    return (1 + r * (1 + r / 3)) * np.exp(-r)


def draw_hyperparameters(
    x: Floats, scaled: Floats, is_category: Flags, count: int, rng: np.random.Generator
) -> Floats:
    """`count` draws given outcomes `scaled` to 0–1 at the unit rows `x`: (count, inputs + 3)."""
    posterior = Posterior(x, scaled, is_category)
    start = np.zeros(len(posterior.centre))
    if len(x):
        whitened = hamiltonian.sample(posterior.energy, posterior.curvature, start, count, rng)
    else:
        half = rng.normal(size=(-(-count // 2), len(start)))
        whitened = np.vstack([half, -half])[:count]
    return posterior.centre + whitened @ posterior.root.T


class Posterior:
    """Over z, where a draw is `centre + root @ z` and the prior is a standard normal."""

    def __init__(self, x: Floats, scaled: Floats, is_category: Flags) -> None:
        size = len(is_category)
        lengths = np.where(is_category, CATEGORY_LENGTH, NUMBER_LENGTH) * np.sqrt(size)
        self.centre = np.r_[np.log([*lengths, AMPLITUDE, NOISE_SHARE]), 0]
        spreads = np.r_[np.full(size, OWN_LENGTH_SD), AMPLITUDE_SD, NOISE_SHARE_SD, SKEW_SD]
        covariance = np.diag(spreads**2)
        covariance[:size, :size] += SHARED_LENGTH_SD**2
        self.root = np.linalg.cholesky(covariance)
        self._gaps = gaps(x, x, is_category).reshape(size, -1)
        self._scaled, self._eye = scaled, np.eye(len(x))

    def energy(self, z: Floats) -> tuple[float, Floats]:
        """Minus the log posterior, up to a constant, and its gradient."""
        h, varying, slope, factor, inverse = self._kernel(z)
        latent, jacobian = to_latent(self._scaled, h.skew.item())
        nudged, nudged_jacobian = to_latent(self._scaled, h.skew.item() + _NUDGE)
        pull = inverse @ (latent - MEAN)
        excess = inverse - pull[:, None] * pull
        gradient = np.empty(len(z))
        gradient[:-3] = h.weights * (self._gaps @ (excess * slope).ravel()) / 2
        gradient[-3] = np.vdot(excess, varying)
        gradient[-2] = h.noise * excess.trace()
        gradient[-1] = (pull @ (nudged - latent) - nudged_jacobian + jacobian) / _NUDGE
        height = (latent - MEAN) @ pull / 2 + np.log(factor.diagonal()).sum() - jacobian
        return float(height + z @ z / 2), gradient @ self.root + z

    def curvature(self, z: Floats) -> Floats:
        """The Fisher information, plus the prior's."""
        h, varying, slope, _, inverse = self._kernel(z)
        by_length = h.weights[:, None, None] * self._gaps.reshape(-1, *slope.shape) * slope
        changes = inverse @ np.concatenate([by_length, [2 * varying, 2 * h.noise * self._eye]])
        flat, turned = (a.reshape(len(changes), -1) for a in (changes, changes.swapaxes(1, 2)))
        latent, nudged = (to_latent(self._scaled, h.skew.item() + by)[0] for by in (0, _NUDGE))
        fisher = np.zeros((len(z), len(z)))
        fisher[:-1, :-1] = flat @ turned.T / 2
        fisher[-1, -1] = (nudged - latent) @ inverse @ (nudged - latent) / _NUDGE**2
        values, vectors = np.linalg.eigh(self.root.T @ fisher @ self.root)
        return (vectors * (1 + np.clip(values, 0, 1e8))) @ vectors.T

    def _kernel(self, z: Floats) -> tuple[Hyperparameters, Floats, Floats, Floats, Floats]:
        """Also the covariance less its constant, its slope by log length for a unit gap, and the
        whole covariance's Cholesky factor and inverse.
        """
        h = Hyperparameters.of(self.centre + self.root @ z)
        r = np.sqrt((5 * h.weights) @ self._gaps).reshape(self._eye.shape)
        decay = h.signal * np.exp(-r)
        varying = (1 + r * (1 + r / 3)) * decay + h.noise * self._eye
        factor, _ = lapack.dpotrf(varying + MEAN_VARIANCE, lower=True)
        half, _ = lapack.dtrtri(factor, lower=True)
        return h, varying, 5 / 3 * (1 + r) * decay, factor, half.T @ half
