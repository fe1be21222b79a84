"""The expected value of perfect information (EVPI), as a limit on what experiments can gain.

    EVPI = E[ max over settings of payoff − the payoff of today's choice ]

It is needed in every round, so it comes from a few hundred functions drawn over a few settings.
"""

import numpy as np

from worthwhile.acquisition.experiments.shortlist import Shortlist
from worthwhile.io.spaces import distinct, keys

SAMPLED, KEPT = 192, 48  # further settings that are screened, and those of them that are drawn
STANDARD_ERRORS = 3


def evpi_bound(shortlist: Shortlist, rng: np.random.Generator) -> float:
    """Return an upper confidence limit on the EVPI about the shortlist and other promising settings.

    Draws miss rare gains, so a setting that is ahead in none of them adds its gain by quadrature
    (Boole's inequality). A setting that may fail counts only in the draws in which it works.
    """
    state, targets, candidates = shortlist.state, shortlist.targets, shortlist.candidates
    estimator, floor = state.estimator, state.adoption.floor
    others = np.vstack([candidates, state.space.sample(SAMPLED, rng)])
    gains = estimator.screen(others, targets[:1]) * state.success(others)
    own_gains, promise = np.split(gains, [len(candidates)])
    promising = others[len(candidates) + np.argsort(-promise, kind="stable")[:KEPT]]
    settings = distinct(np.vstack([candidates, targets, promising]))

    payoffs, weights = estimator.payoff_draws(settings, rng)
    today = payoffs[:, [*keys(settings)].index(keys(targets[:1])[0]), None]
    if estimator.expected(targets[:1]).mean() < floor:
        today = np.full_like(today, floor)
    works = state.is_adoptable(settings) | (rng.random(payoffs.shape) < state.success(settings))
    payoffs, in_hand = np.where(works, payoffs, -np.inf), np.maximum(today, floor)
    best = (np.maximum(payoffs, in_hand) - today).max(axis=1)
    mean = weights @ best
    error = np.linalg.norm(weights * (best - mean))
    is_missed = (payoffs <= in_hand).all(axis=0)
    missed = np.minimum(own_gains, shortlist.values) @ is_missed[: len(candidates)]
    return float(max(mean + STANDARD_ERRORS * error + missed, shortlist.values.max()))
