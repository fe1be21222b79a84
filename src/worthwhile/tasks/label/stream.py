"""A row that comes by in a stream: to be asked about now, or acted on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.pool.problem import Planner
from worthwhile.acquisition.pool.stream import lasting_rows, taught, with_asking
from worthwhile.arrays import Floats, threads_for
from worthwhile.core.belief import Belief, forecasts
from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import plain, text
from worthwhile.io.tables import as_table
from worthwhile.storage.history import Event, History, Record, State
from worthwhile.tasks.base import Request
from worthwhile.tasks.label.actions import act
from worthwhile.tasks.label.labels import Labels
from worthwhile.tasks.label.outside import beside, later_rows
from worthwhile.tasks.label.parts import MOST_OPENING, Desk


@dataclass(frozen=True)
class Call:
    """`record` is that of the query about the row, which the `events` open if it is new."""

    action: Any
    payoff: float
    value: float
    cost: float
    record: Record | None
    events: list[Event]


class Arrival:
    """The pool, or else the targets, stand for the `remaining` rows."""

    def __init__(self, desk: Desk, row: Any, remaining: float | None) -> None:
        self._desk, pool = desk, desk.pool
        self._after: Callable[[Any], Floats] = lambda label: desk.answers.certain([label])
        uses = desk.settings.decision.uses
        if remaining is None and uses is None:
            raise InputError("A stream needs `remaining`, or `uses` under [decision].")
        self._remaining = float(uses or 0) if remaining is None else remaining
        if isinstance(row, Mapping | pd.Series):
            row = pd.DataFrame([dict(row)])
        self._row = (
            None if isinstance(row, pd.DataFrame) else pool.matcher.by_id(text(row), {}, "offer")
        )
        if self._row is not None:
            row = pool.table.cells.take([self._row])
        elif not isinstance(row, pd.DataFrame):
            raise InputError(f"The pool has no item {quoted(row)}. Give the row's inputs.")
        self._table = table = as_table(row, "the row offered")
        if len(table) != 1:
            raise InputError("Offer one row at a time, with at least one cell filled.")
        if self._row is not None:
            self._x, self._prices = desk.learner.x.take([self._row]), desk.prices[:, self._row]
            self._inputs, self.fields = (
                pool.inputs.take([self._row]),
                desk.book.locator.describe(self._row),
            )
        else:
            self._outside()
        self._decision, self._importance = desk.decision_on(table), float(desk.importance(table)[0])

    def _outside(self) -> None:
        desk, pool, table = self._desk, self._desk.pool, self._table
        self._inputs, column = pool.inputs_of(table), pool.id and table.find(pool.id)
        inputs = {name: plain(cells.iat[0]) for name, cells in self._inputs.items()}
        item = text(table.cells[column].iat[0]) if column else ""
        self._row = pool.matcher.by_id(item, inputs, "The row offered") if item else None
        self.fields = {"inputs": inputs}
        if self._row is not None:
            if changed := pool.matcher.index.differences(inputs, self._row):
                raise InputError(
                    f"The pool's item {quoted(item)} has another {quoted(changed[0])}."
                )
            self.fields = desk.book.locator.describe(self._row)
        elif item:
            self.fields = desk.book.locator.describe_outside(item, inputs)
        self._x = desk.learner.encode(self._inputs)
        self._prices = desk.prices_of(table)[:, 0]

    def action_for(self, answer: Any) -> Any:
        answers = self._desk.answers
        return self._act(self._after(answers.read(answer, "action_for")))[0]

    def judge(self, history: History, request: Request) -> Call:
        """A row with an id that has been offered before keeps its query, and then its answer."""
        desk, labels = self._desk, self._desk.book.read(history, request.now)
        belief, earlier = desk.learner.belief(labels), self._earlier(history, request.now)
        label = labels.of_row.get(-1 if self._row is None else self._row)
        if label is not None:
            return Call(*self._act(desk.answers.certain([label])), 0.0, 0.0, None, [])
        with threads_for(len(labels.inside) + len(labels.outside)):
            forecast = forecasts(belief, self._x)
            after = partial(desk.after_answer, history, forecast)
            if answered := [record for record in earlier if record.state == "answered"]:
                last = answered[-1]
                told = after(last.opening.source, desk.answers.stored(last))
                return Call(*self._act(told), 0.0, 0.0, None, [])
            if waiting := [record for record in earlier if record.state == "pending"]:
                asked = waiting[0].opening
                self._after = partial(after, asked.source)
                value = (asked.forecast or {})["value"]
                return Call(*self._act(forecast), value, asked.cost, waiting[0], [])
            later, starts = self._later(belief, labels, history)
        values = desk.worth_of_answers(history, forecast, self._decision, self._importance, later)
        shut = {r.opening.source for r in earlier if r.state == "failed"}
        usable = [n not in shut and request.source in (None, n) for n in desk.sources]
        fits = np.array(usable) & (self._prices <= request.room)
        source = int(
            np.where(fits if fits.any() else usable, values - self._prices, -np.inf).argmax()
        )
        cost, opening = float(self._prices[source]), desk.opening(belief, labels, history)
        value, self._after = float(values[source]), partial(after, desk.sources[source])
        value *= getattr(belief, "has_scale", True)
        can_ask = usable[source] and cost <= request.room and desk.slots(history)
        if not (can_ask and (opening or value > cost or starts(cost))):
            return Call(*self._act(forecast), value, cost, None, [])
        about = {"forecast": desk.answers.note(forecast[0]), **self.fields}
        event = request.query(history, 0, desk.sources[source], cost, value, **about)
        return Call(*self._act(forecast), value, cost, Record(event, "pending"), [event])

    def _act(self, forecast: Floats) -> tuple[Any, float]:
        seed = [self._desk.settings.seed, *ascii(self.fields).encode()]
        actions, payoffs, _ = act(self._decision, forecast, np.random.default_rng(seed).random(1))
        return actions.tolist()[0], self._importance * float(payoffs[0])

    def _earlier(self, history: History, now: float) -> list[Record]:
        desk, mark = self._desk, self.fields.get("fingerprint")
        if self._row is not None:
            states: list[State] = ["pending", "failed", "answered"]
            same = [
                r for own in states for row, r in desk.located(history, own) if row == self._row
            ]
        else:
            same = [
                r for r in history.records.values() if mark and desk.book.locator.subject(r) == mark
            ]
        return [r for r in same if r.state != "answered" or desk.book.is_fresh(r.answered_at, now)]

    def _later(
        self, belief: Belief, labels: Labels, history: History
    ) -> tuple[float, Callable[[float], bool]]:
        """The gain on later rows, and whether at some price it is one of a first few labels that
        pay together, though none does alone.
        """
        desk = self._desk
        if not (self._remaining and desk.end_use.weights.any()):
            return 0.0, lambda price: False
        if desk.stream is None or desk.stream[0] is not belief:
            desk.stream = belief, later_rows(desk, belief)
        rows, weights, price, rate = desk.stream[1]
        situation = beside(
            desk, belief, rows, weights * (rows != self._row), self._inputs, self._x, history
        )
        situation, count = (
            replace(situation, decision=with_asking(situation.decision, price)),
            len(rows),
        )
        gain = taught(situation, np.random.default_rng([desk.settings.seed, history.length]))[0]
        served = lasting_rows(self._remaining, _standing(desk, labels), rate)

        def starts(price: float) -> bool:
            if labels.count + len(situation.pending) >= MOST_OPENING or self._remaining < 2:
                return False
            many = replace(
                situation,
                candidates=situation.targets,
                costs=np.full(count, price),
                weights=situation.weights * served,
                slots=min(MOST_OPENING, self._remaining / 2),
            )
            return Planner(many, "random", (desk.settings.seed, history.length)).outlook.pays

        return float(gain) * served, starts


def _standing(desk: Desk, labels: Labels) -> int:
    """How many answers there are, less what has faded."""
    if labels.now is None:
        return labels.count
    ages = labels.now - np.array([lesson.time for lesson in (*labels.inside, *labels.outside)])
    return round(np.sum(0.25 ** (ages.clip(0) / desk.book.half_life)))
