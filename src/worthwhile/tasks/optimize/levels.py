"""From a table of a category's levels, or from their SMILES, to their descriptors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, one_hot
from worthwhile.errors import InputError, listed, quoted, suggestion, warn
from worthwhile.io.axes import Choice
from worthwhile.io.cells import MISSING, is_number, key, level_keys, text
from worthwhile.io.columns import Conventions, type_columns
from worthwhile.io.descriptors import Descriptors
from worthwhile.io.molecules import molecular_descriptors
from worthwhile.io.tables import Table, as_table
from worthwhile.tasks.optimize.settings import Levels
from worthwhile.tasks.settings import checked

MAX_LEVELS = 10_000
MOST_GROUPS = 64  # different words in a column, beyond which it describes nothing


def described(
    name: str, entry: Any, conventions: Conventions, origin: str, levels: Sequence[Any] = ()
) -> Choice:
    """The input that `name = { table = … }` declares: with the table's levels, or else with these
    `levels`, which the table must all have.
    """
    keys, place = checked(Levels, entry, origin, f"space.{name}"), f"{origin}: space.{name}"
    table = as_table(keys.table, f"the table of {quoted(name)}", keys.layout)
    first = table.find(name) or table.cells.columns[0]
    listed_levels = _levels(table, first, place)
    rows = [_row_of(level, listed_levels, table, name) for level in levels] or range(len(table))
    ignored = [table.column(own, f"named by space.{name}.ignore") for own in keys.ignore]
    rest = [own for own in table.cells if own != first]
    columns = [own for own in [first] * (key(first) == "smiles") + rest if own not in ignored]
    if not columns:
        raise InputError(
            f"{table.name}: beside the levels in its first column, it needs descriptors or a "
            "column `smiles`. For plain categories, list the levels in the study file."
        )
    for row in rows:
        if blank := [own for own in columns if key(table.cells[own].iat[row]) in MISSING]:
            raise InputError(
                f"{table.place(row)}: {quoted(listed_levels.levels[row])} has no {listed(blank, 3)}"
                ". Every level needs every descriptor. Fill them in, or `ignore` those columns."
            )
    descriptors = _descriptors(table, [*rows], columns, conventions)
    return Choice(name, levels or listed_levels.levels, descriptors)


def of_molecules(smiles: Sequence[str], place: Callable[[int], str]) -> Descriptors:
    properties, fingerprints = molecular_descriptors(smiles, place)
    return Descriptors.of(properties, [fingerprints])


def _levels(table: Table, column: str, place: str) -> Choice:
    if not 1 <= len(table) <= MAX_LEVELS:
        raise InputError(f"{place} lists {len(table):,} levels, and takes 1 to {MAX_LEVELS:,}.")
    names = [*map(text, table.cells[column])]
    is_bad = pd.Series(level_keys(names)).duplicated().to_numpy() | (np.array(names) == "")
    if is_bad.any():
        row = int(is_bad.argmax())
        problem = f"{quoted(names[row])} is listed twice" if names[row] else "the name is blank"
        raise InputError(f"{table.place(row)}: {problem}. Give each level one row, and a name.")
    return Choice("", names)


def _row_of(level: Any, levels: Choice, table: Table, name: str) -> int:
    try:
        return int(levels.read(level, ""))
    except InputError:
        raise InputError(
            f"{table.name}: the {name} {quoted(level)} has no row, and so no descriptors. "
            f"{suggestion(level, levels.levels)}"
        ) from None


def _descriptors(
    table: Table, rows: list[int], columns: list[str], conventions: Conventions
) -> Descriptors:
    """Numbers count as they are, and words as groups. SMILES are turned into both."""
    molecules = [own for own in columns if key(own) == "smiles"]
    typed = type_columns(table, {own: None for own in columns if own not in molecules}, conventions)
    warn(*typed.notes)
    values = typed.values.iloc[rows]
    numeric = [own for own, kind in typed.kinds.items() if kind == "number"]
    numbers, others = [values[numeric].to_numpy(dtype=float)], list[Floats]()
    for column in (own for own in typed.kinds if own not in numeric):
        _refuse_stray_text(table, rows, column)
        codes, groups = pd.factorize(values[column].map(key))
        if len(groups) < min(len(rows), MOST_GROUPS):  # other names and codes say nothing
            others.append(one_hot(codes, len(groups)))
    for column in molecules:
        properties, fingerprints = molecular_descriptors(
            [text(table.cells[column].iat[row]) for row in rows],
            lambda n, column=column: table.place(rows[n], column),  # type: ignore[misc]
        )
        numbers.append(properties)
        others.append(fingerprints)
    return Descriptors.of(np.hstack(numbers), others)


def _refuse_stray_text(table: Table, rows: list[int], column: str) -> None:
    """A column that is mostly numbers would otherwise be read as names, and say nothing."""
    words = [row for row in rows if not is_number(table.cells[column].iat[row])]
    if 0 < 2 * len(words) < len(rows):
        raise InputError(
            f"{table.place(words[0], column)}: {quoted(table.cells[column].iat[words[0]])} is not "
            "a number, as most of its column is. Correct it, or `ignore` the column."
        )
