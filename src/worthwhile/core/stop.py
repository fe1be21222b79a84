"""Plans of queries, by which every kind of study stops."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from worthwhile.arrays import Floats


@dataclass(frozen=True)
class Plan:
    """About `steps` queries, which are expected to gain `gain` and to cost `cost` in all.

    Where it may end early, those are means, and `stretch` is `steps` over its mean length.
    """

    steps: int
    gain: float
    cost: float
    stretch: float = 1.0

    @property
    def net(self) -> float:
        return self.gain - self.cost

    @property
    def pays(self) -> bool:
        return self.gain > self.cost


def near_plans(gains: Floats, costs: Floats) -> list[Plan]:
    """For each k: ask k queries whatever happens, then go on while the next one pays alone.

    `gains` and `costs` are each step's in simulated runs: (runs, steps).
    """
    plans = []
    for fixed in range(1, gains.shape[1] + 1):
        taken = np.logical_and.accumulate((gains > costs) | (np.arange(gains.shape[1]) < fixed), 1)
        steps, gain, cost = ((taken * a).sum(axis=1).mean() for a in (1, gains, costs))
        plans.append(Plan(round(steps), float(gain), float(cost), float(round(steps) / steps)))
    return plans


def paying_length(values: Sequence[float], costs: Sequence[float]) -> int:
    """How much of a batch to keep for the greatest net value, or 0 if no part of it pays."""
    nets = np.cumsum(np.subtract(values, costs))
    return len(nets) - int(nets[::-1].argmax()) if nets.max() > 0 else 0
