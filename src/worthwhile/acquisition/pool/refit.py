"""The plain route: update the belief on each possible answer, and decide again.

It serves any belief, slowly, and is the oracle that the fast routes are tested against.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.special import softmax

from worthwhile.acquisition.pool.rollout import Effort, draw_answers, draw_scores
from worthwhile.acquisition.pool.state import Decision, Situation
from worthwhile.arrays import Floats, Ints
from worthwhile.core.belief import Belief, Observations, forecasts
from worthwhile.decisions import PayoffTable

SCORES = np.linspace(-3.5, 3.5, 15)  # the numeric answers tried, in standard deviations


class PlainRuns:
    """Each run is a belief of its own. See `Runs`."""

    def __init__(self, situation: Situation, count: int, rng: np.random.Generator) -> None:
        self._situation, self._rng = situation, rng
        self._beliefs = [situation.belief] * count
        self._weights = np.tile(situation.weights, (count, 1))
        for row in situation.pending:
            self._answer_rows(np.full(count, row))

    @staticmethod
    def serves(situation: Situation) -> bool:
        return True

    @staticmethod
    def effort(situation: Situation) -> Effort:
        if not situation.belief.outcomes:
            return Effort(pairs=10_000, candidates=50, shortlist=4, runs=2, horizon=4)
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
        found = np.vstack([forecasts(belief, x) for belief, x in runs])
        if situation.belief.outcomes:
            answers: Any = draw_answers(found, self._rng)
        else:
            answers = found[:, 0] + found[:, 1] * draw_scores(len(rows), self._rng)
        self._beliefs = [_told(b, x, y) for (b, x), y in zip(runs, answers, strict=True)]
        own = situation.own_targets(rows)
        settled = (own >= 0) & (situation.settles[rows] > 0)
        self._weights[settled, own[settled]] = 0


def _told(belief: Belief, x: object, answer: float) -> Belief:
    return belief.update(Observations(x, np.array([answer]), np.array([True])))


def _evsi(situation: Situation, belief: Belief, weights: Floats) -> Floats:
    """Σ_answers p(answer) Σ_targets weight × (payoff after − payoff after of today's action)."""
    decision, rows = situation.decision_on(situation.targets), situation.candidates
    found = forecasts(belief, situation.x.take(rows))
    values = situation.settles[rows] * situation.decision_on(rows).evpi(found)
    if not len(weights):
        return values
    targets = situation.x.take(situation.targets)
    regrets = _regrets(decision, forecasts(belief, targets))
    for position, (row, own) in enumerate(zip(rows, situation.own_targets(rows), strict=True)):
        others = np.where(np.arange(len(weights)) == own, 0, weights)
        asked = situation.x.take([row])
        for answer, chance in _possible(belief, found[position]):
            after = forecasts(_told(belief, asked, answer), targets)
            values[position] += chance * (others @ np.maximum(regrets(after), 0))
    return values


def _possible(belief: Belief, forecast: Floats) -> Iterable[tuple[Any, float]]:
    """Answers, each with its chance."""
    if belief.outcomes:
        return ((answer, forecast[answer]) for answer in np.flatnonzero(forecast))
    return zip(forecast[0] + forecast[1] * SCORES, softmax(-(SCORES**2) / 2), strict=True)


def _regrets(decision: Decision, today: Floats) -> Callable[[Floats], Floats]:
    """From later forecasts to what keeping today's actions would lose."""
    if isinstance(decision, PayoffTable):
        tangent = decision.tangent(today)
        return lambda after: decision.payoff(after) - (tangent * after).sum(axis=1)
    actions = decision.decide(today)[0]
    return lambda after: decision.payoff(after) - decision.payoff_of(actions, after)
