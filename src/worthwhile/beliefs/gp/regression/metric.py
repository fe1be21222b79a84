"""The distances between settings that the kernel reads, each with a length scale of its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.gp.regression.constants import CATEGORY_LENGTH, NUMBER_LENGTH
from worthwhile.io.axes import Choice
from worthwhile.io.descriptors import Descriptors
from worthwhile.io.spaces import Space


@dataclass(frozen=True, eq=False)
class Metric:
    """There is a gap for each input, and then one for each block of `descriptors`, which are
    listed by their input's position.
    """

    is_category: Flags
    descriptors: Mapping[int, Descriptors] = field(default_factory=dict)

    @classmethod
    def of(cls, space: Space) -> "Metric":
        described = {
            n: axis.descriptors
            for n, axis in enumerate(space.axes)
            if isinstance(axis, Choice) and axis.descriptors and axis.descriptors.blocks
        }
        return cls(space.is_category, described)

    @cached_property
    def owners(self) -> Ints:
        """The position of each gap's input."""
        further = [n for n, own in self.descriptors.items() for _ in own.blocks]
        return np.array([*range(len(self.is_category)), *further])

    @property
    def prior_lengths(self) -> Floats:
        """The prior median of each gap's length scale."""
        lengths = np.where(self.is_category, CATEGORY_LENGTH, NUMBER_LENGTH)
        return lengths[self.owners] * np.sqrt(len(lengths))

    def gaps(self, a: Floats, b: Floats) -> Floats:
        """Return the squared distances between unit rows: (gaps, rows of a, rows of b)."""
        squares = gaps(a, b, self.is_category)
        for n, own in self.descriptors.items():
            squares[n] *= own.identity
        further = [own.gaps(a[:, n], b[:, n]) for n, own in self.descriptors.items()]
        return np.concatenate([squares, *further]) if further else squares

    def level_weights(self, weights: Floats) -> Floats:
        """From the gaps' weights, (..., gaps), to the mean weighted gap between two levels of each
        category: (..., categories).
        """
        shares = np.ones(len(self.owners))
        for n, own in self.descriptors.items():
            of_blocks = [2 * block[:-1].var(axis=0, ddof=1).sum() for block in own.blocks]
            shares[self.owners == n] = own.identity, *of_blocks
        return (weights * shares) @ (self.owners[:, None] == np.flatnonzero(self.is_category))


def gaps(a: Floats, b: Floats, is_category: Flags) -> Floats:
    """Return each input's squared distance between rows: (inputs, rows of a, rows of b)."""
    squares = (a.T[:, :, None] - b.T[:, None, :]) ** 2
    squares[is_category] = squares[is_category] > 0
    return squares
