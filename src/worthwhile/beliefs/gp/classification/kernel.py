"""The classifier's prior covariance: a sum of simple parts whose amplitudes the evidence sets."""

from dataclasses import dataclass

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs.gp.classification.constants import PRIOR
from worthwhile.beliefs.gp.classification.geometry import Points

PRIOR_MEAN = np.log([median for median, _ in PRIOR.values()])
PRIOR_SD = np.array([sd for _, sd in PRIOR.values()])


@dataclass(frozen=True, eq=False)
class Kernel:
    """The sum of a constant, a linear and a Matérn 3/2 kernel, and linear ones on the geometry.

    There is one of the last for each of the geometry's `profiles`. `logs` holds the logarithms of
    the parameters, in the order of `PRIOR`.
    """

    profiles: Floats
    logs: Floats

    @property
    def amplitudes(self) -> Floats:
        """The variance that each part gives an average row."""
        return np.exp(self.logs[:-1])

    def __call__(self, a: Points, b: Points) -> Floats:
        """The covariance between two sets of rows, in their precision: (a's rows, b's rows)."""
        constant, linear, smooth, *_ = self.amplitudes.tolist()
        result = a.dot(b)
        distances = self._distances(result, a, b)
        decay = np.negative(distances)
        np.exp(decay, out=decay)
        distances += 1
        distances *= decay
        distances *= smooth
        result *= linear
        result += distances
        result += constant
        result += np.matmul(a.coordinates * self._weights(), b.coordinates.T, out=decay)
        return result

    def diagonal(self, a: Points) -> Floats:
        constant, linear, smooth, *_ = self.amplitudes
        return constant + linear * a.lengths + smooth + a.coordinates**2 @ self._weights()

    def gradient(self, a: Points, weights: Floats) -> Floats:
        """The gradient of Σ weights ⊙ K(a, a) in `logs`."""
        products = a.dot(a)
        distances = self._distances(products, a, a)
        weighted = weights * np.exp(-distances)
        along = np.einsum("ik,ik->k", weights @ a.coordinates, a.coordinates)
        parts = [weights.sum(), (weights * products).sum(), (weighted * (1 + distances)).sum()]
        by_length = self.amplitudes[2] * (weighted * distances**2).sum()
        return np.append(self.amplitudes * [*parts, *self.profiles @ along], by_length)

    def _distances(self, products: Floats, a: Points, b: Points) -> Floats:
        """√3 times the distances, in length scales."""
        squared = products * np.float32(-2)
        squared += a.lengths[:, None]
        squared += b.lengths
        np.maximum(squared, 0, out=squared)
        squared *= np.float32(3 * np.exp(-2 * self.logs[-1]))
        return np.sqrt(squared, out=squared)

    def _weights(self) -> Floats:
        return (self.amplitudes[3:] @ self.profiles).astype(np.float32)
