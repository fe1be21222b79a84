"""The value of one more vote, by each source on each item (§9.7).

A vote gains three things: a better decision on its item, a better lesson for the belief, and a
better idea of its source, by which all that source's other votes are read. Second opinions, the
choice of source and check questions all follow from those.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, softmax

from worthwhile.arrays import Flags, Floats, Ints, blocks
from worthwhile.beliefs.crowd import Crowd
from worthwhile.decisions import PayoffTable
from worthwhile.value.survey import returns

DEPTH = 5
_NODES = ndtri((np.arange(6) + 0.5) / 6)
_NODES /= _NODES.std()


@dataclass(frozen=True, eq=False)
class Stakes:
    """Each item stands for `weights` decisions. Its class is worth `lessons` to the belief for each
    unit of variance that is resolved, since what other rows gain goes with the square of the shift.
    """

    decision: PayoffTable
    weights: Floats
    lessons: Floats

    def worth(self, items: Ints, chances: Floats, after: Floats) -> tuple[Floats, Floats]:
        """The gain, and the variance resolved, (items, …), by learning which of some cases holds.

        `chances` of the cases are (items, …, cases), and the classes' `after` each add an axis.
        """
        before = (chances[..., None] * after).sum(axis=-2)
        decided = (chances * self.decision.payoff(after)).sum(-1) - self.decision.payoff(before)
        resolved = ((chances * (after**2).sum(-1)).sum(-1) - (before**2).sum(-1)).clip(0)
        decided *= decided > 1e-12 * np.ptp(self.decision.payoffs)
        return (self.weights[items] * decided.T + self.lessons[items] * resolved.T).T, resolved


@dataclass(frozen=True, eq=False)
class Bids:
    """For each item, the `source` to ask, the `cost` and `value` of that vote, and the variance
    it has `resolved`. `planned` is its share of the gain of the best plan that it starts.
    """

    source: Ints
    cost: Floats
    value: Floats
    planned: Floats
    resolved: Floats


class Auction:
    """`priors` and `stakes` cover all the crowd's items. A source that `repeats` may vote twice."""

    def __init__(self, crowd: Crowd, priors: Floats, stakes: Stakes, repeats: Flags) -> None:
        self._crowd, self._stakes, self._repeats = crowd, stakes, repeats
        self._logs = [crowd.log_priors(priors) + crowd.evidence(n) for n in range(DEPTH + 1)]
        self.chances = softmax(self._logs[0], axis=1)
        self._knowing = self._worth_of_abilities()

    def bids(self, items: Ints, prices: Floats) -> Bids:
        """`prices` is (items, sources), and infinite where a source cannot be asked."""
        width = self._crowd.confusions.size
        parts = [self._bids(items[part], prices[part]) for part in blocks(len(items), width)]
        return Bids(*map(np.concatenate, zip(*parts, strict=True)))

    def values(self, items: Ints) -> tuple[Floats, Floats]:
        """Of one vote, and the variance that it resolves: (items, sources) each."""
        crowd, sources = self._crowd, np.arange(len(self._repeats))
        weights = crowd.weights(sources, crowd.votes.counts[items, None])[..., None, None]
        said = crowd.confusions.transpose(0, 2, 1)
        after = softmax(self._logs[1][items, None, None] + weights * np.log(said), axis=-1)
        answers = np.einsum("iy,syl->isl", self.chances[items], crowd.confusions)
        values, resolved = self._stakes.worth(items, answers, after)
        slopes = np.einsum("iy,syl->isl", self.chances[items], crowd.slopes)
        learned = crowd.doubts * (slopes**2 / answers).sum(axis=-1)
        return values + self._knowing * learned / (1 + learned), resolved

    def _bids(self, items: Ints, prices: Floats) -> tuple[Ints, Floats, Floats, Floats, Floats]:
        values, resolved = self.values(items)
        is_open, every = np.isfinite(prices), np.arange(len(items))
        costs = np.where(is_open, prices, 1)
        # Between sources, one that is little known gets the benefit of the doubt, or it stays so.
        hope = np.exp(np.sqrt(self._crowd.doubts))
        clearest = np.where(is_open, returns((resolved + 1e-12) * hope, costs), -1)
        opener, gain = clearest.argmax(axis=1), self._pursued(items, clearest, costs)
        planned = values.copy()
        planned[every, opener] = np.maximum(values[every, opener], gain)
        merits = np.where(is_open, returns(planned * hope, costs), -1)
        source = np.where(merits.max(axis=1) > 0, merits.argmax(axis=1), opener)
        return source, *(own[every, source] for own in (prices, values, planned, resolved))

    def _pursued(self, items: Ints, ranks: Floats, costs: Floats) -> Floats:
        """One vote seldom overturns several (Example 6.7.3). So ask the best-ranked sources in turn
        for as long as each casts doubt, and give the first vote its share of that by cost.
        """
        crowd, every, ranks = self._crowd, np.arange(len(items)), ranks.copy()
        chances, told = self.chances[items], list[tuple[Ints, Floats]]()
        reach, (gain, spent, best) = np.ones(len(items)), np.zeros((3, len(items)))
        for depth in range(DEPTH):
            source, others = ranks.argmax(axis=1), crowd.votes.counts[items] + depth
            reach = reach * (ranks[every, source] >= 0)
            ranks[every, source] = np.where(self._repeats[source], ranks[every, source], -1)
            logs = self._logs[depth + 1][items]
            logs = logs + sum(crowd.weights(s, others)[:, None] * own for s, own in told)
            said = np.log(crowd.confusions[source].transpose(0, 2, 1))
            after = softmax(logs[:, None] + crowd.weights(source, others)[:, None, None] * said, -1)
            answers = np.einsum("iy,iyl->il", chances, crowd.confusions[source])
            gain += reach * self._stakes.worth(items, answers, after)[0]
            spent += reach * costs[every, source]
            first = costs[every, told[0][0] if told else source]
            best = np.maximum(
                best, gain * np.where(spent > 0, first / np.maximum(spent, 1e-300), 1)
            )
            stakes = self._stakes.decision.evpi(after)
            label = (answers * stakes**2).argmax(axis=1)
            reach, chances = reach * answers[every, label], after[every, label]
            told.append((source, said[every, label]))
        return best

    def _worth_of_abilities(self) -> Floats:
        """What it would gain on each source's past votes to know its ability: (sources,)."""
        crowd, votes = self._crowd, self._crowd.votes
        found = np.zeros(len(self._repeats))
        for part in blocks(len(votes.item), len(_NODES) * len(crowd.base)):
            item, source, label = votes.item[part], votes.source[part], votes.label[part]
            slopes = crowd.slopes[source, :, label] / crowd.confusions[source, :, label]
            sizes = np.sqrt(crowd.doubts[source]) * crowd.weights(source, votes.counts[item] - 1)
            moves = (sizes[:, None] * slopes)[:, None] * _NODES[:, None]
            after = softmax(self._logs[0][item, None] + moves, axis=-1)
            even = np.full(after.shape[:2], 1 / len(_NODES))
            found += np.bincount(source, self._stakes.worth(item, even, after)[0], len(found))
        return found
