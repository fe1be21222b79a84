"""The prior variance of each group of weights, and the noise: set, or chosen by evidence.

The outcome is scaled to a variance of about 1. A group's `logs` entry is the log of the variance
that it gives the function, and the last entry is the noise's.
"""

from dataclasses import dataclass

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs.cmac.constants import (
    FAMILY_SD,
    FINER_SHARE,
    INPUT_SD,
    NOISE_SD,
    NOISE_SHARE,
    OWN_SD,
    SHARED_SD,
    SLOPES_SHARE,
    TEXT_SHARE,
    TILINGS_SHARES,
)
from worthwhile.beliefs.cmac.tiles import Layout
from worthwhile.beliefs.linear.gaussian import LinearGaussian

LARGEST_STEP, SETTLED = 2.0, 0.05
LOWEST, HIGHEST = np.log(1e-7), np.log(1e6)


@dataclass(frozen=True)
class Variances:
    """The hyperprior on a CMAC's variances, and those of them that the user has fixed.

    If given, the function's variance is `total`, each weight's is `each` and the noise's is
    `noise`. `scale` is the function's expected variance, and `mean` is each weight's prior mean.
    """

    total: float | None = None
    each: float | None = None
    noise: float | None = None
    scale: float = 1.0
    mean: float = 0.0

    def start(self, layout: Layout) -> Floats:
        """The hyperprior's mean of the log variances, from which the search starts."""
        shares, inputs = np.ones(len(layout.sizes)), max(1, len(layout.coordinates.inputs))
        if layout.trend:
            shares[1:3] = SLOPES_SHARE, TEXT_SHARE
            for n, tiling in enumerate(layout.tilings, start=3):
                order = len(tiling.positions)
                shares[n] = (
                    TILINGS_SHARES[order - 1]
                    / inputs
                    * FINER_SHARE ** np.log2((tiling.tiles - 1) / 2)
                )
        used = np.array(layout.sizes) > 0
        if self.total is not None or not layout.trend:
            shares *= (self.total or 1) / shares[used].sum()
        own = shares * self.scale if self.each is None else self.each * layout.unit_variances
        return np.log([*own, self.noise or NOISE_SHARE])

    def prior(self, layout: Layout, logs: Floats) -> LinearGaussian:
        return LinearGaussian(self.mean, *variances_and_noise(layout, logs))

    def step(self, layout: Layout, logs: Floats, posterior: LinearGaussian) -> Floats | None:
        """The log variances after one Newton step toward their mode, or None once converged."""
        free = np.append(np.array(layout.sizes) > 0, self.noise is None)
        free[:-1] &= self.total is None and self.each is None
        free[0] &= not layout.trend  # the outcome's mean was taken out, so it would seem known
        if not free.any():
            return None
        scored = np.append(np.array(layout.sizes) > 0, True)
        gradient, information = posterior._score(np.unique(layout.groups, return_inverse=True)[1])
        gradient, information = gradient[free[scored]], information[np.ix_(*[free[scored]] * 2)]
        precision = np.linalg.inv(_covariance(layout)[np.ix_(free, free)])
        # The average information misses the curvature of a variance that is on its way down.
        curvature = information + precision + np.diag(np.maximum(-gradient, 0))
        gradient = gradient - precision @ (logs - self.start(layout))[free]
        change, moved = np.linalg.solve(curvature, gradient), logs.copy()
        moved[free] = np.clip(
            logs[free] + change.clip(-LARGEST_STEP, LARGEST_STEP), LOWEST, HIGHEST
        )
        return moved if abs(gradient @ (moved - logs)[free]) > SETTLED else None


def variances_and_noise(layout: Layout, logs: Floats) -> tuple[Floats, float]:
    """Each weight's prior variance, and the noise's standard deviation."""
    return (np.exp(logs[:-1]) / layout.unit_variances)[layout.groups], float(np.exp(logs[-1] / 2))


def _covariance(layout: Layout) -> Floats:
    """The hyperprior's covariance of the log variances.

    Tilings over the same input, or of the same size, are correlated.
    """
    first, size = layout.trend_groups, len(layout.sizes)
    inputs = np.zeros((size, len(layout.coordinates.inputs)))
    families = -1.0 - np.arange(size)
    for n, tiling in enumerate(layout.tilings, start=first):
        inputs[n, list(tiling.positions)] = 1
        families[n] = 1000 * tiling.tiles + len(tiling.positions)
    covariance = np.diag([*[OWN_SD**2] * size, NOISE_SD**2])
    covariance[:-1, :-1] += SHARED_SD**2 + INPUT_SD**2 * inputs @ inputs.T
    covariance[:-1, :-1] += FAMILY_SD**2 * (families[:, None] == families)
    return covariance
