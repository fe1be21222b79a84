"""Spot what the columns of a table hold: ids, outcomes, pictures, prose or a vector."""

import os
import re
from collections import defaultdict
from collections.abc import Container
from fnmatch import fnmatchcase
from glob import escape

import pandas as pd

from worthwhile.decisions.table import MAX_OUTCOMES
from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import MISSING, is_number, key, text
from worthwhile.io.columns import MOSTLY
from worthwhile.io.pictures import ENDINGS, picture_path
from worthwhile.io.tables import Table
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.vectors import LEAST_DIMENSIONS

SAMPLE = 100  # rows, spread over the table, by which a column is judged
USUAL_DIMENSIONS = (128, 256, 384, 512, 768, 1024, 1280, 1536, 2048, 3072, 4096)
_ID_NAME = re.compile(r"(.*[ _-])?(id|uuid|key)|.*[a-z](Id|ID)|ID|Id|.*[ _-](ID|Id)|column 1")
_WHOLE = re.compile(r"[+-]?\d+")
_CODE = re.compile(r"0\d+|[^\W\d][\w-]*\d[\w.-]*")
_NUMBERED = re.compile(r"(.*?)([0-9]{1,5})", re.DOTALL)
_VECTOR_NAME = re.compile(r"(?<![a-z])(emb|vec|dim(?![a-z])|latent|encod|hidden)")


def id_column(table: Table, taken: set[str | None]) -> str | None:
    """A column with no repeats that is named like an id or, if it is the first, looks like one."""
    for position, name in enumerate(table.cells):
        if (
            name in taken
            or set(table.cells) <= {name, *taken}
            or not (position == 0 or _ID_NAME.fullmatch(name))
        ):
            continue
        cells = [*map(text, table.cells[name].tolist())]
        counts_up = all(map(str.isdecimal, cells)) and len(cells) > 2 and _is_run(cells)
        looks = _ID_NAME.fullmatch(name) or counts_up or _CODE.fullmatch(min(cells, default=""))
        if looks and all(cells) and len(set(cells)) == len(cells):
            return str(name)
    return None


def outcomes_in(table: Table, columns: list[str]) -> list[str]:
    """Those that the columns of answers or predictions hold, or none if they hold amounts."""
    if not columns:
        return ["yes", "no"]
    spellings: dict[str, str] = {}
    cells = [cell for name in columns for cell in table.cells[name].tolist()]
    keys = {cell: key(cell) for cell in map(text, cells)}
    has_plus = "+" in keys.values()
    for cell in keys:
        if key(cell) not in MISSING or key(cell) == "none" or (has_plus and key(cell) == "-"):
            spellings.setdefault(key(cell), text(cell))
    if _are_amounts([*filter(spellings.__contains__, (keys[text(own)] for own in cells))]):
        return []
    if not 2 <= len(spellings) <= MAX_OUTCOMES:
        raise InputError(
            f"{table.name}: the column {quoted(columns[0])} holds {len(spellings):,} different "
            f"answers, and a study takes 2 to {MAX_OUTCOMES:,}. List the possible ones with "
            "--outcomes, or give --outcomes number."
        )
    return [spellings[name] for name in sorted(spellings)]


def picture_columns(table: Table, taken: Container[str | None]) -> list[str]:
    """The columns whose cells are named as pictures are, of which some are files."""
    found = []
    for name, column in table.cells.items():
        if name in taken or pd.api.types.is_numeric_dtype(column):
            continue
        cells = _sample(column)
        paths = [own for own in cells if own.lower().endswith(ENDINGS)]
        if len(paths) >= MOSTLY * len(cells) and any(
            os.path.isfile(picture_path(own, table.folder)) for own in paths
        ):
            found.append(name)
    return found


def lost_pictures(pool: Pool) -> list[str]:
    """The inputs that name pictures, though they were not taken for columns of them."""
    others = (n for n, kind in pool.kinds.items() if kind != "number" and n not in pool.pictures)
    samples = {name: _sample(pool.inputs[name]) for name in others}
    return [
        n for n, own in samples.items() if own and all(c.lower().endswith(ENDINGS) for c in own)
    ]


def prose_columns(pool: Pool) -> list[str]:
    """The text columns that mostly hold words, unlike long codes, links and lists of numbers."""
    texts = (n for n, kind in pool.kinds.items() if kind == "text" and n not in pool.pictures)
    samples = {name: _sample(pool.inputs[name]) for name in texts}
    return [name for name, own in samples.items() if 2 * sum(map(_is_prose, own)) > len(own)]


def vector_patterns(table: Table, taken: Container[str | None]) -> list[str]:
    """A pattern for each long run of numbered columns of fractions, such as emb_0 to emb_383.

    Measurements are numbered too, so the run must be named as a vector, or else have both signs
    and as many columns as a well-known encoder has dimensions.
    """
    names = [name for name in table.cells if name not in taken]
    runs = defaultdict[str, dict[str, int]](dict)
    for name in names:
        if numbered := _NUMBERED.fullmatch(name):
            runs[numbered[1]][name] = int(numbered[2])
    found = []
    for prefix, run in runs.items():
        first = min(run.values())
        is_run = first <= 1 and sorted(run.values()) == [*range(first, first + len(run))]
        if not is_run or len(run) < LEAST_DIMENSIONS:
            continue
        cells = [own for name in run for own in _sample(table.cells[name].head(SAMPLE))]
        if not all(map(is_number, cells)) or all(
            key(own).lstrip("+-").isdecimal() for own in cells
        ):
            continue
        is_usual = len(run) in USUAL_DIMENSIONS and any(own.startswith("-") for own in cells)
        if is_usual or _VECTOR_NAME.search(prefix.lower()):
            patterns = (escape(prefix) + own for own in ("*", "[0-9]*")[not prefix :])
            exact = (p for p in patterns if [*run] == [n for n in names if _matches(n, p)])
            found += [*exact][:1]
    return found


def _is_run(numbers: list[str]) -> bool:
    first, last = min(map(float, numbers)), max(map(float, numbers))
    return first <= 1 and last - first == len(numbers) - 1


def _are_amounts(answers: list[str]) -> bool:
    """Numbers are taken for classes if they are few, and whole or else fewer and often repeated."""
    distinct = set(answers)
    if len(distinct) < 3 or not all(map(_is_amount, distinct)):
        return False
    most = 100 if all(map(_WHOLE.fullmatch, distinct)) else min(20, len(answers) / 2)
    return len(distinct) > most


def _is_amount(spelling: str) -> bool:
    return is_number(re.sub(r"[$€£%\s]|[.,](?=\d{3}\b)", "", spelling))


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(key(name), key(pattern))


def _is_prose(cell: str) -> bool:
    """Some scripts put no spaces between words."""
    return 2 * sum(map(str.isalpha, cell)) > len(cell) and (" " in cell or not cell.isascii())


def _sample(column: pd.Series) -> list[str]:
    filled = column[column.notna()]
    if pd.api.types.is_string_dtype(filled):
        filled = filled[filled != ""]
    return [*filter(None, map(text, filled.iloc[:: 1 + len(filled) // SAMPLE].tolist()))]
