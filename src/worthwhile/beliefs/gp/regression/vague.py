"""The vague part of the prior, which results that happen to be alike cannot argue away.

A stationary process learns from a few alike results that the function is flat everywhere, and from
one hill that an input matters nowhere. So the belief is a robust mixture whose
weights are fixed: in a few draws, a process in which every input matters is added to the fitted
one. It fades only near results. In every draw, a level of a category that has no result keeps a
least variance of its own.
"""

from dataclasses import dataclass

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.gp.regression import constants
from worthwhile.beliefs.gp.regression.hyperparameters import Hyperparameters, matern, prior_lengths


@dataclass(frozen=True, eq=False)
class VagueKernel:
    """A covariance that is added to the fitted one. Its length scales are 1 / √`weights`.

    `signal`, (draws,), is its variance. The inputs at `categories` have results at the levels in
    `tried`, and `level_variances`, (outcomes, draws, categories), is that of each other level.
    """

    weights: Floats
    signal: Floats
    categories: Ints
    tried: list[Floats]
    level_variances: Floats

    @classmethod
    def of(cls, fitted: Hyperparameters, x: Floats, is_category: Flags) -> "VagueKernel":
        """Return the part that goes with hyperparameters `fitted` to results at the rows `x`.

        After k levels, the next is unlike them all with a chance of about 1 / (k + 1), by Laplace's
        rule of succession, and then has the prior's variance. With no results nothing is added.
        """
        categories = np.flatnonzero(is_category & (len(x) > 0))
        tried = [np.unique(x[:, n]) for n in categories]
        least = constants.AMPLITUDE**2 / (np.array([*map(len, tried)]) + 1)
        present = fitted.signal[..., None] * (1 - matern(fitted.weights[..., categories]) ** 2)
        signal = constants.VAGUE_AMPLITUDE**2 * is_vague(fitted.signal.shape[1], len(x))
        weights = (constants.VAGUE_LENGTH * prior_lengths(is_category)) ** -2
        return cls(weights, signal, categories, tried, np.maximum(least - present, 0))

    def variance(self, rows: Floats) -> Floats:
        """Return the variance at each row: (outcomes, draws, rows)."""
        return self.signal[:, None] + self.level_variances @ self._is_untried(rows)

    def add(self, covariance: Floats, b: Floats, gaps: Floats) -> None:
        """Add to the `covariance`, (outcomes, draws, rows of a, rows of b), given their `gaps`."""
        if len(some := np.flatnonzero(self.signal)):
            correlation = matern(np.tensordot(self.weights, gaps, 1))
            covariance[:, some] += self.signal[some, None, None] * correlation
        if (is_untried := self._is_untried(b)).any():
            is_shared = (gaps[self.categories] == 0) & is_untried[:, None]
            covariance += np.tensordot(self.level_variances, is_shared, 1)

    def _is_untried(self, rows: Floats) -> Flags:
        """Return whether each row's level has no result: (categories, rows)."""
        found = [
            ~np.isin(rows[:, n], own) for n, own in zip(self.categories, self.tried, strict=True)
        ]
        return np.array(found, bool).reshape(len(found), len(rows))


def is_vague(draws: int, results: int) -> Flags:
    """Return which draws have the vague process. The prior itself needs none."""
    return (np.arange(draws) >= draws - constants.VAGUE_DRAWS) & (results > 0)
