"""Typed columns as plain NumPy arrays, which cost far less than a DataFrame for a few rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.io.columns import Kind


@dataclass(frozen=True, eq=False)
class TypedRows:
    """Rows whose columns have these `kinds`. `rows[name]` is one column's array.

    `numbers` is (rows, numeric columns), with NaN for a blank, and `positions` has each one's place
    in it. The `others` are dates as datetime64[us], and categories and texts as strings.
    """

    kinds: Mapping[str, Kind]
    positions: Mapping[str, int]
    numbers: Floats
    others: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, values: pd.DataFrame, kinds: Mapping[str, Kind]) -> "TypedRows":
        """From the frame that `type_columns` gives."""
        positions = number_positions(kinds)
        others = {name: values[name].to_numpy() for name in kinds if name not in positions}
        return cls(kinds, positions, values[[*positions]].to_numpy(dtype=float), others)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.others[name] if name in self.others else self.numbers[:, self.positions[name]]

    def matrix(self, names: Sequence[str]) -> Floats:
        """These numeric columns side by side, such as those of one vector: (rows, names)."""
        places = np.fromiter(map(self.positions.__getitem__, names), int, len(names))
        return self.numbers.take(places, axis=1)

    def take(self, rows: slice) -> "TypedRows":
        others = {name: cells[rows] for name, cells in self.others.items()}
        return TypedRows(self.kinds, self.positions, self.numbers[rows], others)

    def frame(self) -> pd.DataFrame:
        columns = {name: pd.Series(self[name], dtype=self[name].dtype) for name in self.kinds}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self)))


def number_positions(kinds: Mapping[str, Kind]) -> dict[str, int]:
    """Each numeric column's place among the numeric columns."""
    return {name: n for n, name in enumerate(own for own in kinds if kinds[own] == "number")}
