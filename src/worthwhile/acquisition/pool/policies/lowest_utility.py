"""Query by lowest expected utility: the row whose decision pays least (Example 6.7.7)."""

from worthwhile.acquisition.pool.screening import Survey
from worthwhile.arrays import Floats


def scores(survey: Survey) -> Floats:
    return -survey.decision.payoff(survey.forecasts)
