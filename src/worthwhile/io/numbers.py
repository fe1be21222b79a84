"""Columns of numbers, with either decimal mark, thousands separators and currency signs."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.errors import InputError, quoted

LARGEST = 1e100

_DECORATION = "[$€£¥₹%\\s\u00a0\u202f'’]|\\b(?:USD|EUR|GBP|CHF)\\b"
_PLAIN = "[0-9.,eE+-]*[0-9]"  # has nothing to clean, which is most of the time spent reading
_MISGROUPED = r"\d\s+(?:\d{1,2}(?:\D|$)|\d{4})|\d{4}\s+\d"  # a space parts only thousands
_DECIMAL = r"(?:-?\d{1,100}(?:\.\d+)?(?:[eE][+-]?\d\d?)?)?"
_THOUSANDS = r"-?[1-9]\d{0,2}\.\d{3}"  # if the comma is the decimal mark
_STYLES = {
    ".": r"[+-]?(?:(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d+)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?",
    ",": r"[+-]?(?:(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d*)?|,\d+)(?:[eE][+-]?\d+)?",
}


def readings(spellings: pd.Series) -> dict[str, pd.Series]:
    """The numbers that `spellings` stand for under each decimal mark; NaN where there is none."""
    bare = spellings
    if not spellings.str.fullmatch(_PLAIN).all():
        bare = spellings.str.normalize("NFKC")
        bare = (
            bare.mask(bare.str.contains(_MISGROUPED), "")
            .str.replace(_DECORATION, "", regex=True)
            .str.replace("\u2212", "-")
            .str.replace(r"^\((.*)\)$", r"-\1", regex=True)
            .str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
        )
    found = {}
    for mark, pattern in _STYLES.items():
        digits = bare.where(bare.str.fullmatch(pattern))
        digits = digits.str.replace("," if mark == "." else ".", "").str.replace(",", ".")
        found[mark] = digits.astype(float)
    return found


def plain_decimals(cells: pd.Series) -> np.ndarray | None:
    """The numbers in a column of blanks and text such as "-12.5". None if it needs `readings`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    strings = pc.fill_null(pa.array(cells, pa.large_string()), "")

    def count(pattern: str) -> int:
        return pc.sum(pc.match_substring_regex(strings, f"^{pattern}$")).as_py() or 0

    if count(_DECIMAL) < len(strings) or count("") == len(strings):
        return None
    if 0 < count(_THOUSANDS) == count(r".*\..*"):
        return None
    filled = pc.if_else(pc.equal(strings, ""), None, strings)
    return np.array(pc.cast(filled, pa.float64()))


def evident_mark(found: dict[str, pd.Series]) -> str | None:
    """The decimal mark under which more of the cells are numbers, if there is such a mark."""
    point, comma = found["."].count(), found[","].count()
    return None if point == comma else "." if point > comma else ","


def first_ambiguous(found: dict[str, pd.Series]) -> int | None:
    """The position of the first spelling that is another number under each mark, as 1.234 is."""
    differ = np.flatnonzero(found["."].notna() & found[","].notna() & (found["."] != found[","]))
    return int(differ[0]) if len(differ) else None


def is_finite(value: Any) -> bool:
    """Whether a declared value is a number, not a flag, and of a size that sums can bear."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and bool(abs(value) <= LARGEST)


def read_number(cell: Any, place: str) -> float:
    """One finite number, typed or given. A lone point is a decimal mark."""
    value = np.nan
    if isinstance(cell, str):
        found = {mark: n.iat[0] for mark, n in readings(pd.Series([cell], dtype="string")).items()}
        value = found[","] if np.isnan(found["."]) else found["."]
        if "." not in cell and found[","] != value and not np.isnan(found[","]):
            raise InputError(
                f"{place}: {quoted(cell)} could have a decimal mark or a thousands separator. "
                f"Write {found[',']:g} or {value:.0f}."
            )
    elif np.ndim(cell) == 0 and hasattr(cell, "__float__") and not np.iscomplexobj(cell):
        value = float(cell) if abs(cell) <= LARGEST else np.nan
    if not abs(value) <= LARGEST:
        raise InputError(f"{place} must be a finite number within ±1e100, not {quoted(cell)}.")
    return float(value)
