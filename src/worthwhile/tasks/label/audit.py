"""Audits: rows drawn at random, whose decisions are scored without trusting the belief."""

from typing import TYPE_CHECKING, Any

import numpy as np

from worthwhile.acquisition.audit import draw_audit, fixed_size_interval, mean_interval
from worthwhile.arrays import Floats, Ints
from worthwhile.core.problem import PlannedQuery
from worthwhile.errors import WorthwhileError, listed
from worthwhile.storage.history import Event, History, QueryState, Record
from worthwhile.tasks.asking import Request
from worthwhile.tasks.base import Audit

if TYPE_CHECKING:
    from worthwhile.tasks.label.state import LabelState
    from worthwhile.tasks.label.task import LabelTask

CONFIDENCE = 0.95
MOST_CELLS, LEAST_WIDTH = 2**21, 64  # rows × outcomes that are forecast for a control variate


def audit_events(state: "LabelState", request: Request) -> list[Event]:
    """Draw rows for a source that is right, and record what the study forecasts for each.

    No query is valued. Where the pool stands for other rows, the forecasts are made without the
    drawn rows' own answers.
    """
    task, history, labels = state.task, state.history, state.labels
    right = [name for name, source in task.sources.items() if source.is_right]
    if not right or request.source not in (None, *right):
        mend = f"Ask {listed(right)}." if right else "Declare one, with `accuracy = 1.0`."
        raise WorthwhileError(f"An audit needs a source that is always right. {mend}")
    pending = {row: own for row, own in state.located("pending") if own.opening.source in right}
    chosen = pending if task.end_use.answers_settle else pending | labels.asked
    chosen = {n: r for n, r in chosen.items() if not in_audit(history, r, "pending", "answered")}
    prices = state.open_prices(request.source, [*pending])
    prices[~task.sources.are_right] = np.inf
    cheapest = prices.min(axis=0)
    if not (count := request.allowed(min(np.isfinite(cheapest).sum(), state.budget.queries))):
        return []
    rng = np.random.default_rng([*state.seed, 100])
    if not (drawn := draw_audit(cheapest, chosen, count, state.budget.money, rng)):
        return []

    rows, new = np.array([*drawn]), [*dict.fromkeys(drawn.values())]
    if task.end_use.answers_settle:
        forecasts, answers = state.forecasts(rows, settled=True), labels.count
    else:
        forecasts = state.of_new_rows(task.fitter.forecasts(labels, rows, unseen=True))
        answers = labels.count - sum(label.row in drawn for label in labels.inside)
    notes = dict(zip(drawn, map(task.answers.note, forecasts), strict=True))
    mark = {"drawn": True} if not task.answers.outcomes and state.diagnostics.has_scale else {}
    asked = request.events(
        [PlannedQuery(row, int(prices[:, row].argmin()), 0, float(cheapest[row])) for row in new],
        [{"forecast": notes[row] | mark, **task.reader.locator.describe(row)} for row in new],
    )
    controls = _controls(state, np.union1d(np.flatnonzero(np.isfinite(cheapest)), [*chosen]), rows)
    query = {row: record.opening.query for row, record in chosen.items()}
    query |= {row: event.query for row, event in zip(new, asked, strict=True)}
    return asked + [
        Event(
            "audited",
            query[row],
            state.now,
            forecast=notes[row] | {"answers": answers, "with": query[awaited], "control": control},
        )
        for (row, awaited), control in zip(drawn.items(), controls.tolist(), strict=True)
    ]


def _controls(state: "LabelState", every: Any, drawn: Ints) -> Floats:
    """How much less each `drawn` row is expected to pay than the mean of `every` row that could be.

    That is 0 on average whatever the belief, and so serves as a control variate.
    """
    task, every = state.task, every.astype(int)
    if len(every) * max(LEAST_WIDTH, len(task.answers.outcomes)) > MOST_CELLS:
        return np.zeros(len(drawn))
    expected = task.decision.take(every).payoff(state.end_use_forecasts(every))
    expected = expected * _importance(task)[every]
    return expected.mean() - expected[np.searchsorted(every, drawn)]


def _importance(task: "LabelTask") -> Floats:
    """With locked targets, importance is about them and not about the rows audited."""
    is_weighted = task.end_use.locked is None
    return task.importance(task.pool.table) if is_weighted else np.ones(len(task.pool))


def audit_result(state: "LabelState") -> Audit | None:
    """Today's payoffs on the forecasts that were recorded when the rows were drawn."""
    task, history, labels, form = state.task, state.history, state.labels, state.task.answers
    records = [r for r in history.having("answered") if in_audit(history, r, "answered")]
    records = [r for r in records if form.recall(r.audit or {})]
    if not (inside := task.reader.locator.split(history, records)[0]):
        return None
    rows, notes = np.array([row for row, _ in inside]), [own.audit or {} for _, own in inside]
    standing = {} if task.reader.half_life else labels.of_row
    truths = form.certain([standing.get(row, form.stored(own)) for row, own in inside])
    decision, forecasts = task.decision.take(rows), np.array([*map(form.recall, notes)])
    importance = _importance(task)

    # A number is taken to stay within the answers seen.
    possible = range(len(form.outcomes)) if form.outcomes else np.quantile(labels.seen, [0, 0.5, 1])
    paid = decision.realized(forecasts, truths)
    cases = form.certain([*possible])[:, None]
    ends = decision.payoff_range(np.broadcast_to(cases, (len(cases), *forecasts.shape)))
    low, high = min(ends[0], paid.min()), max(ends[1], paid.max())
    if len(rows) < 2 and not np.isfinite(high - low):
        return None
    bounds = np.outer([low, high], [max(importance.min(), 1e-300), max(importance.max(), 1e-300)])
    payoffs, counts = importance[rows] * paid, [note["answers"] for note in notes]
    low, high = mean_interval(payoffs, float(bounds.min()), float(bounds.max()), CONFIDENCE)
    expected = float((importance[rows] * decision.payoff(forecasts)).mean())
    span = min(counts), max(counts)
    controls = np.array([note.get("control", 0.0) for note in notes])
    fixed = fixed_size_interval(payoffs, controls, bounds.min(), bounds.max(), CONFIDENCE)
    return Audit(
        len(rows),
        float(payoffs.mean()),
        float(low),
        float(high),
        CONFIDENCE,
        expected,
        span,
        *fixed,
    )


def in_audit(history: History, record: Record, *states: QueryState) -> bool:
    """Whether the record was drawn, and the query that it waits for is in one of `states`."""
    return record.audit is not None and history.records[record.audit["with"]].state in states
