"""Put a file's rows under its header, and say which lines were left out."""

from array import array
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import text
from worthwhile.io.tables.header import Header, Row, filled, footers
from worthwhile.io.tables.table import SPARE_LINES, Table, check_size, column_names

LAST_ROWS = 50  # in which footers are looked for
BLOCK_CELLS = 500_000  # held as Python strings at one time
MOST_QUOTED, MOST_NUMBERED = 5, 200


@dataclass(frozen=True, eq=False)
class Body:
    """The rows below a header that are not blank, in columns numbered from 0.

    `last` holds the last few as they were read. `repeats` are the lines that repeat the header, as
    files pasted together do, and `short` those that end before its last name.
    """

    cells: pd.DataFrame
    lines: Sequence[int]
    last: Sequence[Row]
    repeats: Sequence[int]
    short: Sequence[int] = ()


def gather(rows: Iterable[Row], header: Header, path: Path, unit: str, dtype: Any = object) -> Body:
    """The body of a table, from all the rows of its file, stored block by block as `dtype`."""
    width, names = len(header.cells), [*map(text, header.cells)]
    check_size(str(path), 0, width)
    blocks, block, lines, repeats = [], [], array("q"), []
    last, short = deque[Row](maxlen=LAST_ROWS), []
    named = max(n for n, name in enumerate(names, start=1) if name)
    for line, cells in rows:
        if line <= header.line or not any(map(text, cells)):
            continue
        if text(cells[0]) == names[0] and [*map(text, cells)] == names:
            repeats.append(line)
            continue
        if len(cells) > width and filled(cells[width:]):
            raise InputError(
                f"{path}, {unit} {line}: {len(cells)} cells under {width} column names. "
                "Name every column (R leaves its row names unnamed), and put quotation marks "
                "around cells that hold the separator."
            )
        if len(cells) < named:
            short.append(line)
        block.append(cells[:width])
        lines.append(line)
        last.append((line, cells))
        if len(block) * width >= BLOCK_CELLS:
            check_size(str(path), len(lines), width, SPARE_LINES)
            blocks.append(_frame(block, width, dtype))
            block = []
    whole = pd.concat([*blocks, _frame(block, width, dtype)], ignore_index=True)
    return Body(whole, lines, [*last], repeats, short)


def under_header(header: Header, body: Body, path: Path, unit: str, separator: str = "") -> Table:
    """The table, without its footers and without columns that have neither a name nor a cell."""
    below = footers(body.last, filled(header.cells))
    kept = slice(len(header.units), len(body.lines) - len(below))
    cells = body.cells.iloc[kept].reset_index(drop=True)
    check_size(str(path), *cells.shape)
    used = [n for n, name in enumerate(header.cells) if text(name) or any(map(text, cells[n]))]
    names = column_names([header.cells[n] for n in used], f"{path}, {unit} {header.line}")
    skipped = (
        (header.titles, "above the header. If the header is among them, set `header`."),
        (header.units, "as a row of units. If it is a row of data, move it down."),
        ([(line, ()) for line in body.repeats], "as a repeat of the header."),
        (below, "as a total or a note at the end. If a row of data is among them, move it up."),
    )
    notes = [f"{path}: skipped {_listed(rows, unit)} {why}" for rows, why in skipped if rows]
    skipped_lines = {line for line, _ in (*header.units, *below)}
    if separator and (short := [(line, ()) for line in body.short if line not in skipped_lines]):
        notes.append(
            f"{path}: too few cells on {_listed(short, unit)}. The last were taken as blank."
        )
    return Table(
        cells[used].set_axis(names, axis=1),
        str(path),
        body.lines[kept],
        unit,
        separator,
        (*header.notes, *notes),
        (f"{unit}s above or below the table",) if header.titles or header.units or below else (),
    )


def _frame(rows: list[Sequence[Any]], width: int, dtype: Any) -> pd.DataFrame:
    grid = np.full((len(rows), width), None, dtype=object)
    for position, cells in enumerate(rows):
        grid[position, : len(cells)] = cells
    return pd.DataFrame(grid, dtype=dtype)


def _listed(rows: Sequence[Row], unit: str) -> str:
    """The rows' numbers, and how the first few begin."""
    shown = []
    for position, (line, cells) in enumerate(rows[:MOST_NUMBERED]):
        start = " ".join(filter(None, map(text, cells))) if position < MOST_QUOTED else ""
        shown.append(f"{line} ({quoted(start, 40)})" if start else str(line))
    rest = f" and {len(rows) - len(shown):,} more" if len(rows) > len(shown) else ""
    return f"{unit}{'s' if len(rows) > 1 else ''} {', '.join(shown)}{rest}"
