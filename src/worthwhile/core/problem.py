"""What a kind of study shows the planner: its open queries, and simulated futures of them."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from worthwhile.arrays import Floats, Ints
from worthwhile.core.stop import Plan


@dataclass(frozen=True)
class Budget:
    """The `money` and the number of `queries` that a study may still spend.

    `limit` is a sentence that names the limit on queries, for when it has been reached.
    """

    money: float = np.inf
    queries: float = np.inf
    limit: str = ""

    def after(self, cost: float) -> "Budget":
        """What is left after one more query at this cost."""
        return replace(self, money=self.money - cost, queries=self.queries - 1)


@dataclass(frozen=True)
class Override:
    """An order to buy this many more `queries` whatever their value, and then none, and why.

    It holds where values cannot decide: in a belief's warm-up, when the trials are fixed, or where
    an estimate must reach a precision. If the count is a forecast, its logarithm has a `spread`.
    """

    queries: float
    reason: str
    spread: float = 0.0


@dataclass(frozen=True, eq=False)
class PlannedQuery:
    """An input `x`, in the problem's own form, for the source at the position `source`.

    `value` is given the pending queries and those before it in its batch. Its `deferred` part is
    gained only by the further queries that this one starts, and is not reported as its own.
    Its `cost` includes its `share` of a charge for the whole batch, if there is one.
    """

    x: Any
    source: int
    value: float
    cost: float
    deferred: float = 0.0
    share: float = 0.0


@dataclass(frozen=True, eq=False)
class Options:
    """The queries that each run could ask next. Each array is (runs, queries).

    `values` are expected values of sample information (EVSI), and a closed query's cost is
    infinite. A run takes the query that it can afford with the highest of the policy's `scores`.
    """

    values: Floats
    costs: Floats
    scores: Floats


class Rollout(Protocol):
    """Simulated runs of a study, side by side. Each imagines its own answers."""

    @property
    def runs(self) -> int: ...

    def options(self, money: Floats) -> Options:
        """Value the next queries, given the answers imagined so far and each run's `money`."""
        ...

    def answer(self, picks: Ints) -> None:
        """In each run, imagine an answer to the query at that run's position in `picks`."""
        ...


class Batch(Rollout, Protocol):
    """A single run that cannot see its answers, so that its values are averages over them."""

    @property
    def runs(self) -> int:
        return 1

    @abstractmethod
    def query(self, position: int) -> PlannedQuery:
        """The query at this position in the latest `options`."""


@dataclass(frozen=True)
class Horizons:
    """How many queries the planner simulates.

    The stop looks `stop` queries ahead, and if that is 0 it rests on closed-form plans alone. When
    nothing pays, the reason quotes the next `quoted`. A forecast is cut off at `forecast`. A batch
    is given up after `patience` queries in a row have not paid.
    """

    stop: int
    quoted: int = 10
    forecast: float = np.inf
    patience: float = np.inf


class Problem(Protocol):
    """The choice of a study's next queries. Equal histories give equal problems."""

    budget: Budget
    override: Override | None = None

    is_exhausted: bool = False
    """Whether no query would be open even with more money."""
    candidates: float = np.inf
    """The most queries that one batch could hold."""
    usual_size: int | None = None
    """The size of a full batch, if its queries are always asked in batches."""
    batch_cost: float = 0.0
    """What is charged once for a batch, beside the costs of its queries."""

    @property
    @abstractmethod
    def is_open(self) -> bool:
        """Whether the money covers some query. If not, nothing below is called."""

    @property
    @abstractmethod
    def horizons(self) -> Horizons: ...

    @abstractmethod
    def batch(self, size: int) -> Batch:
        """A run for choosing up to `size` queries that are asked together."""

    def rollout(self, horizon: float) -> Rollout:
        """Runs in which each answer is seen before the next query, for the stop or a forecast.

        Where answers do not change what is asked next, that is the same as a batch.
        """
        return self.batch(int(min(horizon, 2**31)))

    def closed_form_plans(self) -> Iterable[Plan]:
        """Rougher estimates for plans that are too long to simulate."""
        return ()

    def unforeseen_plan(self) -> Plan:
        """Return the least that the next queries gain by teaching what no simulation shows."""
        return Plan(0, 0, 0)

    def gain_limits(self) -> tuple[float, float]:
        """The value of perfect information, or 0 if it is unknown, and the greatest real gain."""
        return 0.0, np.inf
