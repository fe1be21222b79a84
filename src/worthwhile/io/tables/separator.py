"""Which separator a delimited file has. One that is valid as its ending says is read that way."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from worthwhile.io.tables.header import Row, filled, footers, header_position, names_numbers

NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
ONE_COLUMN = "\x1f"  # a separator that no text holds


@dataclass(frozen=True)
class _Split:
    """A file's first `rows` as one separator splits them. The header is the one at `start`."""

    separator: str
    rows: list[Row]
    start: int

    @property
    def width(self) -> int:
        return len(self.rows[self.start][1])

    @property
    def uneven(self) -> int:
        """How many rows below the header have another number of cells, footers apart."""
        body = self.rows[self.start + 1 :]
        body = body[: len(body) - len(footers(body, self.width))]
        return sum(len(own) < self.width or filled(own[self.width :]) > 0 for _, own in body)

    @property
    def is_valid(self) -> bool:
        return self.width > 1 and not self.start and not self.uneven


def find_separator(
    sample: Callable[[str], list[Row]], path: Path, has_header: bool
) -> tuple[str, tuple[str, ...]]:
    """The separator, with a note if another would fit too.

    `sample` gives the first rows under a separator. If `has_header`, the first is known to be it.
    """
    usual = "\t" if path.suffix.lower() in (".tsv", ".tab") else ","
    splits = [
        _Split(mark, rows, 0 if has_header else header_position([cells for _, cells in rows]))
        for mark in NAMES
        if (rows := sample(mark))
    ]
    splits = [own for own in splits if own.width > 1]
    tables = [own for own in splits if _is_table(own, usual)]
    if not tables:
        even = [own for own in splits if not own.uneven and len(own.rows) > own.start + 1]
        return ONE_COLUMN, _doubt(path, "as one column", even)
    best = min(
        tables,
        key=lambda own: (own.uneven + own.start, own.uneven, own.separator != usual, -own.width),
    )
    rivals = [own for own in tables if own.is_valid and own is not best]
    return best.separator, _doubt(path, f"with a {NAMES[best.separator]} between cells", rivals)


def _is_table(split: _Split, usual: str) -> bool:
    """A first line without the separator is a title, or else the name of one column of text."""
    rows, start = split.rows, split.start
    if len(rows[0][1]) > 1:
        return True
    (line, header), below = rows[start], [cells for _, cells in rows[start + 1 :]]
    if not below or split.uneven > len(below) / 2:
        return False
    blanks_above, blanks_below = line - rows[0][0] - start, rows[start + 1][0] - line - 1
    is_set_apart = blanks_above > blanks_below
    is_prose = all(cell.startswith(" ") for cell in header[1:])
    is_expected = split.separator in (usual, "\t") and not is_prose
    return is_set_apart or is_expected or names_numbers(header, below[: len(below) // 2 + 1])


def _doubt(path: Path, how: str, rivals: list[_Split]) -> tuple[str, ...]:
    if not rivals:
        return ()
    name, line = NAMES[rivals[0].separator], rivals[0].rows[rivals[0].start][0]
    return (
        f"{path} was read {how}, though a {name} also splits it evenly from line {line} on. To "
        "settle it, set `separator` and `header` under [data], or save it as xlsx.",
    )
