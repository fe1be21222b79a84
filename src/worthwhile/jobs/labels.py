"""Which rows have which labels: from the ledger, the `known` column and added tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from worthwhile.errors import InputError, WorthwhileError, listed, quoted, suggestion
from worthwhile.inputs.cells import key, plain, text
from worthwhile.inputs.columns import MISSING
from worthwhile.inputs.sheets import restored
from worthwhile.inputs.tables import Table, as_table
from worthwhile.jobs.history import Event, History, Record
from worthwhile.jobs.locator import Locator
from worthwhile.jobs.pool import Pool, read_costs


@dataclass(frozen=True)
class Labels:
    """Answers as positions in the outcomes.

    `of_row` is in the order of learning. `asked` holds the record of each row that the study chose
    and had answered, `outside` the added rows that are not in the pool, and `overruled` the queries
    whose answer the `known` column contradicts.
    """

    of_row: dict[int, int]
    asked: dict[int, Record]
    outside: list[tuple[dict[str, Any], int]]
    overruled: list[str]
    count: int


class LabelBook:
    """Reads labels for `pool`, each of which must be one of `outcomes`."""

    def __init__(self, pool: Pool, outcomes: tuple[str, ...]) -> None:
        self.locator, self._pool, self._outcomes = Locator(pool), pool, outcomes
        self._positions = {key(outcome): n for n, outcome in enumerate(outcomes)}
        self._known = self.column(pool.table, pool.known) if pool.known else {}

    def position(self, typed: Any, place: str) -> int:
        """Which outcome an answer names, in any letter case or spacing."""
        found = self._positions.get(key(typed), self._positions.get(key(restored(text(typed)))))
        if found is None:
            raise InputError(
                f"{place}: {quoted(text(typed))} is not an outcome in the payoff table. "
                f"{suggestion(text(typed), self._outcomes)}"
            )
        return found

    def column(self, table: Table, name: str) -> dict[int, int]:
        """The answer of each row whose cell in the column `name` is not blank."""
        return {
            row: self._positions[k]
            if k in self._positions
            else self.position(cell, table.place(row, name))
            for row, cell in enumerate(table.cells[name].tolist())
            if (k := key(cell)) in self._positions or k not in MISSING
        }

    def read(self, history: History) -> Labels:
        """Where a row has two answers the later stands, and the `known` column outranks both."""
        answered = history.having("answered")
        inside = [record for record in answered if record.opening.item is not None]
        of_row, asked, overruled = dict(self._known), {}, []
        located = list(zip(self.locator.rows(inside), inside, strict=True))
        for row, record in sorted(located, key=lambda pair: pair[1].answered_at):
            answer = self._stored(record)
            if row not in self._known:
                of_row[row] = answer
            elif answer != self._known[row]:
                overruled.append(record.id)
            if record.opening.kind == "asked":
                asked[row] = record
        outside = [
            (record.opening.inputs or {}, self._stored(record))
            for record in answered
            if record.opening.item is None
        ]
        count = len(answered) + len(self._known.keys() - {row for row, _ in located})
        return Labels(of_row, asked, outside, overruled, count)

    def additions(
        self, history: History, frame: Any, cost: float | None, now: float
    ) -> list[Event]:
        """An "added" event for each answered row of `frame`. See `Study.add`."""
        pool, table = self._pool, as_table(frame, "the added table")
        answers = self.column(table, self._answer_column(table))
        live = [r for r in history.having("answered", "pending") if r.opening.item is not None]
        standing = dict(zip(self.locator.rows(live), live, strict=True))
        subjects = _Subjects(pool, self.locator, table, frame)
        priced = None if pool.table.find("cost") or cost is not None else table.find("cost")
        costs = read_costs(table, priced, pool.conventions) if priced else [cost] * len(table)
        events: list[Event] = []
        number = history.next_query
        for position, answer in answers.items():
            row, fields = subjects.identify(position)
            name, place = self._outcomes[answer], table.place(position)
            event = Event("added", number, now, cost=costs[position] or 0.0, answer=name, **fields)
            earlier = None if row is None else standing.get(row)
            if earlier and earlier.state == "pending":
                raise WorthwhileError(f"{place}: this row is pending as {earlier.id}. Use `tell`.")
            if earlier and self._stored(earlier) != answer:
                raise WorthwhileError(
                    f"{place}: this row already has the answer {quoted(earlier.answer)}, as "
                    f"{earlier.id}. To change it, `undo` that first."
                )
            if row is not None and self._known.get(row, answer) != answer:
                raise WorthwhileError(
                    f"{place}: the pool's column {quoted(pool.known)} has another answer for this "
                    "row. Correct it there."
                )
            events.append(earlier.opening if earlier else event)
            number += not earlier
            if row is not None and not earlier:
                standing[row] = Record(event, "answered", name)
        return events

    def _stored(self, record: Record) -> int:
        found = self._positions.get(key(record.answer))
        if found is None:
            raise WorthwhileError(
                f"Query {record.id} was answered {quoted(record.answer)}, which is no longer an "
                "outcome in the payoff table. Put the outcome back, or `undo` that answer."
            )
        return found

    def _answer_column(self, table: Table) -> str:
        pool = self._pool
        spare = [
            name
            for name in table.cells
            if not pool.table.find(name) and key(name) not in ("item", "cost")
        ]
        named = next((name for name in spare if key(name) in ("answer", "y")), None)
        found = named or (pool.known and table.find(pool.known)) or (len(spare) == 1 and spare[0])
        if not found:
            raise InputError(
                f"{table.name}: name the column that holds the answers 'answer'. It has "
                f"{listed(table.cells)}."
            )
        return found


class _Subjects:
    """Which pool row, if any, each row of an added table is."""

    def __init__(self, pool: Pool, locator: Locator, table: Table, frame: Any) -> None:
        self._pool, self._locator, self._table = pool, locator, table
        item = None if pool.table.find("item") else table.find("item")
        self._ids = (pool.id and table.find(pool.id)) or item
        self._index = frame.index if isinstance(frame, pd.DataFrame) else None
        self._used: set[int] = set()

    def identify(self, position: int) -> tuple[int | None, dict[str, Any]]:
        """The pool row, and the fields of an event that describe it."""
        pool, table = self._pool, self._table
        row = pool.row_of(table.cells[self._ids].iat[position]) if self._ids else None
        if row is None and self._ids and table.cells.shape[1] < len(pool.kinds) + 2:
            item = quoted(text(table.cells[self._ids].iat[position]))
            raise InputError(
                f"{table.place(position)}: the pool has no row {item}. For a row outside the pool, "
                "give all of its inputs."
            )
        if row is not None:
            return row, self._locator.describe(row)
        inputs = {name: plain(cell) for name, cell in self._inputs[position].items()}
        twins = (
            [] if self._ids else [r for r in self._locator.matching(inputs) if r not in self._used]
        )
        if not twins:
            return None, {"inputs": inputs}
        # A slice of the pool's own frame still carries its positions.
        label = None if self._index is None else self._index[position]
        row = next((twin for twin in twins if twin == label), twins[0])
        self._used.add(row)
        return row, self._locator.describe(row)

    @cached_property
    def _inputs(self) -> list[dict[str, Any]]:
        return self._pool.inputs_of(self._table).to_dict("records")
