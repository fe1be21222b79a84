"""How far the cost of a corpus's wrong tags may be from what is expected."""

import numpy as np
from scipy.special import gammaincinv

from worthwhile.arrays import Flags, Floats
from worthwhile.beliefs.tagging.constants import DESIGN_EFFECT, TAGGER_SD, VOTED_SD


def loss_interval(weights: Floats, chances: Floats, is_voted: Flags) -> tuple[float, float]:
    """A 90% interval for the errors' cost, from each word's cost and chance of an error.

    It is a gamma distribution's. Its variance is that of the words' own luck, and of two factors by
    which the chances may all be off: one for the words that have votes, and one for the others.
    """
    losses = weights * chances
    if not (mean := float(losses.sum())) > 0 or not is_voted.any():
        return mean, mean  # with no tag to go on, every word is wrong
    variance = DESIGN_EFFECT * (weights * losses) @ (1 - chances)
    variance += (TAGGER_SD * losses[~is_voted].sum()) ** 2 + (
        VOTED_SD * losses[is_voted].sum()
    ) ** 2
    low, high = gammaincinv(mean**2 / variance, np.array([0.05, 0.95])) * variance / mean
    return float(min(low, mean)), float(max(min(high, weights.sum()), mean))
