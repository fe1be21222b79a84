"""The least number of experiments for a study that declares no range.

Its belief takes the outcome's scale from the results. The first few often miss the long tail in
which the best settings lie, and then every value is too low. These constants were chosen on
crossed_barrel, cofs and simulated tables (rough, heavy-tailed, capped and with a plateau), with
seeds from 100.
"""

import numpy as np

from worthwhile.acquisition.experiments.estimator import paid
from worthwhile.acquisition.experiments.problem import ExperimentProblem
from worthwhile.acquisition.experiments.state import ExperimentState
from worthwhile.core.problem import Override

LEAST, LEAST_IF_SKEWED = 10, 20
SKEWED = 0.55  # of the payoffs' spread: they are skewed if the best is this far above the median
MOST_SPEND = 3.0  # times the payoffs' spread, at the next experiment's price
REASON = (
    "With no `range` under [belief], {} results say too little about how good a setting can be. "
    "The study goes on to {}, unless you declare the range."
)


def warm_up(problem: ExperimentProblem, state: ExperimentState) -> Override | None:
    """Return an order to go on, where the values alone might stop the study too soon."""
    trials = state.trials
    tried = len(trials.answered) + len(trials.pending) + len(trials.failed)
    if tried >= LEAST_IF_SKEWED or state.budget.queries < 1:
        return None
    payoffs = paid(state.space, state.adoption, trials.answered, trials.y)
    spread = float(np.ptp(payoffs))
    is_skewed = payoffs.max() - np.median(payoffs) > SKEWED * spread
    least = LEAST_IF_SKEWED if is_skewed else LEAST
    if tried >= least or not problem.is_open or problem.pays_at_once:
        return None
    if tried * problem.next_cost >= MOST_SPEND * spread:
        return None
    return Override(least - tried, REASON.format(len(payoffs), least))
