"""Columns of dates, in the spellings that people and spreadsheets use."""

import pandas as pd

_TIME = r"(?:,?[ T]+\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:z|utc|[+-]\d\d:?\d\d)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_YEAR_LAST = rf"(\d{{1,2}})[-/.] ?(\d{{1,2}})[-/.] ?{_YEAR}"
_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
_DATE = (
    rf"(?i){_WEEKDAY}(?:{_YEAR_FIRST}|{_YEAR_LAST}"
    rf"|{_DAY}[- ]{_MONTH},?[- ]{_YEAR}|{_MONTH} {_DAY},? {_YEAR}){_TIME}"
)
_SHORT_DATE = _DATE.replace(f"{_YEAR_FIRST}|", "").replace(_YEAR, r"\d\d")
LAST_SHORT_YEAR = 2049  # a year of two digits is in the century that ends here


def look_like_dates(spellings: pd.Series) -> pd.Series:
    """Which of `spellings` have the shape of a date."""
    return spellings.str.fullmatch(_DATE).astype(bool)


def day_orders(spellings: pd.Series) -> tuple[set[bool], int | None]:
    """What dates such as 01/02/2024 show of their order.

    Returns the values of "the day comes first" that some cell proves, and the position of the
    first cell whose meaning depends on it.
    """
    parts = spellings.str.extract("^" + _YEAR_LAST).astype(float)
    first, second = parts[0], parts[1]
    dotted = spellings.str.match(r"\d{1,2}\. ?\d{1,2}\.").astype(bool) & (second <= 12)
    proofs = {True: ((first > 12) | dotted).any(), False: (second > 12).any()}
    open_ = ((first <= 12) & (second <= 12) & (first != second)).to_numpy().nonzero()[0]
    return {order for order in proofs if proofs[order]}, int(open_[0]) if len(open_) else None


def parse_dates(spellings: pd.Series, day_first: bool) -> pd.Series:
    """The moments that `spellings` stand for, in UTC where they name a zone; else NaT."""
    dates = spellings.where(look_like_dates(spellings))
    year_last = dates.str.match(_YEAR_LAST).fillna(False).astype(bool)
    # pandas would apply `dayfirst` to 2024-01-02 as well, so the two shapes are read apart.
    parts = [
        pd.to_datetime(dates[rows], format="mixed", dayfirst=order, errors="coerce", utc=True)
        for rows, order in ((year_last, day_first), (~year_last, False))
    ]
    moments = [part.dt.tz_localize(None).astype("datetime64[us]") for part in parts]
    found = pd.concat(moments).sort_index()
    is_late = (found.dt.year > LAST_SHORT_YEAR) & spellings.str.fullmatch(_SHORT_DATE).astype(bool)
    return found.mask(is_late, found[is_late] - pd.DateOffset(years=100))


def first_doubtful_century(spellings: pd.Series, parsed: pd.Series) -> int | None:
    """The position of the first year of two digits that programs put in different centuries."""
    is_doubtful = (parsed.dt.year % 100).between(30, 68).to_numpy()
    found = (is_doubtful & spellings.str.fullmatch(_SHORT_DATE).to_numpy(bool)).nonzero()[0]
    return int(found[0]) if len(found) else None
