"""Which rows have which labels: from the ledger and the `known` column."""

from dataclasses import dataclass
from typing import Any

from worthwhile.errors import InputError, WorthwhileError, quoted, suggestion
from worthwhile.inputs.cells import key, text
from worthwhile.inputs.columns import MISSING
from worthwhile.inputs.sheets import restored
from worthwhile.inputs.tables import Table
from worthwhile.jobs.history import History, Record
from worthwhile.jobs.locator import Locator
from worthwhile.jobs.pool import Pool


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
        self.locator, self._pool, self.outcomes = Locator(pool), pool, outcomes
        self._positions = {key(outcome): n for n, outcome in enumerate(outcomes)}
        self.known = self.column(pool.table, pool.known) if pool.known else {}

    def position(self, typed: Any, place: str) -> int:
        """Which outcome an answer names, in any letter case or spacing."""
        found = self._positions.get(key(typed), self._positions.get(key(restored(text(typed)))))
        if found is None:
            raise InputError(
                f"{place}: {quoted(text(typed))} is not an outcome in the payoff table. "
                f"{suggestion(text(typed), self.outcomes)}"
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
        inside = [record for record in answered if self.locator.is_in_pool(record)]
        of_row, asked, overruled = dict(self.known), {}, []
        located = list(zip(self.locator.rows(inside), inside, strict=True))
        for row, record in sorted(located, key=lambda pair: pair[1].answered_at):
            answer = self.stored(record)
            if row not in self.known:
                of_row[row] = answer
            elif answer != self.known[row]:
                overruled.append(record.id)
            if record.opening.kind == "asked":
                asked[row] = record
        outside = [
            (record.opening.inputs or {}, self.stored(record))
            for record in answered
            if not self.locator.is_in_pool(record)
        ]
        count = len(answered) + len(self.known.keys() - {row for row, _ in located})
        return Labels(of_row, asked, outside, overruled, count)

    def stored(self, record: Record) -> int:
        """Which outcome a record's answer is."""
        found = self._positions.get(key(record.answer))
        if found is None:
            raise WorthwhileError(
                f"Query {record.id} was answered {quoted(record.answer)}, which is no longer an "
                "outcome in the payoff table. Put the outcome back, or `undo` that answer."
            )
        return found
