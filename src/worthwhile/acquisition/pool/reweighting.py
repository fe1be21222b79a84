"""EVSI by reweighting: an answer only makes some of a belief's hypotheses more probable."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from worthwhile.acquisition.pool.estimator import Effort, RegretEstimator, draw_answers
from worthwhile.acquisition.pool.state import PoolState
from worthwhile.arrays import Floats, Ints
from worthwhile.core.belief import Reweighting, Weighted, diagnostics_of


class ReweightingEstimator(RegretEstimator):
    """Each run is a weight for each hypothesis."""

    @staticmethod
    def serves(state: PoolState) -> bool:
        return isinstance(state.belief, Reweighting) and diagnostics_of(state.belief).is_stationary

    @staticmethod
    def effort(state: PoolState) -> Effort:
        pairs = 2**21 // len(state.belief.outcomes) ** 2
        return Effort(pairs, max(32, int(np.sqrt(pairs))), shortlist=32, runs=4, horizon=8)

    def _start(self, runs: int) -> None:
        belief, x = cast(Reweighting, self._state.belief), self._state.x
        self._answers = belief.hypotheses(x.take(self._asked))
        self._targets = belief.hypotheses(x.take(self._state.targets))
        even = np.full(len(self._answers), 1 / len(self._answers))
        self._chances = np.tile(belief.weights if isinstance(belief, Weighted) else even, (runs, 1))

    def _forecasts(self) -> Floats:
        parts = (np.tensordot(self._chances, own, 1) for own in (self._targets, self._answers))
        return np.hstack([*parts])

    def _outcomes(self, run: int, today: Floats) -> Iterator[tuple[Floats, Floats]]:
        joint = np.moveaxis(self._answers[:, : self._count], 0, 2) * self._chances[run]
        chances = joint.sum(axis=2)
        after = np.tensordot(joint / np.maximum(chances[..., None], 1e-300), self._targets, 1)
        return zip(chances, after, strict=True)

    def _condition(self, picks: Ints) -> None:
        likely = self._answers[:, picks].swapaxes(0, 1)
        answers = draw_answers(np.einsum("rh,rho->ro", self._chances, likely), self._rng)
        self._chances = self._chances * likely[np.arange(len(picks)), :, answers]
        self._chances /= self._chances.sum(axis=1, keepdims=True)
