"""What the answer about one row of a stream gains on the rows still to come (§6.5.3)."""

from dataclasses import replace

import numpy as np

from worthwhile.acquisition.pool.problem import PoolProblem
from worthwhile.acquisition.pool.screening import estimator_for
from worthwhile.acquisition.pool.state import PoolState, Queries
from worthwhile.core.planner import Planner
from worthwhile.core.problem import Budget
from worthwhile.core.stop import Plan

PENDING_RUNS = 4


def lasting_rows(remaining: float, answers: int, rate: float) -> float:
    """How many rows one answer serves in full, when that `rate` of them will be asked about anyway.

    Later answers wash it out. If loss falls as 1 / answers, its gain at n answers is (now / n)² of
    today's, and this is the sum of that over the `remaining` rows.
    """
    return remaining / (1 + rate * remaining / (answers + 1))


def gain_on_targets(state: PoolState, rng: np.random.Generator) -> float:
    """The EVSI of the state's one query, given those that are pending."""
    estimator = estimator_for(state)
    if not len(state.pending):
        return float(estimator.sweep(state)[0])
    return float(estimator(state, PENDING_RUNS, rng).values().mean())


def first_labels(state: PoolState, price: float, most: float, seed: tuple[int, ...]) -> list[Plan]:
    """The plan of labelling up to `most` rows as they come, which may pay where no one row does."""
    queries = Queries.cheapest(state.targets, np.full((1, len(state.targets)), price))
    problem = PoolProblem(
        replace(state, queries=queries, budget=Budget(queries=most)), "random", seed
    )
    plan = Planner(problem).check().plan
    return [plan] if plan else []
