"""Write tables that open in a spreadsheet without any cell becoming a formula."""

import re
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd

from worthwhile.errors import InputError, listed, warn
from worthwhile.io.cells import is_number, plain
from worthwhile.io.tables import load_table

ENDINGS = (".csv", ".tsv", ".xlsx")
MAX_SHEET_ROWS, MAX_SHEET_CELL = 1_048_575, 32_767
CUT = " […]"
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def check_ending(path: Path) -> None:
    """Refuse a file name that `write_table` would not know how to write."""
    if path.suffix.lower() not in ENDINGS:
        raise InputError(f"{path}: the name must end in .csv, .tsv or .xlsx.")


def check_replaceable(path: Path, is_ours: Callable[[list[str]], bool], otherwise: str) -> None:
    """Refuse to write over any file but an earlier output, which `is_ours` knows by its columns."""
    check_ending(path)
    if path.is_file() and path.stat().st_size:
        table = load_table(path)
        if table.extras or not is_ours([*table.cells]):
            raise InputError(f"{path} exists and {otherwise}. Name another file.")


def write_table(
    frame: pd.DataFrame, path: Path, choices: dict[str, list[str]] | None = None
) -> None:
    """Write `frame` as its ending says. In xlsx, a column in `choices` gets a drop-down list."""
    if path.suffix.lower() == ".xlsx":
        _write_workbook(frame, path, choices or {})
        return
    # Without the byte-order mark Excel takes UTF-8 for the local code page.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        write_delimited(frame, file, "\t" if path.suffix.lower() == ".tsv" else ",")


def write_delimited(
    frame: pd.DataFrame, file: IO[str], separator: str = ",", line_end: str = "\r\n"
) -> None:
    """Write CSV or TSV to an open file."""
    safe = frame.apply(lambda cells: cells if cells.dtype.kind in "fiub" else cells.map(_defused))
    safe.rename(columns=_defused).to_csv(file, sep=separator, index=False, lineterminator=line_end)


def restored(cell: str) -> str:
    """A cell without the apostrophe that `write_delimited` may have put before it."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def _defused(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) and not is_number(cell):
        return "'" + cell
    return cell


def _write_workbook(frame: pd.DataFrame, path: Path, choices: dict[str, list[str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import Cell, WriteOnlyCell
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    if len(frame) > MAX_SHEET_ROWS:
        raise InputError(f"A worksheet holds {MAX_SHEET_ROWS:,} rows at most. Write a .csv file.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    cut: list[str] = []

    def cell(value: Any, row: int, column: int) -> Cell | float | None:
        value = plain(value)
        if isinstance(value, int) and abs(value) >= 10**15:  # a spreadsheet keeps 15 digits
            value = str(value)
        if not isinstance(value, str):
            return value
        made = WriteOnlyCell(sheet, fitted := _fitted(value))
        if fitted.endswith(CUT) and not value.endswith(CUT):
            cut.append(f"{get_column_letter(column)}{row}")
        made.data_type = "s"  # openpyxl would take text that starts with "=" for a formula
        return made

    for position, name in enumerate(frame.columns, start=1):
        letter = get_column_letter(position)
        longest = max(len(str(value)) for value in [name, *frame[name].head(200)])
        sheet.column_dimensions[letter].width = min(max(longest + 2, 10), 80)
        options = choices.get(name, [])
        inline = ",".join(options)
        # Excel's inline lists hold 255 characters, and have no way to escape a comma.
        if options and len(inline) <= 255 and not any(set(o) & set(',"=+@') for o in options):
            rule = DataValidation(type="list", formula1=f'"{_fitted(inline)}"', allow_blank=True)
            rule.add(f"{letter}2:{letter}{len(frame) + 1}")
            sheet.data_validations.append(rule)
    for number, row in enumerate(chain([frame.columns], frame.itertuples(index=False)), start=1):
        sheet.append([cell(value, number, column) for column, value in enumerate(row, start=1)])
    book.save(path)
    if cut:
        warn(
            f"A workbook's cell holds {MAX_SHEET_CELL:,} characters, so the text in "
            f"{listed(cut, 5)} is cut short, and ends in{CUT}. A .csv file holds all of it."
        )


def _fitted(text: str) -> str:
    """The text as a cell can hold it: valid in XML, and short enough in UTF-16's units."""
    valid = _NOT_XML.sub("\ufffd", text)
    if len(units := valid.encode("utf-16-le")) <= 2 * MAX_SHEET_CELL:
        return valid
    return units[: 2 * (MAX_SHEET_CELL - len(CUT))].decode("utf-16-le", "ignore") + CUT
