"""One outcome's results, read for what they say about its scale and its noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.gp.regression.evidence import FittedResults
from worthwhile.beliefs.gp.regression.metric import Metric
from worthwhile.beliefs.gp.regression.outliers import Outliers

LEAST_TIES = 4  # repeats that must all be exact before an experiment counts as free of noise
CONTRADICTED_AT = 3  # times a declared noise: repeats that scatter by more overrule it


@dataclass(frozen=True)
class Traits:
    """What has been declared of an outcome beside its range: its hard `limits`, the standard
    deviation of its `noise` if that is known, and whether it `is_binary`: a pass or a failure.
    """

    limits: tuple[float, float] = (-np.inf, np.inf)
    noise: float | None = None
    is_binary: bool = False


@dataclass(frozen=True, eq=False)
class Results:
    """The results `y` at the unit rows `x`, which are NaN where this outcome was not measured.

    `declared` is the plausible range, or two NaNs. Each result is from one of the `tasks`: 0 for a
    right source, or one of so many `related` ones. See `Observations` for `censored`. Noise and
    outliers are judged on the right sources' exact results.
    """

    x: Floats
    y: Floats
    declared: Floats
    metric: Metric
    traits: Traits
    tasks: Ints
    related: int
    censored: Ints

    @property
    def has_range(self) -> bool:
        return not np.isnan(self.declared).any()

    @cached_property
    def is_measured(self) -> Flags:
        return ~np.isnan(self.y)

    @cached_property
    def is_telling(self) -> Flags:
        """Which results can be taken at face value in fitting the scale and the hyperparameters.

        A bound can if it lies beyond most exact results, as a detection limit does. Any other may
        be far from the truth.
        """
        exact = self.y[self.is_measured & (self.censored == 0)]
        low, high = np.quantile(exact, [0.25, 0.75]) if len(exact) else (np.inf, -np.inf)
        is_loose = np.where(self.censored < 0, self.y > low, (self.censored > 0) & (self.y < high))
        return self.is_measured & ~is_loose

    @cached_property
    def is_pass_fail(self) -> bool:
        """Whether all are at the ends of the range or, with no range, are both 0 and 1.

        A declared noise, or limits other than 0 and 1, say that it is a measured amount.
        """
        traits = self.traits
        is_amount = traits.noise is not None or traits.limits not in (Traits.limits, (0, 1))
        if traits.is_binary or is_amount:
            return traits.is_binary
        seen = {*self.y[self.is_measured].tolist()}
        return bool(seen) and seen <= {*self.declared} if self.has_range else seen == {0, 1}

    @cached_property
    def outliers(self) -> Outliers:
        refuted, suspect = np.zeros((2, len(self.y)), bool)
        if not self.is_pass_fail:
            x, y = self.x[self._is_exact], self.y[self._is_exact]
            low, span = outcome_scale(self.declared, self.y[self._sets_scale])
            found = Outliers.among(x, np.clip((y - low) / span, 0, 1), self.metric)
            refuted[self._is_exact], suspect[self._is_exact] = found.refuted, found.suspect
        return Outliers(refuted, suspect)

    @cached_property
    def scales(self) -> Floats:
        """For each task, the least plausible outcome and the range's width: (2, tasks).

        Refuted results do not count. A related source's range is widened to hold its own.
        """
        low, span = outcome_scale(self.declared, self.y[self._sets_scale & ~self.outliers.refuted])
        of_related = (
            outcome_scale(np.array([low, low + span]), self.y[self.is_measured & (self.tasks == n)])
            for n in range(1, self.related + 1)
        )
        return np.transpose([(low, span), *of_related])

    @cached_property
    def scaled(self) -> Floats:
        """The results from 0 to 1. One that was not measured is in the middle."""
        low, span = self.scales[:, self.tasks]
        return np.where(self.is_measured, np.clip((self.y - low) / span, 0, 1), 0.5)

    @cached_property
    def is_ignored(self) -> Flags:
        """Which results say nothing: missing, refuted, or a bound beyond all that is plausible."""
        is_beyond = ~self.is_telling & (self.scaled == (self.censored < 0))
        return ~self.is_measured | self.outliers.refuted | is_beyond

    def fitted(self, rows: Ints) -> FittedResults:
        """Those of the results that the hyperparameters are to be drawn from."""
        return FittedResults(
            self.x[rows],
            self.scaled[rows],
            self.metric,
            self.least_noise,
            self.traits.noise is not None,
            self.tasks[rows],
            self.related,
            self.censored[rows] != 0,
        )

    @property
    def least_noise(self) -> float:
        """A pass or a failure has at least the variance of a Bernoulli draw at the mean rate."""
        if self.traits.noise is not None:
            return float((self.contradicting_noise or self.traits.noise) / self.scales[1, 0]) ** 2
        if not self.is_pass_fail:
            return 0.0
        rate = (self.scaled[self._is_exact].sum() + 1) / (self._is_exact.sum() + 2)
        return float(rate * (1 - rate))

    @cached_property
    def contradicting_noise(self) -> float | None:
        """The pooled standard deviation of repeats, if it is far above the declared noise."""
        kept = self._is_exact & ~self.outliers.refuted
        if self.traits.noise is None or not self.has_shown_noise:
            return None
        settings, y = np.unique(self.x[kept], axis=0, return_inverse=True)[1], self.y[kept]
        errors = y - (np.bincount(settings, y) / np.bincount(settings))[settings]
        found = float(np.sqrt(errors @ errors / max(1, len(y) - settings.max() - 1)))
        return found if found > CONTRADICTED_AT * self.traits.noise else None

    @cached_property
    def has_shown_noise(self) -> bool:
        """Whether two runs of one setting have differed."""
        return bool((self._is_repeat(self.x) & ~self._is_tie & ~self.outliers.refuted).any())

    @property
    def is_chance_tie(self) -> Flags:
        """Which results equal an earlier one at the same setting, and may do so by chance.

        Normal noise could explain a tie only by being nil, though rounding or a copied line will
        do. So ties say nothing about the noise, unless there are several and no repeat differs.
        """
        is_exact = self._is_tie.sum() >= LEAST_TIES and not self.has_shown_noise
        return self._is_tie & (not is_exact and not self.is_pass_fail)

    @cached_property
    def _is_exact(self) -> Flags:
        return self.is_measured & (self.tasks == 0) & (self.censored == 0)

    @property
    def _sets_scale(self) -> Flags:
        """With no range declared, the related sources' results help to show it."""
        return self.is_telling & ((self.tasks == 0) | (not self.has_range))

    @cached_property
    def _is_tie(self) -> Flags:
        return self._is_repeat(np.column_stack([self.x, self.y]))

    def _is_repeat(self, rows: Floats) -> Flags:
        found, exact = self._is_exact.copy(), np.flatnonzero(self._is_exact)
        found[exact[np.unique(rows[exact], axis=0, return_index=True)[1]]] = False
        return found


def outcome_scale(declared: Floats, y: Floats) -> tuple[float, float]:
    """The least plausible outcome and the width of the plausible range, which is above 0."""
    known = np.r_[declared[~np.isnan(declared)], y]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
    if high - low > 1e-12 * abs(high):
        return float(low), float(high - low)
    span = abs(high) or 1.0
    return float(low - span / 2), float(span)
