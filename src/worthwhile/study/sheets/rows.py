"""Which query each row of a sheet is about, and whether the rest of the row bears that out."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from worthwhile.errors import InputError, WorthwhileError, listed, quoted
from worthwhile.io.cells import key, text
from worthwhile.io.spaces import Space
from worthwhile.io.spellings import is_same_cell, is_same_id
from worthwhile.io.tables import Table
from worthwhile.storage.history import History, Record
from worthwhile.study.showing import shown
from worthwhile.tasks.base import Entry, Task
from worthwhile.tasks.confidences import confidence_column
from worthwhile.tasks.matching import Matcher, RowIndex

_ID_NAMES = ("id", "query", "query_id", "query id")
_OWN_NAMES = (*_ID_NAMES, "item", "source", "answer", "cost")
_REMARK = re.compile(r"note|comment|remark|reason|by$|who|name|label|annotat|date|time|sec|confid")
FAR = 0.2  # of an input's range. Two settings drawn at random are a third of it apart.
_CAUSES = "The sheet may be another study's, or some columns were sorted without the others."


def heading(name: str) -> str:
    """An input's column on a sheet, which must not be taken for one of the sheet's own."""
    return f"{name} (input)" if key(name) in _OWN_NAMES else name


def well_column(task: Task) -> str:
    """The column of well names, which gives way to an input or an outcome called `well`."""
    names = [*(task.space.readable if task.space else ()), *task.answer_columns]
    return "well (plate)" if "well" in map(key, names) else "well"


class SheetRows:
    """`records` has the query of each row whose id is one, and `inputs` each input's column.

    A row may show its query's item and inputs as they were when it was asked, or as they are today.
    An ignored column that labellers are shown is checked as the inputs are.
    """

    def __init__(self, table: Table, history: History, task: Task) -> None:
        self._table, self._history, self._task = table, history, task
        ids = next(filter(None, map(table.find, _ID_NAMES)), None)
        self._ids, self._items = ids or table.column("id", "the query ids"), table.find("item")
        self.costs = None if "cost" in map(key, task.answer_columns) else table.find("cost")
        self.records: dict[int, Record] = {}
        for row, cell in enumerate(table.cells[self._ids]):
            with contextlib.suppress(WorthwhileError):
                self.records[row] = history.find(text(cell))
        asked = {r.id: (r.opening.item, r.opening.inputs or {}) for r in self.records.values()}
        self._versions = [asked]
        with contextlib.suppress(
            WorthwhileError
        ):  # a pool that is refused must not keep answers out
            today = task.subjects(history, [history.find(id_) for id_ in asked])
            today = [(item, x | shown(task, item, x)) for item, x in today]
            self._versions.append(dict(zip(asked, today, strict=True)))
        names = {n: None for own in self._versions for _, cells in own.values() for n in cells}
        found = {name: table.find(heading(name)) for name in names}
        self.inputs = {n: own for n, own in found.items() if own and (own == n or own not in names)}
        self.confidences = confidence_column(table, names) if task.noun == "label" else None
        known = {*map(key, (*_OWN_NAMES, *task.answer_columns, *self.inputs.values()))}
        if any(record.batch for record in self.records.values()):
            known.add(well_column(task))
        self._others = [n for n in table.cells if key(n) not in known and n != self.confidences]
        for name in (self._ids, *task.answer_columns):
            alike = [
                n
                for n in table.cells
                if key(n) == key(name) and n not in (*task.answer_columns, *self.inputs.values())
            ]
            if len(alike) > (name not in task.answer_columns or name not in table.cells):
                raise InputError(
                    f"{table.name}: several columns could be {quoted(name)}. Keep one."
                )

    def check(self, entries: Mapping[int, Entry]) -> None:
        """Refuse the sheet unless each of these rows is about the query that its id names."""
        for row in entries:
            if not text(self._table.cells[self._ids].iat[row]):
                raise InputError(f"{self._table.place(row)}: there is an answer, but no query id.")
            if row not in self.records:
                try:
                    self._history.find(text(self._table.cells[self._ids].iat[row]))
                except WorthwhileError as error:
                    raise InputError(f"{self._table.place(row)}: {error}") from None
        if not entries:
            return
        for row in entries:
            self._check_item(row)
        self._check_columns()
        suspects = [self._first_misplaced([*entries], own) for own in self._versions]
        if None not in suspects and (row := suspects[0] or 0) in entries:
            mend = "If only a spreadsheet changed the inputs, delete their columns."
            raise InputError(
                f"{self._table.place(row)}: these are not the inputs of {self.records[row].id}. "
                f"{_CAUSES} {_BY_HAND if self._task.space else mend}"
            )
        if self._task.space and self._are_far(self._task.space, entries):
            raise InputError(
                f"{self._table.name}: every row's inputs are far from those that were asked for. "
                f"{_CAUSES} {_BY_HAND}"
            )

    def misplaced_answers(self, blank: Sequence[int]) -> list[str]:
        """A warning if rows with no answer have something written in a column that is not read."""
        cells = self._table.cells
        used = [name for name in self._others if any(map(text, cells[name].iloc[[*blank]]))]
        if not used:
            return []
        return [
            f"{self._table.name}: rows with no answer have text in {listed(used, 3)}, which is not "
            f"read. If those are answers, move them to {listed(self._task.answer_columns)}."
        ]

    def additions(self, blank: Sequence[int]) -> list[str]:
        """What has been written in other columns, or over the cells of the `blank` rows."""
        cells, source = self._table.cells, self._table.find("source")
        found = [f"the column {quoted(n)}" for n in self._others if any(map(text, cells[n]))]
        if self.confidences and self._has_untold_confidences(self.confidences):
            found.append(f"the column {quoted(self.confidences)}")
        for row in blank:
            record, written = self.records.get(row), self._written(row)
            versions = [own[record.id][1] for own in self._versions] if record else []
            is_as_asked = record and any(
                all(is_same_cell(cell, own.get(name, cell)) for name, cell in written.items())
                for own in versions
            )
            if record and source:
                is_as_asked = is_as_asked and is_same_cell(
                    cells[source].iat[row], record.opening.source
                )
            if not is_as_asked:
                return [*found, f"changes on {self._table.unit} {self._table.lines[row]}"]
        return found

    def _has_untold_confidences(self, column: str) -> bool:
        return any(
            text(cell) and (row not in self.records or self.records[row].confidence is None)
            for row, cell in enumerate(self._table.cells[column])
        )

    def _check_item(self, row: int) -> None:
        record = self.records[row]
        written = text(self._table.cells[self._items].iat[row]) if self._items else ""
        items = (own[record.id][0] or "" for own in self._versions)
        if written and not any(is_same_id(written, item) for item in items):
            raise InputError(
                f"{self._table.place(row)}: {record.id} is about the item "
                f"{quoted(record.opening.item)}, not {quoted(written)}. {_CAUSES} If a spreadsheet "
                "only rewrote the ids, delete the `item` column."
            )

    def _check_columns(self) -> None:
        """Refuse a sheet that has what look like other inputs in place of the study's.

        One that has lost its `source` column was cut down by hand, and may have gained remarks.
        """
        table, is_as_written = self._table, bool(self._table.find("source"))
        filled = (name for name in self._others if all(map(text, table.cells[name])))
        foreign = [name for name in filled if is_as_written or not _REMARK.search(key(name))]
        asked = (name for _, cells in self._versions[-1].values() for name in cells)
        lacking = [name for name in asked if name not in self.inputs]
        has_own_cells = bool(self.inputs) and not self._task.space  # which are checked one by one
        if foreign and lacking and not (has_own_cells or (self._items and not is_as_written)):
            raise InputError(
                f"{table.name}: it has the column {listed(foreign, 3)} and lacks this study's "
                f"{listed(dict.fromkeys(lacking), 3)}, so it may be another study's sheet. If "
                "it is this one's, delete that column or give it back its name."
            )

    def _first_misplaced(self, rows: list[int], asked: Mapping[str, Any]) -> int | None:
        """The first row whose inputs are not its query's, by the rule for a pool's ids.

        With no item to vouch for it, one row is enough. An experiment may be run at other inputs,
        so only an exchange between rows counts against it.
        """
        queries = {id_: cells for id_, (_, cells) in asked.items()}
        names = [name for name in self.inputs if any(name in own for own in queries.values())]
        matcher = Matcher(RowIndex.of_cells("the sheet", queries, names))
        cells = [
            {
                n: c
                for n, c in self._written(row).items()
                if n in queries[self.records[row].id] and text(c)
            }
            for row in rows
        ]
        places = [matcher.index.row_of(self.records[row].id) or 0 for row in rows]
        if self._items and not self._task.space:
            first = matcher.first_misplaced(cells, places)
            return None if first is None else rows[first]
        moved, replaced = matcher.exchanged(cells, places)
        suspects = moved[1:] if self._task.space else [*moved, *replaced]
        return rows[suspects[0]] if suspects else None

    def _are_far(self, space: Space, entries: Mapping[int, Entry]) -> bool:
        """Whether several experiments all differ from those asked, as another study's would."""
        records = [self.records[row] for row in entries]
        asked, places = [own.opening.inputs or {} for own in records], [own.id for own in records]
        run = [
            {**own, **(entry.at or {})} for own, entry in zip(asked, entries.values(), strict=True)
        ]
        gaps = np.abs(
            space.unit(space.settings(run, places)) - space.unit(space.settings(asked, places))
        )
        gaps = np.minimum(gaps[:, : len(space.axes)], 1)
        is_general = gaps.any(axis=1).all() and gaps.any(axis=0).mean() > 0.5
        return bool(len(entries) > 1 and is_general and gaps.mean() > FAR)

    def _written(self, row: int) -> dict[str, Any]:
        return {name: self._table.cells[own].iat[row] for name, own in self.inputs.items()}


_BY_HAND = "If the experiments were really run so, tell them one by one, with --at."
