"""Query by lowest expected utility: the row whose decision pays least (Example 6.7.7)."""

from worthwhile.arrays import Floats
from worthwhile.value.survey import Survey


def scores(survey: Survey) -> Floats:
    return -survey.decision.payoff(survey.forecasts)
