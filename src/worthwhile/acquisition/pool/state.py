"""Everything that the value of a query about a pool's row depends on."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from worthwhile.arrays import Floats, Ints, priority_sample
from worthwhile.beliefs.shift import GaussianShift
from worthwhile.core.belief import Belief
from worthwhile.core.decision import Decision
from worthwhile.core.problem import Budget, PlannedQuery


@dataclass(frozen=True, eq=False)
class Queries:
    """Rows that could be asked about, each with its source and its cost: (queries,) each.

    An answer that may be wrong teaches only its `shares` of what a right one would. It also gains
    its `bonuses`: on its own row, and from what it shows of its source. See `PlannedQuery` for
    `deferred`. `forecasts` are the rows' own, where earlier answers make those differ from the
    belief's.
    """

    rows: Ints
    sources: Ints
    costs: Floats
    shares: Floats
    bonuses: Floats
    deferred: Floats
    forecasts: Floats | None = None

    @classmethod
    def cheapest(cls, rows: Ints, prices: Floats) -> "Queries":
        """Right answers, each from the source whose `prices`, (sources, rows), are lowest."""
        zeros = np.zeros(len(rows))
        return cls(rows, prices.argmin(axis=0), prices.min(axis=0), zeros + 1, zeros, zeros)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Ints) -> "Queries":
        arrays = {name: own for name, own in vars(self).items() if own is not None}
        return Queries(**{name: own[positions] for name, own in arrays.items()})

    def values(self, of_right_answers: Floats) -> Floats:
        """The values of these queries, from what right answers about their rows would teach."""
        return of_right_answers * self.shares + self.bonuses

    def planned(self, position: int, value: float) -> PlannedQuery:
        row, source = int(self.rows[position]), int(self.sources[position])
        cost, deferred = float(self.costs[position]), float(self.deferred[position])
        return PlannedQuery(row, source, float(value), cost, deferred)


@dataclass(frozen=True, eq=False)
class PoolState:
    """The queries' rows, the `targets` and the `pending` queries are positions in the rows `x`.

    Target t stands for `weights[t]` decisions. An answer teaches nothing about its own row as a
    target: either that row only stands for future rows, none of which it will be, or it is itself
    to be decided, and then the answer settles `settles[row]` decisions outright. `settles` covers
    all of `x`, and so does the `decision`.

    After many answers, one more changes only the decisions that are nearly tied, and a sample of a
    large pool holds few of those. A `focus` above 1 samples more of them, searches harder, and
    for many classes ranks queries as if they moved forecasts so many times as far, to reach more.

    `previewed` is some sorted rows and their Gaussian shift, kept to serve any of those rows.
    `evpi` is that of the whole end use, where the targets' forecasts do not give it.
    The next `early_answers` may teach the belief more than its preview shows.
    Where answers settle rows, `asking` is the price of each row's, for a unit of its weight.
    """

    belief: Belief
    decision: Decision
    x: Any
    queries: Queries
    targets: Ints
    weights: Floats
    pending: Ints
    settles: Floats
    budget: Budget = field(default_factory=Budget)
    focus: float = 1.0
    previewed: tuple[Ints, GaussianShift] | None = None
    evpi: float | None = None
    early_answers: int = 0
    asking: Floats | None = None

    def among(self, positions: Ints) -> "PoolState":
        """The same, with only the queries at `positions`."""
        return replace(self, queries=self.queries.take(positions))

    def without_pending(self) -> "PoolState":
        return replace(self, pending=self.pending[:0])

    def has_preview_of(self, rows: Ints) -> bool:
        return self.previewed is not None and bool(np.isin(rows, self.previewed[0]).all())

    def own_targets(self, rows: Ints) -> Ints:
        """Each row's position among the targets, which are sorted, or −1."""
        found = np.searchsorted(self.targets, rows)
        return np.where(np.append(self.targets, -1)[found] == rows, found, -1)

    def thinned(self, evpi: Floats, most: int, rng: np.random.Generator) -> "PoolState":
        """Keep `most` targets by priority sampling, which favours those with a greater `evpi`.

        They are reweighted, so that every sum over the targets stays unbiased.
        """
        if len(self.targets) <= most:
            return self
        sizes = self.weights * (np.abs(evpi) / (np.abs(evpi).max() or 1)) ** self.focus**2
        sizes = sizes + 0.2 * self.weights * sizes.sum() / self.weights.sum()
        kept, factors = priority_sample(sizes, most, 1 - rng.random(len(sizes)))
        return replace(self, targets=self.targets[kept], weights=self.weights[kept] * factors)
