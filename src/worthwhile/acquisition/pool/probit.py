"""EVSI about classes from rank-one updates of a probit belief's Gaussian latents, with no refit."""

from collections.abc import Iterator
from typing import cast

import numpy as np
from scipy.special import ndtri

from worthwhile.acquisition.constants import TEMPERATURE_INFORMATION
from worthwhile.acquisition.pool.estimator import (
    Effort,
    Estimator,
    draw_answers,
    learned_from_many,
    preview,
)
from worthwhile.acquisition.pool.probit_sweep import downdate, expected_regrets, two_class_regrets
from worthwhile.acquisition.pool.state import PoolState
from worthwhile.arrays import Floats, Ints, blocks, on_cores
from worthwhile.beliefs.probit import ProbitLink, moment_update, signs
from worthwhile.beliefs.shift import Shifting
from worthwhile.core.decision import Tabular

PAIRS = 2**20  # queries × targets in one compiled sweep, for two outcomes
LATTICE, LATTICE_STRIDE = 43, 12  # Korobov's points: even cover, and no luck in the verdict
_NO_AND_YES = np.array([-1.0, 1.0])[:, None, None]


class ProbitEstimator(Estimator):
    """Each run is a mean, a variance and a covariance that simulated answers move.

    The covariance has a row for each row that can be asked.
    """

    @staticmethod
    def serves(state: PoolState) -> bool:
        return isinstance(state.belief, Shifting) and bool(state.belief.outcomes)

    @staticmethod
    def effort(state: PoolState) -> Effort:
        pairs = PAIRS // len(state.belief.outcomes) ** 2
        return Effort(pairs, max(32, int(np.sqrt(pairs))), shortlist=32, runs=4, horizon=8)

    def distant_gains(self, counts: Ints) -> Floats:
        """Many answers act as one Gaussian reading of each query's row, with the precision expected
        of its share of them. That spreads each target's mean, and the regret is averaged over it.

        They also show the link's inverse temperature, so that is spread as well.
        """
        link, first, decision = self._link, self._first, self._state.decision
        mean, variance, covariance = self._mean[0], self._variance[0], self._covariance[0]
        asked = slice(first, first + self._count)
        _, shrinks, forecasts = _answers(link, mean[:, asked], variance[:, asked])
        yes = forecasts.T[-len(mean) :]
        shrink = (1 - yes) * shrinks[0] + yes * shrinks[1]
        precisions = shrink / np.maximum(1 - shrink * variance[:, asked], 1e-6)
        many = learned_from_many(covariance, precisions, first, counts)

        mean, variance = mean[:, :first], variance[:, :first]
        today, decision = link.probabilities(mean, variance), decision.take(self._state.targets)
        strides = [[pow(LATTICE_STRIDE, n, LATTICE)] for n in range(len(mean) + 1)]
        draws = ndtri((np.arange(LATTICE) * strides % LATTICE + 0.5) / LATTICE).T[..., None]
        sd, gains = link.inverse_temperature_sd, []
        for count, learned in zip(counts, np.minimum(many, variance), strict=True):
            evidence = count * TEMPERATURE_INFORMATION * sd**2
            sharper = np.exp(draws[:, :1] * sd * np.sqrt(evidence / (1 + evidence)))
            after = link.probabilities(
                mean + draws[:, 1:] * np.sqrt(learned), (variance - learned) / sharper**2
            )
            gains.append(decision.regret(today, after, self._weights[0]).mean())
        return np.array(gains)

    def _start(self, runs: int) -> None:
        shift, columns = preview(self._state, np.append(self._state.targets, self._asked))
        self._link: ProbitLink = shift.link
        self._mean = np.tile(shift.mean[:, columns], (runs, 1, 1))
        self._variance = np.tile(shift.variance[:, columns], (runs, 1, 1))
        covariance = shift.covariance(columns)(columns[self._first :])
        self._covariance = np.tile(covariance, (runs, 1, 1, 1))

    def _forget_pending(self) -> None:
        self._covariance = np.ascontiguousarray(self._covariance[:, :, : self._count])

    def _forecasts(self) -> Floats:
        return self._link.probabilities(self._mean, self._variance)

    def _outcomes(self, run: int, today: Floats) -> Iterator[tuple[Floats, Floats]]:
        mean, variance, first = self._mean[run], self._variance[run], self._first
        told = signs(np.arange(self._link.classes), self._link.classes).T[..., None]
        steps, shrinks = moment_update(mean[:, first:], variance[:, first:], told)
        for position in range(self._count):
            along = self._covariance[run, :, position, :first]
            moved = mean[:, :first] + along * steps[..., position, None]
            left = np.maximum(variance[:, :first] - along**2 * shrinks[..., position, None], 1e-6)
            yield today[first + position], self._link.probabilities(moved, left)

    def _condition(self, picks: Ints) -> None:
        runs, first = np.arange(len(picks)), self._first
        at = self._mean[runs, :, first + picks], self._variance[runs, :, first + picks]
        answers = draw_answers(self._link.probabilities(at[0].T, at[1].T), self._rng)
        step, shrink = moment_update(*at, signs(answers, self._link.classes).T)
        along = self._covariance[runs, :, picks]
        self._mean += along * step[..., None]
        self._variance = np.maximum(self._variance - along**2 * shrink[..., None], 1e-6)
        rows = self._covariance.shape[2]
        left = (along[..., first : first + rows] * shrink[..., None]).astype(np.float32)
        for run in runs:
            downdate(self._covariance[run], left[run], np.ascontiguousarray(along[run]))


class TabularProbitEstimator(ProbitEstimator):
    """The same values for a table of payoffs, from compiled loops."""

    @staticmethod
    def serves(state: PoolState) -> bool:
        return ProbitEstimator.serves(state) and isinstance(state.decision, Tabular)

    @staticmethod
    def effort(state: PoolState) -> Effort:
        outcomes = len(state.belief.outcomes)
        pairs = PAIRS // max(1, outcomes * max(1, outcomes // 10) // 3)
        queries = int(2 * np.sqrt(pairs))
        return Effort(pairs, queries, shortlist=96, runs=8 if outcomes <= 4 else 4, horizon=16)

    @classmethod
    def sweep(cls, state: PoolState) -> Floats:
        rows, first, focus = state.queries.rows, len(state.targets), state.focus
        shift, columns = preview(state, np.append(state.targets, rows))
        regrets, own = _CompiledRegrets(state, shift.link), state.own_targets(rows)
        at_targets = shift.mean[:, columns[:first]], shift.variance[:, columns[:first]]
        today, covariance = regrets.today(*at_targets), shift.covariance(columns[:first])

        def block(part: slice) -> Floats:
            asked = columns[first:][part]
            answers = _answers(shift.link, shift.mean[:, asked], shift.variance[:, asked])
            moved = covariance(asked) if focus == 1 else covariance(asked) * np.float32(focus)
            taught = regrets(moved, *at_targets, *answers, today, state.weights, own[part])
            settled = state.settles[rows[part]] * state.decision.evpi(answers[2])
            return taught / focus**2 + settled  # a small move's value grows with its square

        parts = blocks(len(rows), 4 * first * len(shift.mean))  # each fits a core's cache
        return np.concatenate(on_cores(block, parts))

    def values(self) -> Floats:
        targets, asked = slice(self._first), slice(self._first, self._first + self._count)
        answers = _answers(self._link, self._mean[..., asked], self._variance[..., asked])
        today = self._regrets.today(self._mean[..., targets], self._variance[..., targets])
        beliefs = self._covariance, self._mean, self._variance
        runs = zip(*beliefs, *answers, today, self._weights, strict=True)
        return [self._regrets(*run, self._own) for run in runs] + self._settled(answers[2])

    def _start(self, runs: int) -> None:
        super()._start(runs)
        self._regrets = _CompiledRegrets(self._state, self._link)


class _CompiledRegrets:
    """Feeds the compiled sweep: float32, with payoffs scaled to 1 and as many zeros as can be."""

    def __init__(self, state: PoolState, link: ProbitLink) -> None:
        self._table, self._link = cast(Tabular, state.decision), link
        payoffs, self._mixed = self._table.payoffs, self._table.strategy == "mixed"
        # A pure strategy's regret is the same when all of an outcome's payoffs move together.
        self._zero = payoffs.min() if self._mixed else np.array([*map(_commonest, payoffs.T)])
        self._scale = float(np.abs(payoffs - self._zero).max()) or 1.0
        self._payoffs = _single((payoffs - self._zero) / self._scale)

    def today(self, mean: Floats, variance: Floats) -> Floats:
        """The tangent at each target's present belief: (..., outcomes, targets)."""
        tangent = self._table.tangent(self._link.probabilities(mean, variance))
        return _single(np.swapaxes((tangent - self._zero) / self._scale, -1, -2))

    def __call__(self, *arrays: np.ndarray) -> Floats:
        """Takes the arrays of `expected_regrets`, in its order."""
        *previews, today, weights, own = arrays
        unit = weights.max(initial=0) or 1.0
        rule = np.float32(self._link.inverse_temperature**-2), self._payoffs
        arguments = (*map(_single, previews), *rule, today, _single(weights / unit), own)
        if self._link.classes == 2 and len(self._payoffs) <= 3 and not self._mixed:
            return two_class_regrets(*arguments) * (self._scale * unit)
        return expected_regrets(*arguments, self._mixed) * (self._scale * unit)


def _answers(link: ProbitLink, mean: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
    """Steps and shrinks, (..., 2, latents, rows), and forecasts, (..., rows, outcomes)."""
    steps, shrinks = moment_update(mean[..., None, :, :], variance[..., None, :, :], _NO_AND_YES)
    return steps, shrinks, link.probabilities(mean, variance)


def _single(array: Floats) -> Floats:
    return np.ascontiguousarray(array, dtype=np.float32)


def _commonest(payoffs: Floats) -> float:
    levels, counts = np.unique(payoffs, return_counts=True)
    return float(levels[counts == counts.max()][-1])
