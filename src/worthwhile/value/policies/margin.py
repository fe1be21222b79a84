"""Cost-aware margin: the row whose two best actions pay most nearly the same."""

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.value.survey import Survey


def scores(survey: Survey) -> Floats:
    payoffs = np.sort(survey.situation.decision.expected(survey.probabilities), axis=1)
    return payoffs[:, -2:].min(axis=1) - payoffs[:, -1]
