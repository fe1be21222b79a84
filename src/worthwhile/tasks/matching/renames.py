"""Recognise a renamed column by its values."""

import math
from collections.abc import Sequence

import numpy as np

from worthwhile.tasks.matching.index import Cells, RowIndex

COINCIDENCE = 1e-3  # an agreement that chance would bring more often than this proves nothing
MOST_PAIRS = 10_000  # of an old and a new name, that are tried


def find_renames(
    index: RowIndex, recorded: Sequence[Cells], candidates: Sequence[Sequence[int]], new: list[str]
) -> dict[str, str]:
    """Which of the `new` columns each column of the `recorded` cells has become.

    Each of those records is about one of its `candidates`. A column is paired if it alone has every
    record's value in one of them, and the pairs stand if chance is unlikely to have made them.
    """
    gone = [*recorded[0]]
    if len(gone) * len(new) > MOST_PAIRS:
        return {}
    is_open = all(len(own) == len(index) for own in candidates)
    rows = [np.arange(len(index))] * len(recorded) if is_open else [*map(np.array, candidates)]
    pairs, log_chance = dict[str, str](), 0.0
    for old in gone * 2:  # a pair found late can settle a column that was passed over
        if old in pairs:
            continue
        values = [index.spelling(cells[old]) for cells in recorded]
        unused = (name for name in new if name not in pairs.values())
        fits = [(name, fit) for name in unused if (fit := _fit(index, name, values, rows))]
        if len(fits) == 1:
            ((pairs[old], (rows, log)),) = fits
            log_chance += log
    is_proven = log_chance < math.log(COINCIDENCE) or (is_open and len(pairs) == len(gone))
    return pairs if is_proven else {}


def _fit(
    index: RowIndex, name: str, values: list[str], rows: list[np.ndarray]
) -> tuple[list[np.ndarray], float] | None:
    """Those of each record's `rows` that have its value in this column, and the log of the chance
    that an unrelated column would leave each record a row. None if it leaves some record none.
    """
    codes, spellings = index.spelled(name)
    wanted = spellings.get_indexer(values)
    if (wanted < 0).any():
        return None
    shares, kept, logs = np.bincount(codes) / len(codes), [], {}
    for code, own in zip(wanted, rows, strict=True):
        kept.append(own[codes[own] == code])
        if not len(kept[-1]):
            return None
        logs[kept[-1][0]] = math.log(min(1.0, len(own) * shares[code]))  # a row counts once
    return kept, sum(logs.values())
