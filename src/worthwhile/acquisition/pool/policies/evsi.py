"""Return on investment: the expected value of sample information over its cost (§6.2, §9.5)."""

from worthwhile.acquisition.pool.screening import Survey, merits
from worthwhile.arrays import Floats


def scores(survey: Survey) -> Floats:
    return merits(survey.values, survey.situation.costs, survey.situation.slots)
