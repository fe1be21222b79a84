"""The traditional CMAC (Albus 1975; §8.2), as the baseline for the Bayesian one."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted, check_scalar

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.cmac.coordinates import Coordinates, EncodedRows
from worthwhile.beliefs.cmac.options import Options
from worthwhile.beliefs.columns import Columns
from worthwhile.compiling import compiled
from worthwhile.estimators.tables import TableEstimator


class CMACRegressor(RegressorMixin, TableEstimator):
    """Each row in turn moves the weights of its n tiles by w ← w − rate × error / n.

    Parameters
    ----------
    layers, tiles, groups, bounds
        As for `BCMACRegressor`. Text columns are not used.
    rate : float
    passes : int
        How often `fit` goes through the rows, in their order.

    Attributes
    ----------
    weights_ : ndarray
    """

    def __init__(
        self,
        *,
        layers: int = 8,
        tiles: int = 6,
        groups: Any = None,
        bounds: Any = None,
        rate: float = 0.1,
        passes: int = 20,
    ) -> None:
        self.layers = layers
        self.tiles = tiles
        self.groups = groups
        self.bounds = bounds
        self.rate = rate
        self.passes = passes

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from weights of 0."""
        check_scalar(self.passes, "passes", Integral, min_val=1)
        return self._learn(X, y, self.passes, afresh=True)

    def partial_fit(self, X: Any, y: Any) -> Self:
        """One pass. Unless `bounds` are given, the rows of the first call lay the tiles."""
        return self._learn(X, y, 1, afresh=not hasattr(self, "weights_"))

    def predict(self, X: Any) -> Floats:
        """The sum of the weights of each row's tiles."""
        check_is_fitted(self, "weights_")
        designs = self._layout.designs(self._encoded(self._frame(X, reset=False)))
        return np.concatenate([design @ self.weights_ for _, design in designs])

    def _learn(self, X: Any, y: Any, passes: int, afresh: bool) -> Self:
        check_scalar(self.rate, "rate", Real, min_val=0, max_val=2, include_boundaries="neither")
        rows = self._frame(X, reset=afresh)
        answers = self._numbers(y, rows)
        if afresh:
            names = ("layers", "tiles", "groups", "bounds")
            options = Options.of({name: getattr(self, name) for name in names})
            self._columns, typed = Columns.of(rows, None)
            self._layout = options.layout(Coordinates(typed, options.spans(typed.kinds)))
            self.weights_ = np.zeros(sum(self._layout.sizes))
        spots, weights = self._encoded(rows), self.weights_.copy()
        for _ in range(passes):
            for part, design in self._layout.designs(spots):
                tiles = design.indices.reshape(design.shape[0], -1).astype(np.int64)
                _correct(weights, tiles, answers[part].copy(), float(self.rate))
        self.weights_ = weights
        return self

    def _encoded(self, rows: pd.DataFrame) -> EncodedRows:
        return self._layout.coordinates(self._columns(rows), np.zeros(len(rows)))


@compiled(nogil=True)
def _correct(weights: Floats, tiles: Ints, y: Floats, rate: float) -> None:
    for row in range(len(y)):
        error = weights[tiles[row]].sum() - y[row]
        for tile in tiles[row]:
            weights[tile] -= rate * error / tiles.shape[1]
