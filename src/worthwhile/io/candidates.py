"""A space that is a table: each row is one experiment that could be run."""

import copy
from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, blocks
from worthwhile.io.axes import Axis, Choice, Number
from worthwhile.io.cells import level_keys
from worthwhile.io.expressions import Expression
from worthwhile.io.spaces import Space, distinct, impossible, meets

NEIGHBOURS = 30
NEIGHBOURS_AMONG = 4096


class Candidates(Space):
    """A setting ends in its row's position, or in −1 if it is no row.

    `inputs` is typed and has no blanks. `extra(name)` gives one of the `others`, which are columns
    that formulas may read and the belief does not see.
    """

    def __init__(
        self,
        inputs: pd.DataFrame,
        items: Sequence[str],
        others: Sequence[str],
        extra: Callable[[str], np.ndarray],
    ) -> None:
        axes, columns = zip(
            *(_axis(str(name), cells) for name, cells in inputs.items()), strict=True
        )
        super().__init__(axes)
        self.width, self.readable = len(axes) + 1, [*self.names, *others]
        self.rows = self.open_rows = np.column_stack([*columns, np.arange(len(inputs))])
        self._items, self._others, self._extra = items, others, extra

    def constrain(self, constraints: Sequence[Expression]) -> None:
        self.open_rows = self.rows[meets([*map(self.checked, constraints)], self, self.rows)]
        if not len(self.open_rows):
            raise impossible(constraints, self, self.rows)

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        size = len(self.open_rows)
        return self.open_rows[rng.choice(size, min(count, size), replace=False)]

    def opening_sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Larger, since a row's neighbours say less about it than a point's do."""
        return self.sample(16 * count, rng)

    def is_all(self, sample: Floats) -> bool:
        return len(sample) == len(self.open_rows)

    def near(self, settings: Floats, rng: np.random.Generator) -> Floats:
        parents, among = distinct(settings), self.sample(NEIGHBOURS_AMONG, rng)
        each, unit = -(-len(settings) // max(1, len(parents))), self.unit(among)
        found = [among[:0]]
        for part in blocks(len(parents), unit.size):
            gaps = np.abs(self.unit(parents[part])[:, None] - unit)
            ranked = np.argsort(np.minimum(gaps, 1).sum(axis=2), axis=1)[:, :NEIGHBOURS]
            found.append(among[rng.permuted(ranked, axis=1)[:, :each].ravel()])
        return np.vstack(found)[: len(settings)]

    def blended(self, settings: Floats, other: Floats, rng: np.random.Generator) -> Floats:
        return self.near(np.tile(other, (len(settings), 1)), rng)

    def allowed(self, settings: Floats) -> Floats:
        return settings[np.isin(settings[:, -1], self.open_rows[:, -1])]

    def holding(self, positions: list[int], setting: Floats) -> "Candidates":
        part, rows = copy.copy(self), self.open_rows
        part.open_rows = rows[(rows[:, positions] == setting[positions]).all(axis=1)]
        return part

    def columns(self, settings: Floats, names: Collection[str]) -> dict[str, np.ndarray]:
        found, rows = super().columns(settings, names), settings[..., -1].astype(int)
        for name in self._others:
            if name in names:
                found[name] = np.where(rows < 0, np.nan, self._extra(name)[rows])
        return found

    def item(self, setting: Floats) -> str | None:
        return None if setting[-1] < 0 else self._items[int(setting[-1])]


def _axis(name: str, cells: pd.Series) -> tuple[Axis, Floats]:
    if cells.dtype.kind == "f":
        values = cells.to_numpy()
        return Number.among(name, values), values
    codes, spellings = pd.factorize(cells.astype(str))
    merged, _ = pd.factorize(np.array(level_keys([*spellings]), dtype=object))
    levels = spellings[np.unique(merged, return_index=True)[1]]
    return Choice(name, list(levels)), merged[codes].astype(float)
