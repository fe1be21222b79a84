"""Layers of tiles over a few inputs, and the design matrix H that they give (§8.2, §8.3)."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from worthwhile.arrays import BLOCK_CELLS, Floats, Ints, blocks
from worthwhile.beliefs.cmac.constants import GAUSSIAN_WIDTH
from worthwhile.beliefs.cmac.coordinates import Coordinates, EncodedRows, Input, Levels
from worthwhile.errors import InputError

Kernel = Callable[[Floats], Floats]
"""Maps the distance to a tile's centre, in tiles, to that tile's activation."""

REACH = 2  # tiles on each side of a row's own, beyond which a kernel is cut off


@dataclass(frozen=True)
class Gaussian:
    """The Gaussian kernel whose standard deviation is `width` tiles."""

    width: float

    def __call__(self, distance: Floats) -> Floats:
        return np.exp(-((distance / self.width) ** 2) / 2)


gaussian = Gaussian(GAUSSIAN_WIDTH)


@dataclass(frozen=True)
class Tiling:
    """`layers` grids over the inputs at these `positions`, each shifted against the others.

    A grid has `tiles` along each number, one more for its blanks if it has any, and one for each
    level of a category.
    """

    positions: tuple[int, ...]
    tiles: int
    layers: int

    def shape(self, inputs: Sequence[Input]) -> tuple[int, ...]:
        own = [inputs[n] for n in self.positions]
        sides = [
            len(i.levels) + 1 if isinstance(i, Levels) else self.tiles + i.has_blanks for i in own
        ]
        return (self.layers if any(not isinstance(i, Levels) for i in own) else 1, *sides)

    def shifts(self) -> Iterator[Floats]:
        """Each layer's shift, in tiles, for one number after another. Each number has its own
        stride, so that the layers do not all lie along one diagonal.
        """
        strides = (n for n in itertools.count(1) if math.gcd(n, self.layers) == 1)
        return ((np.arange(self.layers) * n % self.layers + 0.5) / self.layers for n in strides)

    def cells(
        self, inputs: Sequence[Input], units: Floats, kernel: Kernel | None
    ) -> tuple[Ints, Floats]:
        """The tiles that each row touches, and their activations: each (rows, touched)."""
        layers, *sides = self.shape(inputs)
        rows = units.shape[1]
        index = np.broadcast_to(np.arange(layers)[:, None], (rows, layers, 1))
        squares = np.zeros((rows, layers, 1))
        shifted = self.shifts()
        for position, side in zip(self.positions, sides, strict=True):
            unit = units[position][:, None, None]
            if isinstance(inputs[position], Levels):
                index = index * side + unit.astype(int)
                continue
            place = np.nan_to_num(unit) * (self.tiles - 1) + next(shifted)[:, None]
            if kernel is None:
                index = index * side + np.where(np.isnan(unit), side - 1, place.astype(int))
                continue
            span = min(2 * REACH + 1, self.tiles)
            near = np.clip(place.astype(int) - REACH, 0, self.tiles - span) + np.arange(span)
            gaps = np.where(np.isnan(unit), np.r_[0, [np.inf] * (span - 1)], near + 0.5 - place)
            near = np.where(np.isnan(unit), side - 1, near)
            index = (index[..., None] * side + near[:, :, None]).reshape(rows, layers, -1)
            squares = (squares[..., None] + gaps[:, :, None] ** 2).reshape(rows, layers, -1)
        activations = (
            np.ones(index.shape) if kernel is None else _activations(kernel, np.sqrt(squares))
        )
        return index.reshape(rows, -1), activations.reshape(rows, -1)


def _activations(kernel: Kernel, distances: Floats) -> Floats:
    activations, near = np.zeros(distances.shape), distances <= REACH + 0.5
    activations[near] = kernel(distances[near])
    if not np.isfinite(activations).all():
        raise InputError("The kernel must give a finite number for each distance.")
    return activations


@dataclass(frozen=True, eq=False)
class Layout:
    """The columns of the design matrix H, in groups that share a prior variance.

    With a `trend` the first three groups are a constant, a slope for each number, and a weight for
    each of the text's `terms`. The others are the `tilings`.
    """

    coordinates: Coordinates
    tilings: tuple[Tiling, ...]
    kernel: Kernel | None
    trend: bool = False
    terms: int = 0

    @property
    def trend_groups(self) -> int:
        """The number of groups that come before the tilings."""
        return 3 if self.trend else 0

    @cached_property
    def sizes(self) -> list[int]:
        inputs = self.coordinates.inputs
        numbers = sum(not isinstance(own, Levels) for own in inputs)
        trend = [1, numbers, self.terms] if self.trend else []
        return [*trend, *(math.prod(tiling.shape(inputs)) for tiling in self.tilings)]

    @cached_property
    def groups(self) -> Ints:
        """Each weight's group."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def unit_variances(self) -> Floats:
        """For each group, the function's variance if each of its weights has a variance of 1."""
        inputs = self.coordinates.inputs
        middles = np.tile([0.3, 0.45, 0.6], (len(inputs), 1))
        activations = [tiling.cells(inputs, middles, self.kernel)[1] for tiling in self.tilings]
        trend = [1, self.sizes[1], 4] if self.trend else []
        return np.maximum(
            [*trend, *((activation**2).sum(axis=1).mean() for activation in activations)], 1e-100
        )

    @property
    def touched(self) -> int:
        """At most how many weights one row touches."""
        inputs, span = self.coordinates.inputs, 1 if self.kernel is None else 2 * REACH + 1
        numbers = [
            sum(not isinstance(inputs[n], Levels) for n in t.positions) for t in self.tilings
        ]
        cells = (
            t.layers * min(span, t.tiles) ** n for t, n in zip(self.tilings, numbers, strict=True)
        )
        return sum(cells) + sum(self.sizes[: self.trend_groups])

    def designs(
        self, spots: EncodedRows, rows: int = 0
    ) -> Iterator[tuple[slice, sparse.csr_array]]:
        """The design in blocks that fit in memory, or of about so many `rows`."""
        for part in blocks(len(spots), BLOCK_CELLS // rows if rows else self.touched // 2):
            yield part, self.design(spots.take(part))

    def design(self, spots: EncodedRows) -> sparse.csr_array:
        """The sparse design matrix H at these rows: (rows, weights)."""
        inputs, rows, first = self.coordinates.inputs, len(spots), self.trend_groups
        if not rows:
            return sparse.csr_array((0, sum(self.sizes)))
        parts = []
        if self.trend:
            line = np.column_stack([np.ones(rows), self.coordinates.standardised(spots)])
            parts = [sparse.csr_array(line), spots.terms]
        if self.tilings:
            units, starts = self.coordinates.units(spots), np.cumsum([0, *self.sizes[first:]])
            cells = [tiling.cells(inputs, units, self.kernel) for tiling in self.tilings]
            index = np.hstack([own + start for (own, _), start in zip(cells, starts, strict=False)])
            entries = np.hstack([activations for _, activations in cells]).ravel(), index.ravel()
            ends = np.arange(rows + 1) * index.shape[1]
            parts.append(sparse.csr_array((*entries, ends), shape=(rows, starts[-1])))
            parts[-1].eliminate_zeros()
        return sparse.hstack(parts, format="csr")
