"""The queries for a source that answers by itself, which is often cheap and asked in bulk."""

from typing import cast

import numpy as np

from worthwhile.acquisition.ranked import RankedProblem
from worthwhile.arrays import Floats, threads_for
from worthwhile.core.planner import Planner
from worthwhile.storage.history import Event
from worthwhile.tasks.asking import Request
from worthwhile.tasks.label.state import LabelState
from worthwhile.tasks.label.task import LabelTask

CLEAR_RETURN = 5  # what a vote must gain on its own row, over its price, to need no look-ahead
CLEAR_SHARE = 0.1  # of a batch, below which such votes are left to the planner


class UnattendedState(LabelState):
    """A source is not offered the rows on which a right answer is to be had for less."""

    def open_prices(self, source: str | None, pending: list[int]) -> Floats:
        prices, sources = super().open_prices(None, pending), self.task.sources
        right = prices[sources.are_right].min(axis=0, initial=np.inf)
        prices[(prices > right) | ((prices == right) & ~sources.are_right[:, None])] = np.inf
        prices[[source not in (None, name) for name in sources]] = np.inf
        return prices

    def clear_votes(self, source: str) -> RankedProblem | None:
        """The votes that pay many times over on their own rows, whatever they teach about others.

        Simulating what each of a batch teaches takes far longer than a chat model's answer.
        """
        task, items = self.task, self.labels.items
        is_plain = task.has_belief and task.policy == "evsi" and task.end_use.answers_settle
        if items is None or not is_plain or task.sources[source].is_right or self.warm_up:
            return None
        prices = self.open_prices(source, [row for row, _ in self.located("pending")])
        is_open = prices.min(axis=0) <= self.budget.money
        is_open &= np.isfinite(prices.min(axis=0))
        is_open[self.answered] = False
        # Where the limits allow only some of the rows, what they teach decides among them.
        is_affordable = prices.min(axis=0)[is_open].sum() <= self.budget.money
        if not (is_affordable and 0 < is_open.sum() <= self.budget.queries):
            return None
        rows = task.subsample.candidates(is_open, self.labels.count)
        fallible = self.fallible(items, rows, self._priors(rows), prices[:, rows])
        votes = fallible.without_belief(task.decision, task.end_use.weights, self.budget)
        is_clear = votes.bonuses - votes.deferred > CLEAR_RETURN * votes.costs
        return RankedProblem(votes.take(np.flatnonzero(is_clear)), self.budget)


def unattended_queries(request: Request) -> list[Event]:
    """The events that open the next batch for the request's source, or none if none pays."""
    task = cast(LabelTask, request.task)
    state = UnattendedState(task, request.history, request.now, request.money)
    with threads_for(state.size):
        clear = state.clear_votes(request.source or "")
        if clear and len(clear.queries) >= CLEAR_SHARE * request.count:
            queries = Planner(clear).batch(min(request.count, len(clear.queries)), force=True)
            return request.events(queries, state.describe(queries))
    return request.plan(state)
