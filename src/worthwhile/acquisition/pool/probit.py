"""The Gaussian-shift route for classes: EVSI from rank-one previews, with no refit."""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import ndtri

from worthwhile.acquisition.pool.probit_sweep import downdate, expected_regrets, two_class_regrets
from worthwhile.acquisition.pool.rollout import Effort, draw_answers, learned_from_many, preview
from worthwhile.acquisition.pool.state import Situation
from worthwhile.arrays import Floats, Ints, blocks, on_cores
from worthwhile.beliefs.probit import ProbitLink, moves, signs
from worthwhile.beliefs.shift import Shifting
from worthwhile.decisions import PayoffTable

PAIRS = 2**20  # candidates × targets in one sweep, for two outcomes
LATTICE, LATTICE_STRIDE = 43, 12  # Korobov's points: even cover, and no luck in the verdict
SHARPNESS_INFORMATION = 0.3  # Fisher's, in one answer, at the standard scores that get asked
_NO_AND_YES = np.array([-1.0, 1.0])[:, None, None]


class ShiftRuns:
    """Each run is a mean, a variance and a covariance that simulated answers move. See `Runs`.

    Columns are the targets, then the candidates, then the pending rows. The covariance has a row
    for each column after the targets.
    """

    def __init__(self, situation: Situation, count: int, rng: np.random.Generator) -> None:
        self._situation, self._rng = situation, rng
        self._asked = np.append(situation.candidates, situation.pending)
        self._first = len(situation.targets)
        shift, columns = preview(situation, np.append(situation.targets, self._asked))
        self._link, self._valuer = shift.link, _Valuer(_table(situation), shift.link)
        self._mean = np.tile(shift.mean[:, columns], (count, 1, 1))
        self._variance = np.tile(shift.variance[:, columns], (count, 1, 1))
        covariance = shift.covariance(columns)(columns[self._first :])
        self._covariance = np.tile(covariance, (count, 1, 1, 1))
        self._weights = np.tile(situation.weights, (count, 1))
        self._own = situation.own_targets(self._asked)
        for position in range(len(situation.candidates), len(self._asked)):
            self.answer(np.full(count, position))
        self._covariance = np.ascontiguousarray(self._covariance[:, :, : len(situation.candidates)])

    @staticmethod
    def serves(situation: Situation) -> bool:
        return isinstance(situation.belief, Shifting) and bool(situation.belief.outcomes)

    @staticmethod
    def effort(situation: Situation) -> Effort:
        outcomes = len(situation.belief.outcomes)
        pairs = PAIRS // max(1, outcomes * max(1, outcomes // 10) // 3)
        candidates = int(2 * np.sqrt(pairs))
        return Effort(pairs, candidates, shortlist=96, runs=8 if outcomes <= 4 else 4, horizon=16)

    @staticmethod
    def sweep(situation: Situation) -> Floats:
        rows, first, focus = situation.candidates, len(situation.targets), situation.focus
        shift, columns = preview(situation, np.append(situation.targets, rows))
        valuer, own = _Valuer(_table(situation), shift.link), situation.own_targets(rows)
        at_targets = shift.mean[:, columns[:first]], shift.variance[:, columns[:first]]
        today = valuer.today(*at_targets)
        covariance = shift.covariance(columns[:first])

        def block(part: slice) -> Floats:
            asked = columns[first:][part]
            answers = valuer.answers(shift.mean[:, asked], shift.variance[:, asked])
            moved = covariance(asked) if focus == 1 else covariance(asked) * np.float32(focus)
            state = moved, *at_targets, *answers, today, situation.weights, own[part]
            taught = valuer(*state) / focus**2  # a small move's value grows with its square
            return taught + situation.settles[rows[part]] * situation.decision.evpi(answers[2])

        parts = blocks(len(rows), 4 * first * len(shift.mean))  # each fits a core's cache
        return np.concatenate(on_cores(block, parts))

    def values(self) -> Floats:
        situation, valuer = self._situation, self._valuer
        targets, asked = slice(self._first), slice(self._first, self._first + len(situation.costs))
        steps, shrinks, forecasts = valuer.answers(
            self._mean[..., asked], self._variance[..., asked]
        )
        today = valuer.today(self._mean[..., targets], self._variance[..., targets])
        state = self._covariance, self._mean, self._variance
        runs = zip(*state, steps, shrinks, forecasts, today, self._weights, strict=True)
        taught = np.array([valuer(*run, self._own) for run in runs])
        return taught + situation.settles[situation.candidates] * situation.decision.evpi(forecasts)

    def answer(self, picks: Ints) -> None:
        runs, first = np.arange(len(picks)), self._first
        at = self._mean[runs, :, first + picks], self._variance[runs, :, first + picks]
        answers = draw_answers(self._link.probabilities(at[0].T, at[1].T), self._rng)
        step, shrink = moves(*at, signs(answers, self._link.classes).T)
        along = self._covariance[runs, :, picks]
        self._mean += along * step[..., None]
        self._variance = np.maximum(self._variance - along**2 * shrink[..., None], 1e-6)
        rows = self._covariance.shape[2]
        left = (along[..., first : first + rows] * shrink[..., None]).astype(np.float32)
        for run in runs:
            downdate(self._covariance[run], left[run], np.ascontiguousarray(along[run]))
        own = self._own[picks]
        settled = (own >= 0) & (self._situation.settles[self._asked[picks]] > 0)
        self._weights[settled, own[settled]] = 0

    def distant_gains(self, counts: Ints) -> Floats:
        """Many answers act as one Gaussian reading of each candidate, with the precision expected
        of its share of them. That spreads each target's mean, and the regret is averaged over it.
        They also show how sharp the link should be, so that is spread as well.
        """
        decision, first, rows = _table(self._situation), self._first, len(self._situation.costs)
        mean, variance, covariance = self._mean[0], self._variance[0], self._covariance[0]
        asked = slice(first, first + rows)
        _, shrinks, forecasts = self._valuer.answers(mean[:, asked], variance[:, asked])
        yes = forecasts.T[-len(mean) :]
        shrink = (1 - yes) * shrinks[0] + yes * shrinks[1]
        precisions = shrink / np.maximum(1 - shrink * variance[:, asked], 1e-6)
        many = learned_from_many(covariance, precisions, first, counts)

        mean, variance = mean[:, :first], variance[:, :first]
        today = decision.tangent(self._link.probabilities(mean, variance))
        strides = [[pow(LATTICE_STRIDE, n, LATTICE)] for n in range(len(mean) + 1)]
        draws = ndtri((np.arange(LATTICE) * strides % LATTICE + 0.5) / LATTICE).T[..., None]
        doubt, gains = self._link.sharpness_sd, []
        for count, learned in zip(counts, np.minimum(many, variance), strict=True):
            evidence = count * SHARPNESS_INFORMATION * doubt**2
            sharper = np.exp(draws[:, :1] * doubt * np.sqrt(evidence / (1 + evidence)))
            after = self._link.probabilities(
                mean + draws[:, 1:] * np.sqrt(learned), (variance - learned) / sharper**2
            )
            regrets = decision.payoff(after) - np.einsum("dto,to->dt", after, today)
            gains.append(np.maximum(regrets, 0).mean(axis=0) @ self._weights[0])
        return np.array(gains)


class _Valuer:
    """Feeds the compiled sweep: float32, with payoffs scaled to 1 and as many zeros as can be."""

    def __init__(self, decision: PayoffTable, link: ProbitLink) -> None:
        payoffs, self._mixed = decision.payoffs, decision.strategy == "mixed"
        # A pure strategy's regret is the same when all of an outcome's payoffs move together.
        shifted = payoffs - (payoffs.min() if self._mixed else [*map(_commonest, payoffs.T)])
        self._scale = float(np.abs(shifted).max()) or 1.0
        self._decision, self._link = replace(decision, payoffs=shifted / self._scale), link
        self._payoffs = _single(self._decision.payoffs)

    def today(self, mean: Floats, variance: Floats) -> Floats:
        """The tangent at each target's present belief: (..., outcomes, targets)."""
        tangent = self._decision.tangent(self._link.probabilities(mean, variance))
        return _single(np.swapaxes(tangent, -1, -2))

    def answers(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
        """Steps and shrinks (..., 2, latents, rows) and forecasts (..., rows, outcomes)."""
        steps, shrinks = moves(mean[..., None, :, :], variance[..., None, :, :], _NO_AND_YES)
        return steps, shrinks, self._link.probabilities(mean, variance)

    def __call__(self, *arrays: np.ndarray) -> Floats:
        """Takes the arrays of `expected_regrets`, in its order."""
        *previews, today, weights, own = arrays
        unit = weights.max(initial=0) or 1.0
        rule = np.float32(self._link.sharpness**-2), self._payoffs
        arguments = (*map(_single, previews), *rule, today, _single(weights / unit), own)
        if self._link.classes == 2 and len(self._payoffs) <= 3 and not self._mixed:
            return two_class_regrets(*arguments) * (self._scale * unit)
        return expected_regrets(*arguments, self._mixed) * (self._scale * unit)


def _table(situation: Situation) -> PayoffTable:
    return cast(PayoffTable, situation.decision)


def _single(array: Floats) -> Floats:
    return np.ascontiguousarray(array, dtype=np.float32)


def _commonest(payoffs: Floats) -> float:
    levels, counts = np.unique(payoffs, return_counts=True)
    return float(levels[counts == counts.max()][-1])
