"""Uncertainty sampling: the forecast with the most entropy, whatever the payoffs (§6.7)."""

from scipy.special import entr

from worthwhile.arrays import Floats
from worthwhile.value.survey import Survey


def scores(survey: Survey) -> Floats:
    return entr(survey.probabilities).sum(axis=1)
