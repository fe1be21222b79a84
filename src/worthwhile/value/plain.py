"""The plain route: update the belief on each possible answer, and decide again.

It serves any belief, slowly, and is the oracle that the fast routes are tested against.
"""

from typing import ClassVar

import numpy as np

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.base import Belief, Observations
from worthwhile.value.runs import Effort, draw_answers
from worthwhile.value.situation import Situation


class PlainRuns:
    """Each run is a belief of its own. See `Runs`."""

    form: ClassVar[type] = Belief

    def __init__(self, situation: Situation, count: int, rng: np.random.Generator) -> None:
        self._situation, self._rng = situation, rng
        self._beliefs = [situation.belief] * count
        self._weights = np.tile(situation.weights, (count, 1))
        for row in situation.pending:
            self._answer_rows(np.full(count, row))

    @staticmethod
    def effort(situation: Situation) -> Effort:
        return Effort(pairs=400_000, candidates=200, shortlist=12, runs=8, horizon=10)

    @staticmethod
    def sweep(situation: Situation) -> Floats:
        return _evsi(situation, situation.belief, situation.weights)

    def values(self) -> Floats:
        runs = zip(self._beliefs, self._weights, strict=True)
        return np.array([_evsi(self._situation, belief, weights) for belief, weights in runs])

    def answer(self, picks: Ints) -> None:
        self._answer_rows(self._situation.candidates[picks])

    def distant_gains(self, counts: Ints) -> Floats:
        return np.zeros(len(counts))

    def _answer_rows(self, rows: Ints) -> None:
        situation = self._situation
        asked = [situation.x.take([row]) for row in rows]
        runs = list(zip(self._beliefs, asked, strict=True))
        answers = draw_answers(np.vstack([b.predict(x).probabilities for b, x in runs]), self._rng)
        self._beliefs = [_told(b, x, int(y)) for (b, x), y in zip(runs, answers, strict=True)]
        own = situation.own_targets(rows)
        settled = (own >= 0) & (situation.settles[rows] > 0)
        self._weights[settled, own[settled]] = 0


def _told(belief: Belief, x: object, answer: int) -> Belief:
    return belief.update(Observations(x, np.array([answer]), np.array([True])))


def _evsi(situation: Situation, belief: Belief, weights: Floats) -> Floats:
    """Σ_answers p(answer) Σ_targets weight × (payoff after − payoff after of today's action)."""
    decision, rows = situation.decision, situation.candidates
    forecasts = belief.predict(situation.x.take(rows)).probabilities
    values = situation.settles[rows] * decision.evpi(forecasts)
    if not len(weights):
        return values
    targets = situation.x.take(situation.targets)
    today = decision.tangent(belief.predict(targets).probabilities)
    for position, (row, own) in enumerate(zip(rows, situation.own_targets(rows), strict=True)):
        others = np.where(np.arange(len(weights)) == own, 0, weights)
        asked = situation.x.take([row])
        for answer in np.flatnonzero(forecasts[position]):
            after = _told(belief, asked, int(answer)).predict(targets).probabilities
            regrets = np.maximum(decision.payoff(after) - (today * after).sum(axis=1), 0)
            values[position] += forecasts[position, answer] * (others @ regrets)
    return values
