"""Queries for sources that can be wrong: whom to ask about each row, and what that is worth.

The pool's estimators value right answers. A fallible answer teaches the share of that which it
resolves of its row's variance, and has gains of its own. A `SourceValues` works out both.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from worthwhile.acquisition.pool.annotators import VoteValues
from worthwhile.acquisition.pool.measurements import MeasurementValues
from worthwhile.acquisition.pool.policies import Forecasts, load_policy
from worthwhile.acquisition.pool.screening import Screening
from worthwhile.acquisition.pool.source_values import SourceValues, Stakes
from worthwhile.acquisition.pool.state import PoolState, Queries
from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.annotators.items import Items
from worthwhile.core.belief import forecasts
from worthwhile.core.decision import Decision
from worthwhile.core.policy import returns
from worthwhile.core.problem import Budget

CELLS, LEAST_ROWS, CHECKS = 2**24, 1000, 256


def source_values(items: Items, stakes: Stakes, repeats: Flags) -> SourceValues:
    """The valuation that suits the items' answers, which are classes or numbers."""
    kind = VoteValues if stakes.decision.outcomes else MeasurementValues
    return kind(items, stakes, repeats)


class FallibleQueries:
    """Chooses a source for each of some `rows` of a pool, at its `prices`, (sources, rows).

    `priors` are the belief's forecasts of the rows, and are certain where a right answer stands.
    """

    def __init__(
        self,
        items: Items,
        rows: Ints,
        priors: Floats,
        prices: Floats,
        repeats: Flags,
        policy: str,
        rng: np.random.Generator,
    ) -> None:
        order = rng.permutation(len(rows))
        self._items, self._repeats, self._policy, self._rng = items, repeats, policy, rng
        self._rows, self._priors, self._prices = rows[order], priors[order], prices[:, order]

    def with_belief(self, state: PoolState) -> PoolState:
        """The `state`, with fallible queries in place of its queries for right answers."""
        priors = self._priors_of(state)
        decision, weights = state.decision.take(state.targets), state.weights
        own, found = self._items.including(state.targets, priors)
        if not state.settles.any():  # the targets stand for other rows, which have no votes
            own, found = self._items.alone(priors), np.arange(len(priors))
        left = decision.evpi(own.posteriors[found])
        if state.settles.any():  # a row's own votes leave less for others to teach about it
            whole = decision.evpi(own.priors[found])
            weights = weights * np.minimum(1, (left + 1e-300) / (whole + 1e-300))
        teaching = replace(
            state, weights=weights, settles=0 * state.settles, evpi=float(state.weights @ left)
        )
        taught = np.zeros(len(state.settles))
        if len(state.queries):
            taught[state.queries.rows] = np.nan_to_num(Screening(teaching, self._rng).values)
        targets = decision, priors, weights
        queries = self._queries(state.decision, state.settles, taught, state.budget, targets)
        return replace(teaching, queries=queries)

    def without_belief(self, decision: Decision, settles: Floats, budget: Budget) -> Queries:
        """The queries in the policy's order, where rows tell nothing about each other."""
        queries = self._queries(decision, settles, np.zeros(len(settles)), budget)
        if self._policy == "evsi":  # where no vote is worth anything, the clearest comes first
            keys = returns(queries.shares, queries.costs), returns(queries.bonuses, queries.costs)
            return queries.take(np.lexsort(-np.array(keys)))
        if self._policy == "random":  # they are in a random order already
            return queries
        assert queries.forecasts is not None
        seen = Forecasts(queries.forecasts, decision.take(queries.rows), self._rng)
        return queries.take(np.argsort(-load_policy(self._policy)(seen), kind="stable"))

    def _priors_of(self, state: PoolState) -> Floats:
        """The belief's forecasts of the state's targets. Many are known already, as the rows'."""
        found = pd.Index(self._rows).get_indexer(pd.Index(state.targets))
        priors = self._priors[found]
        others = np.flatnonzero(
            (found < 0) | np.isin(state.targets, state.queries.rows, invert=True)
        )
        priors[others] = forecasts(state.belief, state.x.take(state.targets[others]))
        return priors

    def _queries(
        self,
        decision: Decision,
        settles: Floats,
        taught: Floats,
        budget: Budget,
        targets: tuple[Decision, Floats, Floats] | None = None,
    ) -> Queries:
        """`taught` is what a right answer about each row of the pool would gain on the others."""
        kept = self._screened(decision, settles, taught)
        rows, prices = self._rows[kept], self._prices[:, kept].T
        items, found = self._items.including(rows, self._priors[kept])
        at, is_current = np.maximum(items.rows, 0), items.rows >= 0
        variances = items.model.variances(items.priors)
        per_variance = is_current * taught[at] / variances
        stakes = Stakes(decision.take(at), is_current * settles[at], per_variance, targets, budget)
        if self._policy == "random":
            lots = self._rng.random(prices.shape) * np.isfinite(prices)
            prices = np.where(lots < lots.max(axis=1, keepdims=True), np.inf, prices)
        cheapest = prices.min(axis=1)
        reach = min(np.sum(cheapest.cumsum() <= budget.money), budget.queries) / len(rows)
        best = source_values(items, stakes, self._repeats).best(found, prices, reach)
        shares = np.minimum(best.resolved / variances[found], 1)
        bonuses = np.maximum(best.planned - shares * taught[rows], 0)
        deferred, known = best.planned - best.value, items.posteriors[found]
        costs = prices[np.arange(len(rows)), best.source]
        return Queries(rows, best.source, costs, shares, bonuses, deferred, known)

    def _screened(self, decision: Decision, settles: Floats, taught: Floats) -> Ints:
        """The rows that the policy favours, and a few of the surest, as checks on the sources."""
        rows, sources, outcomes = self._rows, len(self._repeats), self._priors.shape[1]
        most = CELLS // (sources * outcomes**2) // (1 if decision.outcomes else 256)
        most = max(most, min(LEAST_ROWS, CELLS // 64 // outcomes))
        if len(rows) <= most or self._policy == "random":
            return np.arange(min(len(rows), most))
        items, found = self._items.including(rows, self._priors)
        known, decision = items.posteriors[found], decision.take(rows)
        left, whole = map(items.model.variances, (known, items.priors[found]))
        if self._policy in ("evsi", "committee"):
            stakes = settles[rows] * decision.evpi(known) + taught[rows] * left / whole
            scores = returns(stakes, self._prices.min(axis=0))
        else:
            scores = load_policy(self._policy)(Forecasts(known, decision, self._rng))
        surest = np.argsort(left, kind="stable")[: min(CHECKS, most // 4)]
        return np.union1d(np.argsort(-scores, kind="stable")[:most], surest)
