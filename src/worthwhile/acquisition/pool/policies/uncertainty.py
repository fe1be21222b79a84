"""Uncertainty sampling: the forecast with the most entropy, whatever the payoffs (§6.7)."""

from scipy.special import entr

from worthwhile.acquisition.pool.screening import Survey
from worthwhile.arrays import Floats


def scores(survey: Survey) -> Floats:
    forecasts = survey.forecasts
    return entr(forecasts).sum(axis=1) if survey.situation.belief.outcomes else forecasts[:, 1]
