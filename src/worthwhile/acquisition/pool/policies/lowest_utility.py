"""Query by lowest expected utility: the row whose decision pays least (Example 6.7.7)."""

from worthwhile.acquisition.pool.policies import Forecasts
from worthwhile.arrays import Floats


def scores(screening: Forecasts) -> Floats:
    return -screening.decision.payoff(screening.forecasts)
