"""The pool of a study: its rows' ids, their typed inputs, and numbers worked out from them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.encoders import PICTURE_ENCODER
from worthwhile.encoders.embedder import CachedEmbedder
from worthwhile.errors import InputError, quoted, warn
from worthwhile.io.cells import key, plain, text
from worthwhile.io.columns import (
    Conventions,
    Kind,
    formula_cells,
    spread_lists,
    spread_vectors,
    type_columns,
)
from worthwhile.io.expressions import Expression, expression
from worthwhile.io.inputs import MAX_AMOUNT, Inputs
from worthwhile.io.pictures import picture_path, placed, status_of
from worthwhile.io.tables import Table
from worthwhile.storage.cache import Cache
from worthwhile.tasks.matching import Matcher, RowIndex
from worthwhile.tasks.settings import Data
from worthwhile.tasks.vectors import vector_groups


class Pool:
    """The table that `data` names, with each column's role checked.

    `encoders` has an embedder for each column of text or `pictures` that is to be embedded, whose
    vectors are kept in the `cache`. `vectors` has the columns of each of the user's own vectors,
    and `show` the columns that a labeller sees. A column of `predicted` classes is a category.
    """

    def __init__(
        self, data: Data, cache: Cache | None = None, predicted: str | None = None
    ) -> None:
        table = data.read_pool()
        if not len(table):
            raise InputError(f"{table.name}: there are no rows under the header.")
        self.conventions = Conventions(data.decimal, data.day_first, data.encoding)
        self.id = table.column(data.id, "named by data.id") if data.id else None
        self.known = table.column(data.known, "named by data.known") if data.known else None
        self.ignored = [table.column(name, "named by data.ignore") for name in data.ignore]
        self.pictures = [table.column(name, "named by data.pictures") for name in data.pictures]
        declared: dict[str, Kind] = {
            **{table.column(n, "named by data.categories"): "category" for n in data.categories},
            **{table.column(n, "named by data.text"): "text" for n in data.text},
            **dict.fromkeys(self.pictures, "text"),
            **dict.fromkeys(filter(None, [predicted and table.find(predicted)]), "category"),
        }
        apart = {self.id, self.known, *self.ignored}
        self.table, spread = spread_lists(table, keep=apart)
        inputs = [name for name in self.table.cells if name not in apart]
        self.vectors = vector_groups(data.vectors, inputs, spread, table.name)
        coordinates = {name for columns in self.vectors.values() for name in columns}
        if both := [name for name in declared if name in coordinates]:
            raise InputError(
                f"{table.name}: the column {quoted(both[0])} matches data.vectors, so it cannot "
                "also be under `categories`, `text` or `pictures`."
            )
        kinds = {name: "number" if name in coordinates else declared.get(name) for name in inputs}
        typed = type_columns(self.table, kinds, self.conventions)
        self.inputs, self.kinds = typed.values, typed.kinds
        self.encoders = self._encoders(data, cache.folder if cache else None)
        notes = [*typed.notes]
        if data.encoder is not None and set(self.encoders) <= set(self.pictures):
            notes.append(
                f"{table.name}: no column was read as text, so data.encoder is not used. List "
                "the columns to embed under `text` in [data]."
            )
        self.notes = (*table.notes, *notes)
        warn(*notes)
        self.show = [name for name in inputs if name not in coordinates]
        if data.show is not None:
            self.show = self._named_to_show(data.show, table, spread)
        self.items = item_ids(self.table, self.id)
        self.is_rolling = data.rolling
        self._other_columns: dict[str, np.ndarray] = {}
        names = [name for name in self.table.cells if name != self.known]
        hidden = {name: self.table.cells[name] for name in self.ignored}
        self.matcher = Matcher(RowIndex(table.name, self.items, names, self._column, hidden))

    def __len__(self) -> int:
        return len(self.table)

    def row_of(self, item: Any) -> int | None:
        """The row whose id is `item`."""
        return self.matcher.index.row_of(text(item))

    def x(self, row: int) -> dict[str, Any]:
        """One row's inputs as JSON values. A whole number keeps digits that a float would lose."""
        found = {name: plain(cells[row]) for name, cells in self._arrays.items()}
        for name, cell in found.items():
            if isinstance(cell, float) and abs(cell) >= 2**53:
                typed = text(self.table.cells[name].iat[row])
                found[name] = int(typed) if typed.removeprefix("-").isdecimal() else cell
        return found

    def shown(self, item: str | None, x: Mapping[str, Any]) -> dict[str, Any]:
        """What a labeller sees of the row with the inputs `x`.

        A row outside the pool has no `item`, and any id that it has is in `x`.
        """
        if item is None or (row := self.row_of(item)) is None:
            return {name: x[name] for name in (self.id or "", *self.show) if name in x}
        cells = self.table.cells
        return {name: x[name] if name in x else plain(cells[name].iat[row]) for name in self.show}

    def picture_path(self, cell: str) -> Path:
        """The file that a cell of a picture column names."""
        return Path(picture_path(cell, self.table.folder))

    def placed(self, table: Table) -> Table:
        """Another table, with its pictures' paths made relative to the pool."""
        return placed(table, self.pictures, self.table.folder)

    def check_pictures(self, table: Table) -> None:
        """Refuse a table that names a picture whose file is not there."""
        table = self.placed(table)
        for column in filter(None, map(table.find, self.pictures)):
            for row, cell in enumerate(map(text, table.cells[column].tolist())):
                try:
                    if cell:
                        status_of(self.picture_path(cell))
                except InputError as error:
                    raise InputError(f"{table.place(row, column)}: {error}") from None

    def inputs_of(self, table: Table, only: Sequence[str] | None = None) -> pd.DataFrame:
        """Another table's rows, with the pool's input columns typed as the pool's are."""
        table, names = spread_vectors(self.placed(table)), self.kinds if only is None else only
        found = {name: table.column(name, "an input of the pool") for name in names}
        kinds = {found[name]: self.kinds[name] for name in found}
        return type_columns(table, kinds, self.conventions).values.set_axis(list(found), axis=1)

    def typed_as(self, kinds: Mapping[str, Kind]) -> pd.DataFrame:
        """These inputs with these kinds. A cell that is not of its kind is refused."""
        if kinds.items() <= self.kinds.items():
            return self.inputs[[*kinds]]
        return type_columns(self.table, kinds, self.conventions).values

    def cells_of(self, table: Table, names: Sequence[str]) -> dict[str, np.ndarray]:
        """These columns of the pool, as another table has them, typed for a formula."""
        return formula_cells(table, names, self.kinds, self.id, self.conventions)

    def by_name(self, table: Table) -> Inputs:
        """A table's columns, as formulas and sources read them. The known answers are hidden."""
        given = [name for name in table.cells if name != self.known]
        return Inputs(
            given,
            lambda name: self.cells_of(table, [name])[name],
            (len(table),),
            lambda row: f"for {table.place(row)}",
            lambda: table.cells[given].assign(**self.inputs_of(table)),
        )

    def formula(self, rule: Any, place: str, table: Table | None = None) -> Expression:
        """From a number, a column, a formula of a table's columns, or a function of its frame."""
        if callable(rule):
            return Expression(
                "function", place, frozenset(), lambda x: rule(cast(Inputs, x).frame())
            )
        columns = [*self.by_name(self.table if table is None else table)]
        is_column = isinstance(rule, str) and key(rule) in map(key, columns)
        return expression(f"`{rule}`" if is_column else rule, columns, place)

    def amounts(self, rule: Any, place: str, table: Table | None = None) -> Floats:
        """A number of 0 or more for each row of the pool or of a `table`, by such a rule."""
        x = self.by_name(self.table if table is None else table)
        return x.amounts(self.formula(rule, place, table)(x, x.shape), place)

    def _encoders(self, data: Data, cache: Path | None) -> dict[str, CachedEmbedder]:
        if data.picture_encoder is not None and not self.pictures:
            raise InputError(
                f"{self.table.name}: data.picture_encoder is set, but no column is named under "
                "`pictures` in [data]."
            )
        if self.known in self.pictures:
            raise InputError(f"{self.table.name}: the `known` column cannot hold `pictures`.")
        if self.id in self.pictures:
            raise InputError(
                f"{self.table.name}: {quoted(self.id)} is the `id`, which is no input, so it "
                "cannot be under `pictures`. Remove `id`, or copy the column."
            )
        found: dict[str, CachedEmbedder] = {}
        if data.encoder is not None:
            texts = [
                n for n, kind in self.kinds.items() if kind == "text" and n not in self.pictures
            ]
            found |= dict.fromkeys(texts, CachedEmbedder("text", data.encoder, cache))
        if pictures := [name for name in self.pictures if name in self.kinds]:
            encoder = PICTURE_ENCODER if data.picture_encoder is None else data.picture_encoder
            embedder = CachedEmbedder("picture", encoder, cache, self.table.folder)
            found |= dict.fromkeys(pictures, embedder)
        return {name: found[name] for name in self.kinds if name in found}

    def _named_to_show(
        self, names: Sequence[str], table: Table, spread: Mapping[str, list[str]]
    ) -> list[str]:
        columns = [table.column(name, "named by data.show") for name in names]
        if self.known in columns:
            raise InputError(
                f"{table.name}: data.show names {quoted(self.known)}, the column of known answers, "
                "which a labeller must not see."
            )
        return [*dict.fromkeys(own for name in columns for own in spread.get(name, [name]))]

    def _column(self, name: str) -> np.ndarray:
        """Any column's cells, typed as an input's would be if they can be."""
        if name in self.kinds:
            return self._arrays[name]
        if name not in self._other_columns:
            cells = self.table.cells[name].map(text)
            with suppress(InputError):
                kinds: dict[str, Kind | None] = {name: "category" if name == self.id else None}
                cells = type_columns(self.table, kinds, self.conventions).values[name]
            self._other_columns[name] = cells.to_numpy(dtype=object)
        return self._other_columns[name]

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        return {
            name: cells.to_numpy(dtype=float if self.kinds[name] == "number" else object)
            for name, cells in self.inputs.items()
        }


def item_ids(table: Table, column: str | None) -> list[str]:
    """Each row's id as it was typed, or its 1-based number."""
    if column is None:
        return [str(number) for number in range(1, len(table) + 1)]
    items = [*map(text, table.cells[column].tolist())]
    first: dict[str, int] = {}
    for row, item in enumerate(items):
        if not item:
            raise InputError(f"{table.place(row, column)}: the id is blank. Give every row one.")
        if first.setdefault(item, row) != row:
            raise InputError(
                f"{table.place(row, column)}: the id {quoted(item)} is also on {table.unit} "
                f"{table.lines[first[item]]}. Give every row its own."
            )
    return items


def read_costs(table: Table, column: str, conventions: Conventions) -> list[float | None]:
    """What each row of a sheet says was paid, or None where it is blank."""
    costs = type_columns(table, {column: "number"}, conventions).values[column]
    wrong = np.flatnonzero((costs < 0) | (costs > MAX_AMOUNT))
    if len(wrong):
        raise InputError(f"{table.place(int(wrong[0]), column)}: a cost must be from 0 to 1e15.")
    return [None if np.isnan(cost) else cost for cost in costs.tolist()]
