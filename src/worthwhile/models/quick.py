"""The fast route to typed columns, for rows whose names and cells need no interpreting.

It takes exact column names, numbers that are numbers, and dates that are datetimes or in ISO 8601.
Anything else, mistakes included, is left to the general route in schema.py.
"""

import datetime
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints
from worthwhile.io.cells import text
from worthwhile.io.tables.table import MAX_COLUMNS
from worthwhile.io.typed_rows import TypedRows, number_positions
from worthwhile.models.schema import Schema, vector_length

FEW_ROWS = 200  # past this, only a frame of numbers is read here
MAX_HEADERS = 64  # whose positions are remembered
_NUMBERS = frozenset({float, int, type(None), np.float64, np.float32, np.int64, np.int32})
_WORDS = frozenset({str, float, int, bool, type(None)})
_ISO = re.compile(r"(?:19|20|21)\d\d-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?", re.ASCII)


class _Positions(NamedTuple):
    """Where a header has the inputs.

    The numbers in its `columns` go to these `places` among the numeric inputs. Each of the
    `vectors` is a column and its elements' places, and each of the `others` a column and its name.
    """

    columns: Ints
    places: Ints
    vectors: list[tuple[int, Ints]]
    others: list[tuple[int, str]]


class QuickReader:
    """Reads a dict, a DataFrame or an array as the `schema` would, or returns None."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._numbers = schema, number_positions(schema.kinds)
        self._headers: dict[tuple[Any, ...], _Positions | None] = {}

    def __call__(self, rows: Any) -> TypedRows | None:
        if self._schema.pictures:  # their files have to be looked for
            return None
        try:
            if isinstance(rows, np.ndarray):
                return self._of_array(rows)
            if isinstance(rows, dict):
                positions = self._positions(tuple(rows))
                cells = np.fromiter(rows.values(), object, len(rows))[None]
                return positions and self._of_cells(cells, positions)
            return self._of_frame(rows) if isinstance(rows, pd.DataFrame) and len(rows) else None
        except (ValueError, TypeError, OverflowError):
            return None

    def _of_array(self, cells: np.ndarray) -> TypedRows | None:
        is_numeric = cells.dtype.kind in "fiu" and len(self._numbers) == len(self._schema.kinds)
        if type(cells) is not np.ndarray or not (is_numeric and cells.size):
            return None
        return self._typed(self._schema.matrix(cells).astype(float, copy=False), {})

    def _of_frame(self, frame: pd.DataFrame) -> TypedRows | None:
        if not (positions := self._positions(tuple(np.asarray(frame.columns).tolist()))):
            return None
        if len(frame) > FEW_ROWS and any(own.kind not in "fiu" for own in frame.dtypes):
            return None
        # Beside floats, a category's whole numbers would lose digits.
        return self._of_cells(frame.to_numpy(dtype=object if positions.others else None), positions)

    def _of_cells(self, cells: np.ndarray, positions: _Positions) -> TypedRows | None:
        numbers = np.empty((len(cells), len(self._numbers)))
        numbers[:, positions.places] = _floats(cells[:, positions.columns])
        for column, places in positions.vectors:
            vectors = cells[:, column].tolist()
            if not {*map(type, vectors)} <= {list, tuple, np.ndarray}:
                return None
            if (found := np.array(vectors, dtype=float)).shape != (len(cells), len(places)):
                return None
            numbers[:, places] = found
        others = {
            name: (_dates if self._schema.kinds[name] == "date" else _words)(cells[:, n].tolist())
            for n, name in positions.others
        }
        return self._typed(numbers, others)

    def _typed(self, numbers: Floats, others: dict[str, np.ndarray]) -> TypedRows | None:
        if np.isinf(numbers).any():
            return None
        return TypedRows(self._schema.kinds, self._numbers, numbers, others)

    def _positions(self, header: tuple[Any, ...]) -> _Positions | None:
        try:
            return self._headers[header]
        except KeyError:
            found = self._located(header)
            kept = self._headers if len(self._headers) < MAX_HEADERS else {}
            self._headers = {**kept, header: found}  # replaced whole, since threads share it
            return found

    def _located(self, header: tuple[Any, ...]) -> _Positions | None:
        kinds, numbers = self._schema.kinds, self._numbers
        is_tidy = all(type(own) is str and own == " ".join(own.split()) != "" for own in header)
        if not is_tidy or len({*header}) < len(header) or len(header) > MAX_COLUMNS:
            return None
        found, vectors = [name for name in header if name in kinds], []
        for column, name in enumerate(header):
            elements = [f"{name}.{n}" for n in range(vector_length(name, numbers))]
            if elements and name not in kinds:
                vectors.append((column, np.array([numbers[own] for own in elements])))
                found += elements
        if sorted(found) != sorted(kinds):
            return None
        columns = [n for n, name in enumerate(header) if name in numbers]
        return _Positions(
            np.array(columns, int),
            np.array([numbers[header[n]] for n in columns], int),
            vectors,
            [(n, name) for n, name in enumerate(header) if kinds.get(name, "number") != "number"],
        )


def _floats(cells: np.ndarray) -> Floats:
    if cells.dtype.kind not in "fiu":
        if cells.size and cells.dtype != object:
            raise TypeError
        if not {*map(type, cells.ravel().tolist())} <= _NUMBERS:
            raise TypeError
    return cells.astype(float, copy=False)


def _words(cells: Sequence[Any]) -> np.ndarray:
    if not {*map(type, cells)} <= _WORDS:
        raise TypeError
    return np.array([*map(text, cells)], dtype=object)


def _dates(cells: Sequence[Any]) -> np.ndarray:
    spelled = [*map(text, cells)]
    is_dated = {*map(type, cells)} <= {*_WORDS, pd.Timestamp, datetime.datetime, type(pd.NaT)}
    if not (is_dated and all(_ISO.fullmatch(own) for own in spelled if own)):
        raise TypeError
    return np.array(spelled, dtype="datetime64[us]")
