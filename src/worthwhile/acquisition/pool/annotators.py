"""The value of one more vote, by each source on each item (§9.7).

A vote gains three things: a better decision on its item, better forecasts of other rows, and a
better idea of its source, by which its other votes are read and later ones are bought. Second
opinions, the choice of source and check questions all follow from those. A right answer can also
show the errors that the sources share (`checks.py`).
"""

from collections.abc import Callable
from typing import cast

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from worthwhile.acquisition.pool.checks import check_questions
from worthwhile.acquisition.pool.source_values import BestSources, Stakes, diminished
from worthwhile.arrays import Flags, Floats, Ints, blocks
from worthwhile.beliefs.annotators.calibration import updated
from worthwhile.beliefs.annotators.crowd import CrowdModel
from worthwhile.beliefs.annotators.items import Items
from worthwhile.core.decision import Decision
from worthwhile.core.policy import returns
from worthwhile.decisions.quadrature import density

DEPTH = 5
MOST_CLASSES, LIKELY_VOTES = 24, 6  # past so many classes, only so many votes are imagined
FAR = 10.0  # standard deviations
_NODES = ndtri((np.arange(6) + 0.5) / 6)
_NODES /= _NODES.std()


class VoteValues:
    """See `SourceValues`. A source that `repeats` may vote twice on an item."""

    def __init__(self, items: Items, stakes: Stakes, repeats: Flags) -> None:
        self._crowd = crowd = cast(CrowdModel, items.model)
        self._model, self._priors, self._calibration = (
            crowd.confusion,
            items.priors,
            crowd.calibration.best,
        )
        self._logs = np.log(self._model.confusions.transpose(0, 2, 1))  # (sources, votes, classes)
        self._stakes, self._offered = stakes, len(repeats)
        self._repeats = np.pad(repeats, (0, len(self._model.confusions) - len(repeats)))
        self._is_independent = crowd.evidence.is_independent
        # Each item's evidence, once it has from 0 to `DEPTH` more votes.
        evidence = [crowd.evidence(items.priors, more) for more in range(DEPTH + 1)]
        self._consensus = [self._calibration.consensus(own) for own in evidence]
        self._independent = [own.independent for own in evidence]
        self._unvoted = softmax(evidence[0].prior, axis=1)
        self._posteriors = items.posteriors
        self._apparent = softmax(self._consensus[0] + self._independent[0], axis=1)
        self._ability_gains = self._gains_on_past_votes()

    def values(self, items: Ints) -> Floats:
        gains, _, learned = self._effects(items)
        return (gains + self._ability_gains * learned / (1 + learned))[:, : self._offered]

    def best(self, items: Ints, prices: Floats, reach: float) -> BestSources:
        former = len(self._repeats) - self._offered  # sources that are only in the ledger
        prices = np.pad(prices, [(0, 0), (0, former)], constant_values=np.inf)
        sources, classes, _ = self._model.confusions.shape
        cuts = [*blocks(len(items), sources * classes * imagined_votes(classes))]
        effects = [self._effects(items[cut]) for cut in cuts]
        gains, resolved, learned = map(np.vstack, zip(*effects, strict=True))
        ability_gains = self._ability_gains + reach * self._gains_on_later_votes(gains, prices)
        checked, planned = self._checks(items, prices)
        values = gains + planned + ability_gains * learned / (1 + learned)
        chosen = [self._sources(items[c], prices[c], values[c], resolved[c]) for c in cuts]
        source, pursued = map(np.concatenate, zip(*chosen, strict=True))
        at = np.arange(len(items)), source
        scores = returns(np.maximum(values[at], pursued), prices[at])
        value = gains[at] + ability_gains[source] * diminished(learned[at], scores, source)
        best = np.maximum(value + planned[at], pursued)
        return BestSources(source, value + checked[at], best, resolved[at])

    def _checks(self, items: Ints, prices: Floats) -> Floats:
        """Each answer's gain as a check question, and its share of a plan: (2, items, sources)."""
        found, is_right = np.zeros((2, *prices.shape)), self._model.accuracies == 1
        offered = np.full(len(self._priors), np.inf)
        offered[items] = prices[:, is_right].min(axis=1, initial=np.inf)
        if np.isfinite(offered).any():
            checks = check_questions(self._crowd, self._priors, self._stakes, offered)
            every = np.zeros((2, len(offered)))
            every[:, checks.items] = checks.gains, checks.planned
            found[..., is_right] = every[:, items, None]
        return found

    def _after(self, items: Ints, more: int, crowd: Floats, independent: Floats | None) -> Floats:
        """The items' posteriors after `more` votes, given the log likelihoods of those from the
        `crowd` and of any `independent` ones. All are (items, …, classes).
        """
        at = (items, *[np.newaxis] * (crowd.ndim - 2))
        shared, power = self._calibration.shared, self._calibration.power
        found = softmax(self._consensus[more][at] + power * crowd, axis=-1)
        found *= 1 - shared
        found += shared * self._unvoted[at]
        logs = self._independent[more][at]
        if independent is not None:
            return updated(found, logs + independent)
        some = np.flatnonzero(self._independent[more][items].any(axis=1))
        found[some] = updated(found[some], logs[some])
        return found

    def _gain(
        self, items: Ints, chances: Floats, after: Floats, today: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The gain, and the variance resolved, (items, …), by learning which of some cases holds.

        `chances` of the cases are (items, …, cases), and the classes' `after` each add an axis.
        Among many classes, the cases of a vote only stand for all, so their mean is not `today`'s
        forecast, and the gain is measured from that.
        """
        stakes, before = self._stakes, (chances[..., None] * after).sum(axis=-2)
        payoffs = self._each(items, after, lambda d: d.payoff)
        if today is None or after.shape[-1] <= MOST_CLASSES:
            decided = (chances * payoffs).sum(-1) - self._each(items, before, lambda d: d.payoff)
            resolved = ((chances * (after**2).sum(-1)).sum(-1) - (before**2).sum(-1)).clip(0)
        else:
            at = (slice(None), *[np.newaxis] * (after.ndim - 2))
            kept = stakes.decision.take(items).by_outcome(today)[0]
            decided = (chances * (payoffs - (after * kept[at]).sum(-1))).sum(-1)
            resolved = (chances * ((after - today[at]) ** 2).sum(-1)).sum(-1)
        decided *= decided > 1e-12 * np.abs(payoffs).max(initial=0)
        gains = stakes.weights[items] * decided.T + stakes.per_variance[items] * resolved.T
        return gains.T, resolved

    def _each(
        self, items: Ints, cases: Floats, method: Callable[[Decision], Callable[[Floats], Floats]]
    ) -> Floats:
        """A method of the decision, for several forecasts of each item: (items, …, classes)."""
        decision, flat = self._stakes.decision, cases.reshape(-1, cases.shape[-1])
        if decision.cells:
            decision = decision.take(items.repeat(len(flat) // len(items)))
        return method(decision)(flat).reshape(cases.shape[:-1])

    def _effects(self, items: Ints) -> tuple[Floats, Floats, Floats]:
        """One vote's gain, the variance that it resolves, and what it shows of its source's ability
        over what is known already: (items, sources) each.
        """
        model, sources = self._model, np.arange(len(self._repeats))
        weights = model.weights(sources, model.votes.counts[items, None])[..., None, None]
        labels = _likely(self._apparent[items])
        said = weights * self._logs[sources[:, None], labels[:, None]]
        after = self._after(items, 1, said, None)
        answers = (self._apparent[items] @ model.confusions).swapaxes(0, 1)
        if len(own := np.flatnonzero(self._is_independent)):
            after[:, own] = self._after(items, 1, 0 * said[:, own], said[:, own])
            answers[:, own] = (self._posteriors[items] @ model.confusions[own]).swapaxes(0, 1)
        gradients = (self._apparent[items] @ model.gradients).swapaxes(0, 1)
        learned = model.ability_variances * (gradients**2 / answers).sum(axis=-1)
        chances = _chances_of(labels[:, None], answers)
        return *self._gain(items, chances, after, self._posteriors[items]), learned

    def _sources(
        self, items: Ints, prices: Floats, values: Floats, resolved: Floats
    ) -> tuple[Ints, Floats]:
        """Whom to ask about each item, and that vote's share of a longer plan, if it starts one."""
        is_open, every = np.isfinite(prices), np.arange(len(items))
        costs = np.where(is_open, prices, 1)
        # Between sources, one that is little known gets the benefit of the doubt, or it stays so.
        optimism = np.exp(np.sqrt(self._model.ability_variances))
        clearest = np.where(is_open, returns((resolved + 1e-12) * optimism, costs), -1)
        opener, gain = clearest.argmax(axis=1), self._pursued(items, clearest, costs)
        planned = values.copy()
        planned[every, opener] = np.maximum(values[every, opener], gain)
        merits = np.where(is_open, returns(planned * optimism, costs), -1)
        source = np.where(merits.max(axis=1) > 0, merits.argmax(axis=1), opener)
        return source, gain * (source == opener)

    def _pursued(self, items: Ints, ranks: Floats, costs: Floats) -> Floats:
        """One vote seldom overturns several (Example 6.7.3). So ask the best-ranked sources in turn
        while the item stays in dispute, and give the first vote its share of that gain by cost.
        """
        model, every, ranks = self._model, np.arange(len(items)), ranks.copy()
        chances, apparent = self._posteriors[items], self._apparent[items]
        told = list[tuple[Ints, Floats]]()
        reach, (gain, spent, best) = np.ones(len(items)), np.zeros((3, len(items)))
        for depth in range(DEPTH):
            source, others = ranks.argmax(axis=1), model.votes.counts[items] + depth
            reach = reach * (ranks[every, source] >= 0)
            ranks[every, source] = np.where(self._repeats[source], ranks[every, source], -1)
            said = self._logs[source[:, None], labels := _likely(apparent)]
            logs = np.zeros((2, *said.shape))  # of the crowd's votes, and of the independent ones
            for voter, own in [*((s, own[:, None]) for s, own in told), (source, said)]:
                weights = model.weights(voter, others)[:, None, None]
                logs[self._is_independent[voter].astype(int), every] += weights * own
            after = self._after(items, depth + 1, logs[0], logs[1])
            seen = np.where(self._is_independent[source, None], chances, apparent)
            answers = np.empty_like(seen)
            for voter in np.unique(source):
                answers[source == voter] = seen[source == voter] @ model.confusions[voter]
            answers = _chances_of(labels, answers)
            gain += reach * self._gain(items, answers, after, chances)[0]
            spent += reach * costs[every, source]
            first = costs[every, told[0][0] if told else source]
            best = np.maximum(
                best, gain * np.where(spent > 0, first / np.maximum(spent, 1e-300), 1)
            )
            stakes = self._each(items, after, lambda decision: decision.evpi)
            label = (answers * stakes**2).argmax(axis=1)
            reach, chances = reach * answers[every, label], after[every, label]
            told.append((source, said[every, label]))
            votes = self._calibration.power * logs[0, every, label] + logs[1, every, label]
            earlier = self._consensus[depth + 1][items] + self._independent[depth + 1][items]
            apparent = softmax(earlier + votes, axis=1)
        return best

    def _gains_on_past_votes(self) -> Floats:
        """What it would gain on each source's past votes to know its ability: (sources,)."""
        model, votes = self._model, self._model.votes
        found = np.zeros(len(self._repeats))
        for part in blocks(len(votes.item), len(_NODES) * len(model.base)):
            item, source, label = votes.item[part], votes.source[part], votes.label[part]
            gradients = model.gradients[source, :, label] / model.confusions[source, :, label]
            sizes = np.sqrt(model.ability_variances[source]) * model.weights(
                source, votes.counts[item] - 1
            )
            moves = (sizes[:, None] * gradients)[:, None] * _NODES[:, None]
            after = self._after(item, 0, moves, None)
            even = np.full(after.shape[:2], 1 / len(_NODES))
            found += np.bincount(source, self._gain(item, even, after)[0], len(found))
        return found

    def _gains_on_later_votes(self, gains: Floats, prices: Floats) -> Floats:
        """What it would gain on the votes still to be bought to know each source's ability, by
        turning to it, or from it to its best rival or to nobody: (sources,).
        """
        nets, model = np.pad(gains - prices, [(0, 0), (0, 1)]), self._model
        second, first = np.sort(nets, axis=1)[:, -2:].T[..., None]
        gaps = np.abs(nets - np.where(nets == first, second, first))[:, :-1]
        # A vote's gain goes roughly with its accuracy, whose slope by log odds is a (1 − a).
        spreads = gains * (1 - model.accuracies) * np.sqrt(model.ability_variances)
        z = np.divide(gaps, spreads, out=np.full(gaps.shape, FAR), where=gaps < FAR * spreads)
        return (spreads * (density(z) - z * ndtr(-z))).sum(axis=0)


def imagined_votes(classes: int) -> int:
    """How many of a source's possible votes on an item are imagined."""
    return classes if classes <= MOST_CLASSES else LIKELY_VOTES


def _likely(forecasts: Floats) -> Ints:
    """The votes to imagine on each item: every class, or a few, with the least likely last."""
    items, classes = forecasts.shape
    if classes <= MOST_CLASSES:
        return np.tile(np.arange(classes), (items, 1))
    return np.argpartition(-forecasts, LIKELY_VOTES - 1, axis=1)[:, :LIKELY_VOTES]


def _chances_of(labels: Ints, chances: Floats) -> Floats:
    """The chances of these votes, where the last stands also for those that are left out."""
    found = np.take_along_axis(chances, labels, axis=-1)
    if labels.shape[-1] < chances.shape[-1]:
        found[..., -1] += 1 - found.sum(axis=-1)
    return found
