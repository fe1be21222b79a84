"""A row that comes by in a stream: to be asked about now, or acted on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.pool.fallible import source_values
from worthwhile.acquisition.pool.source_values import Stakes
from worthwhile.acquisition.pool.state import PoolState, Queries
from worthwhile.acquisition.pool.stream import first_labels, gain_on_targets, lasting_rows
from worthwhile.acquisition.ranked import RankedProblem
from worthwhile.arrays import Floats, threads_for
from worthwhile.core.belief import forecasts
from worthwhile.core.problem import PlannedQuery, Problem
from worthwhile.core.stop import Plan
from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import text
from worthwhile.io.tables import as_table
from worthwhile.storage.history import Event, QueryState, Record
from worthwhile.tasks.asking import Request
from worthwhile.tasks.label.outside import identify, outside_state, target_sample
from worthwhile.tasks.label.state import WARM_UP_LABELS, LabelState
from worthwhile.tasks.label.task import LabelTask


@dataclass(frozen=True)
class Response:
    """The `action` to take on a row now, and the `value` and `cost` of an answer about it.

    `record` is that of the query about the row, which the `events` open if it is new.
    """

    action: Any
    payoff: float
    value: float = 0.0
    cost: float = 0.0
    record: Record | None = None
    events: Sequence[Event] = ()


class OfferedRow:
    """A `Selection` of one row. The pool, or else the targets, stand for the `remaining` rows."""

    size = 0

    def __init__(self, task: LabelTask, row: Any, remaining: float | None) -> None:
        self._task, pool, uses = task, task.pool, task.settings.decision.uses
        if remaining is None and uses is None:
            raise InputError("A stream needs `remaining`, or `uses` under [decision].")
        if task.policy != "evsi":
            raise InputError(
                f"The policy {quoted(task.policy)} ranks many rows, and `offer` weighs one against "
                'its price. Remove `policy`, or set it to "evsi".'
            )
        self._remaining = float(uses or 0) if remaining is None else remaining
        if isinstance(row, Mapping | pd.Series):
            row = pd.DataFrame([dict(row)])
        if isinstance(row, pd.DataFrame):
            table = as_table(row, "the row offered")
            if len(table) != 1:
                raise InputError("Offer one row at a time, with at least one cell filled.")
            self._inputs = pool.inputs_of(table)
            self._row, self._fields = identify(task, table, self._inputs)
            self._x = task.fitter.encode(self._inputs)
            self._prices = task.sources.quotes(pool.by_name(table))[:, 0]
        elif (found := pool.matcher.by_id(text(row), {}, "offer")) is not None:
            table = as_table(pool.table.cells.take([found]), "the row offered")
            self._row, self._fields = found, task.reader.locator.describe(found)
            self._inputs, self._x = pool.inputs.take([found]), task.fitter.x.take([found])
            self._prices = task.prices[:, found]
        else:
            raise InputError(f"The pool has no item {quoted(row)}. Give the row's inputs.")
        self._decision, self._importance = task.decision_on(table), float(task.importance(table)[0])
        self._source: str | None = None

    def respond(self, request: Request) -> Sequence[Event]:
        """Work out the `response`, and return the events that it needs in the ledger."""
        self.response = self._response(
            self._task.state(request.history, request.now, request.money), request
        )
        return self.response.events

    def _response(self, state: LabelState, request: Request) -> Response:
        """A row with an id that has been offered before keeps its query, and then its answer."""
        self._state, answers = state, self._task.answers
        self.size = state.size + len(state.labels.outside)
        if self._row in state.labels.of_row:
            return Response(*self._act(answers.certain([state.labels.of_row[self._row or 0]])))
        with threads_for(self.size):
            self._prior = forecasts(state.belief, self._x)
        self._forecast = state.of_new_rows(self._prior)
        if answered := self._earlier("answered"):
            self._source = answered[-1].opening.source
            return Response(*self._act(self._after(answers.stored(answered[-1]))))
        if waiting := self._earlier("pending"):
            asked, self._source = waiting[0].opening, waiting[0].opening.source
            value = (asked.forecast or {})["value"]
            return Response(*self._act(self._forecast), value, asked.cost, waiting[0])
        events = request.plan(self)
        record, best = Record(events[0], "pending") if events else None, self._best
        return Response(*self._act(self._forecast), best.value, best.cost, record, events)

    def action_for(self, answer: Any) -> Any:
        return self._act(self._after(self._task.answers.read(answer, "action_for")))[0]

    def problem(self, source: str | None) -> Problem:
        """Its one query is for the source whose answer gains most over its price."""
        state, names, later = self._state, self._task.sources.names, self._later_rows()
        values, failed = (
            self._values(later),
            {own.opening.source for own in self._earlier("failed")},
        )
        is_open = np.array([name not in failed and source in (None, name) for name in names])
        fits = is_open & (self._prices <= state.budget.money)
        best = int(
            np.where(fits if fits.any() else is_open, values - self._prices, -np.inf).argmax()
        )
        value = float(values[best]) if state.diagnostics.has_scale else 0.0
        self._source, self._best = (
            names[best],
            PlannedQuery(None, best, value, float(self._prices[best])),
        )
        prices = np.where(fits & (np.arange(len(names)) == best), self._prices, np.inf)[:, None]
        queries = replace(Queries.cheapest(np.zeros(1, int), prices), bonuses=np.array([value]))
        problem = RankedProblem(
            queries.take(np.flatnonzero(fits[[best]])),
            state.budget,
            plans=lambda: self._first_labels(later),
        )
        problem.override = state.warm_up if state.warm_up and state.warm_up.queries else None
        return problem

    def describe(self, queries: Sequence[PlannedQuery]) -> list[dict[str, Any]]:
        return [{"forecast": self._task.answers.note(self._forecast[0]), **self._fields}]

    def _later_rows(self) -> PoolState | None:
        """This row as the one query, and as targets the later rows that its answer would serve."""
        state = self._state
        if not (self._remaining and self._task.end_use.weights.any()):
            return None
        sample = target_sample(state)
        served = lasting_rows(self._remaining, _effective_count(state), sample.rate)
        weights = sample.weights * (sample.rows != self._row) * served
        found = outside_state(state, sample.rows, weights, self._inputs, self._x, np.ones((1, 1)))
        return replace(found, decision=found.decision.with_asking(sample.price))

    def _values(self, later: PoolState | None) -> Floats:
        """The EVSI of asking each source, on this row and on the `later` ones: (sources,)."""
        state, count = self._state, len(self._task.sources)
        taught = gain_on_targets(later, np.random.default_rng(state.seed)) if later else 0.0
        if (items := state.labels.items) is None:
            return np.full(count, self._importance * self._decision.evpi(self._prior)[0] + taught)
        targets = None
        if later:
            targets = (
                later.decision.take(later.targets),
                target_sample(state).forecasts,
                later.weights,
            )
        per_variance = taught / items.model.variances(self._prior)
        stakes = Stakes(self._decision, np.array([self._importance]), per_variance, targets)
        values = source_values(items.alone(self._prior), stakes, np.zeros(count, bool))
        return values.values(np.zeros(1, int))[0]

    def _first_labels(self, later: PoolState | None) -> list[Plan]:
        if later is None or self._remaining < 2:
            return []
        if self._state.labels.count + len(later.pending) >= WARM_UP_LABELS:
            return []
        most = min(WARM_UP_LABELS, self._remaining / 2)
        return first_labels(later, self._best.cost, most, self._state.seed)

    def _after(self, answer: Any) -> Floats:
        """The row's forecast, once the source that was chosen for it has given this answer."""
        labels = self._state.labels
        if labels.items is None or self._source not in labels.sources:
            return self._task.answers.certain([answer])
        return labels.items.model.after(self._prior, labels.sources.index(self._source), answer)

    def _act(self, forecast: Floats) -> tuple[Any, float]:
        rng = np.random.default_rng([self._task.settings.seed, *ascii(self._fields).encode()])
        acted = self._decision.act(forecast, rng.random(1))
        return acted["action"].tolist()[0], self._importance * float(acted["expected_payoff"][0])

    def _earlier(self, stage: QueryState) -> list[Record]:
        """The queries about this row that are at this stage. Stale answers are left out."""
        state, reader, mark = self._state, self._task.reader, self._fields.get("fingerprint")
        if self._row is not None:
            same = [record for row, record in state.located(stage) if row == self._row]
        else:
            same = [
                r for r in state.history.having(stage) if mark and reader.locator.subject(r) == mark
            ]
        return [r for r in same if stage != "answered" or reader.is_fresh(r.answered_at, state.now)]


def _effective_count(state: LabelState) -> int:
    """How many answers there are, less what has faded."""
    labels, half_life = state.labels, state.task.reader.half_life
    if labels.now is None:
        return labels.count
    ages = labels.now - np.array([label.time for label in (*labels.inside, *labels.outside)])
    return round(np.sum(0.25 ** (ages.clip(0) / half_life)))
