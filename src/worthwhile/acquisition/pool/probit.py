"""EVSI about classes from rank-one updates of a probit belief's Gaussian latents, with no refit."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

import numpy as np
from scipy.special import entr, ndtr, ndtri

from worthwhile.acquisition.pool.estimator import (
    Effort,
    RegretEstimator,
    draw_answers,
    learned_from_many,
    preview,
)
from worthwhile.acquisition.pool.marginal import MarginalValues
from worthwhile.acquisition.pool.probit_sweep import downdate, expected_regrets
from worthwhile.acquisition.pool.state import PoolState
from worthwhile.arrays import Floats, Ints, blocks, on_cores
from worthwhile.beliefs.probit import ProbitLink, moment_update
from worthwhile.beliefs.shift import Shifting
from worthwhile.core.belief import diagnostics_of
from worthwhile.core.decision import Tabular
from worthwhile.core.policy import FEW_QUERIES

PAIRS = 2**20  # queries × targets in one compiled sweep, for two outcomes
LATTICE, LATTICE_STRIDE = 43, 12  # Korobov's points: even cover, and no luck in the verdict
_NO_AND_YES = np.array([-1.0, 1.0])[:, None, None]

Valuer = Callable[[Floats, Floats, Floats, Ints], Floats]
"""From some queries' covariance with the targets, means, variances and own targets to values."""


class ProbitEstimator(RegretEstimator):
    """Each run is a mean, a variance and a covariance that simulated answers move.

    They also move the weights of the link's members. The covariance has a row for each row that
    can be asked.
    """

    @staticmethod
    def serves(state: PoolState) -> bool:
        is_shared = diagnostics_of(state.belief).shares_covariance
        return isinstance(state.belief, Shifting) and bool(state.belief.outcomes) and not is_shared

    @staticmethod
    def effort(state: PoolState) -> Effort:
        pairs = PAIRS // len(state.belief.outcomes) ** 2
        return Effort(pairs, max(32, int(np.sqrt(pairs))), shortlist=32, runs=4, horizon=8)

    def distant_gains(self, counts: Ints) -> Floats:
        """Many answers act as one Gaussian reading of each query's row, with the precision expected
        of its share of them. That spreads each target's mean, and the regret is averaged over it.

        They also show which member is right, in step with the sum of their information about it.
        """
        link, first, prior = self._link, self._first, self._members[0]
        if not first:
            return np.zeros(len(counts))
        mean, variance, covariance = self._mean[0], self._variance[0], self._covariance[0]
        asked = slice(first, first + self._count)
        _, shrinks, joint = _answers(link, mean[:, asked], variance[:, asked], prior)
        yes = ndtr(mean[:, asked] / np.sqrt(1 + variance[:, asked]))
        shrink = (1 - yes) * shrinks[0] + yes * shrinks[1]
        precisions = shrink / np.maximum(1 - shrink * variance[:, asked], 1e-6)
        many = learned_from_many(covariance, precisions, first, counts)
        entropy, at_first = max(entr(prior).sum(), 1e-9), _information(joint)

        mean, variance, each = mean[:, :first], variance[:, :first], link.latents.shape[1]
        today = link.probabilities(mean, variance, prior)
        decision = self._state.decision.take(self._state.targets)
        strides = [[pow(LATTICE_STRIDE, n % each, LATTICE)] for n in range(len(mean))]
        draws = ndtri((np.arange(LATTICE) * strides % LATTICE + 0.5) / LATTICE).T[..., None]
        gains = np.zeros(len(counts))
        for n, learned in enumerate(np.minimum(many, variance)):
            members = link.by_member(mean + draws * np.sqrt(learned), variance - learned)
            at_last = _information(prior[:, None, None] * members)
            shown = -np.expm1(-counts[n] * (at_first + at_last) / 2 / entropy)
            average = np.einsum("m,dmrc->drc", prior, members)
            for chance, own in zip(prior, members.swapaxes(0, 1), strict=True):
                after = average + shown * (own - average)
                gains[n] += chance * decision.regret(today, after, self._weights[0]).mean()
        return gains

    def _start(self, runs: int) -> None:
        shift, columns = preview(self._state, np.append(self._state.targets, self._asked))
        self._link: ProbitLink = shift.link
        self._members = np.tile(self._link.weights, (runs, 1))
        self._mean = np.tile(shift.mean[:, columns], (runs, 1, 1))
        self._variance = np.tile(shift.variance[:, columns], (runs, 1, 1))
        covariance = shift.covariance(columns)(columns[self._first :])
        self._covariance = np.tile(covariance, (runs, 1, 1, 1))

    def _forget_pending(self) -> None:
        self._covariance = np.ascontiguousarray(self._covariance[:, :, : self._count])

    def _forecasts(self) -> Floats:
        return self._link.probabilities(self._mean, self._variance, self._members)

    def _outcomes(self, run: int, today: Floats) -> Iterator[tuple[Floats, Floats]]:
        link, mean, variance, first = self._link, self._mean[run], self._variance[run], self._first
        told = link.signs(np.arange(link.classes)).T[..., None]
        steps, shrinks = moment_update(mean[:, first:], variance[:, first:], told)
        joint = _answers(link, mean[:, first:], variance[:, first:], self._members[run])[2]
        for position in range(self._count):
            along = self._covariance[run, :, position, :first]
            moved = mean[:, :first] + along * steps[..., position, None]
            left = np.maximum(variance[:, :first] - along**2 * shrinks[..., position, None], 1e-6)
            chances = joint[:, position].sum(axis=0)
            yield chances, link.probabilities(moved, left, (joint[:, position] / chances).T)

    def _condition(self, picks: Ints) -> None:
        link, runs, first = self._link, np.arange(len(picks)), self._first
        at = self._mean[runs, :, first + picks], self._variance[runs, :, first + picks]
        joint = self._members.T[..., None] * link.by_member(at[0].T, at[1].T)
        answers = draw_answers(joint.sum(axis=0), self._rng)
        members = joint[:, runs, answers].T
        self._members = members / members.sum(axis=1, keepdims=True)
        step, shrink = moment_update(*at, link.signs(answers).T)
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
        is_few = outcomes <= 4
        return Effort(pairs, queries, 96, runs=8 if is_few else 4, horizon=16, narrows=is_few)

    @classmethod
    def sweep(cls, state: PoolState) -> Floats:
        return _swept(state, _exact_values(state, reach=1))

    @classmethod
    def screen(cls, state: PoolState) -> Floats:
        """Two classes are screened by marginal values, unless few more answers can follow."""
        budget, table = state.budget, cast(Tabular, state.decision)
        is_ending = budget.queries <= FEW_QUERIES or budget.money < FEW_QUERIES * float(
            state.queries.costs.min()
        )
        if is_ending or len(state.belief.outcomes) > 2 or table.strategy == "mixed":
            return _swept(state, _exact_values(state, state.focus))
        return _swept(state, partial(MarginalValues, table=table, weights=state.weights))

    def values(self) -> Floats:
        targets, asked = slice(self._first), slice(self._first, self._first + self._count)
        mean, variance, members = self._mean, self._variance, self._members
        answers = _answers(self._link, mean[..., asked], variance[..., asked], members)
        today = self._regrets.today(mean[..., targets], variance[..., targets], members)
        beliefs = self._covariance, self._mean, self._variance
        runs = zip(*beliefs, *answers, today, self._weights, strict=True)
        return [self._regrets(*run, self._own) for run in runs] + self._settled(
            answers[2].sum(axis=1)
        )

    def _start(self, runs: int) -> None:
        super()._start(runs)
        self._regrets = _CompiledRegrets(self._state, self._link)


def _swept(state: PoolState, method: Callable[[ProbitLink, Floats, Floats], Valuer]) -> Floats:
    """Each query's value by a `method`, which is given the link and the targets' latents."""
    rows, first = state.queries.rows, len(state.targets)
    shift, columns = preview(state, np.append(state.targets, rows))
    link, mean, variance, own = shift.link, shift.mean, shift.variance, state.own_targets(rows)
    targets, asked = np.split(columns, [first])
    teach, covariance = (
        method(link, mean[:, targets], variance[:, targets]),
        shift.covariance(targets),
    )

    def block(part: slice) -> Floats:
        at = asked[part]
        return teach(covariance(at), mean[:, at], variance[:, at], own[part])

    parts = blocks(len(rows), 2 * first * (1 + len(mean)))  # each fits a core's cache
    evpi = state.decision.evpi(link.probabilities(mean[:, asked], variance[:, asked]))
    return np.concatenate(on_cores(block, parts)) + state.settles[rows] * evpi


def _exact_values(state: PoolState, reach: float) -> Callable[[ProbitLink, Floats, Floats], Valuer]:
    """The EVSI, as if answers moved the targets `reach` times as far, over that factor's square."""

    def method(link: ProbitLink, *targets: Floats) -> Valuer:
        regrets = _CompiledRegrets(state, link)
        today = regrets.today(targets[0], targets[1], link.weights)

        def teach(covariance: Floats, mean: Floats, variance: Floats, own: Ints) -> Floats:
            covariance *= np.float32(reach)
            answers = _answers(link, mean, variance, link.weights)
            return regrets(covariance, *targets, *answers, today, state.weights, own) / reach**2

        return teach

    return method


class _CompiledRegrets:
    """Feeds the compiled sweep: float32, with payoffs scaled to 1 and as many zeros as can be."""

    def __init__(self, state: PoolState, link: ProbitLink) -> None:
        self._table, self._link = cast(Tabular, state.decision), link
        payoffs, self._mixed = self._table.payoffs, self._table.strategy == "mixed"
        # A pure strategy's regret is the same when all of an outcome's payoffs move together.
        self._zero = payoffs.min() if self._mixed else np.array([*map(_commonest, payoffs.T)])
        self._scale = float(np.abs(payoffs - self._zero).max()) or 1.0
        self._payoffs = _single((payoffs - self._zero) / self._scale)

    def today(self, mean: Floats, variance: Floats, members: Floats) -> Floats:
        """The tangent at each target's present belief: (..., outcomes, targets)."""
        tangent = self._table.tangent(self._link.probabilities(mean, variance, members))
        return _single(np.swapaxes((tangent - self._zero) / self._scale, -1, -2))

    def __call__(self, *arrays: np.ndarray) -> Floats:
        """Takes the arrays of `expected_regrets`, in its order."""
        *previews, today, weights, own = arrays
        unit = weights.max(initial=0) or 1.0
        rule = self._link.latents, _single(self._link.inverse_temperatures**-2.0), self._payoffs
        arguments = (*map(_single, previews), *rule, today, _single(weights / unit), own)
        return expected_regrets(*arguments, self._mixed) * (self._scale * unit)


def _answers(
    link: ProbitLink, mean: Floats, variance: Floats, members: Floats
) -> tuple[Floats, Floats, Floats]:
    """Steps and shrinks, (..., 2, latents, rows), and the chance of each member and each answer
    together, (..., members, rows, outcomes), where the members have the weights `members`.
    """
    steps, shrinks = moment_update(mean[..., None, :, :], variance[..., None, :, :], _NO_AND_YES)
    return steps, shrinks, members[..., None, None] * link.by_member(mean, variance)


def _information(joint: Floats) -> float:
    """The mutual information of a member and an answer, from their chances together, (..., members,
    rows, outcomes), on average over the rows.
    """
    apart = entr(joint.sum(axis=-1)).sum(axis=-2) + entr(joint.sum(axis=-3)).sum(axis=-1)
    return max(0.0, float(np.mean(apart - entr(joint).sum(axis=(-3, -1)))))


def _single(array: Floats) -> Floats:
    return np.ascontiguousarray(array, dtype=np.float32)


def _commonest(payoffs: Floats) -> float:
    levels, counts = np.unique(payoffs, return_counts=True)
    return float(levels[counts == counts.max()][-1])
