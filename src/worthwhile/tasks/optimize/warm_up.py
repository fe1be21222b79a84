"""The stop of a study that declares no range, and so takes the outcome's scale from its results.

The first few results often miss the long tail in which the best settings lie, so every value is too
low, and a warm-up goes on regardless. Later the best result is always at the top of the scale,
where the prior expects more to come, so values are too high and are discounted. The constants were
chosen on crossed_barrel and cofs, with seeds from 100.
"""

import math

import numpy as np
import pandas as pd

from worthwhile.acquisition.experiments.estimator import paid
from worthwhile.acquisition.experiments.problem import ExperimentProblem
from worthwhile.acquisition.experiments.state import ExperimentState, Trials
from worthwhile.arrays import Floats
from worthwhile.core.problem import Override

DISCOUNT = 0.5  # the share of their values that experiments really returned after the warm-up
PER_INPUT, LONGEST, LEAST_IF_SKEWED = 1.5, 16, 12
SKEWED = 0.55  # of the payoffs' spread: they are skewed if the best is this far above the median
MOST_SPEND = 3.0  # times the payoffs' spread, at the next experiment's price
REASON = (
    "With no `range` under [belief], {} results say too little about how good a setting can be. "
    "The study goes on to {}, unless you declare the range."
)


def warm_up(problem: ExperimentProblem, state: ExperimentState, trials: Trials) -> Override | None:
    """Return an order to go on, where the values alone might stop the study too soon.

    Only these `trials` count toward the warm-up.
    """
    tried = len(trials.answered) + len(trials.pending) + len(trials.failed)
    if tried >= LONGEST or state.budget.queries < 1:
        return None
    seen = state.trials.pooled()
    y = np.where(np.isnan(seen.y), _medians(seen.y), seen.y)
    if not len(payoffs := paid(state.space, state.adoption, seen.answered, y)):
        return None
    spread = float(np.ptp(payoffs))
    is_skewed = payoffs.max() - np.median(payoffs) > SKEWED * spread
    least = min(math.ceil(PER_INPUT * len(state.space.axes)), LONGEST)
    if is_skewed:
        least = max(least, LEAST_IF_SKEWED)
    if tried >= least or not problem.is_open or problem.pays_at_once:
        return None
    if tried * problem.next_cost >= MOST_SPEND * spread:
        return None
    return Override(least - tried, REASON.format(len(trials.answered), least))


def _medians(y: Floats) -> Floats:
    """Each outcome's median, to stand in where it was not measured: (outcomes, 1)."""
    return np.nan_to_num(pd.DataFrame(y).median(axis=1).to_numpy())[:, None]
