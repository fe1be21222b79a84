"""What a suspected outlier may be instead: a real and very narrow peak or dip.

The result's distance from the surface is split evenly between a spike and a slip. That has the mean
and the variance of an even chance of either, so a repeat of the experiment has its due value.
"""

from dataclasses import dataclass

import numpy as np

from worthwhile.arrays import Flags, Floats
from worthwhile.beliefs.gp.regression.outliers import SAME_SETTING

VARIANCE = 0.5**2  # of the spike, and of the slip


@dataclass(frozen=True, eq=False)
class Spikes:
    """A kernel with a spike at each of the unit rows `x`.

    `variances`, (outcomes, draws, spikes), are those of their heights.
    """

    x: Floats
    variances: Floats

    @classmethod
    def at(cls, x: Floats, is_suspect: Flags) -> "Spikes":
        """Return the spikes for the results that are suspect: (outcomes, draws, results)."""
        some = is_suspect.any(axis=(0, 1))
        return cls(x[some], VARIANCE * is_suspect[..., some])

    def variance(self, rows: Floats) -> Floats:
        """Return the variance at each row: (outcomes, draws, rows)."""
        return self.variances @ self._is_at(rows)

    def covariance(self, a: Floats, b: Floats) -> Floats:
        """Return the covariance: (outcomes, draws, rows of a, rows of b)."""
        return (self._is_at(a).T * self.variances[..., None, :]) @ self._is_at(b)

    def _is_at(self, rows: Floats) -> Flags:
        """Return whether each row is at each spike: (spikes, rows)."""
        return np.abs(self.x[:, None] - rows).max(axis=-1) <= SAME_SETTING
