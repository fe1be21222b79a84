"""Audits: rows drawn at random, whose decisions are scored without trusting the belief."""

from collections.abc import Mapping, Sequence

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.decisions import PayoffTable
from worthwhile.inputs.cells import key
from worthwhile.jobs.base import Audit
from worthwhile.jobs.history import Record
from worthwhile.value.interval import mean_interval

CONFIDENCE = 0.95


def draw_audit(
    prices: Floats, chosen: Mapping[int, Record], count: int, room: float, rng: np.random.Generator
) -> tuple[list[int], dict[int, int]]:
    """Draw rows until `count` of them need a new query, or the next one does not fit in `room`.

    Returns those, and the query of each row drawn that the study had `chosen` before. Chosen rows
    are the hard ones, so passing over them would flatter the audit.
    """
    new: list[int] = []
    reused = {}
    for row in rng.permutation(len(prices)).tolist():
        if row in chosen and not chosen[row].audit:
            reused[row] = chosen[row].opening.query
        elif np.isfinite(prices[row]):
            room -= prices[row]
            if room < 0:  # going on to a cheaper row would bias the sample
                break
            new.append(row)
            if len(new) == count:
                break
    return new, reused


def score_audit(
    decision: PayoffTable, records: Sequence[Record], importance: Floats, possible: Floats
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
    answers = [names.index(key(record.answer)) for record in records]
    paid = importance * (decision.chances(forecasts) * decision.payoffs.T[answers]).sum(axis=1)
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
