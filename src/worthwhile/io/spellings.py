"""When two cells, or two ids, are the same thing saved in two ways."""

import re
import unicodedata
from collections import Counter
from decimal import Decimal, InvalidOperation
from typing import Any

from worthwhile.io.cells import MISSING, is_number, key, text
from worthwhile.io.sheets import restored

KEPT_DIGITS = 15  # of a number, by a spreadsheet
MOST_ROUNDING = Decimal("0.01")  # of a number's size, by a cell's format
_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTHS = {name: number for number, name in enumerate(_NAMES, start=1)}
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_DATE = re.compile(
    rf"(?:\d{{1,4}}|{_MONTH})(?:[-/. ,:t]*(?:\d{{1,6}}|{_MONTH})){{1,6}}(?: ?[ap]m)?"
)
_CENTURY = re.compile(r"^\d\d(?=\d\d-\d\d-\d\d)")
_GARBLED = re.compile("[?\ufffdÃÂÐâ]")  # what a Western code page leaves of other letters
_NOT_WESTERN = re.compile("[\u0370-\u1fff\u2e80-\ud7ff]")


def exact_spelling(cell: Any) -> str:
    """The cell as it is, but for its accents' composition and a number's last digits."""
    if isinstance(cell, float) or (type(cell) is int and abs(cell) < 1e300):
        return "" if cell != cell else f"{cell + 0.0:.{KEPT_DIGITS}g}"
    return unicodedata.normalize("NFC", text(cell))


def spelling(cell: Any, digits: int = 12) -> str:
    """The cell in a form that recasing, and saving the file again in any format, leave unchanged.

    A date loses its century, which a file with two-digit years does not hold.
    """
    spelled = cell if isinstance(cell, float) else key(cell)
    if spelled != spelled or spelled in MISSING:
        return ""
    try:
        number = float(spelled if isinstance(spelled, float) else spelled.replace(" ", ""))
    except ValueError:
        return _CENTURY.sub("", str(spelled))
    return f"{float(exact_spelling(number)):.{digits}g}"


def is_same_cell(first: Any, second: Any) -> bool:
    """Whether a spreadsheet could have made one of the other: by rounding a number, writing a date
    its own way, cutting a long text, or losing letters to a code page.
    """
    if exact_spelling(first) == exact_spelling(second) or spelling(first) == spelling(second):
        return True
    a, b = (restored(exact_spelling(cell)) for cell in (first, second))
    if (these := _numbers(a)) and (those := _numbers(b)):
        return any(_is_rounded(x, y) or _is_rounded(y, x) for x in these for y in those)
    if _is_same_date(a, b):
        return True
    is_garbled = any(_GARBLED.search(own) and not _NOT_WESTERN.search(own) for own in (a, b))
    dropped = r"[^0-9a-z]" if is_garbled else r"[\W_]"
    x, y = (re.sub(dropped, "", own.lower())[:1000] for own in (a, b))
    return x == y and bool(x or (is_garbled and a and b))


def is_same_id(written: str, item: str) -> bool:
    """Whether a spreadsheet could have made `written` of the id `item`. It drops leading zeros,
    rounds long numbers, and takes "1-2" for a date.
    """
    written = restored(written)
    if (span := id_span(written)) and is_number(item):
        return span[0] <= Decimal(item.replace(",", ".")) <= span[1]
    return key(written) == key(item) or _is_same_date(written, item)


def id_span(written: str) -> tuple[Decimal, Decimal] | None:
    """The least and the greatest number that an id could have been, or None if it is no number."""
    if not is_number(written) or len(written) > 100 or re.search(r"[eE][+-]?\d{3}", written):
        return None
    number = Decimal(written.replace(",", "."))
    error = Decimal(0)
    if "e+" in written.lower():
        error = Decimal(10) ** int(number.as_tuple().exponent)
    elif number.adjusted() >= KEPT_DIGITS and (
        written.endswith("0") or number == int(float(number))
    ):
        error = Decimal(10) ** (number.adjusted() + 1 - KEPT_DIGITS)
    return number - error, number + error


def could_be_date(written: str) -> bool:
    """Whether the text has the shape of a date, or of a part of one such as "2-Jan"."""
    return len(written) < 40 and not is_number(written) and bool(_DATE.fullmatch(written.lower()))


def _numbers(written: str) -> list[Decimal]:
    """What the text can stand for, under either decimal mark."""
    bare, found = re.sub(r"[$€£¥₹%\s'’]", "", written), []
    if len(bare) < 100 and re.fullmatch(r"[+-]?[\d.,]+(?:[eE][+-]?\d{1,3})?", bare):
        for digits in (bare.replace(",", ""), bare.replace(".", "").replace(",", ".")):
            try:
                found.append(Decimal(digits))
            except InvalidOperation:
                continue
    if "," not in bare:
        found = found[:1]
    return found + [number.scaleb(-2) for number in found if "%" in written]


def _is_rounded(short: Decimal, long: Decimal) -> bool:
    last_digit = Decimal(10) ** int(short.as_tuple().exponent)
    return abs(short - long) <= min(last_digit / 2, MOST_ROUNDING * abs(long))


def _is_same_date(first: str, second: str) -> bool:
    """Two dates in different styles, of which one has all the other's numbers."""
    styles = {re.sub(r"[a-z]+", "a", re.sub(r"\d", "0", own.lower())) for own in (first, second)}
    if len(styles) == 1 or not (could_be_date(first) and could_be_date(second)):
        return False
    a, b = map(_date_parts, (first, second))
    return a <= b or b <= a


def _date_parts(written: str) -> Counter[int]:
    words = re.findall(rf"\d+|{_MONTH}", written.lower())
    return Counter(int(own) % 100 if own.isdecimal() else _MONTHS[own[:3]] for own in words)
