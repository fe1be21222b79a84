"""Excel workbooks. The table is on the first visible worksheet that holds one."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import openpyxl

from worthwhile.errors import InputError, listed, quoted
from worthwhile.io.cells import Percent
from worthwhile.io.files import MEGABYTE
from worthwhile.io.tables import table as limits
from worthwhile.io.tables.body import gather, under_header
from worthwhile.io.tables.header import filled, find_header, first_rows

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_COMMENTS = re.compile(r"xl/.*comments?\d*\.xml", re.IGNORECASE)


def read_workbook(path: Path, layout: limits.Layout) -> limits.Table:
    """The table, with notes on other worksheets and on formulas that were never worked out."""
    content = limits.read_file(path)
    with _explained(path), zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.MAX_BYTES:
            raise ValueError(f"it unpacks to more than {limits.MAX_BYTES // MEGABYTE} MB")
        sheets = _worksheets(content, data_only=True)
        samples = {own: first_rows(_rows(own), None) for own in sheets}
        visible = [own for own in sheets if own.sheet_state == "visible"]
        tables = (own for own in visible if sum(filled(c) > 1 for _, c in samples[own]) > 1)
        sheet = next(tables, None) or max(visible, key=lambda own: len(samples[own]))
        rows, unworked = [*_rows(sheet)], []
        parts = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        if any(_FORMULA.search(archive.read(name)) for name in parts):
            formulas = _worksheets(content, data_only=False)[sheets.index(sheet)]
            is_stale = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
            unworked = _without_values(sheet, formulas, is_stale)
        extras = ["comments"] if any(map(_COMMENTS.match, archive.namelist())) else []
    for cell in unworked:
        rows[cell.row - 1][1][cell.column - 1] = None
    header = find_header(first_rows(rows, layout.header), layout.header, path, "row")
    table = under_header(header, gather(rows, header, path, "row"), path, "row")
    if unworked:
        extras.append("formulas")
        table = table.noting(
            f"{path}: the formulas in {listed((own.coordinate for own in unworked), 5)} have no "
            "stored value, and were read as blank. Open the workbook in a spreadsheet and save it."
        )
    if others := [own for own in sheets if own is not sheet and samples[own]]:
        extras.append(f"the worksheet {quoted(others[0].title)}")
    if unread := [own.title for own in others if own in visible]:
        table = table.noting(
            f"{path}: the worksheet {quoted(sheet.title)} was read, and not {listed(unread)}. To "
            "have another read, move it to the front."
        )
    return replace(table, extras=(*table.extras, *extras))


def has_colours(path: Path) -> bool:
    """Whether the workbook's styles fill any cell, which is how some people mark their answers."""
    with _explained(path), zipfile.ZipFile(path) as archive:
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    return b'patternType="solid"' in styles


def _worksheets(content: bytes, data_only: bool) -> list[Any]:
    sheets = openpyxl.load_workbook(io.BytesIO(content), True, data_only=data_only).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # the stated extent is often wrong
    return list(sheets)


def _rows(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    return ((number, [*map(_value, row)]) for number, row in enumerate(sheet.rows, start=1))


def _value(cell: Any) -> Any:
    is_percent = type(cell.value) in (int, float) and cell.number_format.endswith("%")
    return Percent(cell.value) if is_percent and "\\" not in cell.number_format else cell.value


def _without_values(values: Any, formulas: Any, is_stale: bool) -> list[Any]:
    """The cells whose formula no spreadsheet has worked out.

    Openpyxl stores no value for one. XlsxWriter stores 0 for all, and marks the workbook as stale.
    A formula that gave empty text has the type "str".
    """
    pairs = [
        (value, formula)
        for rows in zip(values.rows, formulas.rows, strict=True)
        for value, formula in zip(*rows, strict=True)
        if formula.data_type == "f"
    ]
    if is_stale and all(value.value == 0 for value, _ in pairs):
        return [formula for _, formula in pairs]
    return [formula for value, formula in pairs if value.value is None and value.data_type == "n"]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl lets its zip and XML readers' many errors through
        raise InputError(f"{path}: cannot read the workbook ({error}).") from None
