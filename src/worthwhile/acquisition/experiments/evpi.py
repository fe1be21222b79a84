"""The expected value of perfect information (EVPI), as a limit on what experiments can gain.

    EVPI = E[ max over settings of payoff − the payoff of today's choice ]

It is needed in every round, so it comes from a few hundred functions drawn over a few settings.
"""

import numpy as np

from worthwhile.acquisition.experiments.shortlist import Shortlist
from worthwhile.acquisition.experiments.state import ExperimentState
from worthwhile.arrays import Floats
from worthwhile.io.spaces import distinct, keys

SAMPLED, KEPT = 256, 48  # further settings that are screened, and those of them that are drawn
UNDRAWN = 2  # the rest of the space is allowed this many times what those add to the shortlist
STANDARD_ERRORS = 3


def evpi_bound(shortlist: Shortlist, rng: np.random.Generator) -> float:
    """Return an upper confidence limit on the EVPI.

    Draws miss rare gains, so a candidate that is ahead in none of them adds its gain by quadrature
    (Boole's inequality). A setting that may fail counts only in the draws in which it works.
    """
    state, choice, candidates = shortlist.state, shortlist.targets[:1], shortlist.candidates
    estimator, floor = state.estimator, state.adoption.floor
    listed = distinct(np.vstack([candidates, shortlist.targets]))
    sample = distinct(state.space.sample(SAMPLED, rng))
    promising = sample[np.argsort(-_gains(state, sample, choice), kind="stable")[:KEPT]]
    settings = distinct(np.vstack([listed, promising]))

    payoffs, weights = estimator.payoff_draws(settings, rng)
    today = payoffs[:, keys(settings) == keys(choice)]
    if estimator.expected(choice).mean() < floor:
        today = np.full_like(today, floor)
    works = state.is_adoptable(settings) | (rng.random(payoffs.shape) < state.success(settings))
    ahead = np.where(works, payoffs - today, -np.inf)
    least = np.maximum(floor - today[:, 0], 0)
    among_listed = np.maximum(ahead[:, : len(listed)].max(axis=1), least)
    best = np.maximum(ahead.max(axis=1), least)
    best += UNDRAWN * (best - among_listed)
    mean = weights @ best
    error = np.linalg.norm(weights * (best - mean))

    own = ahead[:, : len(candidates)]
    is_missed = (own.max(axis=0) <= 0) & (own.min(axis=0) < 0)
    missed = np.minimum(_gains(state, candidates, choice), shortlist.values) @ is_missed
    return float(max(mean + STANDARD_ERRORS * error + missed, shortlist.values.max()))


def _gains(state: ExperimentState, settings: Floats, choice: Floats) -> Floats:
    """Return what each setting is expected to gain over today's `choice`, by itself."""
    return state.estimator.screen(settings, choice) * state.success(settings)
