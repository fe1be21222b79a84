"""Audits: rows drawn at random, whose decisions are scored without trusting the belief."""

from collections.abc import Callable, Container, Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from worthwhile.acquisition.audit import mean_interval
from worthwhile.acquisition.pool.state import Decision
from worthwhile.arrays import Floats
from worthwhile.decisions import PayoffTable
from worthwhile.decisions.numeric import Estimate, Formulas
from worthwhile.storage.history import Event, History, Record, State
from worthwhile.tasks.base import Audit, Request
from worthwhile.tasks.label.actions import paid
from worthwhile.tasks.label.answers import Answers
from worthwhile.tasks.label.labels import Labels
from worthwhile.tasks.label.parts import Desk

CONFIDENCE = 0.95


def audit_events(
    desk: Desk,
    history: History,
    labels: Labels,
    prices: Floats,
    request: Request,
    ask: Callable[[Floats], list[Event]],
) -> list[Event]:
    """Draw rows, and record for each a forecast from a belief that has not seen its answer."""
    chosen = dict(desk.located(history, "pending"))
    if not desk.end_use.settles:
        chosen |= labels.asked
    chosen = {n: r for n, r in chosen.items() if not in_audit(history, r, "pending", "answered")}
    if not desk.slots(history):
        return []
    rng = np.random.default_rng([desk.settings.seed, history.length, 100])
    drawn = draw_audit(
        prices.min(axis=0), chosen, int(min(request.count, desk.slots(history))), request.room, rng
    )
    prices = np.where(np.isin(np.arange(len(desk.pool)), [*drawn.values()]), prices, np.inf)
    asked = ask(prices)
    queries = {row: record.opening.query for row, record in chosen.items()}
    queries |= {desk.pool.row_of(event.item) or 0: event.query for event in asked}
    forecasts = desk.learner.forecasts(labels, list(drawn), unseen=True)
    answers = labels.count - sum(lesson.row in drawn for lesson in labels.inside)
    notes = {
        queries[row]: {
            **desk.answers.note(p),
            "answers": answers,
            "with": queries[new],
        }
        for (row, new), p in zip(drawn.items(), forecasts, strict=True)
    }
    return asked + [Event("audited", n, request.now, forecast=notes[n]) for n in notes]


def audit_result(desk: Desk, history: History, labels: Labels) -> Audit | None:
    records = [r for r in history.having("answered") if in_audit(history, r, "answered")]
    records = [r for r in records if desk.answers.recall(r.audit or {})]
    inside, _ = desk.book.locator.split(history, records)
    rows, records = np.array([row for row, _ in inside], dtype=int), [own for _, own in inside]
    # With locked targets, importance is about them and not about the rows audited.
    weighed = records and desk.end_use.locked is None
    importance = desk.importance(desk.pool.table) if weighed else np.ones(len(desk.pool))
    standing = {} if desk.book.half_life else labels.of_row
    pairs = zip(rows.tolist(), map(desk.answers.stored, records), strict=True)
    answers = [standing.get(row, own) for row, own in pairs]
    decision = desk.on_x if isinstance(desk.on_x, PayoffTable) else desk.on_x.take(rows)
    return score_audit(
        decision, desk.answers, records, answers, labels.seen, importance[rows], importance
    )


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
        error = payoffs.std(ddof=1) / np.sqrt(len(each))
        reach = stdtrit(len(each) - 1, (1 + CONFIDENCE) / 2) * error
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
