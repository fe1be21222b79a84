"""Columns of numbers, with either decimal mark, thousands separators and currency signs."""

import numpy as np
import pandas as pd

_DECORATION = "[$€£¥₹%\\s\u00a0\u202f'’]|\\b(?:USD|EUR|GBP|CHF)\\b"
_STYLES = {
    ".": r"[+-]?(?:(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d+)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?",
    ",": r"[+-]?(?:(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d*)?|,\d+)(?:[eE][+-]?\d+)?",
}


def readings(spellings: pd.Series) -> dict[str, pd.Series]:
    """The numbers that `spellings` stand for under each decimal mark; NaN where there is none."""
    bare = (
        spellings.str.normalize("NFKC")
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


def evident_mark(found: dict[str, pd.Series]) -> str | None:
    """The decimal mark under which more of the cells are numbers, if there is such a mark."""
    point, comma = found["."].count(), found[","].count()
    return None if point == comma else "." if point > comma else ","


def first_ambiguous(found: dict[str, pd.Series]) -> int | None:
    """The position of the first spelling that is another number under each mark, as 1.234 is."""
    differ = np.flatnonzero(found["."].notna() & found[","].notna() & (found["."] != found[","]))
    return int(differ[0]) if len(differ) else None
