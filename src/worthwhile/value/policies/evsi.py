"""Return on investment: the expected value of sample information over its cost (§6.2, §9.5)."""

from worthwhile.arrays import Floats
from worthwhile.value.survey import Survey, merits


def scores(survey: Survey) -> Floats:
    return merits(survey.values, survey.situation.costs, survey.situation.slots)
