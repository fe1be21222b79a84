"""The variance of regions that have no result, which alike results elsewhere cannot argue away.

A stationary process learns from a few alike results that the function is flat everywhere, and from
one hill that an input matters nowhere. So the belief is a robust mixture with fixed weights: in one
vague draw, a process is added whose amplitude grows with the distance to the nearest result. It is
0 at the results, so it widens forecasts and does not move them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from worthwhile.arrays import Flags, Floats
from worthwhile.beliefs.gp.regression.constants import (
    MOST_FITTED,
    UNRANGED_AMPLITUDE,
    VAGUE_AMPLITUDE,
    VAGUE_DRAWS,
    VAGUE_LENGTH,
    VAGUE_RESULTS,
)
from worthwhile.beliefs.gp.regression.hyperparameters import matern


def is_vague(draws: int, results: int) -> Flags:
    """Return which draws are vague. The prior needs none, and nor do very many results."""
    return (np.arange(draws) >= draws - VAGUE_DRAWS) & (0 < results <= MOST_FITTED)


@dataclass(frozen=True, eq=False)
class UntriedRegions:
    """A kernel over the numeric inputs, given the unit rows that have been `tried`.

    `signal`, (outcomes, draws), is its variance in the middle of the space, far from them all.
    """

    tried: Floats
    signal: Floats
    is_number: Flags

    @classmethod
    def of(cls, x: Floats, has_range: Flags, draws: int, is_category: Flags) -> "UntriedRegions":
        """Return the kernel for results at the unit rows `x`. It fades as they grow many.

        `has_range` says for each outcome whether a range was declared.
        """
        amplitude = np.where(has_range, VAGUE_AMPLITUDE, UNRANGED_AMPLITUDE)
        signal = amplitude**2 * VAGUE_RESULTS / (VAGUE_RESULTS + len(x))
        return cls(x, np.outer(signal, is_vague(draws, len(x))), ~is_category)

    def variance(self, rows: Floats) -> Floats:
        """Return the variance at each row: (outcomes, draws, rows)."""
        return self.signal[..., None] * self._novelty(rows) ** 2

    def covariance(self, a: Floats, b: Floats) -> Floats | float:
        """Return the covariance: (outcomes, draws, rows of a, rows of b), or 0."""
        if not (of_b := self._novelty(b)).any():
            return 0.0
        shared = np.outer(self._novelty(a), of_b) * matern(self._squares(a, b))
        return self.signal[..., None, None] * shared

    def _novelty(self, rows: Floats) -> Floats:
        """Return each row's share of the amplitude, from 0 to 1.

        It is less toward the walls, where a run can come upon fewer of the possible peaks.
        """
        off_centre = (np.clip(rows[:, self.is_number], 0, 1) - 0.5) ** 2
        nearest = self._squares(rows, self.tried).min(axis=1)
        return -np.expm1(-nearest) * (1 - 2 * off_centre.mean(axis=1))

    def _squares(self, a: Floats, b: Floats) -> Floats:
        """Return squared distances in length scales: (rows of a, rows of b)."""
        squares = cdist(a[:, self.is_number], b[:, self.is_number], "sqeuclidean")
        return squares / (VAGUE_LENGTH**2 * self.is_number.sum())
