"""Uncertainty sampling: the forecast with the most entropy, whatever the payoffs (§6.7)."""

from scipy.special import entr

from worthwhile.acquisition.pool.policies import Forecasts
from worthwhile.arrays import Floats


def scores(screening: Forecasts) -> Floats:
    forecasts = screening.forecasts
    return entr(forecasts).sum(axis=1) if screening.decision.outcomes else forecasts[:, 1]
