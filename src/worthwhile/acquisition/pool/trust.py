"""Values of answers that show how far a user's model can be trusted.

An answer explains a share of what is unknown about each target's chance of being right. It is taken
to gain that share of the value of knowing the chance exactly:

    value(q) = own EVPI(q) + Σ_t weight(t) × EVPPI(t) × ρ²(q, t)

Where the pool itself is decided, knowing the chance seldom changes a row's action, but it changes
whether the row is worth asking about. So asking counts as one of its actions. If the rows have
other columns, a like term values what the answer shows of the residuals.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy.special import expit

from worthwhile.acquisition import constants
from worthwhile.acquisition.pool.estimator import Effort, Estimator
from worthwhile.acquisition.pool.probit_sweep import downdate
from worthwhile.acquisition.pool.state import PoolState
from worthwhile.arrays import Floats, Ints, blocks
from worthwhile.beliefs.predictions.classes import RecalibratedClasses
from worthwhile.beliefs.predictions.trust import LogOdds
from worthwhile.core.decision import CHANCES, SCORES
from worthwhile.decisions.table import PayoffTable


@dataclass(eq=False)
class _Latent:
    """A Gaussian function: its `covariance` between the rows that can be asked and all the rows,
    targets first. An answer has the variance `total`, and explaining a unit of a target's variance
    gains its `stakes`, times the query's `factors`.
    """

    covariance: Floats
    total: Floats
    stakes: Floats
    factors: Floats

    def values(self, weights: Floats, own: Ints) -> Floats:
        count, stakes = len(own), weights * self.stakes
        squares, unit = self.covariance[:count, : len(stakes)] ** 2, stakes.max(initial=0) or 1.0
        squares[np.flatnonzero(own >= 0), own[own >= 0]] = 0
        taught = unit * (squares @ (stakes / unit).astype(np.float32)).astype(float)
        return taught * self.factors[:count] / self.total[:count]

    def condition(self, pick: int) -> None:
        along = (self.covariance[pick] / np.sqrt(self.total[pick])).astype(np.float32)[None]
        asked = np.ascontiguousarray(along[:, len(self.stakes) :])
        self.total = np.maximum(self.total - asked[0] ** 2, 1e-6)
        downdate(self.covariance[None], asked, along)


class TrustEstimator(Estimator):
    """The values do not depend on what the answers turn out to be, so one run stands for all."""

    @staticmethod
    def serves(state: PoolState) -> bool:
        is_table = isinstance(state.decision, PayoffTable)
        return isinstance(state.belief, RecalibratedClasses) and is_table

    @staticmethod
    def effort(state: PoolState) -> Effort:
        return Effort(
            pairs=2**20, queries=2048, shortlist=64, runs=1, horizon=10, forecast_factor=16
        )

    def values(self) -> Floats:
        state, own = self._state, self._own[: self._count]
        values = state.settles[state.queries.rows] * self._own_evpi[: self._count]
        values = values + sum(latent.values(self._weights[0], own) for latent in self._latents)
        return np.broadcast_to(values, (len(self._weights), self._count))

    @classmethod
    def prepared(cls, state: PoolState) -> PoolState:
        """Forecasts are worked out once, since among many classes they cost more than all else."""
        rows = np.unique(np.concatenate([state.targets, state.queries.rows, state.pending]))
        belief, x = cast(RecalibratedClasses, state.belief), state.x.take(rows)
        chances, targets = belief.predict(x).probabilities, np.searchsorted(rows, state.targets)
        evpi, gini = (
            _in_blocks(state.decision.evpi, chances),
            1 - np.einsum("rc,rc->r", chances, chances),
        )
        prices = np.full(len(rows), np.inf) if state.asking is None else state.asking[rows]
        odds, partial = belief.uncertainty(x.take(targets))[0], np.zeros(len(rows))
        table = cast(PayoffTable, state.decision)
        partial[targets] = _partial_evpi(table, chances[targets], odds, prices[targets])
        each = np.array([evpi, partial, np.minimum(evpi, prices), np.maximum(gini, 0)])
        total = float(state.weights @ evpi[targets]) if state.evpi is None else state.evpi
        return replace(state, prepared=(rows, each), evpi=total)

    def _start(self, runs: int) -> None:
        state, first, asked = self._state, self._first, slice(self._first, None)
        known, each = state.prepared or self.prepared(state).prepared
        rows = np.append(state.targets, self._asked)
        evpi, partial, losses, gini = each[:, np.searchsorted(known, rows)]
        x, self._own_evpi = state.x.take(rows), evpi[asked]
        odds, residuals = cast(RecalibratedClasses, state.belief).uncertainty(x)
        variance, information = odds.variance, odds.chances()[1][asked]
        self._latents = [
            _Latent(
                odds.covariance(asked),
                variance[asked] + 1 / np.maximum(information, 1e-12),
                partial[:first] / variance[:first],
                np.ones(len(information)),
            )
        ]
        if residuals is not None:
            variance, between = residuals.covariance(x.points)
            total, covariance = variance + residuals.noise, between(asked, slice(None))
            stakes = constants.RESIDUAL_GAIN * losses[:first] / total[:first]
            self._latents.append(_Latent(covariance, total[asked], stakes, gini[asked]))

    def _condition(self, picks: Ints) -> None:
        for latent in self._latents:
            latent.condition(picks[0])


def _in_blocks(work: Callable[[Floats], Floats], chances: Floats) -> Floats:
    """Blocks that fit in the processor's cache are several times as quick as the whole."""
    parts = blocks(len(chances), 32 * chances.shape[1])
    return np.concatenate([work(chances[rows]) for rows in parts])


def _partial_evpi(table: PayoffTable, chances: Floats, odds: LogOdds, prices: Floats) -> Floats:
    """The value of knowing each row's chance of being right, for the first rows of the `odds`.

    An action's payoff is linear in that chance. The actions that are weighed are the best if the
    prediction is right, the best if it is wrong, today's, and asking at the row's price.
    """
    rows = np.arange(len(chances))
    top, others = odds.top[rows], chances.copy()
    others[rows, top] = 0
    others /= others.sum(axis=1, keepdims=True) + 1e-300
    if_wrong, if_right = table.expected(others), table.payoffs.T[top]
    actions = if_right.argmax(axis=1), if_wrong.argmax(axis=1), table.best(chances)
    lines = [(if_wrong[rows, own], if_right[rows, own]) for own in actions]
    prices = np.minimum(prices, np.ptp(table.payoffs))
    lines.append((others @ table.informed - prices, table.informed[top] - prices))
    right = expit(odds.mean[rows] + SCORES[:, None] * np.sqrt(odds.variance[rows]))
    paid = np.array([wrong + right * (hit - wrong) for wrong, hit in lines])
    return np.maximum(CHANCES @ paid.max(axis=0) - (CHANCES @ paid).max(axis=0), 0)
