"""Give each column of a table its kind (number, date, category or text) and typed values."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from worthwhile.errors import InputError, quoted, warn
from worthwhile.io import dates, numbers
from worthwhile.io.cells import MISSING, Percent, text
from worthwhile.io.tables import Layout, Table, as_table

Kind = Literal["number", "date", "category", "text"]

MOSTLY = 0.9  # of a column's cells must be numbers, or dates, for the others to count as typos
LONG = 100_000  # rows, from which joining the columns into one array costs too much memory
BLOCK = 1024  # lists that are turned into rows of an array at once
FEW_LEVELS = 12  # up to here "1", "2", "3+" are categories rather than numbers with a typo


@dataclass(frozen=True)
class Conventions:
    """What the user says about spellings that the table itself leaves open."""

    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None

    @property
    def layout(self) -> Layout:
        """For a table other than the pool. If it is not UTF-8, it is in the pool's code page."""
        return Layout(None if (self.encoding or "").startswith("utf") else self.encoding)

    def read(self, source: Any, name: str = "the table") -> Table:
        return as_table(source, name, self.layout)


@dataclass(frozen=True)
class Typed:
    """Numbers as floats, dates as datetimes, and the rest as strings, with each column's kind.

    `notes` name the columns that were taken as categories or text though most cells are numbers.
    """

    values: pd.DataFrame
    kinds: dict[str, Kind]
    notes: tuple[str, ...] = ()


def type_columns(
    table: Table, kinds: Mapping[str, Kind | None], conventions: Conventions | None = None
) -> Typed:
    """Type the columns that `kinds` names, working out each kind that it gives as None."""
    conventions = conventions or Conventions()
    numeric = [name for name, kind in kinds.items() if kind in (None, "number")]
    decimals = _plain_decimals(table, numeric)
    ready = decimals | _plain_numbers(table, [name for name in numeric if name not in decimals])
    columns = {n: _Column(table, n, kind) for n, kind in kinds.items() if n not in ready}
    spelled = [c for c in columns.values() if c.kind == "number" and not c.is_native]
    marks = {numbers.evident_mark(column.readings) for column in spelled} - {None}
    if any((np.nan_to_num(own) % 1).any() for own in decimals.values()):
        marks.add(".")
    decimal = conventions.decimal or (marks.pop() if len(marks) == 1 else None)
    values = ready | {name: c.values(decimal, conventions.day_first) for name, c in columns.items()}
    ordered = {name: values[name] for name in kinds}
    frame = pd.DataFrame(ordered, index=table.cells.index, copy=len(table) < LONG)
    found: dict[str, Kind] = {n: columns[n].kind if n in columns else "number" for n in kinds}
    return Typed(frame, found, tuple(note for own in columns.values() for note in own.notes))


def formula_cells(
    table: Table,
    names: Iterable[str],
    kinds: Mapping[str, Kind],
    id_column: str | None,
    conventions: Conventions,
) -> dict[str, np.ndarray]:
    """These columns of a table, typed for a formula: as a pool's inputs of these `kinds` are."""
    fixed: dict[str, Kind] = {id_column or "": "category", **kinds}
    found = {name: table.column(name, "named by a formula") for name in names}
    values = type_columns(
        table, {own: fixed.get(n) for n, own in found.items()}, conventions
    ).values
    return {name: values[own].to_numpy() for name, own in found.items()}


def _plain_numbers(table: Table, names: list[str]) -> dict[str, Any]:
    """The columns that hold finite numbers already. Taking them together makes one row quick."""
    cells = table.cells[names].infer_objects()
    names = [str(n) for n, dtype in cells.dtypes.items() if types.is_any_real_numeric_dtype(dtype)]
    block = cells[names].to_numpy(dtype=float, na_value=np.nan).T
    return {name: own for name, own in zip(names, block, strict=True) if not np.isinf(own).any()}


def _plain_decimals(table: Table, names: list[str]) -> dict[str, Any]:
    """The Arrow columns whose text is all plain numbers, converted without a Python string each."""
    dtypes = table.cells.dtypes
    texts = (name for name in names if isinstance(dtypes[name], pd.StringDtype))
    found = {name: numbers.plain_decimals(table.cells[name]) for name in texts}
    return {name: own for name, own in found.items() if own is not None}


def as_shown(table: Table, columns: Sequence[str]) -> Table:
    """The table with these columns' percentages as they were typed: 62% is 62, and not 0.62."""
    shown = {
        name: pd.Series(
            [round(100 * c, 12) if isinstance(c, Percent) else c for c in table.cells[name]],
            table.cells.index,
            dtype=object,
        )
        for name in columns
        if table.cells[name].dtype == object
    }
    return replace(table, cells=table.cells.assign(**shown))


def spread_vectors(table: Table, keep: Container[str | None] = ()) -> Table:
    """Turn each column of lists of numbers (an embedding), except `keep`, into many columns."""
    return spread_lists(table, keep)[0]


def spread_lists(table: Table, keep: Container[str | None]) -> tuple[Table, dict[str, list[str]]]:
    """The result of `spread_vectors`, and the columns that each column of lists became."""
    spread = {
        name: vectors
        for name, dtype in table.cells.dtypes.items()
        if types.is_object_dtype(dtype) and name not in keep
        if (vectors := _vectors(table.cells[name])) is not None
    }
    if not spread:
        return table, {}
    parts = [spread.get(name, cells) for name, cells in table.cells.items()]
    names = {name: [*vectors.columns] for name, vectors in spread.items()}
    return replace(table, cells=pd.concat(parts, axis=1)), names


def _vectors(cells: pd.Series) -> pd.DataFrame | None:
    present = cells.dropna()
    if not len(present) or not all(isinstance(c, list | tuple | np.ndarray) for c in present):
        return None
    lists, rows = present.tolist(), np.flatnonzero(cells.notna())
    try:
        if len({*map(len, lists)}) > 1:
            return None
        # It is filled in blocks, and column-major as pandas keeps it, so no second copy is made.
        spread = np.full((len(cells), len(lists[0])), np.nan, order="F")
        for start in range(0, len(lists), BLOCK):
            block = np.array(lists[start : start + BLOCK], dtype=float)
            if block.shape[1:] != spread.shape[1:]:
                return None
            spread[rows[start : start + BLOCK]] = block
    except (ValueError, TypeError):  # lists of words, or of several lengths, are read as text
        return None
    names = [f"{cells.name}.{n}" for n in range(spread.shape[1])]
    return pd.DataFrame(spread, cells.index, names, copy=False)


class _Column:
    """One column on its way to being typed. Each distinct spelling is parsed once."""

    def __init__(self, table: Table, name: str, kind: Kind | None) -> None:
        self.table, self.name, self.cells = table, name, table.cells[name]
        self.notes: list[str] = []
        native = self.cells.infer_objects()
        self.native_kind: Kind | None = None
        if types.is_datetime64_any_dtype(native):
            self.native_kind = "date"
        elif types.is_any_real_numeric_dtype(native):
            self.native_kind = "number"
        self.kind: Kind = kind or self.native_kind or self._infer()
        self.is_native, self.is_inferred = self.kind == self.native_kind, kind is None

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, pd.Series]:
        codes, spellings = pd.factorize(np.array([*map(text, self.cells.tolist())], dtype=object))
        return codes, pd.Series(spellings, dtype="string")

    @cached_property
    def present(self) -> np.ndarray:
        return ~self._distinct[1].str.lower().isin(MISSING).to_numpy()

    @cached_property
    def readings(self) -> dict[str, pd.Series]:
        return numbers.readings(self._distinct[1])

    def _infer(self) -> Kind:
        codes, spellings = self._distinct
        counts = np.bincount(codes, minlength=len(spellings)) * self.present
        if not counts.any():
            return "category"
        numeric = (self.readings["."].notna() | self.readings[","].notna()).to_numpy()
        shapes: dict[Kind, np.ndarray] = {"number": numeric}
        if not numeric[self.present].all():
            shapes["date"] = dates.look_like_dates(spellings).to_numpy()
        for kind, fits in shapes.items():
            share = counts[fits].sum() / counts.sum()
            if share == 1 or (share >= MOSTLY and self.present.sum() > FEW_LEVELS):
                return kind
        cells, distinct = counts[numeric].sum(), (numeric & self.present).sum()
        if cells > counts.sum() / 2 and distinct > min(FEW_LEVELS, cells / 2):
            problem = (
                "is not a number, so the column was not read as numbers. Correct such cells or "
                "leave them blank, or list the column under `categories` in [data]."
            )
            self.notes.append(str(self._error((self.present & ~numeric).argmax(), problem)))
        filled = spellings[self.present]
        wordy = filled.str.count(r"\s+").mean() >= 2 or filled.str.len().mean() >= 20
        return "text" if wordy and len(filled) > 0.2 * counts.sum() else "category"

    def values(self, decimal: str | None, day_first: bool | None) -> pd.Series:
        if self.is_native and self.kind == "date":
            moments = pd.to_datetime(self.cells, utc=True)
            return moments.dt.tz_localize(None).astype("datetime64[us]")
        if self.is_native:
            found = pd.to_numeric(self.cells).to_numpy(dtype=float, na_value=np.nan)
            if np.isinf(found).any():
                place = self.table.place(int(np.isinf(found).argmax()), self.name)
                raise InputError(f"{place}: the number is infinite. Correct it or leave it blank.")
            return pd.Series(found)
        codes, spellings = self._distinct
        if self.kind in ("category", "text"):
            return pd.Series(spellings.to_numpy(dtype=object)[codes], dtype=object)
        parsed = self._numbers(decimal) if self.kind == "number" else self._dates(day_first)
        failed = np.flatnonzero(parsed.isna().to_numpy() & self.present)
        if len(failed):
            problem = f"is not a {self.kind}. Correct it or leave it blank."
            if self.is_inferred:
                problem += (
                    " If the column holds names or codes, list it under `categories` in [data]."
                )
            raise self._error(failed[0], problem)
        return parsed.take(codes).reset_index(drop=True)

    def _numbers(self, decimal: str | None) -> pd.Series:
        mark = numbers.evident_mark(self.readings) or decimal
        doubtful = numbers.first_ambiguous(self.readings)
        if mark is None and doubtful is not None:
            separator = self.table.separator
            if separator == ";" or (separator != "," and "," in self._distinct[1][doubtful]):
                raise self._error(
                    doubtful,
                    "could have a decimal mark or a thousands separator. "
                    'Set decimal = "." or decimal = "," under [data].',
                )
        return self.readings[mark or "."].replace([np.inf, -np.inf], np.nan)

    def _dates(self, day_first: bool | None) -> pd.Series:
        spellings = self._distinct[1]
        proven, doubtful = dates.day_orders(spellings)
        if len(proven) == 1:
            day_first = proven.pop()
        if day_first is None and doubtful is not None:
            raise self._error(
                doubtful,
                "could have the day or the month first. "
                "Set day_first = true or day_first = false under [data].",
            )
        parsed = dates.parse_dates(spellings, bool(day_first))
        if (short := dates.first_doubtful_century(spellings, parsed)) is not None:
            problem = f"was taken to be in {parsed[short].year}. If not, write years in full."
            warn(str(self._error(short, problem)))
        return parsed

    def _error(self, spelling: int | np.integer, problem: str) -> InputError:
        codes, spellings = self._distinct
        place = self.table.place(int((codes == spelling).argmax()), self.name)
        return InputError(f"{place}: {quoted(spellings[spelling])} {problem}")
