"""One outcome's results, read for what they say about its scale and its noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from worthwhile.arrays import Flags, Floats
from worthwhile.beliefs.gp.regression.outliers import Outliers

LEAST_TIES = 4  # repeats that must all be exact before an experiment counts as free of noise


@dataclass(frozen=True, eq=False)
class Results:
    """The results `y` at the unit rows `x`. `declared` is the plausible range, or two NaNs."""

    x: Floats
    y: Floats
    declared: Floats
    is_category: Flags

    @property
    def has_range(self) -> bool:
        return not np.isnan(self.declared).any()

    @cached_property
    def is_pass_fail(self) -> bool:
        """Whether all are at the ends of the range or, with no range, are both 0 and 1."""
        seen = {*self.y.tolist()}
        return bool(seen) and seen <= {*self.declared} if self.has_range else seen == {0, 1}

    @cached_property
    def outliers(self) -> Outliers:
        if self.is_pass_fail:
            return Outliers(*np.zeros((2, len(self.y)), bool))
        low, span = outcome_scale(self.declared, self.y)
        return Outliers.among(self.x, np.clip((self.y - low) / span, 0, 1), self.is_category)

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The least plausible outcome and the range's width, without the refuted results."""
        return outcome_scale(self.declared, self.y[~self.outliers.refuted])

    @property
    def scaled(self) -> Floats:
        low, span = self.scale
        return np.clip((self.y - low) / span, 0, 1)

    @property
    def least_noise(self) -> float:
        """A pass or a failure has at least the variance of a Bernoulli draw at the mean rate."""
        if not self.is_pass_fail:
            return 0.0
        rate = (self.scaled.sum() + 1) / (len(self.y) + 2)
        return float(rate * (1 - rate))

    @cached_property
    def has_shown_noise(self) -> bool:
        """Whether two runs of one setting have differed."""
        return bool((_is_repeat(self.x) & ~self._is_tie & ~self.outliers.refuted).any())

    @property
    def is_chance_tie(self) -> Flags:
        """Which results equal an earlier one at the same setting, and may do so by chance.

        Normal noise could explain a tie only by being nil, though rounding or a copied line will
        do. So ties say nothing about the noise, unless there are several and no repeat differs.
        """
        is_exact = self._is_tie.sum() >= LEAST_TIES and not self.has_shown_noise
        return self._is_tie & (not is_exact and not self.is_pass_fail)

    @cached_property
    def _is_tie(self) -> Flags:
        return _is_repeat(np.column_stack([self.x, self.y]))


def _is_repeat(rows: Floats) -> Flags:
    return ~np.isin(np.arange(len(rows)), np.unique(rows, axis=0, return_index=True)[1])


def outcome_scale(declared: Floats, y: Floats) -> tuple[float, float]:
    """The least plausible outcome and the width of the plausible range, which is above 0."""
    known = np.r_[declared[~np.isnan(declared)], y]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
    if high - low > 1e-12 * abs(high):
        return float(low), float(high - low)
    span = abs(high) or 1.0
    return float(low - span / 2), float(span)
