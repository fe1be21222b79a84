"""What today's decisions about a pool will really pay, and what they would pay with nothing bought.

The real payoff differs from the expected one for three reasons, whose variances are added: each
row's own luck, errors of the belief that rows share, and errors in the belief's assumptions.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import gammaincinv, ndtri

from worthwhile.acquisition.constants import (
    EXPONENT_ERROR,
    MISSPECIFICATION,
    MISSPECIFIED_ANSWERS,
    UNSEEN_ERROR,
    UNSTATED_ERROR,
)
from worthwhile.arrays import Flags, Floats, Ints, priority_sample
from worthwhile.beliefs.gp.least_squares.link import PowerLink
from worthwhile.beliefs.predictions.classes import RecalibratedClasses
from worthwhile.beliefs.predictions.trust import LogOdds
from worthwhile.beliefs.shift import GaussianShift, NormalLink, Shifting
from worthwhile.core.belief import Belief
from worthwhile.core.decision import Decision, certain_cases

LEVELS = np.array([0.05, 0.95])
SAMPLED_ROWS, STEP = 400, 0.05


@dataclass(frozen=True, eq=False)
class DecidedRows:
    """The rows of an end use, with their `forecasts` and the `decision` about them.

    Row r stands for `factors[r]` rows like it, each of which counts `weights[r]` times. With `uses`
    the rows are a sample of those to come, of which there will be so many.
    """

    decision: Decision
    forecasts: Floats
    weights: Floats
    factors: Floats
    uses: float | None

    @cached_property
    def totals(self) -> Floats:
        return self.weights * self.factors

    @cached_property
    def expected_payoff(self) -> float:
        return self.decision.expected_payoff(self.forecasts, self.totals)

    @cached_property
    def evpi(self) -> Floats:
        """Each row's part in the value of perfect information about the whole end use."""
        return self.totals * self.decision.evpi(self.forecasts)

    def payoff_on(self, others: Floats) -> float:
        """What deciding on `others` in place of the forecasts is expected to pay."""
        return float(self.totals @ self.decision.realized(others, self.forecasts))

    def pooled(self) -> Floats:
        """For every row, the forecast of a row that is picked at random."""
        mean = np.average(self.forecasts, axis=0, weights=self._shares)
        if not self.decision.outcomes:
            centres, sds = self.forecasts.T
            mean[1] = np.sqrt(self._shares @ ((centres - mean[0]) ** 2 + sds**2))
        return np.tile(mean, (len(self.forecasts), 1))

    def explained_share(self) -> float:
        """The share of the outcome's variance that the forecasts explain (R²)."""
        own, pooled = (
            1 - (each**2).sum(axis=1) if self.decision.outcomes else each[:, 1] ** 2
            for each in (self.forecasts, self.pooled())
        )
        return float(1 - self._shares @ own / pooled[0]) if pooled[0] > 0 else 1.0

    def interval(self, shared_variance: float) -> tuple[float, float]:
        """A 90% interval for the real payoff, given the variance from errors that rows share.

        The payoff's distance from the greatest that it can be is taken to be gamma distributed.
        """
        chances, truths = certain_cases(self.forecasts, self.decision.outcomes)
        by_row, informed = self.decision.by_outcome(self.forecasts)
        payoffs = by_row.T
        mean = (chances * payoffs).sum(axis=0)
        luck = self.factors * self.weights**2 @ (chances * (payoffs - mean) ** 2).sum(axis=0)
        if self.uses:
            paid, rows = self.weights * mean, self.factors.sum()
            between = self.factors @ (paid - self.factors @ paid / rows) ** 2
            luck = (luck + between) * rows / self.uses + between * rows / len(paid)
        expected, sd = self.expected_payoff, np.sqrt(luck + shared_variance)
        least = self.decision.payoff_range(truths)[0] * self.totals.sum()
        most = np.sum(self.totals * informed.max(axis=-1))
        if not (sd > 0 and most > expected):
            return expected, expected
        shape = ((most - expected) / sd) ** 2
        if shape > 1e4:
            low, high = expected + sd * ndtri(LEVELS)
        else:
            high, low = most - (most - expected) * gammaincinv(shape, LEVELS) / shape
        return float(min(max(low, least), expected)), float(max(high, expected))

    @cached_property
    def _shares(self) -> Floats:
        sizes = self.totals if self.totals.any() else self.factors
        return sizes / sizes.sum()


def belief_variance(
    rows: DecidedRows, belief: Belief, x: Any, positions: Ints, is_open: Flags, answers: int
) -> float:
    """The variance that the belief's errors add to the payoff of the rows that it decides.

    Those are marked by `is_open`, and the rows are at these `positions` in `x`.
    """
    evpi = np.where(is_open, rows.evpi, 0)
    share = MISSPECIFICATION / np.sqrt(1 + answers / MISSPECIFIED_ANSWERS)
    if isinstance(belief, RecalibratedClasses):
        found = _trust_variance(belief.uncertainty(x.take(positions))[0], rows, is_open)
        return found + float(max(share, UNSEEN_ERROR) * evpi.sum()) ** 2
    if not (isinstance(belief, Shifting) and evpi.any()):
        return float((share**2 + UNSTATED_ERROR**2 / (1 + answers)) * evpi.sum() ** 2)
    sample = np.flatnonzero(is_open & (rows.totals > 0))
    weights = rows.totals[sample]
    if len(sample) > SAMPLED_ROWS:
        sizes = evpi[sample] / evpi.sum() + weights / weights.sum()
        luck = 1 - np.random.default_rng(0).random(len(sample))
        kept, factors = priority_sample(sizes, SAMPLED_ROWS, luck)
        sample, weights = sample[kept], weights[kept] * factors
    shift = belief.gaussian_shift(x.take(positions[sample]))
    sampled = rows.decision.take(sample), rows.forecasts[sample], weights
    if isinstance(shift.link, NormalLink):
        found = _normal_variance(shift, *sampled, answers)
    elif isinstance(shift.link, PowerLink):
        found = _exponent_variance(shift, *sampled)
    else:
        found = _probit_variance(shift, *sampled)
    return found + float(share * evpi.sum()) ** 2


def _probit_variance(
    shift: GaussianShift, decision: Decision, forecasts: Floats, weights: Floats
) -> float:
    """The variance between the members, and within each by the delta method."""
    link, every = shift.link, np.arange(len(weights))
    payoffs = weights * decision.by_outcome(forecasts)[0].T

    def paid(mean: Floats) -> Floats:
        return np.einsum("mrc,cr->mr", link.by_member(mean, shift.variance), payoffs)

    today, covariance = paid(shift.mean), shift.covariance(every)(every)
    variances = (today.sum(axis=1) - link.weights @ today.sum(axis=1)) ** 2
    for latents in link.latents.T:
        moved = shift.mean + STEP * np.isin(np.arange(len(shift.mean)), latents)[:, None]
        slopes = (paid(moved) - today) / STEP / link.inverse_temperatures[:, None]
        variances += [*map(_between_rows, covariance[latents], slopes)]
    return float(link.weights @ variances)


def _trust_variance(odds: LogOdds, rows: DecidedRows, is_open: Flags) -> float:
    """The variance from a model's unknown chances of being right, by the delta method."""
    each, payoffs = np.arange(len(is_open)), rows.decision.by_outcome(rows.forecasts)[0]
    mean = np.einsum("rc,rc->r", payoffs, rows.forecasts)
    slopes = (
        is_open * rows.totals * rows.forecasts[each, odds.top] * (payoffs[each, odds.top] - mean)
    )
    slopes /= np.sqrt(1 + np.pi / 8 * odds.variance)
    shared, by_class = slopes @ odds.loadings, np.bincount(odds.top, slopes * np.sqrt(odds.own))
    return float(shared @ shared + by_class @ by_class)


def _exponent_variance(
    shift: GaussianShift, decision: Decision, forecasts: Floats, weights: Floats
) -> float:
    """The variance from what is not known of the link's exponent."""
    link, payoffs = shift.link, decision.by_outcome(forecasts)[0]
    factors = np.exp(np.array([1, -1]) * np.hypot(link.exponent_sd, EXPONENT_ERROR))
    links = (replace(link, exponent=link.exponent * factor) for factor in factors)
    high, low = (weights @ (own(shift.mean.T) * payoffs).sum(axis=1) for own in links)
    return float((high - low) / 2) ** 2


def _normal_variance(
    shift: GaussianShift, decision: Decision, forecasts: Floats, weights: Floats, answers: int
) -> float:
    """The variance from the function and from the size of the noise, by the delta method.

    Errors with tails somewhat heavier than normal show the logarithm of their size to 1 / √n.
    """
    link, every = shift.link, np.arange(len(weights))
    actions, sd = decision.decide(forecasts), forecasts[:, 1]

    def change(direction: list[float]) -> Floats:
        step = STEP * sd[:, None] * direction
        up, down = (decision.payoff_of(actions, forecasts + side * step) for side in (1, -1))
        return weights * (up - down) / (2 * STEP)

    slopes = change([1, 0]) * link.scale / np.maximum(sd, 1e-300)
    by_noise = min(link.noise_sd, (answers + 4) ** -0.5) * change([0, 1]).sum()
    return _between_rows(shift.covariance(every)(every)[0], slopes) + float(by_noise) ** 2


def _between_rows(covariance: Floats, slopes: Floats) -> float:
    """The variance of a weighted sum, less each term's own, which is a part of its row's luck."""
    return max(0.0, float(slopes @ covariance @ slopes - slopes**2 @ covariance.diagonal()))
