"""A confidence interval for the mean of bounded payoffs that assumes nothing else about them."""

import numpy as np
from scipy.special import logsumexp

from worthwhile.arrays import Floats

_STAKES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95])


def mean_interval(
    sample: Floats, low: float, high: float, confidence: float
) -> tuple[float, float]:
    """By betting (Waudby-Smith and Ramdas 2024): a mean is ruled out once a gambler who bets
    against it has grown rich. That is unlikely ever to happen to the true mean, so the interval
    stays valid however often it is looked at while the sample grows.
    """
    if high <= low:
        return low, high
    scaled, miss = np.clip((sample - low) / (high - low), 0, 1), (1 - confidence) / 2
    return (
        low + (high - low) * _lower_bound(scaled, miss),
        high - (high - low) * _lower_bound(1 - scaled, miss),
    )


def _lower_bound(sample: Floats, miss: float) -> float:
    from scipy.optimize import brentq  # loading it would cost every command 0.2 s

    def excess_wealth(mean: float) -> float:
        growth = np.log1p(_STAKES[:, None] * (sample / mean - 1)).sum(axis=1)
        return float(logsumexp(growth) - np.log(len(_STAKES) / miss))

    least = 1e-12
    return 0.0 if excess_wealth(least) <= 0 else float(brentq(excess_wealth, least, 1))
