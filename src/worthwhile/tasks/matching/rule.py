"""The rule that matches references to rows. The package's docstring states it."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from worthwhile.errors import InputError, listed, quoted
from worthwhile.io.cells import key
from worthwhile.io.spellings import exact_spelling
from worthwhile.tasks.matching.index import Cells, RowIndex
from worthwhile.tasks.matching.renames import COINCIDENCE, find_renames

MOST_REORDERED, MOST_SEARCHES = (
    5,
    3,
)  # hidden columns; and vain searches of their orders in one call
SAMPLE = 8  # rows that are looked at for a warning


@dataclass(frozen=True)
class Reference:
    """What was recorded about a row, by the query or the line that messages call `name`.

    `item` is what the row was called, and `is_id` says that this was its id and not its number.
    `row` is where it would be if nothing had moved. One that `may_leave` need not be found.
    """

    name: str
    cells: Cells
    item: str | None = None
    is_id: bool = False
    row: int | None = None
    fingerprint: str | None = None
    may_leave: bool = False


class Matcher:
    """Matches references to the rows of one table, and remembers which columns were renamed."""

    def __init__(self, index: RowIndex) -> None:
        self.index = index
        self._by_key = {key(name): name for name in reversed(index.names)}
        self._renames: dict[str, str] = {}
        self._orders: list[Sequence[str] | None] = [None]  # in which fingerprints took the columns
        self._searches = 0

    def name_of(self, recorded: str) -> str | None:
        """What a recorded column is called today, if it is still there."""
        if recorded in self.index.names:
            return recorded
        return self._by_key.get(key(recorded)) or self._renames.get(recorded)

    def current(self, cells: Cells) -> dict[str, object]:
        """The cells under today's names, without those whose column is gone."""
        found = {name: cell for old, cell in cells.items() if (name := self.name_of(old))}
        return found | {name: cell for name, cell in cells.items() if name in self.index.names}

    def rows(self, references: Sequence[Reference], taken: Iterable[int] = ()) -> list[int | None]:
        """Each reference's row, or None if it has left. Interchangeable rows are shared out, with
        those `taken` last.
        """
        named = {n: own for n, own in enumerate(references) if own.is_id}
        found = dict(zip(named, self._by_ids([*named.values()]), strict=True))
        others = {n: own for n, own in enumerate(references) if not own.is_id}
        options = self._by_cells([*others.values()])
        pairs = [*zip(others.items(), options, strict=True)]
        found |= {n: own.row for (n, own), rows in pairs if own.row in rows}
        used, placed = {*taken, *found.values()}, dict[object, int | None]()
        for (n, own), rows in pairs:
            origin = n if own.item is None else own.item, *rows[:1]
            if n not in found and origin not in placed:
                placed[origin] = next((r for r in rows if r not in used), rows[0] if rows else None)
                used.add(placed[origin])
            found.setdefault(n, placed.get(origin))
        return [found[n] for n in range(len(references))]

    def by_id(self, written: str, cells: Cells, place: str) -> int | None:
        """The row that an id names, if any. `place` says where it was written."""
        rows = self.index.with_id(written, self.current(cells))
        if len(rows) > 1:
            raise InputError(
                f"{place}: {quoted(written)} could be any of the ids "
                f"{listed((self.index.items[row] for row in rows), 3)} in {self.index.name}. A "
                "spreadsheet may have rewritten it: restore the ids, as text."
            )
        return rows[0] if rows else None

    def with_exact_cells(self, wanted: Sequence[Cells]) -> list[list[int]]:
        """For each of the `wanted`, the rows with its cells, spelled alike if any are."""
        return [*map(self._exact, wanted, self._with_cells(wanted))]

    def are_copies(self, cells: Sequence[Cells]) -> bool:
        """Whether there are several of these rows, and each has the cells of exactly one here."""
        some = [*map(self.current, cells[:SAMPLE])]
        return len(some) > 2 and all(some) and all(len(own) == 1 for own in self._with_cells(some))

    def edited_columns(self, cells: Sequence[Cells]) -> list[str]:
        """The columns that alone keep each of a sample of these lost rows from being found."""
        some = [own for own in map(self.current, cells[:SAMPLE]) if len(own) > 1]
        found = [*map(self.index.sole_differences, some)]
        return sorted(set.intersection(*found)) if found else []

    def exchanged(self, cells: Sequence[Cells], rows: Sequence[int]) -> tuple[list[int], list[int]]:
        """Of cells that ids say are these `rows`': which are another row's instead, and which
        differ from their own row's in a third of the columns or more.
        """
        now = [*map(self.current, cells)]
        changes = [self.index.differences(own, row) for own, row in zip(now, rows, strict=True)]
        changed = [n for n, own in enumerate(changes) if own]
        twins = self._with_cells([now[n] for n in changed])
        return (
            [n for n, own in zip(changed, twins, strict=True) if own],
            [n for n in changed if len(changes[n]) >= len(now[n]) / 3],
        )

    def first_misplaced(self, cells: Sequence[Cells], rows: Sequence[int]) -> int | None:
        """Which of the cells first shows that the ids name other rows than they did, if any does.

        A corrected cell can make one row look like another, and one row can be measured again.
        """
        moved, replaced = self.exchanged(cells, rows)
        suspects = moved if len(moved) > 1 else [n for n in moved if n in replaced]
        if len(replaced) > max(2, len(cells) / 2):
            suspects += replaced
        return suspects[0] if suspects else None

    def _by_ids(self, references: list[Reference]) -> list[int | None]:
        rows = [self.by_id(own.item or "", own.cells, own.name) for own in references]
        for own, row in zip(references, rows, strict=True):
            if row is None and not own.may_leave:
                raise InputError(
                    f"{self.index.name}: the id {quoted(own.item)}, which {own.name} is about, is "
                    f"no longer in the pool. Put the row back with its id as it was. {_ROLLING}"
                )
        pairs = [(own, row) for own, row in zip(references, rows, strict=True) if row is not None]
        cells = [own.cells for own, _ in pairs]
        self._learn_renames(cells, [[row] for _, row in pairs])
        if (first := self.first_misplaced(cells, [row for _, row in pairs])) is not None:
            raise InputError(
                f"{self.index.name}: the ids now belong to other rows than when they were asked "
                f"about (that of {pairs[first][0].name}, for one). Restore the ids. If these are "
                "the same rows measured anew, give the changed columns new names."
            )
        return rows

    def _by_cells(self, references: list[Reference]) -> list[list[int]]:
        """For each reference, the interchangeable rows that it can be about."""
        strays = [n for n, own in enumerate(references) if not self._is_in_place(own)]
        cells = [references[n].cells for n in strays]
        twins = self._with_cells([*map(self.current, cells)])
        if self._learn_renames(cells, twins):
            twins = self._with_cells([*map(self.current, cells)])
        options = [[own.row or 0] for own in references]
        for n, rows in zip(strays, twins, strict=True):
            options[n] = rows
        # Had the rows been reordered, each reference would be in its place by this chance at most.
        stays = {own.row: len(rows) for own, rows in zip(references, options, strict=True)}
        is_unmoved = all(own.row in rows for own, rows in zip(references, options, strict=True))
        is_unmoved = (
            is_unmoved and math.prod(n / len(self.index) for n in stays.values()) < COINCIDENCE
        )
        self._searches = 0
        for n in strays:
            options[n] = self._narrowed(references[n], options[n], is_unmoved)
        return options

    def _is_in_place(self, own: Reference) -> bool:
        index, row, cells = self.index, own.row, self.current(own.cells)
        return (
            row is not None
            and row < len(index)
            and len(cells) == len(own.cells)
            and all(
                exact_spelling(c) == exact_spelling(index.column(n)[row]) for n, c in cells.items()
            )
            and own.fingerprint in (None, index.fingerprint(row))
        )

    def _narrowed(self, own: Reference, rows: list[int], is_unmoved: bool) -> list[int]:
        """Those of the `rows` with its cells that agree with all else that is known of it."""
        cells, gone = self.current(own.cells), [n for n in own.cells if not self.name_of(n)]
        if gone and not cells and not own.fingerprint:
            raise self._doubt(own, gone)
        marked = self._with_fingerprint(rows, own.fingerprint) if own.fingerprint else rows
        # Cells outweigh a fingerprint that no longer fits, unless the row may well have left.
        is_found = bool(own.cells or own.fingerprint) and (marked or (cells and not own.may_leave))
        rows = self._exact(cells, marked or rows) if is_found else []
        if not rows and not own.may_leave:
            edited = self.edited_columns([own.cells])
            nearest = (
                f"One row differs from it only in {quoted(edited[0])}. " if len(edited) == 1 else ""
            )
            raise InputError(
                f"{self.index.name}: row {own.item}, which {own.name} is about, has been edited or "
                f"removed, and there is no id column to find it by. {nearest}Put the row back as "
                f"it was. {_ROLLING}"
            )
        if len(rows) < 2:
            return rows
        is_alike = self._are_alike(rows, self.index.names if gone else cells)
        is_marked = bool(marked) or len({*map(self.index.fingerprint, rows)}) == 1
        if is_alike and is_marked and not gone:
            return rows
        if is_unmoved and own.row in rows and (is_alike or not gone):
            return [own.row]
        raise self._doubt(own, gone, rows)

    def _exact(self, cells: Cells, rows: list[int]) -> list[int]:
        """Those of the `rows` that spell each cell as it is given, wherever any of them does."""
        for name, cell in cells.items():
            if len(rows) > 1:
                codes, own = pd.factorize(self.index.column(name)[rows], use_na_sentinel=False)
                is_exact = np.array([exact_spelling(c) == exact_spelling(cell) for c in own])[codes]
                rows = np.array(rows)[is_exact].tolist() or rows
        return rows

    def _with_fingerprint(self, rows: list[int], fingerprint: str) -> list[int]:
        """Renaming or adding hidden columns changes their order, so other orders are tried."""
        names, orders = [*self.index.hidden], list[Sequence[str] | None]()
        if self._searches < MOST_SEARCHES and len(names) <= MOST_REORDERED:
            orders = [own for n in range(len(names)) for own in permutations(names, n + 1)]
        for order in (*self._orders, *orders):
            if found := [row for row in rows if self.index.fingerprint(row, order) == fingerprint]:
                self._orders += [] if order in self._orders else [order]
                return found
        self._searches += bool(rows)
        return []

    def _are_alike(self, rows: list[int], names: Collection[str]) -> bool:
        """Whether the rows have the same cells, down to the letter case of their text."""
        for cells in (pd.unique(self.index.column(name)[rows]) for name in names):
            spelled = self.index.spelling if cells.dtype.kind == "f" else exact_spelling
            if len({*map(spelled, cells)}) > 1:
                return False
        return True

    def _with_cells(self, wanted: Sequence[Cells]) -> list[list[int]]:
        found: dict[int, list[int]] = {}
        for positions in _by_columns(wanted).values():
            rows = self.index.with_cells([wanted[n] for n in positions])
            found |= zip(positions, rows, strict=True)
        return [found[n] for n in range(len(wanted))]

    def _learn_renames(self, cells: Sequence[Cells], candidates: Sequence[Sequence[int]]) -> bool:
        """Returns whether any new one was found."""
        before = len(self._renames)
        for names, positions in _by_columns(cells).items():
            gone, kept = [n for n in names if not self.name_of(n)], {*map(self.name_of, names)}
            new = [name for name in self.index.names if name not in kept]
            if gone and new and (there := [n for n in positions if len(candidates[n])]):
                recorded = [{name: cells[n][name] for name in gone} for n in there]
                found = find_renames(self.index, recorded, [candidates[n] for n in there], new)
                self._renames |= found
        return len(self._renames) > before

    def _doubt(self, own: Reference, gone: list[str], rows: Sequence[int] = ()) -> InputError:
        items = listed((self.index.items[row] for row in rows), 3)
        which = f"could be any of the rows {items}" if rows else "cannot be found"
        cause = "They differ only in letter case or in ignored cells, and those have changed."
        mend = "Put those cells back as they were"
        if gone:
            cause = f"It was known by the column {listed(gone, 3)}, which is gone or renamed."
            mend = "Put that column back under its old name (`ignore` keeps it from the model)"
        return InputError(
            f"{self.index.name}: the row that {own.name} is about {which}. {cause} {mend}. With an "
            "`id` column, answers follow their rows through such changes."
        )


_ROLLING = "If answered rows are meant to leave the pool, set rolling = true under [data]."


def _by_columns(cells: Sequence[Cells]) -> dict[tuple[str, ...], list[int]]:
    found = defaultdict(list)
    for position, own in enumerate(cells):
        found[*own,].append(position)
    return found
