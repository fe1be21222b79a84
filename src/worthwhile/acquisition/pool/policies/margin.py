"""Cost-aware margin: the row whose two best actions pay most nearly the same."""

from worthwhile.acquisition.pool.policies import Forecasts
from worthwhile.arrays import Floats


def scores(screening: Forecasts) -> Floats:
    return -screening.decision.margin(screening.forecasts)
