"""Single cells: their text, and when two spellings mean the same."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

MISSING = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "?", "-", "–", "—", "."]
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_WHOLE = re.compile(r"([+-]?\d+)[.,]0+")


class Percent(float):
    """A fraction that a workbook shows as a percentage."""


def text(cell: Any) -> str:
    """The cell as it was typed, less the spaces around it. An empty cell is ""."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, float | np.floating):
        # A column of whole numbers turns into floats as soon as one cell is blank.
        return "" if np.isnan(cell) else str(int(cell)) if cell.is_integer() else str(cell)
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(sep=" ").removesuffix(" 00:00:00")
    return str(cell)


def key(cell: Any) -> str:
    """What is left of a name or an answer when letter case, spacing and ".0" do not count."""
    spelled = " ".join(unicodedata.normalize("NFC", text(cell)).casefold().split())
    whole = _WHOLE.fullmatch(spelled)
    return whole[1] if whole else spelled


def level_keys(spellings: Sequence[str]) -> list[str]:
    """A name for each of a category's distinct spellings, shared by those that are one level.

    "water" and "Water" are one. "CO" and "Co" are two, and so are the SMILES "c1ccccc1" and
    "C1CCCCC1": letter case is ignored only in words of three letters or more, cased as words are.
    """
    tidy = [" ".join(unicodedata.normalize("NFC", own).split()) for own in spellings]
    telling = {key(own) for own in tidy if own.lower() != own.upper() and not _is_word(own)}
    return [own if key(own) in telling else key(own) for own in tidy]


def _is_word(spelling: str) -> bool:
    casings = spelling.lower(), spelling.upper(), spelling.title(), spelling.capitalize()
    is_formula = bool(re.search(r"[^\W\d_]\d|\d[^\W\d_]", spelling))
    return sum(map(str.isalpha, spelling)) > 2 and not is_formula and spelling in casings


class Cased(str):
    """A level that differs from another only in letter case, which therefore counts for it."""


def is_number(cell: Any) -> bool:
    """Whether the cell is a plain number, with either decimal mark."""
    return _NUMBER.fullmatch(text(cell)) is not None


def plain(cell: Any) -> str | float | int | None:
    """The cell as a value that JSON can hold. An empty cell is None."""
    if isinstance(cell, int | np.integer) and not isinstance(cell, bool):
        return int(cell)
    if isinstance(cell, float | np.floating) and np.isfinite(cell):
        return int(cell) if cell.is_integer() and abs(float(cell)) < 2**53 else float(cell)
    return text(cell) or None
