"""Tables as people save them, read into cells that are still as they were typed."""

import csv
import io
import json
import os
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.inputs.cells import is_number, key, text
from worthwhile.inputs.files import MEGABYTE, decode, read_bytes

MAX_BYTES = 2048 * MEGABYTE
MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
DIALECT_SAMPLE = 20_000
HEADER_SAMPLE = 200
SEPARATORS = [",", ";", "\t", "|"]
ONE_COLUMN = "\x1f"  # a separator that no text holds
TOTALS = ("total", "totals", "grand total", "sum", "summe", "gesamt")

Lines = list[tuple[int, Sequence[Any]]]


@dataclass(frozen=True)
class Table:
    """Cells under unique column names, and where they came from, for messages.

    `lines` is each row's 1-based position in its file, counted in `unit`s. `separator` is empty
    unless the file was delimited text.
    """

    cells: pd.DataFrame
    name: str
    lines: Sequence[int]
    unit: str = "row"
    separator: str = ""

    def __len__(self) -> int:
        return len(self.cells)

    def place(self, row: int, column: str | None = None) -> str:
        """Where a row or one of its cells is, as the user would look for it."""
        where = f"{self.name}, {self.unit} {self.lines[row]}"
        return where if column is None else f"{where}, column {quoted(column)}"

    def find(self, name: str) -> str | None:
        """The column called `name`, in any letter case, if there is one."""
        if name in self.cells.columns:
            return name
        return next((column for column in self.cells.columns if key(column) == key(name)), None)

    def column(self, name: str, purpose: str) -> str:
        """Like `find`, for a column that must be there for the stated `purpose`."""
        found = self.find(name)
        if found is None:
            hint = suggestion(name, self.cells.columns)
            raise InputError(f"{self.name}: there is no column {quoted(name)} ({purpose}). {hint}")
        return found


def as_table(source: Table | pd.DataFrame | str | Path, name: str = "the table") -> Table:
    """A table from a DataFrame, which messages call `name`, or from a file."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return read_table(Path(source))
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"{name} must be a DataFrame or a path, not {type(source).__name__}.")
    _check_size(name, *source.shape)
    cells = source.set_axis(_names(source.columns, name), axis=1).reset_index(drop=True)
    return Table(cells, name, range(1, len(cells) + 1))


def read_table(path: Path) -> Table:
    """Read CSV, TSV, xlsx, Parquet or JSON Lines, as the file's ending says. A folder is read as
    the Parquet parts in it, one after another.
    """
    if path.is_dir():
        files = parts_in(path)
        if sum(file.stat().st_size for file in files) > MAX_BYTES:
            raise InputError(
                f"{path}: the parts are past {MAX_BYTES // MEGABYTE} MB. Use `ask --among`."
            )
        return as_table(pd.concat([read_table(file).cells for file in files]), str(path))
    content = read_bytes(path, MAX_BYTES)
    match path.suffix.lower():
        case ".xlsx" | ".xlsm":
            return _under_header(_sheet_rows(content, path), path, "row")
        case ".parquet" | ".pq":
            return as_table(_parquet(content, path), str(path))
        case ".jsonl" | ".ndjson":
            return _json_lines(decode(content, path), path)
        case ".xls" | ".ods" | ".numbers" | ".json" | ".gz" | ".zip":
            raise InputError(f"{path}: save the table as CSV, TSV, xlsx, Parquet or JSON Lines.")
        case _:
            return _delimited(decode(content, path), path)


def parts_in(folder: Path) -> list[Path]:
    found = sorted(
        own for own in folder.rglob("[!._]*") if own.suffix.lower() in (".parquet", ".pq")
    )
    if not found:
        raise InputError(f"{folder}: this is not a folder with Parquet files in it.")
    return found


def _delimited(content: str, path: Path) -> Table:
    import clevercsv

    lines = io.StringIO(content, newline=None).readlines(DIALECT_SAMPLE)
    hinted = bool(lines) and lines[0].strip('"\n').lower()[:-1] == "sep="  # Excel's own hint
    lines = [line.replace("\0", "")[:DIALECT_SAMPLE] for line in lines[hinted:] if line.strip()]
    dialect = clevercsv.Detector().detect("".join(lines), delimiters=SEPARATORS)
    separator = (dialect and dialect.delimiter) or ","
    if lines and separator not in lines[0] and sum(separator in n for n in lines) < len(lines) / 2:
        separator = ONE_COLUMN
    csv.field_size_limit(max(csv.field_size_limit(), 16 * MEGABYTE))
    reader = csv.reader(
        io.StringIO(content, newline=None),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if dialect and separator == "\t" and not dialect.quotechar else 0,
        strict=True,
    )
    rows: Lines = []
    start = 1
    try:
        for cells in reader:
            rows.append((start, cells))
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {start}: {error}. Check the quotation marks on that line."
        ) from None
    return _under_header(rows[hinted:], path, "line", separator)


def _sheet_rows(content: bytes, path: Path) -> Lines:
    """The rows of the workbook's first sheet that holds a table."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES // MEGABYTE} MB")
        best: Lines = []
        for sheet in openpyxl.load_workbook(io.BytesIO(content), True, data_only=True).worksheets:
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()  # the stated extent is often wrong
            rows: Lines = [(n, [*map(_value, row)]) for n, row in enumerate(sheet.rows, start=1)]
            if sum(_filled(cells) > 1 for _, cells in rows[:HEADER_SAMPLE]) > 1:
                return rows
            best = max(best, rows, key=len)
        return best
    except Exception as error:  # openpyxl lets its zip and XML readers' many errors through
        raise InputError(f"{path}: cannot read the workbook ({error}).") from None


class _Percent(float):
    """A fraction that a workbook shows as a percentage."""


def _value(cell: Any) -> Any:
    is_percent = type(cell.value) in (int, float) and cell.number_format.endswith("%")
    return _Percent(cell.value) if is_percent and "\\" not in cell.number_format else cell.value


def as_shown(table: Table, columns: Sequence[str]) -> Table:
    """The table with these columns' percentages as they were typed: 62% is 62, and not 0.62."""
    shown = {
        name: pd.Series(
            [round(100 * c, 12) if isinstance(c, _Percent) else c for c in table.cells[name]],
            table.cells.index,
            dtype=object,
        )
        for name in columns
        if table.cells[name].dtype == object
    }
    return replace(table, cells=table.cells.assign(**shown))


def _parquet(content: bytes, path: Path) -> pd.DataFrame:
    import pyarrow
    import pyarrow.parquet

    try:
        about = pyarrow.parquet.read_metadata(io.BytesIO(content))
        _check_size(str(path), about.num_rows, about.num_columns)
        frame = pd.read_parquet(io.BytesIO(content))
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path}: cannot read the Parquet file ({error}).") from None
    return frame.reset_index() if any(frame.index.names) else frame


def _json_lines(content: str, path: Path) -> Table:
    records, lines = [], []
    for number, line in enumerate(io.StringIO(content, newline=None), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {number}: this is not JSON ({error}).") from None
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}: each line must hold one {{...}} object.")
        records.append(record)
        lines.append(number)
    _check_size(str(path), len(records), len({name for record in records for name in record}))
    cells = as_table(pd.DataFrame(records, dtype=object), str(path)).cells
    return Table(cells, str(path), lines, "line")


def _under_header(rows: Lines, path: Path, unit: str, separator: str = "") -> Table:
    """Drop blank rows, titles and footers, and put the rest under the header's names."""
    rows = [row for row in rows if any(map(text, row[1]))]
    if not rows:
        raise InputError(f"{path}: the file is empty.")
    start = _header_position([cells for _, cells in rows[:HEADER_SAMPLE]])
    (header_line, header), body = rows[start], rows[start + 1 :]
    width = len(header)
    _check_size(str(path), len(body), width)
    if _filled(header) > 1 and sum(map(is_number, header)) > _filled(header) / 2:
        counted = [text(name) for name in header if is_number(name)]
        if counted != [str(n) for n in range(len(counted))]:  # pandas names columns 0, 1, 2
            raise InputError(
                f"{path}, {unit} {header_line}: these look like values, not column names. "
                "Add a header row."
            )
    names = [text(name) for name in header]
    if "\0" in "".join(names):
        raise InputError(f"{path}: this is not text in a known encoding. Save it as UTF-8.")
    body = [row for row in body if row[1] != header]  # files pasted together repeat it
    while len(body) > 1 and _is_footer(body[-1], body[-2][0], _filled(header)):
        body.pop()
    grid = np.full((len(body), width), None, dtype=object)
    for position, (line, cells) in enumerate(body):
        if len(cells) > width and _filled(cells[width:]):
            raise InputError(
                f"{path}, {unit} {line}: {len(cells)} cells under {width} column names. "
                "Name every column, and put quotation marks around cells that hold the separator."
            )
        grid[position, : len(cells)] = cells[:width]
    used = [n for n, name in enumerate(names) if name or any(map(text, grid[:, n]))]
    columns = _names([names[n] for n in used], f"{path}, {unit} {header_line}")
    frame = pd.DataFrame(grid[:, used], columns=columns, dtype=object)
    return Table(frame, str(path), [line for line, _ in body], unit, separator)


def _header_position(rows: list[Sequence[Any]]) -> int:
    """The first row that is about as full and as wide as the table's rows. Titles are neither."""
    spans = [[n for n, cell in enumerate(cells) if text(cell)] for cells in rows]
    usual = len(rows) // 2
    full, wide = sorted(map(len, spans))[usual], sorted(span[-1] for span in spans)[usual]
    fits = (
        len(span) >= max(3, full - 1) or (span[-1] >= wide and len(span) > full / 2)
        for span in spans
    )
    return next((n for n, fit in enumerate(fits) if fit), 0)


def _is_footer(row: tuple[int, Sequence[Any]], line_before: int, columns: int) -> bool:
    """A row of totals, or a lone note that is set apart from a table of several columns."""
    line, cells = row
    first, *rest = [cell for cell in map(text, cells) if cell]
    if key(first).rstrip(":") in TOTALS:
        return columns > 1 and not any(char.isalpha() for cell in rest for char in cell)
    return columns > 2 and not rest and (len(cells) == 1 or line > line_before + 1)


def _filled(cells: Sequence[Any]) -> int:
    return sum(bool(text(cell)) for cell in cells)


def _names(header: Iterable[Any], place: str) -> list[str]:
    names = [" ".join(text(name).split()) or f"column {n}" for n, name in enumerate(header, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{place}: {count} columns are named {quoted(name)}. Rename one.")
    return names


def _check_size(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"{name}: {rows:,} rows by {columns:,} columns is past the limit of "
            f"{MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns."
        )
