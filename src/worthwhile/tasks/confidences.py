"""The column of a sheet or an added table that holds each source's confidence in its answer."""

from collections.abc import Collection

import numpy as np

from worthwhile.errors import InputError, quoted, warn
from worthwhile.io.cells import key
from worthwhile.io.columns import Conventions, type_columns
from worthwhile.io.tables import Table

HEADING = "confidence"
LONG_HEADING = "answer confidence"  # for a pool that has a column `confidence` of its own


def confidence_column(table: Table, taken: Collection[str]) -> str | None:
    """The table's column of confidences, unless its name is `taken` by the study's own columns."""
    names = {*map(key, taken)}
    found = (table.find(name) for name in (LONG_HEADING, HEADING) if name not in names)
    return next(filter(None, found), None)


def read_confidences(
    table: Table, column: str | None, conventions: Conventions
) -> list[float | None]:
    """Each row's confidence, or None where it is blank.

    A column on another scale, such as "high" and "low", is a remark, and is not read.
    """
    if column is None:
        return [None] * len(table)
    try:
        stated = type_columns(table, {column: "number"}, conventions).values[column]
        if not ((stated < 0) | (stated > 1)).any():
            return [None if np.isnan(own) else own for own in stated.tolist()]
    except InputError:
        pass
    warn(f"{table.name}: the column {quoted(column)} is not read, as it is not all from 0 to 1.")
    return [None] * len(table)
