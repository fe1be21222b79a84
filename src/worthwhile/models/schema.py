"""The columns that a model reads, and the general route from any rows to those columns, typed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.beliefs.columns import kinds_from_fields, kinds_to_fields
from worthwhile.errors import InputError, listed, quoted
from worthwhile.io.columns import Conventions, Kind, formula_cells, spread_vectors, type_columns
from worthwhile.io.files import encoding_name
from worthwhile.io.inputs import Inputs
from worthwhile.io.pictures import placed
from worthwhile.io.tables import Table
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.fields import Fields

ROWS = "the rows to decide"


@dataclass(frozen=True, eq=False)
class Schema:
    """The pool's inputs with their `kinds`, its `conventions`, and the name of its `id` column.

    The paths in the columns of `pictures` start from `folder`, or else from the current one.
    """

    kinds: Mapping[str, Kind]
    conventions: Conventions
    id: str | None
    pictures: tuple[str, ...] = ()
    folder: Path | None = None

    def framed(self, rows: Any) -> Any:
        """A DataFrame of a mapping, a Series, a list of mappings, or an array. Others are kept."""
        if isinstance(rows, pd.Series) and [rows.name] == [*self.kinds]:  # the only input's column
            return rows.to_frame()
        if isinstance(rows, pd.Series):
            return pd.DataFrame([rows.to_dict()])
        if isinstance(rows, Mapping):
            return pd.DataFrame([dict(rows)])
        if not isinstance(rows, list | tuple | np.ndarray):
            return rows
        if not len(rows):
            return pd.DataFrame(columns=[*self.kinds])
        if not isinstance(rows, np.ndarray) and all(isinstance(own, Mapping) for own in rows):
            return pd.DataFrame([*map(dict, rows)])
        cells = rows if isinstance(rows, np.ndarray) else np.array(rows, dtype=object)
        return pd.DataFrame(self.matrix(cells), columns=[*self.kinds])

    def matrix(self, cells: np.ndarray) -> np.ndarray:
        """An array as (rows, inputs). A flat one is one row, or the column of the only input."""
        count = len(self.kinds)
        if cells.ndim == 1 and count in (1, len(cells)):
            return cells.reshape(-1, count)
        if cells.ndim != 2 or cells.shape[1] != count:
            raise InputError(
                f"{ROWS}: an array must have the shape (rows, {count}), not {cells.shape}. Its "
                f"columns are {listed(self.kinds)}."
            )
        return cells

    def typed(self, table: Table) -> TypedRows:
        """A table's inputs, typed as the pool's were."""
        spread = spread_vectors(placed(table, self.pictures, self.folder))
        self._check_lengths(table, spread)
        found = {name: spread.column(name, "an input of the model") for name in self.kinds}
        kinds = {found[name]: kind for name, kind in self.kinds.items()}
        values = type_columns(spread, kinds, self.conventions).values
        return TypedRows.of(values.set_axis([*found], axis=1), self.kinds)

    def cells(self, table: Table, names: Collection[str]) -> dict[str, np.ndarray]:
        """These columns of a table, typed for a formula."""
        return formula_cells(table, names, self.kinds, self.id, self.conventions)

    def by_name(self, table: Table) -> Inputs:
        """A table's columns, as a formula or a function reads them."""
        return Inputs(
            [*table.cells],
            lambda name: self.cells(table, [name])[name],
            (len(table),),
            lambda row: f"for {table.place(row)}",
            lambda: table.cells.assign(**self.typed(table).frame()),
        )

    def to_fields(self) -> dict[str, Any]:
        return {
            "columns": kinds_to_fields(self.kinds),
            "id": self.id,
            "decimal": self.conventions.decimal,
            "day_first": self.conventions.day_first,
            "encoding": self.conventions.encoding,
        }

    @classmethod
    def from_fields(cls, fields: Fields, pictures: tuple[str, ...]) -> "Schema":
        conventions = Conventions(
            fields.choice("decimal", {".": ".", ",": ","}) if fields.has("decimal") else None,
            fields.flag("day_first") if fields.has("day_first") else None,
            encoding_name(fields.text("encoding")) if fields.has("encoding") else None,
        )
        id_column = fields.text("id") if fields.has("id") else None
        return cls(kinds_from_fields(fields), conventions, id_column, pictures)

    def _check_lengths(self, table: Table, spread: Table) -> None:
        """Refuse vectors of another length than the pool's, which another encoder has made."""
        for name in table.cells.columns.difference(spread.cells.columns):
            ours, theirs = vector_length(name, self.kinds), vector_length(name, spread.cells)
            if ours and ours != theirs:
                raise InputError(
                    f"{table.name}, column {quoted(name)}: the vectors have {theirs:,} numbers, "
                    f"and the model's have {ours:,}."
                )


def vector_length(name: str, columns: Collection[str]) -> int:
    """How many of the `columns` were spread from the column of lists `name`."""
    length = 0
    while f"{name}.{length}" in columns:
        length += 1
    return length
