"""What a policy may look at when it ranks a pool's queries. Each part is computed on demand."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from worthwhile.acquisition.pool.estimator import Estimator, preview
from worthwhile.acquisition.pool.normal import NormalEstimator, NormalGainsEstimator
from worthwhile.acquisition.pool.probit import ProbitEstimator, TabularProbitEstimator
from worthwhile.acquisition.pool.refit import RefitEstimator
from worthwhile.acquisition.pool.reweighting import ReweightingEstimator
from worthwhile.acquisition.pool.shared_covariance import SharedCovarianceEstimator
from worthwhile.acquisition.pool.state import PoolState
from worthwhile.acquisition.pool.trust import TrustEstimator
from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.shift import Approximating
from worthwhile.core.belief import forecasts
from worthwhile.core.decision import Decision
from worthwhile.core.policy import returns

ESTIMATORS: tuple[type[Estimator], ...] = (
    TrustEstimator,
    SharedCovarianceEstimator,
    TabularProbitEstimator,
    ProbitEstimator,
    NormalGainsEstimator,
    NormalEstimator,
    ReweightingEstimator,
    RefitEstimator,
)
"""The first that serves a belief and a decision is used."""


def estimator_for(state: PoolState) -> type[Estimator]:
    return next(estimator for estimator in ESTIMATORS if estimator.serves(state))


class Screening:
    """The forecasts and the values of a state's queries, as things stand today."""

    def __init__(self, state: PoolState, rng: np.random.Generator) -> None:
        self.state, self.rng = state, rng
        self._targets, self._weights = state.targets, state.weights  # before any are left out
        self.estimator = estimator_for(state)
        self.effort = self.estimator.effort(state)
        self._previews = issubclass(self.estimator, ProbitEstimator | SharedCovarianceEstimator)

    @cached_property
    def forecasts(self) -> Floats:
        """For each query's row: its outcomes' probabilities, or its number's mean and sd."""
        queries = self.state.queries
        if queries.forecasts is not None:
            return queries.forecasts
        return self._forecasts[np.searchsorted(self._rows, queries.rows)]

    @property
    def decision(self) -> Decision:
        """The decision about the queries' rows."""
        return self.state.decision.take(self.state.queries.rows)

    @cached_property
    def values(self) -> Floats:
        """Each query's value, for ranking (see `Estimator.screen`).

        Past the estimator's effort, a sweep over a sample of the targets finds the best queries,
        and a second sweep values those few on many more. If there are too many queries, only the
        promising ones enter the first sweep, and the rest are NaN.
        """
        queries, effort, focus = self.state.queries, self.effort, self.state.focus
        is_small = len(self._rows) <= effort.queries
        if self._previews and is_small:
            self._preview(self.state, queries.rows)
        most = int(effort.queries * (focus if effort.narrows else focus**2))
        screened: Ints = np.arange(len(queries))
        if len(screened) > most:
            settled = self.state.settles[queries.rows]
            promise = self._evpi_of(queries.rows) * (1 + settled / (settled.mean() or 1))
            screened = best_and_varied(
                returns(queries.values(promise), queries.costs), most, self.rng
            )
        if effort.narrows and not is_small:
            self._preview(self.thinned(most, self.rng), queries.rows[screened])

        state, pairs = self.state, int(effort.pairs * most / effort.queries)
        values = np.full(len(queries), np.nan)
        for sweep in range(2):
            thinned = self.thinned(pairs // (len(screened) << sweep), self.rng)
            some = thinned.among(screened)
            values[screened] = some.queries.values(self.estimator.screen(some))
            if thinned is state:
                break
            ranked = np.argsort(-returns(values, queries.costs))
            screened = ranked[: int(effort.shortlist * state.focus)]
        return values

    def thinned(self, most: int, rng: np.random.Generator) -> PoolState:
        """The state with at most `most` targets."""
        if len(self.state.targets) <= most:
            return self.state
        return self.state.thinned(self._evpi_of(self.state.targets), most, rng)

    def total_evpi(self) -> float:
        """The value of perfect information about all the targets."""
        return float(self._weights @ self._evpi_of(self._targets))

    def _preview(self, state: PoolState, queried: Ints) -> None:
        """Keep one preview, since each sweep and then the planner need nearly the same rows."""
        rows = np.union1d(np.append(queried, state.pending), state.targets)
        self.state = replace(state, previewed=(rows, preview(state, rows)[0]))

    def _evpi_of(self, rows: Ints) -> Floats:
        if not self.state.has_preview_of(rows):
            return self._rough_evpi[np.searchsorted(self._rows, rows)]
        shift, at = preview(self.state, rows)
        previewed = shift.link.probabilities(shift.mean[:, at], shift.variance[:, at])
        return self.state.decision.take(rows).evpi(previewed)

    @cached_property
    def _rough_evpi(self) -> Floats:
        belief, decision = self.state.belief, self.state.decision.take(self._rows)
        if isinstance(belief, Approximating):
            return decision.evpi(belief.rough_forecasts(self.state.x.take(self._rows)))
        return decision.evpi(self._forecasts)

    @cached_property
    def _forecasts(self) -> Floats:
        return forecasts(self.state.belief, self.state.x.take(self._rows))

    @cached_property
    def _rows(self) -> Ints:
        return np.union1d(self.state.queries.rows, self.state.targets)


def best_and_varied(scores: Floats, count: int, rng: np.random.Generator) -> Ints:
    """The positions of the best `count` / 2 scores, and of as many more drawn in proportion to
    score. The best alone could all be copies of one row. NaN scores come last.
    """
    order = np.argsort(-scores, kind="stable")
    best, rest = order[: -(-count // 2)], order[-(-count // 2) :]
    waits = rng.exponential(size=len(rest)) / np.maximum(scores[rest], 1e-200)
    return np.append(best, rest[np.argsort(waits)[: count - len(best)]])
