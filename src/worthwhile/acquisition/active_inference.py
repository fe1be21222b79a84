"""A pool's mean from rows drawn at recorded probabilities, with an interval that needs no belief.

The mean is a ratio of two totals: of each row's numerator, and of its denominator. Rows are drawn
one after another, without replacement. Each draw gives its own unbiased estimate of a total
(Des Raj 1956): what the rows taken before it add up to, plus its own term over its probability.
Forecasts made before the answer are control variates (Zrnic and Candès 2024), whose coefficients
are fitted to the draws, so that a poor belief costs little. The interval is Student's, corrected
for skewness.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from worthwhile.acquisition import constants
from worthwhile.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Draws:
    """Each draw's estimates of the `totals`, (draws, 2): the numerators', then the denominators'.

    Its `controls`, (draws, 2), have a mean of 0 whatever the belief. The first is the error of its
    estimate of the forecasts' total, with the sign reversed. Its `weights` were fixed before it.
    `missed` is the size of a term that may be too rare to have been drawn, in the totals' unit.
    """

    totals: Floats
    controls: Floats
    weights: Floats
    missed: float = 0.0

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def denominator(self) -> float:
        """The weighted sum of the draws' denominators."""
        return float(self.weights @ self.totals[:, 1])

    @property
    def estimate(self) -> float:
        """NaN until a row that counts has been drawn."""
        return self._fit[0]

    @property
    def squares(self) -> float:
        """The sum of the draws' squared, weighted errors, allowing for the fitted coefficients."""
        return float(np.sum(self._fit[1] ** 2) * len(self) / max(len(self) - 3, 1))

    @property
    def sd(self) -> float:
        """The estimate's standard error, or infinity if too few rows have been drawn."""
        if len(self) < 2 or not self.denominator > 0:
            return np.inf
        return float(np.sqrt(self.squares + self.missed**2) / self.denominator)

    def half_width(self, level: float) -> float:
        return self.sd * float(quantile(level, len(self)))

    def interval(self, level: float) -> tuple[float, float]:
        """It leans toward the side on which errors are rare and large (Johnson 1978)."""
        errors, reach = self._fit[1], self.half_width(level)
        if not (np.isfinite(reach) and self.squares):
            return self.estimate - reach, self.estimate + reach
        lean = np.sum(errors**3) / np.sum(errors**2) / self.denominator
        lean *= (2 * ndtri((1 + level) / 2) ** 2 + 1) / 6
        centre = self.estimate + float(np.clip(lean, -reach / 2, reach / 2))
        return centre - reach, centre + reach

    @cached_property
    def _fit(self) -> tuple[float, Floats]:
        """The estimate and the weighted errors. The coefficients shrink toward 1 and 0."""
        if not self.denominator > 0:
            return np.nan, np.zeros(len(self))
        numerators, denominators = (self.totals * self.weights[:, None]).T
        is_rounding = np.abs(self.controls) < 1e-9 * np.abs(self.totals).max(axis=0)
        controls = np.where(is_rounding, 0, self.controls) * self.weights[:, None]
        usual = np.array([1.0, 0.0])
        centred = controls - np.outer(denominators, controls.sum(axis=0) / self.denominator)
        errors = numerators - denominators * numerators.sum() / self.denominator + centred @ usual
        products = centred.T @ centred
        ridge = np.diag(products.diagonal() * constants.CONTROL_DRAWS / len(self))
        change = -np.linalg.lstsq(products + ridge, centred.T @ errors, rcond=1e-12)[0]
        corrected = numerators + controls @ (usual + change)
        return float(corrected.sum() / self.denominator), errors + centred @ change


def quantile(level: float, draws: Ints | int) -> Floats:
    """How many standard errors an interval at this level reaches, after so many draws."""
    return stdtrit(np.maximum(np.subtract(draws, 3), 1), (1 + level) / 2)


def draw_weights(chances: Floats, rows: Ints) -> Floats:
    """Each draw's weight, from the `chances` of the rows drawn before it, among so many `rows`.

    A draw leaves the share 1 − chance of what there is to be drawn, and the next one's variance
    falls as the square of that. With equal chances, these weights give the sample's plain mean.
    """
    left = np.cumprod(np.append(1, np.maximum(1 - chances, 0.5)))[:-1]
    return 1 / (np.maximum(left, 1e-60) ** 2 * (1 - 1 / np.maximum(rows, 2)))


def drawn_in_turn(sizes: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """An order of the rows in which each is drawn from those left in proportion to its size, and
    the chance that each had when it was drawn (Efraimidis and Spirakis 2006).
    """
    order = np.argsort(rng.exponential(size=len(sizes)) / sizes)
    return order, sizes[order] / left_to_draw(sizes[order])


def first_chances(chances: Floats) -> Floats:
    """From the chances that rows had when they were drawn in turn, those in the first draw."""
    return chances * np.cumprod(np.append(1, 1 - chances))[:-1]


def unevenness(chances: Floats) -> float:
    """How many times as much a row picked at random weighs, once drawn, as with equal chances."""
    return float(np.mean(1 / first_chances(chances)) / len(chances)) if len(chances) else 1.0


def left_to_draw(terms: Floats) -> Floats:
    """For each of some draws in turn, the total of its own term and of those after it."""
    return np.cumsum(terms[::-1], axis=0)[::-1]


def draw_sizes(sds: Floats, prices: Floats) -> Floats:
    """Neyman's allocation, mixed with equal chances in case the forecasts are wrong."""
    floor, free = constants.DRAW_FLOOR * sds.mean() or 1.0, 0.01 * prices.mean() or 1.0
    return (sds + floor) / np.sqrt(prices + free)


def projected_sds(
    draws: Draws, weights: Floats, unit: float, total: float, missed: Floats
) -> Floats:
    """The standard error after each of some further draws, which have these `weights`.

    The belief expects each to add `unit` times its weight to the squares, and `total` times its
    weight to the denominator. The draws so far correct the first. `missed` is as in `Draws`, after
    each.
    """
    share = len(draws) / (len(draws) + constants.PROJECTION_DRAWS)
    unit += share * (draws.squares / draws.weights.sum() - unit) if len(draws) else 0
    added = np.cumsum(weights)
    return np.sqrt(draws.squares + unit * added + missed**2) / (draws.denominator + total * added)
