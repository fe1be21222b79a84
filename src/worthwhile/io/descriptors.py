"""Descriptors of a category's levels, by which an untried level is judged like similar ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from worthwhile.arrays import Floats

MOST_SEPARATE = 8  # descriptors that each get a length scale; more are reduced to their components
FEW_LEVELS = 12  # with so many, half of the distance between two levels is that they differ at all


@dataclass(frozen=True, eq=False)
class Descriptors:
    """Blocks of coordinates, each (levels + 1, columns), that each get one length scale.

    The last row is the mean, which stands for a level that is no longer listed. The squared
    distances between two levels add up, on average, to 1 − `identity`. That share is left for
    whatever the descriptors miss.
    """

    blocks: Sequence[Floats]
    identity: float

    @classmethod
    def of(cls, numbers: Floats, others: Sequence[Floats] = ()) -> "Descriptors":
        """From `numbers`, (levels, descriptors), in any units, and `others`, such as fingerprints,
        that are each (levels, columns) and count as one descriptor.
        """
        varied = numbers[:, np.ptp(numbers, axis=0) > 0]
        scores = (varied - varied.mean(axis=0)) / varied.std(axis=0)
        blocks = [*scores.T[..., None]]
        if len(blocks) > MOST_SEPARATE:
            left, sizes, _ = np.linalg.svd(scores, full_matrices=False)
            components = (left * sizes)[:, sizes > 1e-9 * sizes[0]]
            first, rest = np.split(components, [MOST_SEPARATE - 1], axis=1)
            blocks = [*first.T[..., None], *([rest] if rest.size else [])]
        spread = scores.shape[1] / max(1, len(blocks))  # the mean variance of those blocks
        for block in (own - own.mean(axis=0) for own in others if np.ptp(own, axis=0).any()):
            blocks.append(block * np.sqrt(max(spread, 1) / block.var(axis=0).sum()))
        if not blocks:
            return cls((), 1.0)
        identity = FEW_LEVELS / (FEW_LEVELS + len(numbers))
        mean_square = 2 * sum(block.var(axis=0, ddof=1).sum() for block in blocks)
        scale = float(np.sqrt((1 - identity) / mean_square))
        return cls([np.pad(scale * block, [(0, 1), (0, 0)]) for block in blocks], identity)

    def gaps(self, a: Floats, b: Floats) -> Floats:
        """Squared distances between the levels with these codes: (blocks, codes in a, in b)."""
        last = len(self.blocks[0]) - 1
        (left, rows), (right, columns) = (
            np.unique(np.minimum(codes, last).astype(int), return_inverse=True) for codes in (a, b)
        )
        squares = np.array([cdist(own[left], own[right], "sqeuclidean") for own in self.blocks])
        return squares[:, rows][:, :, columns]
