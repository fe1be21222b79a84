"""Optuna's parameters as the inputs of an optimize study.

Inputs are named x0, x1 and so on. A number's coordinate runs from 0 to 1 on its own scale, and a
category's is its position among the choices. So no name or choice of the user's can clash with a
word that a study reserves. A setting is a row of coordinates, with NaN for an absent parameter.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from worthwhile.arrays import Floats

MOST_LEVELS = 2048  # of a stepped number; a finer grid is thinned to so many
DIGITS = 9  # of a coordinate, so that a value encodes to the coordinate that it was decoded from


class Numeric:
    """A float or an integer, perhaps with a step or on a log scale."""

    centre = 0.5
    """The coordinate that stands in while the parameter is inactive."""

    def __init__(self, distribution: FloatDistribution | IntDistribution) -> None:
        self._distribution = distribution
        self._scale: Any = np.log if distribution.log else np.asarray
        self._low, self._high = (
            float(self._scale(float(end))) for end in (distribution.low, distribution.high)
        )

    @cached_property
    def levels(self) -> Floats | None:
        """The coordinates that are allowed, or None if all from 0 to 1 are."""
        if self._distribution.step is None:
            return None
        return np.unique(self._coordinates(self._values(np.linspace(0, 1, MOST_LEVELS))))

    def entry(self) -> Any:
        """The input as a [space] section declares it."""
        return {"low": 0, "high": 1} if self.levels is None else self.levels.tolist()

    def encode(self, value: Any) -> float:
        """The coordinate of a value, which may be out of bounds, or NaN if it can have none."""
        try:
            with np.errstate(all="ignore"):
                coordinate = float(self._coordinates(np.float64(float(value))))
        except (TypeError, ValueError):
            return np.nan
        return coordinate if np.isfinite(coordinate) else np.nan

    def decode(self, cell: Any) -> float | int:
        """The allowed value nearest to a study's cell."""
        value = float(self._values(np.float64(cell)))
        return round(value) if isinstance(self._distribution, IntDistribution) else value

    def cells(self, coordinates: Floats) -> Any:
        """The coordinates as a study's cells."""
        return coordinates

    def coordinates(self, cells: Any) -> Floats:
        """The inverse of `cells`."""
        return np.asarray(cells, dtype=float)

    def features(self, coordinates: Floats) -> Floats:
        """A linear and a quadratic term, for a regression: (rows, 2)."""
        centred = np.clip(coordinates, -0.5, 1.5) - 0.5
        return np.column_stack([centred, 2 * centred**2])

    def at(self, quantiles: Floats) -> Floats:
        """The allowed coordinates nearest to these shares of the way from low to high."""
        if self.levels is None:
            return np.round(np.clip(quantiles, 0, 1), DIGITS)
        return self.levels[np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, quantiles)]

    def _coordinates(self, values: Any) -> Any:
        return np.round((self._scale(values) - self._low) / (self._high - self._low), DIGITS)

    def _values(self, coordinates: Any) -> Any:
        own, scaled = self._distribution, self._low + coordinates * (self._high - self._low)
        values = np.exp(scaled) if own.log else scaled
        if own.step is not None:
            values = own.low + own.step * np.round((values - own.low) / own.step)
        return np.clip(values, float(own.low), float(own.high))


class Categorical:
    """One of some choices, in no order. Optuna takes equal choices, such as 1 and True, as one."""

    centre = 0.0

    def __init__(self, distribution: CategoricalDistribution) -> None:
        self._distribution = distribution
        self._codes = sorted({int(distribution.to_internal_repr(c)) for c in distribution.choices})
        self.levels = np.array(self._codes, dtype=float)

    def entry(self) -> Any:
        return self.cells(self.levels)

    def encode(self, value: Any) -> float:
        try:
            return float(self._distribution.to_internal_repr(value))
        except ValueError:
            return np.nan

    def decode(self, cell: Any) -> Any:
        return self._distribution.choices[int(cell[1:])]

    def cells(self, coordinates: Floats) -> Any:
        return [f"c{code:.0f}" for code in coordinates]

    def coordinates(self, cells: Any) -> Floats:
        codes, names = pd.factorize(np.ravel(cells))
        return np.array([float(name[1:]) for name in names])[codes].reshape(np.shape(cells))

    def features(self, coordinates: Floats) -> Floats:
        """An indicator of each choice: (rows, choices)."""
        return (coordinates[:, None] == self.levels).astype(float)

    def at(self, quantiles: Floats) -> Floats:
        count = len(self.levels)
        return self.levels[np.clip((quantiles * count).astype(int), 0, count - 1)]


class SearchSpace:
    """The parameters with these `distributions`, in their order."""

    def __init__(self, distributions: Mapping[str, BaseDistribution]) -> None:
        self.names = [*distributions]
        self.inputs = [f"x{n}" for n in range(len(self.names))]
        self.parameters = [*map(_parameter, distributions.values())]
        self.centres = np.array([parameter.centre for parameter in self.parameters])

    def section(self) -> dict[str, Any]:
        """The [space] section of a study of these parameters."""
        return {name: own.entry() for name, own in zip(self.inputs, self.parameters, strict=True)}

    def encode(self, rows: Sequence[Mapping[str, Any]]) -> Floats:
        """The settings of trials with these parameters: (rows, parameters)."""
        pairs = [*zip(self.names, self.parameters, strict=True)]
        found = [[own.encode(row[n]) if n in row else np.nan for n, own in pairs] for row in rows]
        return np.reshape(found, (len(rows), len(pairs)))

    def decode(self, cells: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters that a study's inputs stand for."""
        columns = zip(self.names, self.inputs, self.parameters, strict=True)
        return {name: own.decode(cells[column]) for name, column, own in columns}

    def frame(self, settings: Floats) -> pd.DataFrame:
        """Settings that have no NaN, as a table of a study's inputs."""
        columns = zip(self.inputs, self.parameters, settings.T, strict=True)
        return pd.DataFrame({name: own.cells(column) for name, own, column in columns})

    def settings(self, cells: Mapping[str, Any]) -> Floats:
        """The inverse of `frame`, for columns of any one shape: (..., parameters)."""
        columns = zip(self.inputs, self.parameters, strict=True)
        return np.stack([own.coordinates(cells[name]) for name, own in columns], axis=-1)

    def features(self, settings: Floats) -> Floats:
        """Every parameter's regression features, side by side: (rows, features)."""
        columns = zip(self.parameters, settings.T, strict=True)
        return np.hstack([own.features(column) for own, column in columns])


def _parameter(distribution: BaseDistribution) -> Numeric | Categorical:
    if isinstance(distribution, CategoricalDistribution):
        return Categorical(distribution)
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    return Numeric(distribution)
