"""Rows from outside the pool as candidates, valued on a sample of the study's targets."""

from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.pool.state import Situation, thin_targets
from worthwhile.arrays import Floats, Ints
from worthwhile.core.belief import Belief, forecasts
from worthwhile.decisions import PayoffTable
from worthwhile.storage.history import History
from worthwhile.tasks.label.parts import Desk

TARGETS, MOST_JUDGED, MOST_PENDING = 512, 5000, 50


def later_rows(desk: Desk, belief: Belief) -> tuple[Ints, Floats, float, float]:
    """A sample of the targets with their weights in one decision, the price of a right label for a
    row of mean importance, and the share of rows that are worth a label for their own sake.
    """
    rng, x = np.random.default_rng(desk.settings.seed), desk.learner.x
    importance = desk.importance(desk.targets)
    some = np.sort(rng.permutation(np.flatnonzero(importance))[:MOST_JUDGED])
    rows, weights = some + len(x) - len(importance), importance[some] * np.mean(importance > 0)
    empty = np.empty(0, int)
    whole = Situation(belief, desk.on_x, x, empty, empty, rows, weights / len(rows), empty, empty)
    stakes, price = (
        whole.decision_on(rows).evpi(forecasts(belief, x.take(rows))),
        desk.prices.min(axis=0).mean(),
    )
    thinned = thin_targets(whole, stakes, TARGETS, rng)
    rate = np.mean(importance[some] * stakes > price) * np.mean(importance > 0)
    is_right = [source.accuracy == 1 for source in desk.settings.sources.values()]
    sure = desk.prices[is_right].min(axis=0, initial=np.inf).mean()
    return thinned.targets, thinned.weights, sure / importance.mean(), float(rate)


def beside(
    desk: Desk,
    belief: Belief,
    rows: Ints,
    weights: Floats,
    inputs: pd.DataFrame,
    x: Any,
    history: History,
) -> Situation:
    """Its rows are these targets, the candidates (as `inputs` and as `x`), and the pending."""
    learner, decision, count = desk.learner, desk.on_x, len(rows)
    waiting = [*map(desk.book.locator.inputs, history.having("pending")[-MOST_PENDING:])]
    more = [learner.typed(waiting)] if waiting else []
    if hasattr(x, "plus"):
        x = learner.x.take(rows).plus(x)
        x = x.plus(learner.encode(more[0])) if more else x
    else:
        every = pd.concat([desk.pool.inputs, desk.end_use.inputs], ignore_index=True)
        x = learner.encode(pd.concat([every.take(rows), inputs, *more], ignore_index=True))
    if not isinstance(decision, PayoffTable):  # the rows after the targets are not decided
        decision = decision.take(np.append(rows, rows[:1].repeat(len(x) - count)))
    return Situation(
        belief=belief,
        decision=decision,
        x=x,
        candidates=count + np.arange(len(inputs)),
        costs=np.ones(len(inputs)),
        targets=np.arange(count),
        weights=weights,
        pending=np.arange(count + len(inputs), len(x)),
        settles=np.zeros(len(x)),
    )
