"""The value of check questions: right answers on random rows, which calibrate the votes.

They gain on the other rows: by changing actions, and by showing which rows are worth a right answer
of their own. The EVSI is simulated, by reweighting the draws of the crowd's calibration.

People also rely on the confidence itself, which no action's payoff measures. So one random sample
is planned at its price, as long as that is a small share of the value of perfect information.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import softmax

from worthwhile.acquisition.pool.source_values import Stakes
from worthwhile.arrays import Flags, Floats, Ints, priority_sample
from worthwhile.beliefs.annotators.crowd import CrowdModel
from worthwhile.core.decision import Decision

COUNTS = np.array([1, 2, 4, 8, 16, 32, 64])
TARGET_CELLS, LEAST_TARGETS = 400, 32
# The sample's size, the share of the EVPI that it may cost, and its planned gain over its price.
# They are set by judgement.
SAMPLE, SAMPLE_SHARE, MARGIN = 40, 0.3, 1.01


class Checks(NamedTuple):
    """The `items` to check, in order, and what each adds to the `gains` of those before it.

    `planned` is each one's share of the best plan that it starts, since one may gain little alone.
    """

    items: Ints
    gains: Floats
    planned: Floats


class _Targets(NamedTuple):
    """Rows that stand for the end use, with their `forecasts`: (draws, rows, classes).

    The share `reach` of them could still be bought a right answer, at these `prices` a decision.
    """

    decision: Decision
    forecasts: Floats
    weights: Floats
    prices: Floats
    reach: float

    def payoffs(self, posteriors: Floats) -> Floats:
        """The payoff, net of the right answers that pay, under each posterior over the draws."""
        count, (draws, rows, classes) = len(posteriors), self.forecasts.shape
        flat = (posteriors @ self.forecasts.reshape(draws, -1)).reshape(-1, classes)
        decision = self.decision.take(np.tile(np.arange(rows), count))
        bought = np.maximum(decision.evpi(flat) - np.tile(self.prices, count), 0)
        return (decision.payoff(flat) + self.reach * bought).reshape(count, rows) @ self.weights


def check_questions(model: CrowdModel, priors: Floats, stakes: Stakes, prices: Floats) -> Checks:
    """`prices` are those of a right answer about each item, and infinite where there is none."""
    rng = np.random.default_rng([len(model.votes.item), np.isfinite(prices).sum()])
    is_voted = model.evidence.is_voted()
    is_open = is_voted & (priors != 1).all(axis=1)
    items, is_sampled = _in_random_order(is_open, is_voted & ~is_open, prices)
    most = min(np.sum(prices[items].cumsum() <= stakes.budget.money), stakes.budget.queries)
    counts = COUNTS[min(most, is_open.sum() / 2) >= COUNTS]
    items = items[: counts.max(initial=0)]
    is_open[items] = False
    if not len(items) or not (targets := _targets(model, priors, stakes, prices, is_open, rng)):
        return Checks(items[:0], np.empty(0), np.empty(0))

    # Each draw in turn is taken for the truth, and answers the checks.
    chances = model.calibration.draws.posteriors(model.evidence(priors).take(items))
    answers = (rng.random(chances.shape[:2])[..., None] > chances.cumsum(axis=2)[..., :-1]).sum(2)
    logs = np.log(chances + 1e-300)[:, np.arange(len(items)), answers].cumsum(axis=2)
    curve = []
    for count in counts:
        posteriors = softmax(logs[:, :, count - 1].T, axis=1)
        before = targets.payoffs(posteriors.mean(axis=0, keepdims=True))[0]
        curve.append(targets.payoffs(posteriors).mean() - before)
    evpi = targets.weights @ targets.decision.evpi(targets.forecasts.mean(axis=0))
    totals = np.maximum.accumulate(np.clip([0, *curve], 0, evpi))
    gains = np.diff(np.interp(np.arange(len(items) + 1), [0, *counts], totals))
    planned = isotonic_regression(gains, increasing=False).x
    gains = np.minimum(gains, planned)
    if model.calibration.checks < SAMPLE:
        least = np.minimum(SAMPLE_SHARE * evpi / SAMPLE, MARGIN * prices[items])
        planned = np.maximum(planned, least * is_sampled[items])
    return Checks(items, gains, planned)


def _in_random_order(is_open: Flags, is_known: Flags, prices: Floats) -> tuple[Ints, Flags]:
    """The items that can be checked, and whether each of all the items is in the random sample.

    The sample comes first, and then a cheaper item is likelier to. The draw is the same in every
    round, or a study that takes the most doubtful of each draw would never check a sure item.
    """
    lots = np.random.default_rng(0).exponential(size=len(prices))
    is_offered, is_sampled = is_open & np.isfinite(prices), np.zeros(len(prices), bool)
    among, items = np.flatnonzero(is_offered | is_known), np.flatnonzero(is_offered)
    is_sampled[among[np.argsort(lots[among])[:SAMPLE]]] = True
    keys = lots[items], lots[items] * prices[items], ~is_sampled[items]
    return items[np.lexsort(keys)], is_sampled


def _targets(
    model: CrowdModel,
    priors: Floats,
    stakes: Stakes,
    prices: Floats,
    is_open: Flags,
    rng: np.random.Generator,
) -> _Targets | None:
    """A sample of the open items or, if the end use is other rows, of those."""
    decision, weights, reach = stakes.decision, stakes.weights * is_open, 0.0
    if weights.any():
        offered, budget = prices[(weights > 0) & np.isfinite(prices)], stakes.budget
        affordable = min(int(np.sum(offered.cumsum() <= budget.money)), budget.queries)
        reach = affordable / max(len(offered), 1)
    elif stakes.targets and not stakes.weights.any():
        decision, priors, weights = stakes.targets
        model, prices = model.without_votes(len(priors)), np.full(len(priors), np.inf)
    if not len(rows := np.flatnonzero(weights > 0)):
        return None
    size = max(LEAST_TARGETS, TARGET_CELLS // priors.shape[1])
    factors: Floats = np.ones(len(rows))
    if len(rows) > size:
        kept, factors = priority_sample(weights[rows], size, 1 - rng.random(len(rows)))
        rows = rows[kept]
    forecasts = model.calibration.draws.posteriors(model.evidence(priors).take(rows))
    own = weights[rows]
    return _Targets(
        decision.take(rows), forecasts, own * factors, prices[rows] / own, min(reach, 1)
    )
