"""What every estimator of a pool's EVSI shares. Each form of belief adds how an answer moves it.

A query's value is the expected regret of keeping today's actions (Eq. 6.1):

    value = Σ_answers p(answer) × regret(forecasts today, forecasts after the answer)

Pending queries, batches and the look-ahead are one mechanism: draw an answer in each of several
simulated runs, and value the queries again.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy.special import ndtri

from worthwhile.acquisition.pool.state import PoolState
from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.shift import GaussianShift, Shifting


@dataclass(frozen=True)
class Effort:
    """How much work an estimator can afford.

    A sweep values at most `queries` on at most `pairs` of a query and a target. Then `runs` are
    simulated for `horizon` steps among a `shortlist` of them. If it `narrows`, a large pool is
    first cut to `queries` and as many targets, which are previewed once. A forecast's shortlist is
    `forecast_factor` times as long.
    """

    pairs: int
    queries: int
    shortlist: int
    runs: int
    horizon: int
    narrows: bool = False
    forecast_factor: int = 3


class Estimator(ABC):
    """Simulated `runs` of a pool's state, in each of which its pending queries have been answered.

    The rows that can be asked are the queries' and then the pending ones, and the methods take
    positions among those. The columns of a forecast are the targets and then those rows.
    """

    def __init__(self, state: PoolState, runs: int, rng: np.random.Generator) -> None:
        self._state, self._rng, self._count = state, rng, len(state.queries)
        self._asked = np.append(state.queries.rows, state.pending)
        self._first, self._own = len(state.targets), state.own_targets(self._asked)
        self._weights = np.tile(state.weights, (runs, 1))
        self._start(runs)
        for position in range(self._count, len(self._asked)):
            self.answer(np.full(runs, position))
        self._forget_pending()

    @staticmethod
    @abstractmethod
    def serves(state: PoolState) -> bool:
        """Whether the belief and the decision have the abilities that this estimator needs."""

    @staticmethod
    @abstractmethod
    def effort(state: PoolState) -> Effort: ...

    @classmethod
    def sweep(cls, state: PoolState) -> Floats:
        """Each query's EVSI today for a right answer, with pending queries ignored: (queries,)."""
        return cls(state.without_pending(), 1, np.random.default_rng(0)).values()[0]

    @classmethod
    def screen(cls, state: PoolState) -> Floats:
        """The values that rank the queries. They are the sweep's, or near those and in its unit."""
        return cls.sweep(state)

    @abstractmethod
    def values(self) -> Floats:
        """Each query's EVSI in each run, for a right answer: (runs, queries)."""

    def answer(self, picks: Ints) -> None:
        """In each run, draw an answer for the row at that run's position in `picks`."""
        self._condition(picks)
        own = self._own[picks]
        is_settled = (own >= 0) & (self._state.settles[self._asked[picks]] > 0)
        self._weights[is_settled, own[is_settled]] = 0

    def distant_gains(self, counts: Ints) -> Floats:
        """Estimated gains from that many answers, spread over rows like the queries', or zeros."""
        return np.zeros(len(counts))

    @abstractmethod
    def _start(self, runs: int) -> None:
        """Give each run today's belief."""

    @abstractmethod
    def _condition(self, picks: Ints) -> None:
        """Draw each run's answer, and move its belief."""

    def _forget_pending(self) -> None:  # noqa: B027  (most estimators have nothing to drop)
        """Drop what only the pending rows needed."""


class RegretEstimator(Estimator):
    """An estimator that goes through each possible answer, and asks the decision for its regret."""

    def values(self) -> Floats:
        forecasts, decision = self._forecasts(), self._state.decision.take(self._state.targets)
        values = self._settled(forecasts[:, self._first : self._first + self._count])
        for run, weights in enumerate(self._weights if self._first else ()):
            for position, (chances, after) in enumerate(self._outcomes(run, forecasts[run])):
                others = np.where(np.arange(self._first) == self._own[position], 0, weights)
                regrets = decision.regret(forecasts[run, : self._first], after, others)
                values[run, position] += chances @ regrets
        return values

    @abstractmethod
    def _forecasts(self) -> Floats:
        """Each run's forecasts: (runs, columns, ...)."""

    @abstractmethod
    def _outcomes(self, run: int, today: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each query, its answers' chances and the targets' forecasts after each answer."""

    def _settled(self, forecasts: Floats) -> Floats:
        """What each query's answer gains on its own row, from forecasts of (runs, queries, ...)."""
        state, shape = self._state, forecasts.shape[:2]
        settles = state.settles[state.queries.rows]
        if not settles.any():
            return np.zeros(shape)
        decision = state.decision.take(np.tile(state.queries.rows, len(forecasts)))
        return settles * decision.evpi(forecasts.reshape(-1, forecasts.shape[2])).reshape(shape)


def draw_answers(probabilities: Floats, rng: np.random.Generator) -> Ints:
    """One answer a run from (runs, outcomes), stratified so that few runs cover the range."""
    runs, outcomes = probabilities.shape
    below = probabilities.cumsum(axis=1) < _quantiles(runs, rng)[:, None]
    return np.minimum(below.sum(axis=1), outcomes - 1)


def draw_scores(runs: int, rng: np.random.Generator) -> Floats:
    """Likewise, one standard normal number a run."""
    return ndtri(_quantiles(runs, rng))


def preview(state: PoolState, rows: Ints) -> tuple[GaussianShift, Ints]:
    """A Gaussian shift that covers the `rows`, and each row's position in it."""
    if state.previewed and state.has_preview_of(rows):
        return state.previewed[1], np.searchsorted(state.previewed[0], rows)
    distinct, positions = np.unique(rows, return_inverse=True)
    return cast(Shifting, state.belief).gaussian_shift(state.x.take(distinct)), positions


def learned_from_many(covariance: Floats, precisions: Floats, targets: int, counts: Ints) -> Floats:
    """The variance that each count of answers would take from the targets' latents, if they were
    shared evenly among the queries: (counts, latents, targets).

    `covariance` is (latents, queries, the targets and then the queries), and `precisions`,
    (latents, queries), is that of one answer.
    """
    rows, root = precisions.shape[1], np.sqrt(precisions)[..., None]
    among = root * covariance[..., targets : targets + rows] * root.transpose(0, 2, 1)
    rates, modes = np.linalg.eigh(among)
    loadings = (modes.transpose(0, 2, 1) @ (root * covariance[..., :targets])) ** 2
    shares = 1 / (np.maximum(rates, 0) + rows / counts[:, None, None])
    return np.einsum("clm,lmt->clt", shares, loadings)


def _quantiles(runs: int, rng: np.random.Generator) -> Floats:
    return (rng.permutation(runs) + rng.random(runs)) / runs
