"""Which row each line of an added table is about."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from worthwhile.errors import InputError, listed, quoted, warn
from worthwhile.io.cells import key, plain, text
from worthwhile.io.columns import spread_vectors
from worthwhile.io.tables import Table
from worthwhile.storage.history import History, Record
from worthwhile.tasks.confidences import HEADING, LONG_HEADING
from worthwhile.tasks.label.locator import Locator
from worthwhile.tasks.matching import Matcher, RowIndex
from worthwhile.tasks.matching.exports import check_numbered_export, is_export
from worthwhile.tasks.pool import Pool


def as_added(table: Table, history: History, pool: Pool) -> tuple[Table, dict[int, Record]]:
    """The table to add, and the records that its rows are, if it is this study's own export.

    Any study's exported answers lose the columns that speak of that study's queries.
    """
    if not is_export(table):
        return table, {}
    ids, _, _, _, _, times, seconds, *rest = table.cells
    moments = pd.to_datetime(
        table.cells[times].map(text), errors="coerce", utc=True, format="ISO8601"
    )
    answered, own = {record.id: record for record in history.having("answered")}, {}
    for row, (id_, moment) in enumerate(zip(table.cells[ids], moments, strict=True)):
        record = answered.get(text(id_))
        if record and pd.notna(moment) and abs(moment.timestamp() - record.answered_at) < 1.5:
            own[row] = record
    renamed = _confidence_headings(rest, pool)
    if len(own) < len(table) and not pool.id:
        check_numbered_export(table, has_confidences=bool(renamed))
    cells = table.cells.drop(columns=[ids, seconds]).rename(columns=renamed)
    return replace(table, cells=cells), own


def _confidence_headings(rest: list[str], pool: Pool) -> dict[str, str]:
    """New names for an export's last columns, which keep the sources' confidence apart from any
    column `confidence` of the pool. There are none if the export has no such confidences.
    """
    if not rest or key(rest[0]) != HEADING:
        return {}
    if (moved := f"{rest[0]} (input)") in rest:
        return {rest[0]: LONG_HEADING, moved: rest[0]}
    is_input = HEADING in map(key, pool.kinds) and len(rest) == len(pool.kinds)
    return {} if is_input else {rest[0]: LONG_HEADING}


class Subjects:
    """Says what each row of an added table is, when asked about them in order.

    `outside` are the study's records about rows that are not in the pool.
    """

    def __init__(
        self, pool: Pool, locator: Locator, table: Table, frame: Any, outside: Sequence[Record]
    ) -> None:
        self._pool, self._locator, self._table = pool, locator, table
        item = None if pool.table.find("item") else table.find("item")
        column = (pool.id and table.find(pool.id)) or item
        self._ids = [*map(text, table.cells[column])] if column else [""] * len(table)
        self._index = frame.index if isinstance(frame, pd.DataFrame) else None
        pool.check_pictures(table)
        given = spread_vectors(table)
        self._missing = [name for name in pool.kinds if not given.find(name)]
        inputs = pool.inputs_of(table, [name for name in pool.kinds if given.find(name)])
        rows = inputs.to_dict("records") or [{}] * len(table)
        self._inputs = [{name: plain(cell) for name, cell in own.items()} for own in rows]
        unnamed = [
            n for n, own in enumerate(self._ids) if not own and pool.kinds and not self._missing
        ]
        twins = pool.matcher.with_exact_cells([self._inputs[n] for n in unnamed])
        self._twins = dict(zip(unnamed, twins, strict=True))
        self._left = {*map(locator.subject, outside)}
        self._recorded = {id_: locator.inputs(r) for r in outside if (id_ := locator.id_of(r))}
        self._outside = Matcher(RowIndex.of_cells("the ledger", self._recorded, [*pool.kinds]))
        self._used: set[int] = set()
        self._newcomers: list[dict[str, Any]] = []
        self._chain = hashlib.sha256()

    def warn_of_copies(self) -> None:
        """Warn if the rows with new ids so far are all copies of rows in the pool."""
        if self._pool.matcher.are_copies(self._newcomers):
            warn(
                f"{self._table.name}: {len(self._newcomers):,} rows have ids that the pool "
                "lacks, and the cells of rows that it has. They were added as other rows. If they "
                "are the same, `undo` them and add them under the pool's ids."
            )

    def identify(self, position: int) -> tuple[Any, dict[str, Any]]:
        """The pool row, or a name for a row outside it, and an event's fields about it."""
        pool, place = self._pool, self._table.place(position)
        inputs, item = self._inputs[position], self._ids[position]
        row = pool.matcher.by_id(item, inputs, place) if item else self._only_twin(position)
        if row is not None:
            if changed := pool.matcher.index.differences(inputs, row):
                raise InputError(
                    f"{place}: the pool's item {quoted(item)} has another {quoted(changed[0])}. "
                    "If this is a different row, give it a new id or none."
                )
            return row, self._locator.describe(row)
        if item and pool.id and (row := self._outside.by_id(item, inputs, place)) is not None:
            item = self._outside.index.items[row]
            if self._missing:  # the ledger has them
                recorded = {name: self._recorded[item].get(name) for name in pool.kinds}
                fields = self._locator.describe_outside(item, recorded | inputs)
                return fields["fingerprint"], fields
        elif not item and (left := self._locator.subject_of_cells(inputs)) in self._left:
            return left, {"inputs": inputs, "fingerprint": left}
        if item and not pool.kinds:
            raise InputError(f"{place}: the pool has no row {quoted(item)}.")
        if self._missing:
            start = f"the pool has no row {quoted(item)}" if item else "this row has no id"
            raise InputError(f"{place}: {start}, and it lacks the inputs {listed(self._missing)}.")
        # A row with no id is a repeat only if the rows above it are too: two cases can look alike.
        self._chain.update(ascii(inputs).encode())
        if item and pool.id:
            self._newcomers.append(inputs)
            fields = self._locator.describe_outside(item, inputs)
            return fields["fingerprint"], fields
        digest = self._chain.hexdigest()[:16]
        return digest, {"inputs": inputs, "fingerprint": digest}

    def _only_twin(self, position: int) -> int | None:
        """The one pool row with these inputs. A slice of the pool's frame says which of several."""
        twins = self._twins.get(position, [])
        if len(twins) > 1:
            twins = [t for t in twins if self._index is not None and t == self._index[position]]
        if not twins or twins[0] in self._used:
            return None
        self._used.add(twins[0])
        return twins[0]
