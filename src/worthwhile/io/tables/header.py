"""Find the header among the first rows of a file, and the footers among its last."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import MISSING, is_number, key, text

SAMPLE = 200  # rows in which the header is looked for
TOTALS = ("total", "totals", "grand total", "sum", "summe", "gesamt")
YEARS = range(1900, 2101)

Row = tuple[int, Sequence[Any]]
"""A row's line number and its cells."""


@dataclass(frozen=True)
class Header:
    """The row of column names, the `titles` above it, any row of `units` below, and notes."""

    line: int
    cells: Sequence[Any]
    titles: Sequence[Row] = ()
    notes: tuple[str, ...] = ()
    units: Sequence[Row] = ()


def first_rows(rows: Iterable[Row], start: int | None) -> list[Row]:
    """The first rows that are not blank, from the line `start` on."""
    wanted = (row for row in rows if row[0] >= (start or 0) and any(map(text, row[1])))
    return [*islice(wanted, SAMPLE)]


def find_header(sample: list[Row], declared: int | None, path: Path, unit: str) -> Header:
    """The header among the `first_rows` of a file: on the `declared` line, or else by its shape."""
    if declared is not None:
        if not sample or sample[0][0] != declared:
            raise InputError(f"{path}: `header` is {declared}, but no row starts on that {unit}.")
        return Header(*sample[0], units=_units(sample[1:]))
    if not sample:
        raise InputError(f"{path}: the file is empty.")
    start = header_position([cells for _, cells in sample])
    (line, cells), below = sample[start], [cells for _, cells in sample[start + 1 :]]
    if "\0" in "".join(map(text, cells)):
        raise InputError(f"{path}: this is not text in a known encoding. Save it as UTF-8.")
    notes = _about_numbers(cells, below, f"{path}, {unit} {line}", line)
    if filled(cells) == 1 and _has_lone_gap(sample):
        notes += (
            f"{path}: {quoted(text(cells[0]))} was taken as the name of the only column. If it is "
            f"a title, set `header` to the header's {unit}.",
        )
    return Header(line, cells, sample[:start], notes, _units(sample[start + 1 :]))


def header_position(rows: list[Sequence[Any]]) -> int:
    """The first row that is about as full and as wide as the table's rows. Titles are neither."""
    spans = [[n for n, cell in enumerate(cells) if text(cell)] for cells in rows]
    usual = len(rows) // 2
    full, wide = sorted(map(len, spans))[usual], sorted(span[-1] for span in spans)[usual]
    fits = (
        len(span) >= max(3, full - 1)
        or (span[-1] >= wide and len(span) > full / 2)
        or span == [*range(1, wide + 1)] == spans[0] != []  # pandas leaves the index unnamed
        for span in spans
    )
    return next((n for n, fit in enumerate(fits) if fit and not _is_markup(rows[n])), 0)


def names_numbers(header: Sequence[Any], below: Sequence[Sequence[Any]]) -> bool:
    """Whether some cell of `header` is a word, and all that are filled below it are numbers."""
    words = (
        n
        for n, name in enumerate(header)
        if any(map(str.isalpha, text(name))) and not is_number(name)
    )
    return any(_are_numbers(below, position) for position in words)


def footers(last: Sequence[Row], columns: int) -> list[Row]:
    """Which of a table's `last` rows are totals, or lone notes that are set apart from it."""
    found: list[Row] = []
    for (line_before, _), (line, cells) in reversed([*pairwise(last)]):
        first, *rest = [cell for cell in map(text, cells) if cell]
        if key(first).rstrip(":") in TOTALS:
            is_footer = columns > 1 and not any(char.isalpha() for cell in rest for char in cell)
        else:
            is_footer = columns > 2 and not rest and (len(cells) == 1 or line > line_before + 1)
        if not (is_footer or (first == "```" and not rest)):
            break
        found.insert(0, (line, cells))
    return found


def filled(cells: Sequence[Any]) -> int:
    """How many of the cells are not blank."""
    return sum(bool(text(cell)) for cell in cells)


def _is_markup(cells: Sequence[Any]) -> bool:
    """Whether the row is a code fence, or a comment such as "# Source: the bank"."""
    return filled(cells) == 1 and bool(re.match(r"```|# .*:", text(cells[0])))


def _units(body: list[Row]) -> list[Row]:
    """The first row, if it has nothing but words or signs, each above a column of numbers."""
    if len(body) < 3:
        return []
    cells, below = body[0][1], [cells for _, cells in body[1:]]
    units = {n: text(cell) for n, cell in enumerate(cells) if key(cell) not in MISSING}
    are_units = (not re.match(r"\W*\d|#", own) and len(own) < 20 for own in units.values())
    is_short = len(units) == 1 and filled(cells) == len(cells)  # one column, with a word in it
    if units and not is_short and all(are_units) and all(_are_numbers(below, n) for n in units):
        return body[:1]
    return []


def _are_numbers(rows: Sequence[Sequence[Any]], position: int) -> bool:
    """Whether some of a column's cells are filled, and all of those are numbers."""
    cells = [row[position] for row in rows if position < len(row) and text(row[position])]
    return bool(cells) and all(map(is_number, cells))


def _has_lone_gap(sample: list[Row]) -> bool:
    """Whether blank lines follow one of the first rows and no later one, as they do a title."""
    gaps = [n for n, (a, b) in enumerate(pairwise(sample)) if b[0] > a[0] + 1]
    return bool(gaps) and gaps[-1] < 4 < len(sample)


def _about_numbers(
    header: Sequence[Any], below: list[Sequence[Any]], place: str, line: int
) -> tuple[str, ...]:
    """A note if the header may be a row of values. It is refused if that is likely."""
    numbers = [text(name) for name in header if is_number(name)]
    is_counted = numbers == [str(n) for n in range(len(numbers))]  # as pandas names columns
    if not numbers or (is_counted and len(numbers) > 1) or names_numbers(header, below):
        return ()
    is_series = _is_series(header) and not (below and _is_series(below[0]))
    if filled(header) > 1 and len(numbers) > filled(header) / 2 and not is_series:
        raise InputError(
            f"{place}: these look like values, not column names. If they are the names, set "
            f"header = {line} under [data], or give `init` --header {line}. If not, add a header."
        )
    return (
        f"{place} was taken as the header, though {quoted(numbers[0])} is a number. If it is a "
        f"row of values, add a header. If not, header = {line} under [data] ends this warning.",
    )


def _is_series(cells: Sequence[Any]) -> bool:
    """Whether the numbers among the cells run in order, as years or wavelengths do."""
    numbers = [float(text(cell).replace(",", ".")) for cell in cells if is_number(cell)]
    steps = {round(after - before, 9) for before, after in pairwise(numbers)}
    if not steps or min(steps) <= 0 <= max(steps):
        return False
    is_even = len(steps) == 1 and len(numbers) > 2
    return is_even or len(numbers) > 5 or all(number in YEARS for number in numbers)
