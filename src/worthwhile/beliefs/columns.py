"""The input columns that a belief was made for, to read any later rows in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from worthwhile.io.columns import Kind, Typed, spread_vectors, type_columns
from worthwhile.io.tables import as_table
from worthwhile.storage.fields import Fields


@dataclass(frozen=True)
class Columns:
    """The name and kind of each input column. Calling it reads a frame as those typed columns."""

    kinds: dict[str, Kind]

    @classmethod
    def of(cls, rows: pd.DataFrame, kinds: Mapping[str, Kind] | None) -> tuple["Columns", Typed]:
        """The columns of `rows`, and those rows typed. `kinds` overrides inferred kinds."""
        table = spread_vectors(as_table(rows))
        typed = type_columns(table, {name: (kinds or {}).get(name) for name in table.cells})
        return cls(typed.kinds), typed

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        table = as_table(frame)
        if self._is_typed(table.cells):
            return table.cells.copy()
        table = spread_vectors(table)
        cells = table.cells[[table.column(name, "an input") for name in self.kinds]]
        named = replace(table, cells=cells.set_axis([*self.kinds], axis=1))
        return type_columns(named, self.kinds).values

    def _is_typed(self, cells: pd.DataFrame) -> bool:
        """Whether the cells are just these columns, all numbers, and all floats already."""
        return (
            {*self.kinds.values()} == {"number"}
            and cells.columns.tolist() == [*self.kinds]
            and all(dtype == np.float64 for dtype in cells.dtypes)
            and not np.isinf(cells.to_numpy()).any()
        )


def kinds_to_fields(kinds: Mapping[str, Kind]) -> list[dict[str, Any]]:
    """Columns as a model's file lists them."""
    return [{"name": name, "kind": kind} for name, kind in kinds.items()]


def kinds_from_fields(fields: Fields, name: str = "columns") -> dict[str, Kind]:
    """The columns that `kinds_to_fields` listed in the field `name`."""
    known, columns = {kind: kind for kind in get_args(Kind)}, fields.parts(name)
    kinds = {own.text("name"): own.choice("kind", known) for own in columns}
    fields.require(len(kinds) == len(columns), name, "of names that all differ")
    return kinds
