"""The value of one more vote, by each source on each item (§9.7).

A vote gains three things: a better decision on its item, a better lesson for the belief, and a
better idea of its source, by which its other votes are read and later ones are bought. Second
opinions, the choice of source and check questions all follow from those.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, softmax

from worthwhile.acquisition.pool.screening import returns
from worthwhile.arrays import Flags, Floats, Ints, blocks
from worthwhile.beliefs.annotators.confusion import ConfusionModel
from worthwhile.decisions import PayoffTable
from worthwhile.decisions.quadrature import density

DEPTH = 5
FAR = 10.0  # standard deviations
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

    def __init__(
        self, crowd: ConfusionModel, priors: Floats, stakes: Stakes, repeats: Flags
    ) -> None:
        self._crowd, self._stakes, self._repeats = crowd, stakes, repeats
        self._logs = [crowd.log_priors(priors) + crowd.evidence(n) for n in range(DEPTH + 1)]
        self.chances = softmax(self._logs[0], axis=1)
        self._knowing = self._worth_of_abilities()

    def bids(self, items: Ints, prices: Floats, reach: float) -> Bids:
        """`prices` is (items, sources), and infinite where a source cannot be asked. The study's
        limits leave room for votes on the share `reach` of the items.
        """
        cuts, every = [*blocks(len(items), self._crowd.confusions.size)], np.arange(len(items))
        effects = [self._effects(items[cut]) for cut in cuts]
        gains, resolved, learned = map(np.vstack, zip(*effects, strict=True))
        knowing = self._knowing + reach * self._worth_of_choosing(gains, prices)
        values = gains + knowing * learned / (1 + learned)
        chosen = [self._sources(items[c], prices[c], values[c], resolved[c]) for c in cuts]
        source, pursued = map(np.concatenate, zip(*chosen, strict=True))
        cost, value, gain, learned = (
            own[every, source] for own in (prices, values, gains, learned)
        )
        # An ability is learned only once, so each vote is valued after its source's better ones.
        order = np.argsort(-returns(np.maximum(value, pursued), cost), kind="stable")
        known = 1 + pd.Series(learned)[order].groupby(source[order]).cumsum()[every].to_numpy()
        value = gain + knowing[source] * learned / (known * (known - learned))
        return Bids(source, cost, value, np.maximum(value, pursued), resolved[every, source])

    def values(self, items: Ints) -> Floats:
        """Of one vote, where no others are on offer: (items, sources)."""
        gains, _, learned = self._effects(items)
        return gains + self._knowing * learned / (1 + learned)

    def _effects(self, items: Ints) -> tuple[Floats, Floats, Floats]:
        """One vote's gain, the variance that it resolves, and what it shows of its source's ability
        over what is known already: (items, sources) each.
        """
        crowd, sources = self._crowd, np.arange(len(self._repeats))
        weights = crowd.weights(sources, crowd.votes.counts[items, None])[..., None, None]
        said = crowd.confusions.transpose(0, 2, 1)
        after = softmax(self._logs[1][items, None, None] + weights * np.log(said), axis=-1)
        answers = np.einsum("iy,syl->isl", self.chances[items], crowd.confusions)
        gradients = np.einsum("iy,syl->isl", self.chances[items], crowd.gradients)
        learned = crowd.ability_variances * (gradients**2 / answers).sum(axis=-1)
        return *self._stakes.worth(items, answers, after), learned

    def _sources(
        self, items: Ints, prices: Floats, values: Floats, resolved: Floats
    ) -> tuple[Ints, Floats]:
        """Whom to ask about each item, and that vote's share of a longer plan, if it starts one."""
        is_open, every = np.isfinite(prices), np.arange(len(items))
        costs = np.where(is_open, prices, 1)
        # Between sources, one that is little known gets the benefit of the doubt, or it stays so.
        hope = np.exp(np.sqrt(self._crowd.ability_variances))
        clearest = np.where(is_open, returns((resolved + 1e-12) * hope, costs), -1)
        opener, gain = clearest.argmax(axis=1), self._pursued(items, clearest, costs)
        planned = values.copy()
        planned[every, opener] = np.maximum(values[every, opener], gain)
        merits = np.where(is_open, returns(planned * hope, costs), -1)
        source = np.where(merits.max(axis=1) > 0, merits.argmax(axis=1), opener)
        return source, gain * (source == opener)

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
            gradients = crowd.gradients[source, :, label] / crowd.confusions[source, :, label]
            sizes = np.sqrt(crowd.ability_variances[source]) * crowd.weights(
                source, votes.counts[item] - 1
            )
            moves = (sizes[:, None] * gradients)[:, None] * _NODES[:, None]
            after = softmax(self._logs[0][item, None] + moves, axis=-1)
            even = np.full(after.shape[:2], 1 / len(_NODES))
            found += np.bincount(source, self._stakes.worth(item, even, after)[0], len(found))
        return found

    def _worth_of_choosing(self, gains: Floats, prices: Floats) -> Floats:
        """What it would gain on the votes still to be bought to know each source's ability, by
        turning to it, or from it to its best rival or to nobody: (sources,).
        """
        nets, crowd = np.pad(gains - prices, [(0, 0), (0, 1)]), self._crowd
        second, first = np.sort(nets, axis=1)[:, -2:].T[..., None]
        gaps = np.abs(nets - np.where(nets == first, second, first))[:, :-1]
        # A vote's gain goes roughly with its accuracy, whose slope by log odds is a (1 − a).
        spreads = gains * (1 - crowd.abilities()[:, 0]) * np.sqrt(crowd.ability_variances)
        z = np.divide(gaps, spreads, out=np.full(gaps.shape, FAR), where=gaps < FAR * spreads)
        return (spreads * (density(z) - z * ndtr(-z))).sum(axis=0)
