"""EVSI about a number from rank-one updates of a Gaussian belief, with no refit.

An answer explains a known share of each target's variance, whatever it turns out to be.
"""

import itertools
from collections.abc import Iterator
from typing import cast

import numpy as np

from worthwhile.acquisition.pool.estimator import (
    Effort,
    RegretEstimator,
    draw_scores,
    learned_from_many,
    preview,
)
from worthwhile.acquisition.pool.state import PoolState
from worthwhile.arrays import Floats, Ints, blocks
from worthwhile.beliefs.shift import NOISE_INFORMATION, GaussianShift, Shifting
from worthwhile.core.decision import CHANCES, SCORES, NormalGains

_CASES = ((-(3**0.5), 1 / 6), (0, 2 / 3), (3**0.5, 1 / 6))  # three-point Gauss–Hermite quadrature


class NormalEstimator(RegretEstimator):
    """Each run is a mean, a variance and a covariance that simulated answers move.

    The covariance has a row for each row that can be asked. Runs that have asked the same rows
    share one.
    """

    @staticmethod
    def serves(state: PoolState) -> bool:
        return isinstance(state.belief, Shifting) and not state.belief.outcomes

    @staticmethod
    def effort(state: PoolState) -> Effort:
        return Effort(pairs=2**16, queries=256, shortlist=16, runs=2, horizon=8)

    def _start(self, runs: int) -> None:
        shift, columns = preview(self._state, np.append(self._state.targets, self._asked))
        self._scale, self._noise = shift.link.scale, shift.link.noise**2
        self._noise_sd = shift.link.noise_sd
        self._mean = np.tile(_forecasts(shift)[columns, 0], (runs, 1))
        self._variance = np.tile(shift.variance[0, columns], (runs, 1))
        self._covariance = shift.covariance(columns)(columns[self._first :])

    def _forget_pending(self) -> None:
        self._covariance = self._covariance[:, : self._count]

    def _forecasts(self) -> Floats:
        return np.stack([self._mean, self._scale * np.sqrt(self._variance + self._noise)], axis=2)

    def _outcomes(self, run: int, today: Floats) -> Iterator[tuple[Floats, Floats]]:
        first, covariance = self._first, self._covariance[min(run, len(self._covariance) - 1)]
        for position in range(self._count):
            moves = self._scale**2 * covariance[position, :first] / today[first + position, 1]
            yield CHANCES, shifted(today[:first], moves)

    def _condition(self, picks: Ints) -> None:
        runs, first = np.arange(len(picks)), self._first
        shared = len(self._covariance) == 1
        along = self._covariance[0 if shared else runs, picks]
        along = along / np.sqrt(self._variance[runs, first + picks] + self._noise)[:, None]
        self._mean += self._scale * along * draw_scores(len(picks), self._rng)[:, None]
        self._variance = np.maximum(self._variance - along**2, 0)
        along = along[: 1 if shared and not np.ptp(picks) else None].astype(np.float32)
        left = along[:, first : first + self._covariance.shape[1], None]
        self._covariance = self._covariance - left * along[:, None]


class NormalGainsEstimator(NormalEstimator):
    """The same values for a decision that knows what explaining a share of a variance gains."""

    @staticmethod
    def serves(state: PoolState) -> bool:
        return NormalEstimator.serves(state) and isinstance(state.decision, NormalGains)

    @staticmethod
    def effort(state: PoolState) -> Effort:
        return Effort(pairs=2**20, queries=2048, shortlist=96, runs=4, horizon=16)

    @classmethod
    def sweep(cls, state: PoolState) -> Floats:
        rows, first = state.queries.rows, len(state.targets)
        shift, columns = preview(state, np.append(state.targets, rows))
        forecasts, values = _forecasts(shift)[columns], state.settles[rows]
        if values.any():
            values = values * state.decision.take(rows).evpi(forecasts[first:])
        variance = shift.variance[0, columns] + shift.link.noise**2
        gains = _about(state, state.targets).gains(forecasts[:first])
        covariance, own = shift.covariance(columns[:first]), state.own_targets(rows)
        for part in blocks(len(rows), 8 * first):
            between = covariance(columns[first:][part])[0]
            shares = _shares(between, variance[first:][part], variance[:first])
            values[part] += _summed(gains(shares), state.weights, own[part])
        return values

    def values(self) -> Floats:
        first, count = self._first, self._count
        forecasts, variance = self._forecasts(), self._variance + self._noise
        asked, runs = slice(first, first + count), len(forecasts)
        shares = _shares(self._covariance[..., :first], variance[:, asked], variance[:, :first])
        decision = _about(self._state, np.tile(self._state.targets, runs))
        gains_of = decision.gains(forecasts[:, :first].reshape(-1, 2))
        gains = gains_of(shares.swapaxes(0, 1).reshape(count, -1)).reshape(count, runs, first)
        taught = [_summed(gains[:, n], self._weights[n], self._own[:count]) for n in range(runs)]
        return taught + self._settled(forecasts[:, asked])

    def distant_gains(self, counts: Ints) -> Floats:
        """Many answers also show how much noise there really is, so that is spread over three
        cases. Under a narrow specification, no row may be worth accepting unless it proves small.
        """
        first, today = self._first, self._forecasts()[0, : self._first]
        decision, variance = _about(self._state, self._state.targets), self._variance[0, :first]
        evidence = counts * NOISE_INFORMATION * self._noise_sd**2
        spreads, gains = self._noise_sd * np.sqrt(evidence / (1 + evidence)), np.zeros(len(counts))
        for n, (z, chance) in itertools.product(range(len(counts)), _CASES):
            noise = self._noise * np.exp(2 * z * spreads[n])
            precisions = np.full((1, self._count), 1 / noise)
            learned = learned_from_many(self._covariance[:1], precisions, first, counts[[n]])[0, 0]
            case = np.column_stack([today[:, 0], self._scale * np.sqrt(variance + noise)])
            each = decision.gains(case, today)(np.clip(learned / (variance + noise), 0, 1))
            gains[n] += chance * each @ self._weights[0]
        return gains


def shifted(forecasts: Floats, moves: Floats | float) -> Floats:
    """The forecasts after each of an answer's `SCORES`: (scores, rows, 2).

    `moves` is how far each row's mean goes for one standard deviation of the answer.
    """
    mean, sd = forecasts.T
    left = np.sqrt(np.maximum(sd**2 - moves**2, 0))
    return np.stack(np.broadcast_arrays(mean + SCORES[:, None] * moves, left), axis=-1)


def _forecasts(shift: GaussianShift) -> Floats:
    link = shift.link
    sd = np.sqrt(shift.variance[0] + link.noise**2)
    return np.column_stack([link.offsets + link.scale * shift.mean[0], link.scale * sd])


def _shares(covariance: Floats, asked: Floats, targets: Floats) -> Floats:
    """The squared correlation of each query's answer with each target's."""
    return np.minimum(covariance**2 / asked[..., None] / targets[..., None, :], 1)


def _summed(gains: Floats, weights: Floats, own: Ints) -> Floats:
    """Over the targets, but for each query's `own`."""
    gains[own >= 0, own[own >= 0]] = 0
    return np.maximum(gains @ weights, 0)


def _about(state: PoolState, rows: Ints) -> NormalGains:
    return cast(NormalGains, state.decision.take(rows))
