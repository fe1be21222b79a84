"""The belief of an on-line study: a function that may drift, seen through counts or through noise.

It is a bank of Kalman filters over the weights of smooth features, one filter for each choice of
smoothness, noise and drift, weighted by how well each has forecast the answers. The latent is the
outcome or, for counts, the logarithm of its mean. It has a lasting part and a drifting one.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax

from worthwhile.arrays import Floats
from worthwhile.beliefs.gp.regression.hyperparameters import matern
from worthwhile.beliefs.gp.regression.metric import gaps
from worthwhile.beliefs.linear.constants import (
    AMPLITUDES,
    DISPERSIONS,
    DRIFTS,
    LENGTHS,
    LEVEL_SD,
    NOISES,
    SLOPE_SD,
)
from worthwhile.core.belief import Observations
from worthwhile.io.spaces import Space

LANDMARKS, MOST_EIGENFUNCTIONS = 200, 48
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


@dataclass(frozen=True, eq=False)
class Features:
    """A constant, a slope for each number, and a Matérn kernel's leading eigenfunctions.

    The eigenfunctions are Nyström approximations on the `landmarks`.
    """

    space: Space
    landmarks: Floats
    eigenfunctions: Floats  # (lengths, landmarks, eigenfunctions)

    @classmethod
    def of(cls, space: Space) -> "Features":
        landmarks = space.unit(space.sample(LANDMARKS, np.random.default_rng(0)))
        eigenvalues, eigenvectors = np.linalg.eigh(_correlations(space, landmarks, landmarks))
        levels = sum(np.ptp(landmarks, axis=0)[space.is_category] + 1)
        kept = slice(
            -int(min(MOST_EIGENFUNCTIONS, (4 + 8 * len(space.axes)) * max(1, levels / 2))), None
        )
        return cls(
            space, landmarks, (eigenvectors / np.sqrt(eigenvalues.clip(1e-9))[:, None])[..., kept]
        )

    def __call__(self, settings: Floats, length: Floats, amplitude: Floats) -> Floats:
        """The features at `settings` for each filter: (filters, settings, features).

        `length` is each filter's position in `LENGTHS`, and `amplitude` scales its eigenfunctions.
        """
        unit = self.space.unit(settings)
        line = np.column_stack(
            [np.full(len(unit), LEVEL_SD), SLOPE_SD * (unit[:, ~self.space.is_category] - 0.5)]
        )
        eigenfunctions = (_correlations(self.space, unit, self.landmarks) @ self.eigenfunctions)[
            length.astype(int)
        ]
        lines = np.broadcast_to(line, (len(amplitude), *line.shape))
        return np.concatenate([lines, amplitude[:, None, None] * eigenfunctions], axis=2)


@dataclass(frozen=True, eq=False)
class KalmanBank:
    """A Bayesian model average of Kalman filters, with these unnormalised `log_weights`.

    `bank`, (4, filters), holds each filter's length, amplitude, noise and drift. `mean` and
    `covariance` are those of its weights at the next trial. From one trial to the next, the
    drifting weights are multiplied by `decay`.
    """

    features: Features
    counts: bool
    centre: float
    span: float
    decay: float
    bank: Floats
    log_weights: Floats
    mean: Floats
    covariance: Floats

    @classmethod
    def of(
        cls, space: Space, low: float, high: float, counts: bool, half_life: float | None
    ) -> "KalmanBank":
        if counts:
            low, high = np.log(max(low, high / 50)), np.log(high)
        noises = DISPERSIONS if counts else np.multiply(NOISES, high - low)
        choices = range(len(LENGTHS)), AMPLITUDES, noises, DRIFTS if half_life else (0,)
        bank, features = np.transpose(list(itertools.product(*choices))), Features.of(space)
        size = features(space.sample(1, np.random.default_rng(0)), *bank[:2]).shape[2]
        if half_life:
            size *= 2  # the lasting weights, and then the drifting ones
        shape = bank.shape[1], size
        decay = 0.5 ** (1 / (half_life or np.inf))
        start = np.zeros(shape[0]), np.zeros(shape), np.tile(np.eye(shape[1]), (shape[0], 1, 1))
        return cls(features, counts, (low + high) / 2, high - low, decay, bank, *start)

    @property
    def chances(self) -> Floats:
        """Each filter's posterior probability."""
        return softmax(self.log_weights)

    @property
    def noise(self) -> float:
        """The variance that each trial adds to the latent."""
        return float(self.chances @ self.bank[2] ** 2)

    def update(self, observations: Observations) -> "KalmanBank":
        """The belief after these answers, each a trial later than the one before."""
        log_weights, mean, covariance = self.log_weights, self.mean, self.covariance
        decay = np.repeat([1, self.decay], mean.shape[1] // 2) if self._drifts else np.ones(1)
        for setting, answer in zip(observations.x, observations.y[:, 0], strict=True):
            row = self._rows(setting[None])[:, 0]
            cross = np.einsum("fij,fj->fi", covariance, row)
            before = self.centre + (row * mean).sum(axis=1)
            variance = (row * cross).sum(axis=1) + self.bank[2] ** 2
            update = _poisson_update if self.counts else _normal_update
            step, shrink, log_evidence = update(before, variance, answer)
            log_weights, mean = log_weights + log_evidence, (mean + cross * step[:, None]) * decay
            covariance = covariance - shrink[:, None, None] * cross[:, :, None] * cross[:, None]
            if self._drifts:
                covariance = covariance * np.outer(decay, decay) + np.diag(1 - decay**2)
        return replace(
            self, log_weights=log_weights - log_weights.max(), mean=mean, covariance=covariance
        )

    def marginals(self, settings: Floats) -> tuple[Floats, Floats]:
        """The latent's mean and variance at the next trial."""
        rows = self._rows(settings)
        means = self.centre + np.einsum("fsi,fi->fs", rows, self.mean)
        mean, own = self.chances @ means, np.einsum("fsi,fsi->fs", rows @ self.covariance, rows)
        return mean, self.chances @ (own + (means - mean) ** 2)

    def draws(self, settings: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Joint posterior draws of the latent at the next trial: (count, settings)."""
        filters, rows = (
            rng.choice(len(self.log_weights), count, p=self.chances),
            self._rows(settings),
        )
        found = np.empty((count, len(settings)))
        for n in np.unique(filters):
            root = np.linalg.cholesky(self.covariance[n] + 1e-9 * np.eye(self.mean.shape[1]))
            shocks = rng.normal(size=(np.sum(filters == n), len(root)))
            found[filters == n] = (self.mean[n] + shocks @ root.T) @ rows[n].T
        return self.centre + found

    def lasting_and_drift(self, settings: Floats) -> tuple[Floats, Floats, Floats]:
        """The moment-matched normal belief about the lasting parts and then the drifting ones.

        Returns their mean and covariance at `settings`, and the stationary covariance of the drift.
        """
        rows, count = self._rows(settings), len(settings)
        lasting = rows.shape[2] // 2 if self._drifts else rows.shape[2]
        is_drift = np.arange(rows.shape[2]) >= lasting
        rows = np.concatenate([rows * ~is_drift, rows * is_drift], axis=1)
        means = np.einsum("fsi,fi->fs", rows, self.mean)
        deviations = means - (mean := self.chances @ means)
        within = np.tensordot(self.chances, rows @ self.covariance @ rows.swapaxes(1, 2), 1)
        prior = np.tensordot(self.chances, rows[:, count:] @ rows[:, count:].swapaxes(1, 2), 1)
        mean[:count] += self.centre
        return mean, within + deviations.T * self.chances @ deviations, prior

    @property
    def _drifts(self) -> bool:
        return bool(self.bank[3].any())

    def _rows(self, settings: Floats) -> Floats:
        rows = self.span * self.features(settings, *self.bank[:2])
        return (
            np.concatenate([rows, self.bank[3, :, None, None] * rows], 2) if self._drifts else rows
        )


def _correlations(space: Space, a: Floats, b: Floats) -> Floats:
    squares = gaps(a, b, space.is_category).sum(axis=0) / np.sqrt(len(space.axes))
    return matern(squares / np.square(LENGTHS)[:, None, None])


def _normal_update(mean: Floats, variance: Floats, y: float) -> tuple[Floats, Floats, Floats]:
    """The step, shrink (see `shift.py`) and log evidence of a normal answer `y`."""
    return (y - mean) / variance, 1 / variance, -((y - mean) ** 2 / variance + np.log(variance)) / 2


def _poisson_update(mean: Floats, variance: Floats, y: float) -> tuple[Floats, Floats, Floats]:
    """The step, shrink and log evidence of a Poisson count `y`, whose log mean is the latent.

    Moments are matched by Gauss–Hermite quadrature about the posterior's mode.
    """
    mode = np.maximum(mean, np.log(y + 0.5))  # Newton's method is safe from above
    for _ in range(30):
        mode = mode + (y - np.exp(mode) - (mode - mean) / variance) / (np.exp(mode) + 1 / variance)
    width = (np.exp(mode) + 1 / variance) ** -0.5
    offsets = width * _NODES[:, None]
    log_weights = (
        y * offsets
        - np.exp(mode) * np.expm1(offsets)
        - (mode + offsets - mean) ** 2 / (2 * variance)
    )
    log_weights += (np.log(_WEIGHTS) + _NODES**2 / 2)[:, None]
    shares = softmax(log_weights, axis=0)
    shift = (shares * offsets).sum(axis=0)
    after = (shares * (offsets - shift) ** 2).sum(axis=0)
    log_evidence = (
        logsumexp(log_weights, axis=0) + y * mode - np.exp(mode) + np.log(width / np.sqrt(variance))
    )
    return (
        (mode + shift - mean) / variance,
        np.maximum(1 - after / variance, 0) / variance,
        log_evidence,
    )
