"""The least variance of a category's level that has no result.

A few alike levels would otherwise teach the process that the category does not matter at all.
"""

from dataclasses import dataclass

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.gp.regression.constants import AMPLITUDE
from worthwhile.beliefs.gp.regression.hyperparameters import Hyperparameters, matern
from worthwhile.beliefs.gp.regression.metric import Metric


@dataclass(frozen=True, eq=False)
class UntriedLevels:
    """A kernel that gives each untried level an effect of its own.

    The inputs at `categories` have results at the levels in `tried`, and `variances`,
    (outcomes, draws, categories), is that of each other level's effect.
    """

    categories: Ints
    tried: list[Floats]
    variances: Floats

    @classmethod
    def of(cls, fitted: Hyperparameters, x: Floats, metric: Metric) -> "UntriedLevels":
        """Return what the hyperparameters `fitted` to results at the unit rows `x` leave out.

        After k levels, the next is unlike them all with a chance of about 1 / (k + 1), by Laplace's
        rule of succession, and then has the prior's variance.
        """
        categories = np.flatnonzero(metric.is_category)
        tried = [np.unique(x[:, n]) for n in categories]
        least = AMPLITUDE**2 / (np.array([*map(len, tried)]) + 1)
        present = fitted.signal[..., None] * (1 - matern(metric.level_weights(fitted.weights)) ** 2)
        return cls(categories, tried, np.maximum(least - present, 0))

    def variance(self, rows: Floats) -> Floats:
        """Return the variance at each row: (outcomes, draws, rows)."""
        return self.variances @ self._is_untried(rows)

    def covariance(self, a: Floats, b: Floats) -> Floats | float:
        """Return the covariance: (outcomes, draws, rows of a, rows of b), or 0."""
        if not (is_untried := self._is_untried(b)).any():
            return 0.0
        is_same = a.T[self.categories, :, None] == b.T[self.categories, None, :]
        return np.tensordot(self.variances, is_same & is_untried[:, None], 1)

    def _is_untried(self, rows: Floats) -> Flags:
        """Return whether each row's level has no result: (categories, rows)."""
        pairs = zip(self.categories, self.tried, strict=True)
        return np.array([~np.isin(rows[:, n], own) for n, own in pairs])
