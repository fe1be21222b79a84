"""The choice of sentences and their annotators, as the planner sees it."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from worthwhile.acquisition.sentences.value import SentenceValues, WordErrors, Words
from worthwhile.arrays import Floats, Ints
from worthwhile.core.policy import returns
from worthwhile.core.problem import Batch, Budget, Horizons, Options, PlannedQuery, Problem

SHORTLIST = 400  # sentences beyond those of the batch
REVALUING = 25  # the shortlist is valued again each time that a batch has grown by one in so many


@dataclass(eq=False)
class SentenceProblem(Problem):
    """`prices` is (sources, sentences), and infinite where a source cannot be asked.

    `pending` holds each source's open sentences. A baseline policy gives its `ranks`, and then each
    sentence goes to its cheapest source.
    """

    errors: WordErrors
    prices: Floats
    pending: Mapping[int, Ints]
    ranks: Floats | None
    budget: Budget

    def __post_init__(self) -> None:
        self.candidates = self.prices.shape[1]
        self.is_exhausted = not np.isfinite(self.prices).any()

    @property
    def is_open(self) -> bool:
        return bool(_affordable(self.prices, self.budget.money).any())

    @property
    def horizons(self) -> Horizons:
        return Horizons(50, forecast=5000)

    def batch(self, size: int) -> Batch:
        sentences = self._ranked[: SHORTLIST + size * (4 if self.ranks is None else 1)]
        return _SentenceBatch(self, self._values(), sentences)

    def gain_limits(self) -> tuple[float, float]:
        """No annotation can gain more than the errors cost."""
        return self.errors.loss, self.errors.loss

    @cached_property
    def _ranked(self) -> Ints:
        sentences = np.flatnonzero(_affordable(self.prices, self.budget.money).any(axis=0))
        if self.ranks is None:
            values = self._values().values(Words(self.errors, sentences))
            scores = _returns(values, self.prices[:, sentences], self.budget.money).max(axis=0)
        else:
            scores = self.ranks[sentences]
        return sentences[np.argsort(-scores, kind="stable")]

    def _values(self) -> SentenceValues:
        """The pending sentences are taken a few at a time, as in a batch.

        Taken at once, each would be valued as if alone, and a handful could use up the whole EVPI.
        """
        values, taken = SentenceValues(self.errors), 0
        for source, rows in self.pending.items():
            while len(rows):
                few, rows = np.split(rows, [1 + taken // REVALUING])
                values.take(Words(self.errors, few), source)
                taken += len(few)
        return values


class _SentenceBatch(Batch):
    """Its only option is the next of the shortlist's best few, as they were last valued."""

    def __init__(self, problem: SentenceProblem, values: SentenceValues, sentences: Ints) -> None:
        self._problem, self._values, self._sentences = problem, values, sentences
        self._words, self._prices = Words(problem.errors, sentences), problem.prices[:, sentences]
        self._best, self._taken = deque[tuple[int, int]](), 0

    def options(self, money: Floats) -> Options:
        while self._best and self._prices[self._best[0]] > money[0]:
            self._best.popleft()
        self._best = self._best or self._revalued(money[0])
        if not self._best:
            return Options(*np.empty((3, 1, 0)))
        source, position = self._best[0]
        self._next = Words(self._problem.errors, self._sentences[[position]])
        value, cost = self._values.values(self._next)[source, 0], self._prices[source, position]
        self._query = PlannedQuery(
            int(self._sentences[position]), source, float(value), float(cost)
        )
        return Options(*np.reshape([value, cost, 0], (3, 1, 1)))

    def answer(self, picks: Ints) -> None:
        source, position = self._best.popleft()
        self._values.take(self._next, source)
        self._prices[:, position] = np.inf
        self._taken += 1

    def query(self, position: int) -> PlannedQuery:
        return self._query

    def _revalued(self, money: float) -> deque[tuple[int, int]]:
        """The sources and the positions of the best few."""
        is_baseline = self._problem.ranks is not None
        values = np.ones(self._prices.shape) if is_baseline else self._values.values(self._words)
        scores = _returns(values, self._prices, money)
        best = scores.max(axis=0)
        order = np.argsort(best < 0 if is_baseline else -best, kind="stable")
        few = order[: 1 + self._taken // REVALUING].tolist()
        return deque((int(scores[:, n].argmax()), n) for n in few if best[n] >= 0)


def _affordable(prices: Floats, money: float) -> np.ndarray:
    return np.isfinite(prices) & (prices <= money)


def _returns(values: Floats, prices: Floats, money: float) -> Floats:
    """Each query's return, or −1 if it cannot be asked."""
    is_open = _affordable(prices, money)
    return np.where(is_open, returns(values * is_open, np.where(is_open, prices, 1)), -1)
