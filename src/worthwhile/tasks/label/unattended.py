"""The queries for a source that answers by itself, which is often cheap and asked in bulk."""

from typing import cast

import numpy as np

from worthwhile.acquisition.pool.problem import PoolProblem
from worthwhile.arrays import Floats, threads_for
from worthwhile.core.planner import Planner
from worthwhile.core.problem import PlannedQuery, Problem
from worthwhile.storage.history import Event
from worthwhile.tasks.asking import Request
from worthwhile.tasks.label.state import LabelState
from worthwhile.tasks.label.task import LabelTask

# A batch is cheap if it takes at most these shares of the value of perfect information, and of what
# the study's limits still allow. They are set by judgement.
EVPI_SHARE, LIMIT_SHARE = 0.02, 0.5
LEAST_SHARE = 0.25  # of the count that was asked for, to which a cheap batch is filled


class UnattendedState(LabelState):
    """A source is not offered the rows on which a right answer is to be had for less."""

    def open_prices(self, source: str | None, pending: list[int]) -> Floats:
        prices, sources = super().open_prices(None, pending), self.task.sources
        right = prices[sources.are_right].min(axis=0, initial=np.inf)
        prices[(prices > right) | ((prices == right) & ~sources.are_right[:, None])] = np.inf
        prices[[source not in (None, name) for name in sources]] = np.inf
        return prices


def unattended_queries(request: Request) -> list[Event]:
    """The events that open the next batch for the request's source, or none if none pays."""
    task = cast(LabelTask, request.task)
    if task.goal:
        return request.plan()
    state = UnattendedState(task, request.history, request.now, request.money)
    with threads_for(state.size):
        problem = state.problem(request.source)
        count = request.allowed(min(problem.candidates, problem.budget.queries))
        is_fallible = not task.sources[request.source or ""].is_right
        queries = _cheap_votes(problem, count) if is_fallible and task.policy == "evsi" else []
        queries = queries or Planner(problem).batch(count)
        return request.events(queries, state.describe(queries)) if queries else []


def _cheap_votes(problem: Problem, count: int) -> list[PlannedQuery]:
    """The votes that pay alone, if together they cost too little to be worth choosing well.

    The planner simulates each answer of a batch before it chooses the next, which takes far longer
    than a chat model does to answer. Without that, at worst the batch's price is wasted. If only
    a few pay, the next best join them, since the belief is fitted again for each batch.
    """
    if not isinstance(problem, PoolProblem) or problem.override or not (problem.is_open and count):
        return []
    votes, budget = problem.valued_alone(), problem.budget
    paying = min(count, int(np.sum(votes.bonuses > votes.costs)))
    most = min(EVPI_SHARE * problem.gain_limits()[0], LIMIT_SHARE * budget.money)
    cheap = int(min(float(np.sum(votes.costs.cumsum() <= most)), LIMIT_SHARE * budget.queries))
    if not 0 < paying <= cheap:
        return []
    size = max(paying, min(cheap, int(LEAST_SHARE * count)))
    return [votes.planned(n, votes.bonuses[n]) for n in range(size)]
