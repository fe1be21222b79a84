"""Planning where queries are already valued and in order, so that nothing needs simulating."""

from dataclasses import dataclass

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.core.forecast import Futures
from worthwhile.core.stop import Plan, paying_length

QUOTED_STEPS = 10


@dataclass(frozen=True, eq=False)
class Queue:
    """Each query's gain and cost, given those before it. If `is_cut`, more could follow."""

    gains: Floats
    costs: Floats
    is_cut: bool = False

    @property
    def outlook(self) -> Plan:
        """The start that pays most or, if none pays, the first few."""
        steps = self.paying or min(QUOTED_STEPS, len(self.gains))
        return Plan(steps, float(self.gains[:steps].sum()), float(self.costs[:steps].sum()))

    @property
    def paying(self) -> int:
        return paying_length([*self.gains], [*self.costs]) if len(self.gains) else 0

    def futures(self) -> Futures:
        return Futures(self.gains[None], self.costs[None], self.outlook, self.is_cut)


def affordable(costs: Floats, room: float, most: float) -> list[int]:
    """The positions of the first `most` that fit, passing over those that do not."""
    kept: list[int] = []
    for position in np.flatnonzero(costs <= room).tolist():
        if len(kept) < most and costs[position] <= room:
            kept.append(position)
            room -= costs[position]
    return kept
