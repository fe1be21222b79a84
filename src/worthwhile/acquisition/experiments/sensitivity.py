"""Which inputs matter: Sobol's total effects, by Jansen's estimator."""

from collections.abc import Callable

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.io.spaces import Space

PAIRS, MOST_FORECASTS = 512, 40_000


def total_effects(
    space: Space, forecast: Callable[[Floats], Floats], rng: np.random.Generator
) -> Floats:
    """Half the mean square by which each of some figures changes when one input alone is drawn
    afresh: (figures, inputs). `forecast` takes settings to the figures, (figures, settings).
    """
    count = min(PAIRS, MOST_FORECASTS // len(space.axes))
    sample = space.sample(count, rng)
    first = sample[rng.permutation(count) % len(sample)]
    second, before = first[rng.permutation(count)], forecast(first)
    effects = np.empty((len(before), len(space.axes)))
    for position in range(len(space.axes)):
        changed = first.copy()
        changed[:, position] = second[:, position]
        effects[:, position] = ((forecast(changed) - before) ** 2).mean(axis=1) / 2
    return np.where(effects > (1e-9 * np.abs(before).max(axis=1, keepdims=True)) ** 2, effects, 0)
