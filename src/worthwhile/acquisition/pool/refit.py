"""EVSI by refitting: update the belief on each possible answer, and decide again.

It serves any belief, slowly, and is the oracle that the fast estimators are tested against.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from worthwhile.acquisition.pool.estimator import Effort, RegretEstimator, draw_answers, draw_scores
from worthwhile.acquisition.pool.state import PoolState
from worthwhile.arrays import Floats, Ints
from worthwhile.core.belief import Belief, Observations, forecasts, updated
from worthwhile.core.decision import CHANCES, SCORES
from worthwhile.errors import InputError


class RefitEstimator(RegretEstimator):
    """Each run is a belief of its own."""

    @staticmethod
    def serves(state: PoolState) -> bool:
        return True

    @staticmethod
    def effort(state: PoolState) -> Effort:
        if not state.belief.outcomes:
            return Effort(pairs=10_000, queries=50, shortlist=4, runs=2, horizon=4)
        return Effort(pairs=400_000, queries=200, shortlist=12, runs=8, horizon=10)

    def _start(self, runs: int) -> None:
        self._beliefs = [self._state.belief] * runs

    def _forecasts(self) -> Floats:
        x = self._state.x.take(np.append(self._state.targets, self._state.queries.rows))
        return np.array([forecasts(belief, x) for belief in self._beliefs])

    def _outcomes(self, run: int, today: Floats) -> Iterator[tuple[Floats, Floats]]:
        state, belief = self._state, self._beliefs[run]
        targets = state.x.take(state.targets)
        for row, forecast in zip(state.queries.rows, today[self._first :], strict=True):
            if belief.outcomes:
                answers: Any = np.flatnonzero(forecast)
                chances = forecast[answers]
            else:
                answers, chances = forecast[0] + forecast[1] * SCORES, CHANCES
            x = state.x.take([row])
            after = [_told(belief, x, y) for y in answers]
            if after[0] is belief and not np.allclose(forecasts(belief, x)[0], forecast):
                raise InputError(
                    f"{type(belief).__name__}.update must return a new belief, and leave the old "
                    "one as it was: it is also told answers that are only imagined."
                )
            yield chances, np.array([forecasts(own, targets) for own in after])

    def _condition(self, picks: Ints) -> None:
        asked = [self._state.x.take([row]) for row in self._asked[picks]]
        found = np.vstack([*map(forecasts, self._beliefs, asked)])
        if self._state.belief.outcomes:
            answers: Any = draw_answers(found, self._rng)
        else:
            answers = found[:, 0] + found[:, 1] * draw_scores(len(picks), self._rng)
        self._beliefs = [*map(_told, self._beliefs, asked, answers)]


def _told(belief: Belief, x: object, answer: float) -> Belief:
    return updated(belief, Observations(x, np.array([answer]), np.array([True])))
