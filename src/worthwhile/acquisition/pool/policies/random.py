"""Passive sampling (§6.4)."""

from worthwhile.acquisition.pool.screening import Survey
from worthwhile.arrays import Floats


def scores(survey: Survey) -> Floats:
    return survey.rng.random(len(survey.situation.candidates))
