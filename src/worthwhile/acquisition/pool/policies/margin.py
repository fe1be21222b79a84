"""Cost-aware margin: the row whose two best actions pay most nearly the same."""

import numpy as np

from worthwhile.acquisition.pool.screening import Survey
from worthwhile.arrays import Floats
from worthwhile.decisions.numeric import Estimate


def scores(survey: Survey) -> Floats:
    decision = survey.decision
    if isinstance(decision, Estimate):  # its actions run together, so take the least certain
        return survey.forecasts[:, 1]
    payoffs = np.sort(decision.expected(survey.forecasts), axis=1)
    return payoffs[:, -2:].min(axis=1) - payoffs[:, -1]
