"""Audits: rows drawn at random, whose decisions are scored without trusting the belief."""

from collections.abc import Container, Sequence
from typing import Any

import numpy as np
from scipy.stats import sem
from scipy.stats import t as student

from worthwhile.arrays import Floats
from worthwhile.decisions import PayoffTable
from worthwhile.decisions.numeric import Estimate, Formulas
from worthwhile.jobs.actions import paid
from worthwhile.jobs.answers import Answers
from worthwhile.jobs.base import Audit
from worthwhile.jobs.history import History, Record, State
from worthwhile.value.interval import mean_interval
from worthwhile.value.situation import Decision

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
    decision: Decision,
    form: Answers,
    records: Sequence[Record],
    answers: Sequence[Any],
    seen: Sequence[Any],
    importance: Floats,
    possible: Floats,
) -> Audit | None:
    """Today's payoffs on the forecasts that were recorded when the rows were drawn.

    `importance` is each record's, and `possible` that of every row that could have been drawn.
    `seen` are all the study's answers.
    """
    if len(records) < (2 if isinstance(decision, Estimate) else 1):
        return None
    recorded = [record.audit or {} for record in records]
    forecasts = np.array([*map(form.recall, recorded)])
    each = paid(decision, forecasts, form.certain(answers))
    payoffs = importance * each
    if isinstance(decision, Estimate):
        reach = student.ppf((1 + CONFIDENCE) / 2, len(each) - 1) * sem(payoffs)
        low, high = payoffs.mean() - reach, min(payoffs.mean() + reach, 0)
    else:
        cases = np.append(each, _cases(decision, form, seen, len(records)))
        bounds = np.outer([cases.min(), cases.max()], [possible.min(), possible.max()])
        low, high = mean_interval(payoffs, float(bounds.min()), float(bounds.max()), CONFIDENCE)
    counts = [audit["answers"] for audit in recorded]
    mean, forecast = float(payoffs.mean()), float((importance * decision.payoff(forecasts)).mean())
    span = min(counts), max(counts)
    return Audit(len(records), mean, float(low), float(high), CONFIDENCE, forecast, span)


def _cases(
    decision: PayoffTable | Formulas, form: Answers, seen: Sequence[Any], rows: int
) -> Floats:
    """What any action could pay. A number is taken to stay within the answers seen."""
    if isinstance(decision, PayoffTable):
        return decision.payoffs
    ends = np.quantile(seen, [0, 0.5, 1])
    return np.array([decision.expected(form.certain([y] * rows)) for y in ends])
