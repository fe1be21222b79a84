"""Look rows up by their ids, their cells and their fingerprints."""

import hashlib
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.io.cells import MISSING, key
from worthwhile.io.sheets import restored
from worthwhile.io.spellings import could_be_date, id_span, is_same_cell, is_same_id, spelling

Cells = Mapping[str, Any]
FEW_ROWS = 50  # so many are quicker compared one by one than looked up


class RowIndex:
    """A table that messages call `name`, with one of `items` for each row.

    `column` gives the cells under any of `names`. `hidden` holds the columns that the ledger keeps
    only a fingerprint of. Two cells are equal if their `spelling` is.
    """

    def __init__(
        self,
        name: str,
        items: Sequence[str],
        names: Sequence[str],
        column: Callable[[str], np.ndarray],
        hidden: Mapping[str, pd.Series] | None = None,
        spelling: Callable[[Any], str] = spelling,
    ) -> None:
        self.name, self.items, self.names = name, items, dict.fromkeys(names)
        self.column, self.hidden, self.spelling = column, hidden or {}, spelling
        self._codes: dict[str, tuple[np.ndarray, pd.Index]] = {}

    @classmethod
    def of_cells(cls, name: str, rows: Mapping[str, Cells], names: Sequence[str]) -> "RowIndex":
        """The index of a few `rows`, by their ids. A cell that a row lacks is blank."""

        @cache
        def column(heading: str) -> np.ndarray:
            return np.array([cells.get(heading) for cells in rows.values()], dtype=object)

        return cls(name, [*rows], names, column)

    def __len__(self) -> int:
        return len(self.items)

    def row_of(self, item: str) -> int | None:
        """The row that has exactly this id."""
        return self._rows.get(item)

    def with_id(self, written: str, cells: Cells) -> list[int]:
        """The row with this id, or else those with these cells whose id it could have been."""
        if (row := self.row_of(written)) is not None:
            return [row]
        if span := id_span(written):
            numbers, rows = self._numbered
            found = rows[bisect_left(numbers, span[0]) : bisect_right(numbers, span[1])]
        else:
            found = self._recased.get(key(restored(written)), [])
        if cells and (len(found) > FEW_ROWS or (not found and could_be_date(written))):
            twins = self.with_cells([cells])[0]
            return [row for row in twins if is_same_id(written, self.items[row])]
        return [row for row in found if not self.differences(cells, row)]

    def with_cells(self, wanted: Sequence[Cells]) -> list[list[int]]:
        """For each of the `wanted`, which have the same columns, the rows that have its cells."""
        names = [*wanted[0]] if wanted else []
        spelled = [[self.spelling(cells[name]) for name in names] for cells in wanted]
        rows, columns = np.arange(len(self)), list[np.ndarray]()
        for n, name in enumerate(names):  # each column is spelled only in the rows that are left
            codes, spellings = self._spelled(name, rows) if n else self.spelled(name)
            is_kept = spellings.isin({own[n] for own in spelled})[codes]
            rows, columns = rows[is_kept], [own[is_kept] for own in columns]
            columns.append(spellings.to_numpy(object)[codes[is_kept]])
        found = defaultdict(list)
        for row, *cells in zip(rows.tolist(), *columns, strict=True):
            found[*cells,].append(row)
        return [found.get((*own,), []) for own in spelled]

    def differences(self, cells: Cells, row: int) -> list[str]:
        """The columns in which `row` has other cells, beyond what saving again can do."""
        return [n for n, cell in cells.items() if not is_same_cell(cell, self.column(n)[row])]

    def sole_differences(self, cells: Cells) -> set[str]:
        """The columns in which some row differs from these cells while agreeing in all others."""
        differs = np.empty((len(cells), len(self)), bool)
        for n, (name, cell) in enumerate(cells.items()):
            if (column := self.column(name)).dtype.kind == "f" and not isinstance(cell, str):
                value = np.nan if cell is None else float(cell)
                differs[n] = ~np.isclose(column, value, rtol=1e-11, atol=0, equal_nan=True)
            else:
                codes, spellings = self.spelled(name)
                differs[n] = (spellings != self.spelling(cell))[codes]
        is_sole = differs[:, differs.sum(axis=0) == 1].sum(axis=1)
        return {name for n, name in enumerate(cells) if is_sole[n]}

    def spelled(self, name: str) -> tuple[np.ndarray, pd.Index]:
        """A column's distinct spellings, after the position among them of each row's."""
        if name not in self._codes:
            self._codes[name] = self._spelled(name, np.arange(len(self)))
        return self._codes[name]

    def fingerprint(self, row: int, names: Sequence[str] | None = None) -> str | None:
        """A digest of the row's hidden cells, in the order of `names` or else of the alphabet."""
        cells = [self.hidden[name].iat[row] for name in names or sorted(self.hidden)]
        spelled = "\n".join(map(_stored_spelling, cells)).encode(errors="replace")
        return hashlib.sha256(spelled).hexdigest()[:16] if cells else None

    def _spelled(self, name: str, rows: np.ndarray) -> tuple[np.ndarray, pd.Index]:
        codes, cells = pd.factorize(self.column(name)[rows], use_na_sentinel=False)
        merged, spellings = pd.factorize(np.array([*map(self.spelling, cells)], dtype=object))
        return merged[codes], pd.Index(spellings, dtype=object)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {item: row for row, item in enumerate(self.items)}

    @cached_property
    def _recased(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for row, item in enumerate(self.items):
            found[key(item)].append(row)
        return found

    @cached_property
    def _numbered(self) -> tuple[list[Decimal], list[int]]:
        """The ids that are numbers, in order, and their rows."""
        spans = ((id_span(item), row) for row, item in enumerate(self.items))
        pairs = sorted(((span[0] + span[1]) / 2, row) for span, row in spans if span)
        return [number for number, _ in pairs], [row for _, row in pairs]


def _stored_spelling(cell: Any) -> str:
    """A cell's part in a fingerprint. Ledgers hold those, so this must never change."""
    spelled = cell if type(cell) is float else key(cell)
    if spelled in MISSING:
        return ""
    try:
        return f"{float(spelled):.12g}"
    except ValueError:
        return str(spelled)
