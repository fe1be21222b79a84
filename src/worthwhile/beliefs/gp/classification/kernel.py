"""The classifier's prior covariance: a sum of simple parts whose amplitudes the evidence sets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.gp.classification.constants import PRIOR
from worthwhile.beliefs.gp.classification.geometry import Axes, Points

PRIOR_MEAN = np.log([median for median, _ in PRIOR.values()])
PRIOR_SD = np.array([sd for _, sd in PRIOR.values()])
LEAST_RELEVANCE, MOST_RELEVANT_SHARE = 1e-3, 0.9


@dataclass(frozen=True, eq=False)
class Kernel:
    """The sum of a linear and a Matérn 3/2 kernel, and linear ones on the geometry's profiles.

    `logs` holds the logarithms of the parameters, in the order of `PRIOR`. Each dense column adds a
    linear kernel of the variance `relevance`, and counts for that much more in the Matérn kernel's
    distance (automatic relevance determination).
    """

    axes: Axes
    logs: Floats
    relevance: Floats

    @classmethod
    def untuned(cls, axes: Axes) -> "Kernel":
        return cls(axes, PRIOR_MEAN, np.zeros(len(axes.centre)))

    @property
    def amplitudes(self) -> Floats:
        """The variance that each part gives an average row."""
        return np.exp(self.logs[:-1])

    @property
    def amplitude(self) -> float:
        """The variance that all the parts and the relevant columns give an average row."""
        return float(self.amplitudes.sum() + self.relevance.sum())

    def __call__(self, a: Points, b: Points) -> Floats:
        """The covariance between two sets of rows, in their precision: (a's rows, b's rows)."""
        linear, smooth, *_ = self.amplitudes.tolist()
        result, relevant = a.dot(b), (self._relevant(a), self._relevant(b))
        distances = self._distances(result, a, b, *relevant)
        decay = np.negative(distances)
        np.exp(decay, out=decay)
        distances += 1
        distances *= decay
        distances *= smooth
        result *= linear
        result += distances
        result += np.matmul(a.coordinates * self._weights, b.coordinates.T, out=decay)
        result += np.matmul(relevant[0], relevant[1].T, out=decay)
        return result

    def diagonal(self, a: Points) -> Floats:
        linear, smooth, *_ = self.amplitudes
        relevant = (self._relevant(a) ** 2).sum(axis=1)
        return linear * a.lengths + smooth + a.coordinates**2 @ self._weights + relevant

    def gradient(self, a: Points, weights: Floats) -> Floats:
        """The gradient of Σ weights ⊙ K(a, a) in `logs`, with the columns' distances held fixed."""
        products, relevant = a.dot(a), self._relevant(a)
        distances = self._distances(products, a, a, relevant, relevant)
        weighted = weights * np.exp(-distances)
        along = np.einsum("ik,ik->k", weights @ a.coordinates, a.coordinates)
        parts = [(weights * products).sum(), (weighted * (1 + distances)).sum()]
        by_length = self.amplitudes[1] * (weighted * distances**2).sum()
        return np.append(self.amplitudes * [*parts, *self.axes.profiles @ along], by_length)

    def _relevant(self, a: Points) -> Floats:
        """The relevant columns, each times the square root of its relevance: (rows, columns)."""
        roots = np.sqrt(self.relevance[self._columns], dtype=np.float32)
        return self.axes.standardised(a, self._columns) * roots

    def _distances(
        self, products: Floats, a: Points, b: Points, of_a: Floats, of_b: Floats
    ) -> Floats:
        """√3 times the distances, in length scales.

        The relevant columns have the same share of a squared distance as of the amplitude.
        """
        share = min(self.relevance.sum() / self.amplitude, MOST_RELEVANT_SHARE)
        factor = 3 * np.exp(-2 * self.logs[-1])
        rest = np.float32(factor * (1 - share))
        own = np.float32(factor * share / max(self.relevance.sum(), LEAST_RELEVANCE))
        squared = (-2 * own * of_a) @ of_b.T
        squared -= 2 * rest * products
        squared += (rest * a.lengths + own * (of_a**2).sum(axis=1))[:, None]
        squared += rest * b.lengths + own * (of_b**2).sum(axis=1)
        np.maximum(squared, 0, out=squared)
        return np.sqrt(squared, out=squared)

    @cached_property
    def _columns(self) -> Ints:
        return np.flatnonzero(self.relevance > LEAST_RELEVANCE)

    @cached_property
    def _weights(self) -> Floats:
        return (self.amplitudes[2:] @ self.axes.profiles).astype(np.float32)
