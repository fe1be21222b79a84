"""The Pandora's Box Gittins index (Weitzman 1979; Xie et al. 2024).

Each setting is a box that costs an experiment to open. Its index is the sure payoff g at which
opening it is just worth the cost: E[max(payoff − g, 0)] = cost. Open the box with the highest
index, and stop when that is below what is already in hand.
"""

import numpy as np

from worthwhile.arrays import Floats

_NEWTON_STEPS = 14


def improvement(payoffs: Floats, weights: Floats, over: Floats | float) -> Floats:
    """E[max(payoff − over, 0)] for `payoffs` of shape (cases, settings)."""
    return (weights * np.maximum(payoffs - over, 0)).sum(axis=0)


def index(payoffs: Floats, weights: Floats, costs: Floats) -> Floats:
    """The index, by Newton's method. The function is convex and falls, so that converges."""
    level = (weights * payoffs).sum(axis=0) - costs
    for _ in range(_NEWTON_STEPS):
        chance = (weights * (payoffs > level)).sum(axis=0)
        level = level + (improvement(payoffs, weights, level) - costs) / np.maximum(chance, 1e-12)
    return level
