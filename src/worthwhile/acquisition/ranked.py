"""The choice among queries whose values do not depend on each other's answers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from worthwhile.acquisition.pool.state import Queries
from worthwhile.arrays import Floats, Ints
from worthwhile.core.problem import Batch, Budget, Horizons, Options, PlannedQuery, Problem
from worthwhile.core.stop import Plan

LOOK_AHEAD = 1000


@dataclass(eq=False)
class RankedProblem(Problem):
    """The `queries` are in the policy's order, and their values are their `bonuses`."""

    queries: Queries
    budget: Budget
    evpi: float = 0.0
    plans: Callable[[], Iterable[Plan]] = tuple

    @property
    def is_open(self) -> bool:
        return bool((self.queries.costs <= self.budget.money).any())

    @property
    def horizons(self) -> Horizons:
        return Horizons(LOOK_AHEAD)

    def batch(self, size: int) -> Batch:
        return _InOrder(self.queries)

    def closed_form_plans(self) -> Iterable[Plan]:
        return self.plans()

    def gain_limits(self) -> tuple[float, float]:
        return self.evpi, np.inf


class _InOrder(Batch):
    """Its only option is the next query that the money covers."""

    def __init__(self, queries: Queries) -> None:
        self._queries, self._next = queries, 0

    def options(self, money: Floats) -> Options:
        costs = self._queries.costs
        while self._next < len(costs) and costs[self._next] > money[0]:
            self._next += 1
        at = np.newaxis, slice(self._next, self._next + 1)
        return Options(self._queries.bonuses[at], costs[at], costs[at])

    def answer(self, picks: Ints) -> None:
        self._next += 1

    def query(self, position: int) -> PlannedQuery:
        return self._queries.planned(self._next, self._queries.bonuses[self._next])
