"""What the answer about one row of a stream gains on the rows still to come (§6.5.3)."""

from dataclasses import replace

import numpy as np

from worthwhile.acquisition.pool.screening import route_for
from worthwhile.acquisition.pool.state import Decision, Situation
from worthwhile.arrays import Floats
from worthwhile.decisions import PayoffTable

PENDING_RUNS = 4


def with_asking(decision: Decision, price: float) -> Decision:
    """A later row can be asked about too, so it never loses more than that price."""
    if not isinstance(decision, PayoffTable) or decision.strategy == "mixed" or price == np.inf:
        return decision
    payoffs = np.vstack([decision.payoffs, decision.payoffs.max(axis=0) - price])
    return replace(decision, actions=(*decision.actions, ""), payoffs=payoffs)


def lasting_rows(remaining: float, answers: int, rate: float) -> float:
    """How many rows one answer serves in full, when that `rate` of them will be asked about anyway.

    Later answers wash it out. If loss falls as 1 / answers, its gain at n answers is (now / n)² of
    today's, and this is the sum of that over the `remaining` rows.
    """
    return remaining / (1 + rate * remaining / (answers + 1))


def taught(situation: Situation, rng: np.random.Generator) -> Floats:
    """Each candidate's EVSI, given the pending queries."""
    route = route_for(situation)
    if not len(situation.pending):
        return route.sweep(situation)
    return route(situation, PENDING_RUNS, rng).values().mean(axis=0)
