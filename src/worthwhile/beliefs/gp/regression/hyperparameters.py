"""This module has the default process's kernel, and its hyperparameters.

The kernel is Matérn 5/2 in r² = Σ gap / length², where a number's gap is its squared difference
and a category's is 1 between different levels, plus a constant for the unknown mean. Results
scatter about that surface. Some of the scatter is noise, and the rest is roughness: a Matérn
process with a very short length, which a repeat of the experiment shows again. Only repeats and
close neighbours tell the two apart.

A draw is the log of each length scale, the log amplitude, the log of scatter ÷ amplitude, the
warp's skew, and the logit of the rough share of the scatter's variance.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from worthwhile.arrays import Floats
from worthwhile.beliefs.gp.regression.constants import MEAN_VARIANCE, ROUGH_LENGTH

JITTER = 1e-8  # of the prior variance: far above rounding, so that every factorisation succeeds


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """`weights`, (..., gaps), is 1 / length². The rest are (...), and all but the `skew` are
    variances.
    """

    weights: Floats
    signal: Floats
    noise: Floats
    skew: Floats
    rough: Floats

    @classmethod
    def of(cls, draws: Floats, least_noise: Floats | float = 0.0) -> "Hyperparameters":
        """Convert draws, (..., gaps + 4). One that is out of bounds counts as at the bound."""
        kept = clipped(draws)
        signal = np.exp(2 * kept[..., -4])
        scatter = signal * np.exp(2 * kept[..., -3])
        rough = scatter * expit(kept[..., -1])
        noise = scatter - rough + JITTER * (signal + scatter + MEAN_VARIANCE) + least_noise
        return cls(np.exp(-2 * kept[..., :-4]), signal, noise, kept[..., -2], rough)


def matern(squares: Floats) -> Floats:
    """Return the Matérn 5/2 correlation at these squared distances."""
    r = np.sqrt(5 * squares)
    found = r / 3  # (1 + r + r² / 3) exp(−r), in place since this is most of a round's work
    found += 1
    found *= r
    found += 1
    found *= np.exp(np.negative(r, out=r), out=r)
    return found


def roughness(gaps: Floats) -> Floats:
    """Return the rough part's correlation for these gaps, (inputs, ...)."""
    return matern(gaps.mean(axis=0) / ROUGH_LENGTH**2)


def clipped(draws: Floats) -> Floats:
    """Return the draws, with whatever is out of bounds moved to its bound."""
    low, high = _bounds(draws.shape[-1])
    return np.minimum(np.maximum(draws, low), high)


@cache
def _bounds(size: int) -> tuple[Floats, Floats]:
    """Return the least and the largest draw that is used. The rough share needs no bounds."""
    return np.r_[np.full(size - 1, -9.0), -np.inf], np.r_[np.full(size - 4, 6.0), 4, 6, 9, np.inf]
