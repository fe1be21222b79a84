"""Find the rows that the ledger speaks of, in a pool file that may have changed since."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from worthwhile.errors import WorthwhileError, quoted
from worthwhile.inputs.cells import key
from worthwhile.inputs.columns import MISSING
from worthwhile.jobs.history import Event, Record
from worthwhile.jobs.pool import Pool


class Locator:
    """A row is known by its id where the pool has an id column, and otherwise by its cells."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._found: dict[int, int] = {}
        self._indexes: dict[tuple[str, ...], dict[tuple[str, ...], list[int]]] = {}

    def describe(self, row: int) -> dict[str, Any]:
        """The fields of an event by which `row` can be found again."""
        pool = self._pool
        inputs = {**({pool.id: pool.items[row]} if pool.id else {}), **pool.x(row)}
        return {"item": pool.items[row], "inputs": inputs, "fingerprint": self._fingerprint(row)}

    def is_in_pool(self, record: Record) -> bool:
        """False for a row added from outside, unless the pool has since gained its id."""
        item = (record.opening.inputs or {}).get(self._pool.id or "")
        return record.opening.item is not None or self._pool.row_of(item) is not None

    def differences(self, inputs: Mapping[str, Any], row: int) -> list[str]:
        """The columns in which `row` does not have these inputs."""
        x = self._pool.x(row)
        return [n for n in inputs if n in x and _spelling(inputs[n]) != _spelling(x[n])]

    def rows(self, records: Collection[Record]) -> list[int]:
        """Each record's row in today's pool. One that is gone is refused, with the reason."""
        new = [record.opening for record in records if record.opening.query not in self._found]
        by_id = [event for event in new if self._pool.id in (event.inputs or {})]
        found = self._by_id(by_id)
        found |= self._by_cells([event for event in new if event.query not in found])
        self._found |= found
        return [self._found[record.opening.query] for record in records]

    def matching(self, inputs: Mapping[str, Any]) -> list[int]:
        """The rows that have these inputs, as far as the pool still has their columns."""
        shared = tuple(name for name in inputs if name in self._pool.kinds)
        if shared not in self._indexes:
            index = self._indexes[shared] = defaultdict(list)
            for row in range(len(self._pool) if shared else 0):
                index[_comparable(self._pool.x(row), shared)].append(row)
        return self._indexes[shared].get(_comparable(inputs, shared), [])

    def _by_id(self, events: list[Event]) -> dict[int, int]:
        pool, found = self._pool, {}
        moved: list[Event] = []
        replaced: list[Event] = []
        for event in events:
            item = (event.inputs or {})[pool.id or ""]
            row = pool.row_of(item)
            if row is None:
                raise WorthwhileError(
                    f"{pool.table.name}: the id {quoted(item)}, which q{event.query} is about, "
                    "is no longer in the pool. Put the row back with its id exactly as it was "
                    "(a spreadsheet drops leading zeros)."
                )
            found[event.query] = row
            changed = len(self.differences(event.inputs or {}, row))
            moved += [event] if changed and self.matching(event.inputs or {}) else []
            replaced += [event] if changed and changed >= len(pool.kinds) / 3 else []
        # A corrected cell can make one row look like another, and one row can be measured again.
        suspects = moved if len(moved) > 1 else [event for event in moved if event in replaced]
        if suspects or len(replaced) > max(2, len(events) / 2):
            first = (suspects or replaced)[0]
            raise WorthwhileError(
                f"{pool.table.name}: ids in {quoted(pool.id)} now belong to other rows than when "
                f"they were asked about (that of q{first.query}, for one). Restore the ids. If "
                "these are the same rows measured anew, give the changed columns new names."
            )
        return found

    def _by_cells(self, events: list[Event]) -> dict[int, int]:
        pool, found, strays = self._pool, {}, []
        for event in events:
            number = event.item or ""
            row = int(number) - 1 if number.isdecimal() else -1
            stayed = 0 <= row < len(pool) and self._agrees(event, row)
            if stayed and event.fingerprint == self._fingerprint(row):
                found[event.query] = row
            else:
                strays.append((event, row if stayed else None))
        taken = {*self._found.values(), *found.values()}
        placed: dict[tuple[Any, ...], int] = {}
        for event, stayed_at in strays:
            twins = self.matching(event.inputs or {})
            exact = [row for row in twins if self._fingerprint(row) == event.fingerprint]
            if not exact and len({*map(self._fingerprint, twins)}) > 1:
                twins = [] if stayed_at is None else [stayed_at]
            options = exact or sorted(twins, key=lambda row: row != stayed_at)
            if not options:
                raise WorthwhileError(
                    f"{pool.table.name}: row {event.item}, which q{event.query} is about, has "
                    "been edited or removed, and there is no id column to find it by. Put the row "
                    "back as it was."
                )
            # Rows that are alike in every cell are interchangeable, but each keeps its own answer.
            free = next((row for row in options if row not in taken), options[0])
            found[event.query] = placed.setdefault((event.item, *options[:1]), free)
            taken.add(found[event.query])
        return found

    def _agrees(self, event: Event, row: int) -> bool:
        recorded = event.inputs or {}
        comparable = not self._pool.kinds or any(name in self._pool.kinds for name in recorded)
        return comparable and not self.differences(recorded, row)

    def _fingerprint(self, row: int) -> str | None:
        """A digest of the ignored cells, which the ledger does not hold."""
        cells = {name: self._pool.table.cells[name].iat[row] for name in sorted(self._pool.ignored)}
        spelled = "\n".join(_comparable(cells, cells)).encode(errors="replace")
        return hashlib.sha256(spelled).hexdigest()[:16] if cells else None


def _comparable(cells: Mapping[str, Any], columns: Iterable[str]) -> tuple[str, ...]:
    """Cells in a form that saving the file again, in any format, leaves unchanged."""
    return tuple(_spelling(cells[name]) for name in columns)


def _spelling(cell: Any) -> str:
    spelled = cell if type(cell) is float else key(cell)
    if spelled in MISSING:
        return ""
    try:
        return f"{float(spelled):.12g}"
    except ValueError:
        return str(spelled)
