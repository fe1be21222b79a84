"""Return on investment: the expected value of sample information over its cost (§6.2, §9.5)."""

from worthwhile.acquisition.pool.screening import Screening
from worthwhile.arrays import Floats
from worthwhile.core.policy import limited_returns


def scores(screening: Screening) -> Floats:
    state = screening.state
    return limited_returns(screening.values, state.queries.costs, state.budget.queries)
