"""Results that the others contradict, found by a contamination model.

Each result is, with a small chance, unrelated to its setting and uniform over the range. Otherwise
it comes from one of a grid of Gaussian processes. They all have at least the prior's amplitude, so
only close neighbours can contradict a result, and the first sign of a new peak is not an outlier.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from worthwhile.arrays import Flags, Floats
from worthwhile.beliefs.gp.regression.constants import AMPLITUDE, MEAN, MEAN_VARIANCE
from worthwhile.beliefs.gp.regression.hyperparameters import matern
from worthwhile.beliefs.gp.regression.metric import Metric
from worthwhile.beliefs.gp.regression.warp import log_slopes, to_latent

ODDS = 0.001  # that a result is an outlier, before it is seen
LENGTHS, SKEWS = (1, 0.35), (-3, 0, 3)  # the lengths are multiples of the prior's
NOISES = np.geomspace(0.02, 0.32, 7)
GROUP = 150  # results that are compared at a time
MOST_SHARE, PATIENCE = 0.2, 2
SAME_SETTING = 1e-3  # of each input's width


@dataclass(frozen=True, eq=False)
class Outliers:
    """Results that are `refuted` by others at the same setting, and those that are only `suspect`,
    since too few others were run there. Each is (results,).
    """

    refuted: Flags
    suspect: Flags

    @classmethod
    def among(cls, x: Floats, scaled: Floats, metric: Metric) -> "Outliers":
        """Find them among outcomes `scaled` to 0–1 at the unit rows `x`."""
        is_odd, order = np.zeros(len(x), bool), np.lexsort(x.T)
        for group in np.array_split(order, 1 + len(x) // GROUP):
            is_odd[group] = _most_probable(x[group], scaled[group], metric)
        refuted, suspect = np.zeros((2, len(x)), bool)
        for n in np.flatnonzero(is_odd):
            is_here = (np.abs(x - x[n]) <= SAME_SETTING).all(axis=1)
            odd, usual = (is_here & is_odd).sum(), (is_here & ~is_odd).sum()
            # Odd results that repeat each other have been confirmed.
            refuted[n] = usual > odd
            suspect[n] = odd == 1 and not refuted[n]
        return cls(refuted, suspect)

    def set_aside(self, draws: int) -> Flags:
        """Return what each draw is not fitted to: (draws, results). Half keep the suspects."""
        return self.refuted | (self.suspect & (np.arange(draws) < draws // 2)[:, None])


def _most_probable(x: Floats, scaled: Floats, metric: Metric) -> Flags:
    """Return the most probable set of outliers, by setting aside the least likely result in turn.

    It goes on for a while when that does not help, since outliers can hide each other.
    """
    squares = np.tensordot(metric.prior_lengths**-2, metric.gaps(x, x), 1)
    prior = np.array([AMPLITUDE**2 * matern(squares / own**2) + MEAN_VARIANCE for own in LENGTHS])
    latents = np.array([to_latent(scaled, skew)[0] for skew in SKEWS]) - MEAN
    slopes = np.array([log_slopes(scaled, skew) for skew in SKEWS])
    kept, best = np.ones(len(x), bool), np.ones(len(x), bool)
    log_odds, highest = 0.0, 0.0
    while (~kept).sum() < int(MOST_SHARE * len(x)) and (best & ~kept).sum() < PATIENCE:
        densities = _held_out(prior[:, kept][:, :, kept], latents[:, kept], slopes[:, kept])
        log_odds += np.log(ODDS) - densities.min()
        kept[np.flatnonzero(kept)[densities.argmin()]] = False
        if log_odds > highest:
            highest, best = log_odds, kept.copy()
    return ~best


def _held_out(prior: Floats, latents: Floats, slopes: Floats) -> Floats:
    """Return each result's log density given the others, averaged over the grid: (results,).

    `prior` is (lengths, results, results), and the others are (skews, results). Leave-one-out
    residuals are α / diag(K⁻¹), and one eigendecomposition gives K⁻¹ for every noise.
    """
    values, vectors = np.linalg.eigh(prior)
    inverse = 1 / (values[:, None, None] + NOISES[:, None, None] ** 2)
    turned, back = (latents @ vectors)[:, None], vectors.swapaxes(1, 2)[:, None]
    alpha, precision = (turned * inverse) @ back, inverse @ back**2
    evidence = (np.log(inverse) - turned**2 * inverse).sum(axis=-1) / 2 + slopes.sum(axis=1)
    own = (np.log(precision / (2 * np.pi)) - alpha**2 / precision) / 2 + slopes
    without = (evidence[..., None] - own).reshape(-1, own.shape[-1])
    return logsumexp(evidence) - logsumexp(without, axis=0)
