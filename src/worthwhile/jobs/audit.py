"""Audits: rows drawn at random, whose decisions are scored without trusting the belief."""

from collections.abc import Container, Sequence

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.decisions import PayoffTable
from worthwhile.inputs.cells import key
from worthwhile.jobs.base import Audit
from worthwhile.jobs.history import History, Record, State
from worthwhile.value.interval import mean_interval

CONFIDENCE = 0.95


def draw_audit(
    prices: Floats, chosen: Container[int], count: int, room: float, rng: np.random.Generator
) -> dict[int, int]:
    """Draw rows until `count` of them need a new query, or the next one does not fit in `room`.

    Rows that the study has `chosen` before are the hard ones, so they are drawn like any other. But
    they have their answers already, and alone would make the audit look bad. So each row drawn is
    mapped to a new row, itself or the next, whose answer it waits for.
    """
    drawn: dict[int, int] = {}
    waiting, last = [], None
    for row in rng.permutation(len(prices)).tolist():
        if row in chosen:
            waiting.append(row)
        elif np.isfinite(prices[row]):
            room -= prices[row]
            if room < 0:  # going on to a cheaper row would bias the sample
                break
            drawn |= dict.fromkeys([*waiting, row], row)
            waiting, last, count = [], row, count - 1
            if not count:
                break
    return drawn if last is None else drawn | dict.fromkeys(waiting, last)


def in_audit(history: History, record: Record, *states: State) -> bool:
    """Whether the record was drawn, and the query that it waits for is in one of `states`."""
    return record.audit is not None and history.records[record.audit["with"]].state in states


def score_audit(
    decision: PayoffTable,
    records: Sequence[Record],
    answers: Sequence[int],
    importance: Floats,
    possible: Floats,
) -> Audit | None:
    """Today's payoffs on the forecasts that were recorded when the rows were drawn.

    `importance` is each record's, and `possible` that of every row that could have been drawn.
    """
    if not records:
        return None
    names = [*map(key, decision.outcomes)]
    recorded = [record.audit or {} for record in records]
    by_name = [{key(name): p for name, p in audit["probabilities"].items()} for audit in recorded]
    forecasts = np.array([[chances.get(name, 0.0) for name in names] for chances in by_name])
    paid = importance * (decision.chances(forecasts) * decision.payoffs.T[list(answers)]).sum(
        axis=1
    )
    weights = possible.min(), possible.max()
    bounds = np.outer([decision.payoffs.min(), decision.payoffs.max()], weights)
    low, high = mean_interval(paid, float(bounds.min()), float(bounds.max()), CONFIDENCE)
    counts = [audit["answers"] for audit in recorded]
    forecast = float((importance * decision.payoff(forecasts)).mean())
    return Audit(
        len(records),
        float(paid.mean()),
        low,
        high,
        CONFIDENCE,
        forecast,
        (min(counts), max(counts)),
    )
