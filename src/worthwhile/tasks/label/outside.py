"""Rows from outside the pool as candidates, valued on a sample of the study's targets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.pool.state import PoolState, Queries
from worthwhile.arrays import Floats, Ints
from worthwhile.core.belief import Belief, Stackable, forecasts
from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import plain, text
from worthwhile.io.tables import Table
from worthwhile.tasks.label.state import LabelState
from worthwhile.tasks.label.task import LabelTask

TARGETS, MOST_JUDGED, MOST_PENDING = 512, 5000, 50


@dataclass(frozen=True, eq=False)
class TargetSample:
    """Some `rows` of the end use, with their `forecasts` and their `weights` in one decision.

    `price` is that of a right label for a row of mean importance, and `rate` is the share of rows
    that are worth a label for their own sake.
    """

    belief: Belief
    rows: Ints
    forecasts: Floats
    weights: Floats
    price: float
    rate: float


def target_sample(state: LabelState) -> TargetSample:
    """A stream offers many rows under one belief, so the task keeps the latest sample."""
    task, belief, x = state.task, state.belief, state.x
    if task.target_sample and task.target_sample.belief is belief:
        return task.target_sample
    rng, importance = np.random.default_rng(task.settings.seed), task.importance(task.targets)
    some = np.sort(rng.permutation(np.flatnonzero(importance))[:MOST_JUDGED])
    rows, share = some + len(x) - len(importance), np.mean(importance > 0)
    found = forecasts(belief, x.take(rows))
    evpi, none = (
        task.decision.take(rows).evpi(found),
        Queries.cheapest(rows[:0], task.prices[:, :0]),
    )
    weights = importance[some] * share / len(rows)
    whole = PoolState(belief, task.decision, x, none, rows, weights, rows[:0], np.zeros(0))
    kept = whole.thinned(evpi, TARGETS, rng)
    price = task.prices[task.sources.are_right].min(axis=0, initial=np.inf).mean()
    rate = np.mean(importance[some] * evpi > task.prices.min(axis=0).mean()) * share
    found = found[np.searchsorted(rows, kept.targets)]
    task.target_sample = TargetSample(
        belief, kept.targets, found, kept.weights, price / importance.mean(), float(rate)
    )
    return task.target_sample


def outside_state(
    state: LabelState,
    targets: Ints,
    weights: Floats,
    inputs: pd.DataFrame,
    x: Any,
    prices: Floats,
    cells: Mapping[str, np.ndarray] | None = None,
) -> PoolState:
    """A state whose rows are the `targets`, then the candidates, and then the pending queries'.

    The candidates come typed, as `inputs`, and encoded, as `x`. They are not decided, so only a
    policy that looks at their payoffs needs their `cells`.
    """
    task, fitter, first = state.task, state.task.fitter, len(targets)
    waiting = [*map(task.reader.locator.inputs, state.history.having("pending")[-MOST_PENDING:])]
    pending = [fitter.typed(waiting)] if waiting else []
    if isinstance(x, Stackable):
        x = state.x.take(targets).plus(x)
        x = x.plus(fitter.encode(pending[0])) if pending else x
    else:
        every = pd.concat([task.pool.inputs, task.end_use.inputs], ignore_index=True)
        x = fitter.encode(pd.concat([every.take(targets), inputs, *pending], ignore_index=True))
    decision = task.decision.take(np.append(targets, targets[:1].repeat(len(x) - first)))
    if cells:
        own = {
            n: (c[:first], cells[n], c[first + len(inputs) :]) for n, c in decision.cells.items()
        }
        decision = decision.bind({name: np.concatenate(parts) for name, parts in own.items()})
    return PoolState(
        belief=state.belief,
        decision=decision,
        x=x,
        queries=Queries.cheapest(first + np.arange(len(inputs)), prices),
        targets=np.arange(first),
        weights=weights,
        pending=np.arange(first + len(inputs), len(x)),
        settles=np.zeros(len(x)),
        budget=state.budget,
    )


def identify(
    task: LabelTask, table: Table, inputs: pd.DataFrame
) -> tuple[int | None, dict[str, Any]]:
    """The pool's row that a table of one row is, if it is any, and its fields in the ledger."""
    pool, locator = task.pool, task.reader.locator
    cells = {name: plain(own.iat[0]) for name, own in inputs.items()}
    column = pool.id and table.find(pool.id)
    if not (item := text(table.cells[column].iat[0]) if column else ""):
        return None, {"inputs": cells}
    if (row := pool.matcher.by_id(item, cells, "The row offered")) is None:
        return None, locator.describe_outside(item, cells)
    if changed := pool.matcher.index.differences(cells, row):
        raise InputError(f"The pool's item {quoted(item)} has another {quoted(changed[0])}.")
    return row, locator.describe(row)
