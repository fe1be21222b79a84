"""The Gaussian-shift route for a numeric outcome.

An answer explains a known share of each target's variance, whatever it turns out to be. The
decision says what a reading with that share gains.
"""

import itertools
from typing import cast

import numpy as np

from worthwhile.acquisition.pool.rollout import Effort, draw_scores, learned_from_many, preview
from worthwhile.acquisition.pool.state import Situation
from worthwhile.arrays import Floats, Ints, blocks
from worthwhile.beliefs.shift import NOISE_INFORMATION, GaussianShift, Shifting
from worthwhile.decisions.numeric import Gains, NumericDecision

_CASES = ((-(3**0.5), 1 / 6), (0, 2 / 3), (3**0.5, 1 / 6))  # Gauss and Hermite's


class NormalRuns:
    """Each run is a mean, a variance and a covariance that simulated answers move. See `Runs`.

    Columns are the targets, then the candidates, then the pending rows. The covariance has a row
    for each column after the targets.
    """

    def __init__(self, situation: Situation, count: int, rng: np.random.Generator) -> None:
        self._situation, self._rng = situation, rng
        self._asked = np.append(situation.candidates, situation.pending)
        self._first = len(situation.targets)
        shift, columns = preview(situation, np.append(situation.targets, self._asked))
        self._scale, self._noise = shift.link.scale, shift.link.noise**2
        self._doubt = shift.link.noise_sd
        self._mean = np.tile(_forecasts(shift)[columns, 0], (count, 1))
        self._variance = np.tile(shift.variance[0, columns], (count, 1))
        # Runs that have asked the same rows share one covariance.
        self._covariance = shift.covariance(columns)(columns[self._first :])
        self._weights = np.tile(situation.weights, (count, 1))
        self._own = situation.own_targets(self._asked)
        for position in range(len(situation.candidates), len(self._asked)):
            self.answer(np.full(count, position))
        self._covariance = self._covariance[:, : len(situation.candidates)]

    @staticmethod
    def serves(situation: Situation) -> bool:
        return isinstance(situation.belief, Shifting) and not situation.belief.outcomes

    @staticmethod
    def effort(situation: Situation) -> Effort:
        return Effort(pairs=2**20, candidates=2048, shortlist=96, runs=4, horizon=16)

    @staticmethod
    def sweep(situation: Situation) -> Floats:
        rows, first = situation.candidates, len(situation.targets)
        shift, columns = preview(situation, np.append(situation.targets, rows))
        forecasts = _forecasts(shift)[columns]
        variance = shift.variance[0, columns] + shift.link.noise**2
        gains = _on(situation, situation.targets).gains(forecasts[:first])
        covariance, own = shift.covariance(columns[:first]), situation.own_targets(rows)
        values = _settled(situation, forecasts[None, first:])[0]
        for part in blocks(len(rows), 8 * first):
            shares = _shares(
                covariance(columns[first:][part])[0], variance[first:][part], variance[:first]
            )
            values[part] += _summed(gains(shares), situation.weights, own[part])
        return values

    def values(self) -> Floats:
        first, count = self._first, len(self._situation.costs)
        forecasts, variance = self._forecasts(), self._variance + self._noise
        asked, runs = slice(first, first + count), len(forecasts)
        shares = _shares(self._covariance[..., :first], variance[:, asked], variance[:, :first])
        gains = self._gains()(shares.swapaxes(0, 1).reshape(count, -1)).reshape(count, runs, first)
        taught = [_summed(gains[:, n], self._weights[n], self._own[:count]) for n in range(runs)]
        return taught + _settled(self._situation, forecasts[:, asked])

    def answer(self, picks: Ints) -> None:
        runs, first = np.arange(len(picks)), self._first
        shared = len(self._covariance) == 1
        along = self._covariance[0 if shared else runs, picks]
        along = along / np.sqrt(self._variance[runs, first + picks] + self._noise)[:, None]
        self._mean += self._scale * along * draw_scores(len(picks), self._rng)[:, None]
        self._variance = np.maximum(self._variance - along**2, 0)
        along = along[: 1 if shared and not np.ptp(picks) else None].astype(np.float32)
        left = along[:, first : first + self._covariance.shape[1], None]
        self._covariance = self._covariance - left * along[:, None]
        own = self._own[picks]
        settled = (own >= 0) & (self._situation.settles[self._asked[picks]] > 0)
        self._weights[settled, own[settled]] = 0

    def distant_gains(self, counts: Ints) -> Floats:
        """They also show how much noise there really is, so that is spread over three cases. Under
        a narrow specification, no row may be worth accepting unless the noise proves small.
        """
        situation, first, today = self._situation, self._first, self._forecasts()[0, : self._first]
        decision, variance = _on(situation, situation.targets), self._variance[0, :first]
        evidence = counts * NOISE_INFORMATION * self._doubt**2
        spreads, gains = self._doubt * np.sqrt(evidence / (1 + evidence)), np.zeros(len(counts))
        for n, (z, chance) in itertools.product(range(len(counts)), _CASES):
            noise = self._noise * np.exp(2 * z * spreads[n])
            precisions = np.full((1, len(situation.costs)), 1 / noise)
            learned = learned_from_many(self._covariance[:1], precisions, first, counts[[n]])[0, 0]
            case = np.column_stack([today[:, 0], self._scale * np.sqrt(variance + noise)])
            each = decision.gains(case, today)(np.clip(learned / (variance + noise), 0, 1))
            gains[n] += chance * each @ self._weights[0]
        return gains

    def _forecasts(self) -> Floats:
        """(runs, columns, 2)."""
        return np.stack([self._mean, self._scale * np.sqrt(self._variance + self._noise)], axis=2)

    def _gains(self) -> Gains:
        """For each run's targets in turn."""
        targets = np.tile(self._situation.targets, len(self._mean))
        return _on(self._situation, targets).gains(
            self._forecasts()[:, : self._first].reshape(-1, 2)
        )


def _forecasts(shift: GaussianShift) -> Floats:
    link = shift.link
    sd = np.sqrt(shift.variance[0] + link.noise**2)
    return np.column_stack([link.offsets + link.scale * shift.mean[0], link.scale * sd])


def _shares(covariance: Floats, asked: Floats, targets: Floats) -> Floats:
    """The squared correlation of each candidate's answer with each target's."""
    return np.minimum(covariance**2 / asked[..., None] / targets[..., None, :], 1)


def _summed(gains: Floats, weights: Floats, own: Ints) -> Floats:
    """Over the targets, but for each candidate's `own`."""
    gains[own >= 0, own[own >= 0]] = 0
    return np.maximum(gains @ weights, 0)


def _settled(situation: Situation, forecasts: Floats) -> Floats:
    """What each candidate's answer gains on its own row, from (runs, candidates, 2)."""
    settles = situation.settles[situation.candidates]
    if not settles.any():
        return np.zeros(forecasts.shape[:2])
    decision = _on(situation, np.tile(situation.candidates, len(forecasts)))
    return settles * decision.evpi(forecasts.reshape(-1, 2)).reshape(forecasts.shape[:2])


def _on(situation: Situation, rows: Ints) -> NumericDecision:
    return cast(NumericDecision, situation.decision_on(rows))
