"""The reweighting route: an answer makes some of a belief's hypotheses more probable."""

from typing import cast

import numpy as np

from worthwhile.acquisition.pool.rollout import Effort, draw_answers
from worthwhile.acquisition.pool.state import Situation
from worthwhile.arrays import Floats, Ints, blocks
from worthwhile.core.belief import Reweighting
from worthwhile.decisions import PayoffTable


class ReweightedRuns:
    """Each run is a weight for each hypothesis. See `Runs`."""

    def __init__(self, situation: Situation, count: int, rng: np.random.Generator) -> None:
        self._situation, self._rng = situation, rng
        self._asked = np.append(situation.candidates, situation.pending)
        belief = cast(Reweighting, situation.belief)
        self._answers, self._targets = (
            belief.hypotheses(situation.x.take(rows)) for rows in (self._asked, situation.targets)
        )
        even = np.full(len(self._answers), 1 / len(self._answers))
        self._chances = np.tile(getattr(belief, "weights", even), (count, 1))
        self._weights = np.tile(situation.weights, (count, 1))
        self._own = situation.own_targets(self._asked)
        for position in range(len(situation.candidates), len(self._asked)):
            self.answer(np.full(count, position))

    @staticmethod
    def serves(situation: Situation) -> bool:
        belief = situation.belief
        return isinstance(belief, Reweighting) and not getattr(belief, "_drifts", False)

    @staticmethod
    def effort(situation: Situation) -> Effort:
        pairs = 2**21 // len(situation.belief.outcomes) ** 2
        return Effort(pairs, max(32, int(np.sqrt(pairs))), shortlist=32, runs=4, horizon=8)

    @staticmethod
    def sweep(situation: Situation) -> Floats:
        return ReweightedRuns(situation.without_pending(), 1, np.random.default_rng(0)).values()[0]

    def values(self) -> Floats:
        return np.array([*map(self._evsi, self._chances, self._weights)])

    def answer(self, picks: Ints) -> None:
        likely = self._answers[:, picks].swapaxes(0, 1)
        answers = draw_answers(np.einsum("rh,rho->ro", self._chances, likely), self._rng)
        self._chances = self._chances * likely[np.arange(len(picks)), :, answers]
        self._chances /= self._chances.sum(axis=1, keepdims=True)
        own = self._own[picks]
        settled = (own >= 0) & (self._situation.settles[self._asked[picks]] > 0)
        self._weights[settled, own[settled]] = 0

    def distant_gains(self, counts: Ints) -> Floats:
        return np.zeros(len(counts))

    def _evsi(self, chances: Floats, weights: Floats) -> Floats:
        """The regret of keeping today's actions, averaged over each candidate's answers."""
        situation, decision = self._situation, cast(PayoffTable, self._situation.decision)
        count, outcomes = len(situation.candidates), self._answers.shape[2]
        joint = np.moveaxis(self._answers[:, :count], 0, 2) * chances
        forecasts = joint.sum(axis=2)
        values = situation.settles[situation.candidates] * decision.evpi(forecasts)
        today = decision.tangent(np.tensordot(chances, self._targets, 1))
        for part in blocks(count, len(weights) * outcomes * max(outcomes, len(decision.actions))):
            given = joint[part] / np.maximum(forecasts[part, :, None], 1e-300)
            after = np.tensordot(given, self._targets, 1)
            regrets = decision.payoff(after) - np.einsum("cato,to->cat", after, today)
            gains, own = np.einsum("ca,cat->ct", forecasts[part], regrets), self._own[part]
            gains[own >= 0, own[own >= 0]] = 0
            values[part] += np.maximum(gains, 0) @ weights
        return values
