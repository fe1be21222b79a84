"""The stop: a study goes on while some plan of queries is expected to gain more than it costs.

One query alone is often worth nothing where several together are worth much (Example 6.7.3).
"""

from dataclasses import dataclass

import numpy as np

from worthwhile.arrays import Floats


@dataclass(frozen=True)
class Plan:
    """About `steps` queries, which are expected to gain `gain` and to cost `cost` in all.

    Where it may end early, those are means, and `stretch` is `steps` over its mean length. `start`
    is the position of its first query, if that is not the one that the policy ranks first. If it
    `is_batch`, its queries are all asked at once.
    """

    steps: int
    gain: float
    cost: float
    stretch: float = 1.0
    start: int | None = None
    is_batch: bool = False

    @property
    def net(self) -> float:
        return self.gain - self.cost

    @property
    def pays(self) -> bool:
        return self.gain > self.cost


@dataclass(frozen=True)
class StopCheck:
    """Whether a study `goes_on`, with the `plan` that decided it or else the `reason`.

    With neither, nothing can be asked: the queries are exhausted, or else the money is.
    """

    goes_on: bool
    plan: Plan | None = None
    reason: str | None = None
    is_exhausted: bool = False


def best_near_plan(values: Floats, costs: Floats) -> Plan:
    """The best of the plans "ask k queries whatever happens, then go on while the next one pays".

    `values` and `costs` are those of each step of some simulated runs: (runs, steps).
    """
    count = values.shape[1]
    stops = np.where(values > costs, count, np.arange(count))
    stops = np.column_stack([stops[:, 1:], np.full(len(stops), count)])
    lengths = np.minimum.accumulate(stops[:, ::-1], axis=1)[:, ::-1]  # (runs, k − 1)
    gains, spent = (
        np.take_along_axis(own.cumsum(axis=1), lengths - 1, axis=1).mean(axis=0)
        for own in (values, costs)
    )
    best = int((gains - spent).argmax())
    length = float(lengths[:, best].mean())
    return Plan(round(length), float(gains[best]), float(spent[best]), round(length) / length)
