"""Write tables that open in a spreadsheet without any cell becoming a formula."""

from pathlib import Path
from typing import IO, Any

import pandas as pd

from worthwhile.errors import InputError
from worthwhile.inputs.cells import is_number, plain

ENDINGS = (".csv", ".tsv", ".xlsx")
MAX_SHEET_ROWS = 1_048_575
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def check_ending(path: Path) -> None:
    """Refuse a file name that `write_table` would not know how to write."""
    if path.suffix.lower() not in ENDINGS:
        raise InputError(f"{path}: the name must end in .csv, .tsv or .xlsx.")


def write_table(
    frame: pd.DataFrame, path: Path, choices: dict[str, list[str]] | None = None
) -> None:
    """Write `frame` as its ending says. In xlsx, a column in `choices` gets a drop-down list."""
    if path.suffix.lower() == ".xlsx":
        _write_workbook(frame, path, choices or {})
        return
    # Without the byte-order mark Excel takes UTF-8 for the local code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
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
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell, WriteOnlyCell
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    if len(frame) > MAX_SHEET_ROWS:
        raise InputError(f"A worksheet holds {MAX_SHEET_ROWS:,} rows at most. Write a .csv file.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Cell | float | None:
        value = plain(value)
        if not isinstance(value, str):
            return value
        made = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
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
            rule = DataValidation(type="list", formula1=f'"{inline}"', allow_blank=True)
            rule.add(f"{letter}2:{letter}{len(frame) + 1}")
            sheet.data_validations.append(rule)
    sheet.append([cell(name) for name in frame.columns])
    for row in frame.itertuples(index=False):
        sheet.append([cell(value) for value in row])
    book.save(path)
