"""CSV and TSV files. Pyarrow parses large ones that are regular, and the csv module the rest."""

import contextlib
import csv
import io
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from worthwhile.errors import InputError
from worthwhile.io.cells import text
from worthwhile.io.files import MEGABYTE, decode
from worthwhile.io.tables.body import LAST_ROWS, Body, gather, under_header
from worthwhile.io.tables.header import Header, Row, find_header, first_rows
from worthwhile.io.tables.separator import find_separator
from worthwhile.io.tables.table import Layout, Table, check_line_count, check_size, read_file

LARGE_BYTES = 4 * MEGABYTE  # from here on, cells are held as Arrow strings
MAX_CELL = 16 * MEGABYTE
_COMPACT = "string[pyarrow]"
_HINT = re.compile(rb'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)  # Excel's own first line


def read_delimited(path: Path, layout: Layout) -> Table:
    """The table in a delimited file, with notes on whatever `layout` left to be guessed."""
    lines = check_line_count(path, has_quotes=True)
    content, notes = _as_utf8(path, layout.encoding)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    hint = _HINT.match(content)
    separator = layout.separator or (hint and hint[1].decode())
    start = layout.header or (2 if hint else 1)
    if not separator:

        def sample(mark: str) -> list[Row]:
            return _Text(content, path, mark).sample(start)

        separator, doubts = find_separator(sample, path, layout.header is not None)
        notes += doubts
    file = _Text(content, path, separator, separator != "\t" or _uses_quotes(content))
    header = find_header(first_rows(file.rows(start), start), layout.header, path, "line")
    check_size(str(path), lines - header.line, len(header.cells))
    is_large = len(content) >= LARGE_BYTES
    body = file.regular_body(header) if is_large else None
    if is_large:
        pa.default_memory_pool().release_unused()
    if body is None:
        body = gather(
            file.rows(header.line), header, path, "line", _COMPACT if is_large else object
        )
    return under_header(header, body, path, "line", separator).noting(*notes)


def _as_utf8(path: Path, encoding: str | None) -> tuple[bytes, tuple[str, ...]]:
    """The file's text in UTF-8, with a line feed for every kind of line end."""
    content, notes = decode(read_file(path), path, encoding)
    return content.encode().replace(b"\r\n", b"\n").replace(b"\r", b"\n"), notes


@dataclass(frozen=True, eq=False)
class _Text:
    """A file's `content` under one separator. Without `has_quotes`, those marks are plain text."""

    content: bytes
    path: Path
    separator: str
    has_quotes: bool = True

    def rows(self, first: int, is_trial: bool = False) -> Iterator[Row]:
        """From the line `first` on. A trial keeps spaces, and lets stray quotation marks pass."""
        reader = csv.reader(
            io.TextIOWrapper(self._from(first), "utf-8", newline="\n"),
            delimiter=self.separator,
            skipinitialspace=not is_trial or f'{self.separator} "'.encode() in self.content[:65536],
            quoting=csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE,
            strict=not is_trial,
        )
        line = first
        try:
            for cells in reader:
                yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{self.path}, line {line}: {error}. Check the quotation marks on that line."
            ) from None

    def sample(self, first: int) -> list[Row]:
        """The first rows in a trial of this separator, or none if it cannot be the one."""
        with contextlib.suppress(InputError):
            return first_rows(self.rows(first, is_trial=True), first)
        return []

    def regular_body(self, header: Header) -> Body | None:
        """The rows below the header, read by pyarrow. None if some row has another width or stray
        quotation marks, which the csv module reads or places on their line.
        """
        rest = pa.py_buffer(self.content)[self._from(header.line).tell() :]
        is_quoted = self.has_quotes and b'"' in self.content
        if is_quoted and not _quoting(self.separator, strictly=True).fullmatch(memoryview(rest)):
            return None
        names = [*map(str, range(len(header.cells)))]
        try:
            columns = pyarrow.csv.read_csv(
                pa.BufferReader(rest),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char='"' if is_quoted else False,
                    newlines_in_values=is_quoted,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            ).columns
        except pa.ArrowInvalid:
            return None
        heights = np.ones(len(columns[0]), int)
        is_blank, is_header = np.ones((2, len(heights)), bool)
        for column, name in zip(columns, header.cells, strict=True):
            if is_quoted:
                heights += pc.count_substring(column, "\n").to_numpy()
            trimmed = pc.utf8_trim_whitespace(column)
            is_blank &= pc.equal(trimmed, "").to_numpy()
            is_header &= pc.equal(trimmed, text(name)).to_numpy()
        lines, is_kept = header.line + heights.cumsum() - heights, ~(is_blank | is_header)
        is_whole = is_kept[1:].all()  # a slice copies nothing
        kept = (own[1:] if is_whole else own.filter(is_kept) for own in columns)
        cells = pd.DataFrame({n: pd.array(own, _COMPACT) for n, own in enumerate(kept)})
        numbers = array("q", lines[is_kept].astype(np.int64).tobytes())
        last = zip(numbers[-LAST_ROWS:], cells[-LAST_ROWS:].to_numpy().tolist(), strict=True)
        return Body(cells, numbers, [*last], lines[is_header][1:].tolist())

    def _from(self, line: int) -> io.BytesIO:
        file = io.BytesIO(self.content)
        for _ in zip(range(line - 1), file, strict=False):
            pass
        return file


def _uses_quotes(content: bytes) -> bool:
    """Whether a TSV file quotes its cells, as spreadsheets do. Other programs leave quotation marks
    as they are in the text, where they need not be in pairs.
    """
    if not _quoting("\t", strictly=False).fullmatch(content):
        return False
    if not re.search(rb'"(?<![^\t\n]")(?:[^"\n]++|"")*+\n', content):
        return True
    return len({line.count(b"\t") for line in io.BytesIO(content) if line.strip()}) > 1


def _quoting(separator: str, strictly: bool) -> re.Pattern[bytes]:
    """Matches text in which each cell that starts with a quotation mark ends with its pair.

    Unless `strictly`, a mark may also stand inside a cell that does not start with one.
    """
    within = b"[^%s\n]" % re.escape(separator.encode())
    cell = b'(?<!%s)"(?:[^"]++|"")*+"(?!%s)' % (within, within)
    stray = b"" if strictly else b'|(?<=%s)"' % within
    return re.compile(b'(?:[^"]++|%s%s)*+' % (cell, stray))
