"""Find the rows that a label study's ledger speaks of, in a pool that may have changed since."""

from collections.abc import Collection, Mapping
from typing import Any

from worthwhile.errors import listed
from worthwhile.io.cells import text
from worthwhile.io.spellings import spelling
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.matching import Reference
from worthwhile.tasks.pool import Pool

_OUTSIDE = "id "  # starts the fingerprint of a row outside the pool that has an id
MOST_STALE = 10_000  # rows remembered for queries that were proposed and never opened


class Locator:
    """Turns records into references for the pool's matcher, and remembers the rows found."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._matcher = pool, pool.matcher
        self._found: dict[tuple[Any, ...], int | None] = {}

    def describe(self, row: int) -> dict[str, Any]:
        """The fields of an event by which `row` can be found again."""
        pool = self._pool
        inputs = {**({pool.id: pool.items[row]} if pool.id else {}), **pool.x(row)}
        fingerprint = self._matcher.index.fingerprint(row)
        return {"item": pool.items[row], "inputs": inputs, "fingerprint": fingerprint}

    def describe_outside(self, item: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The same for a row with this id that is not in the pool."""
        return {"inputs": {self._pool.id: item, **inputs}, "fingerprint": _OUTSIDE + item}

    def rows(self, history: History, records: Collection[Record]) -> list[int | None]:
        """Each record's row in today's pool, or None if it is about a row outside it.

        The history's other records are matched with them, since they show how the pool has changed.
        """
        if any(_mark(record.opening) not in self._found for record in records):
            if len(self._found) > 2 * len(history.records) + MOST_STALE:
                self._found = {}
            every = (*history.having("answered", "pending"), *records)
            new = {mark: own for own in every if (mark := _mark(own.opening)) not in self._found}
            references = {mark: ref for mark, own in new.items() if (ref := self._reference(own))}
            taken = (row for row in self._found.values() if row is not None)
            rows = self._matcher.rows([*references.values()], taken)
            self._found |= dict.fromkeys(new) | dict(zip(references, rows, strict=True))
        return [self._found[_mark(record.opening)] for record in records]

    def split(
        self, history: History, records: Collection[Record]
    ) -> tuple[list[tuple[int, Record]], list[Record]]:
        """The records about the pool, each with its row, and the others."""
        pairs = [*zip(self.rows(history, records), records, strict=True)]
        inside = [(row, record) for row, record in pairs if row is not None]
        return inside, [record for row, record in pairs if row is None]

    def inputs(self, record: Record) -> dict[str, Any]:
        """The record's cells, under the names that the pool's columns have today."""
        return self._matcher.current(record.opening.inputs or {})

    def warnings(self, history: History) -> list[str]:
        """Signs that answers outside the pool have come loose from rows or columns that it has."""
        inside, outside = self.split(history, history.having("answered"))
        found, matcher = [], self._matcher
        if gone := self._unplaced(outside):
            found.append(
                "Answers about rows outside the pool were given with the column "
                f"{listed(gone, 3)}, which the pool lacks now. If it was renamed, rename it back: "
                "until then those cells count as blank."
            )
        left = [self.inputs(own) for own in outside if own.opening.item is not None]
        cells = [{n: cell for n, cell in own.items() if n != self._pool.id} for own in left]
        if len(cells) > 2 and not inside:
            edited = [] if self._pool.id else matcher.edited_columns(cells)
            if edited or (self._pool.id and matcher.are_copies(cells)):
                found.append(
                    f"All {len(cells):,} answered rows count as having left the pool, yet it has "
                    f"rows that differ from them only in {listed(edited or [self._pool.id], 3)}. "
                    "If those are the same rows, restore that column, or they may be bought again."
                )
        return found

    def _unplaced(self, records: Collection[Record]) -> list[str]:
        """The records' columns that are gone from the pool, if it has others in their place."""
        layouts = {(*(own.opening.inputs or {}),)[self.id_of(own) is not None :] for own in records}
        name_of, inputs = self._matcher.name_of, {*self._pool.kinds}
        changed = (names for names in layouts if inputs - {*map(name_of, names)})
        return sorted({name for names in changed for name in names if not name_of(name)})

    def id_of(self, record: Record) -> str | None:
        """The id that the record's row had, if it had one."""
        event = record.opening
        if event.item is None:
            mark = event.fingerprint or ""
            return mark.removeprefix(_OUTSIDE) if mark.startswith(_OUTSIDE) else None
        return event.item if next(iter((event.inputs or {}).values()), None) == event.item else None

    def subject(self, record: Record) -> str:
        """A name for a row outside the pool, the same in all the records that are about it."""
        if (item := self.id_of(record)) is not None:
            return _OUTSIDE + item
        if record.opening.item is None:
            return record.opening.fingerprint or record.id
        return self.subject_of_cells(self.inputs(record))

    def subject_of_cells(self, inputs: Mapping[str, Any]) -> str:
        """The `subject` of a row with no id that has left the pool."""
        return ascii([spelling(inputs.get(name)) for name in self._pool.kinds])

    def _reference(self, record: Record) -> Reference | None:
        """None for a row from outside with no id, which the pool cannot have gained."""
        pool, event, item = self._pool, record.opening, self.id_of(record)
        cells = dict(event.inputs or {})
        may_leave = pool.is_rolling or event.item is None or record.state == "failed"
        if pool.id:
            column = next((name for name in cells if self._matcher.name_of(name) == pool.id), None)
            first = next(iter(cells), "")
            if column is None and item is not None and not self._matcher.name_of(first):
                column = first  # the id column has a new name
            if column is not None and (item is not None or event.item is not None):
                written = text(cells.pop(column))
                return Reference(record.id, cells, written, is_id=True, may_leave=may_leave)
        if event.item is None:
            return None
        row = int(event.item) - 1 if event.item.isdecimal() and int(event.item) else None
        return Reference(record.id, cells, event.item, False, row, event.fingerprint, may_leave)


def _mark(event: Event) -> tuple[Any, ...]:
    """A query that was only proposed has a number that another may get, so that is not enough."""
    return event.query, event.time, event.item
