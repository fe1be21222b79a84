"""Tables as people save them, read into cells that are still as they were typed."""

import os
from dataclasses import replace
from pathlib import Path

import pandas as pd

from worthwhile.errors import InputError, warn
from worthwhile.io.tables.table import Layout, Table, of_frame

__all__ = ["Layout", "Table", "as_table", "load_table", "read_table"]


def as_table(
    source: Table | pd.DataFrame | str | Path, name: str = "the table", layout: Layout | None = None
) -> Table:
    """A table from a DataFrame, which messages call `name`, or from a file."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return read_table(Path(source), layout)
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"{name} must be a DataFrame or a path, not {type(source).__name__}.")
    return of_frame(source, name)


def read_table(path: Path, layout: Layout | None = None) -> Table:
    """Load a table, and warn of whatever was guessed or skipped."""
    table = load_table(path, layout)
    warn(*table.notes)
    return table


def load_table(path: Path, layout: Layout | None = None) -> Table:
    """Read CSV, TSV, xlsx, Parquet or JSON Lines, as the file's ending says, or a folder of Parquet
    parts. Each format's libraries are imported only when it is met.
    """
    return replace(_load(path, layout or Layout()), folder=Path(os.path.abspath(path)).parent)


def _load(path: Path, layout: Layout) -> Table:
    ending = path.suffix.lower()
    if path.is_dir() or ending in (".parquet", ".pq"):
        from worthwhile.io.tables.parquet import read_parquet

        return read_parquet(path)
    if ending in (".xlsx", ".xlsm"):
        from worthwhile.io.tables.workbook import read_workbook

        return read_workbook(path, layout)
    if ending in (".jsonl", ".ndjson"):
        from worthwhile.io.tables.json_lines import read_json_lines

        return read_json_lines(path, layout)
    if ending in (".xls", ".ods", ".numbers", ".json", ".gz", ".zip"):
        raise InputError(f"{path}: save the table as CSV, TSV, xlsx, Parquet or JSON Lines.")
    from worthwhile.io.tables.delimited import read_delimited

    return read_delimited(path, layout)
