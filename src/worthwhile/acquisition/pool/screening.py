"""What a policy may look at when it ranks a pool's queries. Each part is computed on demand."""

from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from worthwhile.acquisition.pool.estimator import Estimator, preview
from worthwhile.acquisition.pool.normal import NormalEstimator, NormalGainsEstimator
from worthwhile.acquisition.pool.probit import ProbitEstimator, TabularProbitEstimator
from worthwhile.acquisition.pool.refit import RefitEstimator
from worthwhile.acquisition.pool.reweighting import ReweightingEstimator
from worthwhile.acquisition.pool.state import PoolState
from worthwhile.arrays import Floats, Ints, blocks
from worthwhile.beliefs.shift import Shifting
from worthwhile.core.belief import forecasts
from worthwhile.core.decision import Decision
from worthwhile.core.policy import returns

ESTIMATORS: tuple[type[Estimator], ...] = (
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
        self.estimator = estimator_for(state)
        self.effort = self.estimator.effort(state)
        self._is_probit = issubclass(self.estimator, ProbitEstimator)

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
        """Each query's EVSI.

        Past the estimator's effort, a sweep over a sample of the targets finds the best queries,
        and a second sweep values those few on many more. If there are too many queries, only the
        promising ones enter the first sweep, and the rest are NaN.
        """
        if self._is_probit and len(self._rows) <= self.effort.queries:
            # Each sweep, and then the planner, would preview nearly all of these rows.
            shift, _ = preview(self.state, self._rows)
            self.state = replace(self.state, previewed=(self._rows, shift))
        state, queries, effort = self.state, self.state.queries, self.effort
        most, pairs = int(effort.queries * state.focus**2), int(effort.pairs * state.focus**2)
        screened: Ints = np.arange(len(queries))
        if len(screened) > most:
            settled = state.settles[queries.rows]
            promise = self._evpi_of(queries.rows) * (1 + settled / (settled.mean() or 1))
            screened = best_and_varied(
                returns(queries.values(promise), queries.costs), most, self.rng
            )

        values = np.full(len(queries), np.nan)
        for sweep in range(2):
            thinned = self.thinned(pairs // (len(screened) << sweep), self.rng)
            some = thinned.among(screened)
            values[screened] = some.queries.values(self.estimator.sweep(some))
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

    def _evpi_of(self, rows: Ints) -> Floats:
        return self._evpi[np.searchsorted(self._rows, rows)]

    @cached_property
    def _evpi(self) -> Floats:
        return self.state.decision.take(self._rows).evpi(self._forecasts)

    @cached_property
    def _forecasts(self) -> Floats:
        belief, x = self.state.belief, self.state.x.take(self._rows)
        if not self._is_probit or self.state.focus == 1:
            return forecasts(belief, x)
        # A preview is rougher than a prediction, and on a large pool much quicker.
        parts = (x.take(np.arange(len(x))[part]) for part in blocks(len(x), 64))
        shifts = map(cast(Shifting, belief).gaussian_shift, parts)
        return np.vstack([own.link.probabilities(own.mean, own.variance) for own in shifts])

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
