"""A table's cells and origin, what a user can declare about its file, and the limits on size."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.io.cells import key, text
from worthwhile.io.files import MEGABYTE, check_bytes, opened, read_bytes

MAX_BYTES = 2048 * MEGABYTE
MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
SPARE_LINES = 1000  # titles, footers and the like, which do not count as rows


@dataclass(frozen=True)
class Layout:
    """What the user has declared about a file. `header` is the number of the header's line.

    Whatever is None is worked out from the file.
    """

    encoding: str | None = None
    separator: str | None = None
    header: int | None = None


@dataclass(frozen=True)
class Table:
    """Cells under unique column names, and where they came from, for messages.

    `lines` is each row's 1-based position in its file, counted in `unit`s. `separator` is empty
    unless the file was delimited text. `notes` are sentences that say what was guessed or skipped,
    and `extras` name what the file holds besides the table, such as "comments". `folder` is where
    the file is, from which the paths of its pictures start.
    """

    cells: pd.DataFrame
    name: str
    lines: Sequence[int]
    unit: str = "row"
    separator: str = ""
    notes: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    folder: Path | None = None

    def __len__(self) -> int:
        return len(self.cells)

    def place(self, row: int, column: str | None = None) -> str:
        """Where a row or one of its cells is, as the user would look for it."""
        where = f"{self.name}, {self.unit} {self.lines[row]}"
        return where if column is None else f"{where}, column {quoted(column)}"

    def find(self, name: str) -> str | None:
        """The column called `name`, in any letter case, if there is one."""
        return name if name in self.cells.columns else self._by_key.get(key(name))

    def column(self, name: str, purpose: str) -> str:
        """Like `find`, for a column that must be there for the stated `purpose`."""
        found = self.find(name)
        if found is None:
            hint = suggestion(name, self.cells.columns)
            raise InputError(f"{self.name}: there is no column {quoted(name)} ({purpose}). {hint}")
        return found

    def noting(self, *notes: str) -> "Table":
        """This table, with these notes before its own."""
        return replace(self, notes=(*notes, *self.notes))

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {key(name): name for name in reversed(self.cells.columns)}


def of_frame(frame: pd.DataFrame, name: str) -> Table:
    """The table of a DataFrame's rows, numbered from 1."""
    check_size(name, *frame.shape)
    cells = frame.set_axis(column_names(frame.columns, name), axis=1).reset_index(drop=True)
    return Table(cells, name, range(1, len(cells) + 1))


def column_names(header: Iterable[Any], place: str) -> list[str]:
    """Names with single spaces. A blank one is called by its position, and a repeat is refused."""
    names = [" ".join(text(name).split()) or f"column {n}" for n, name in enumerate(header, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{place}: {count} columns are named {quoted(name)}. Rename one.")
    return names


def check_size(name: str, rows: int, columns: int, spare: int = 0) -> None:
    """Refuse a table past the limits. While it is still being read, `spare` rows are allowed."""
    if rows > MAX_ROWS + spare:
        raise InputError(
            f"{name}: the table has more rows than the limit of {MAX_ROWS:,}. Take a sample, or "
            "save it as Parquet parts for `ask --among`."
        )
    if columns > MAX_COLUMNS:
        raise InputError(f"{name}: {columns:,} columns is past the limit of {MAX_COLUMNS:,}.")


def read_file(path: Path) -> bytes:
    """The bytes of a table's file, within the limit on its size."""
    return read_bytes(path, MAX_BYTES)


def check_line_count(path: Path, has_quotes: bool) -> int:
    """Count a text file's lines without holding it in memory, and refuse one of far too many.

    Blank lines do not count, and if the format `has_quotes`, nor do line breaks inside them.
    """
    check_bytes(path, MAX_BYTES)
    count, is_quoted = 0, False
    with opened(path) as file:
        for chunk in iter(partial(file.read, 4 * MEGABYTE), b""):
            pieces = chunk.split(b'"') if has_quotes else [chunk]
            bare = b'"'.join(pieces[is_quoted::2])
            is_quoted ^= len(pieces) % 2 == 0
            count += bare.count(b"\n") - bare.count(b"\n\n") - bare.count(b"\n\r\n")
            check_size(str(path), count, 0, SPARE_LINES)
    return count
