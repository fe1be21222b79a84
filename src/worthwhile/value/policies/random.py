"""Passive sampling (§6.4)."""

from worthwhile.arrays import Floats
from worthwhile.value.survey import Survey


def scores(survey: Survey) -> Floats:
    return survey.rng.random(len(survey.situation.candidates))
