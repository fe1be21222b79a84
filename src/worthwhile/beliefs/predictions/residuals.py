"""What a row's other columns explain of a model's errors: a Gaussian process on its residuals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from worthwhile.arrays import Floats, Ints, blocks, last_milestone
from worthwhile.beliefs.gp.least_squares.features import Points, rounded
from worthwhile.beliefs.gp.least_squares.posterior import Answers, Kernel, Posterior, posterior
from worthwhile.beliefs.predictions import constants
from worthwhile.storage.cache import Cache
from worthwhile.storage.fields import Fields

GROWTH, LEAST_TUNED = 1.5, 10  # the kernel is tuned again as the answers grow by this factor


@dataclass(frozen=True, eq=False)
class Smoother:
    """A row's smoothed residuals are its kernel with the `basis` times the `weights`."""

    table_weight: float
    decay: float
    basis: Floats
    weights: Floats

    def __call__(self, points: Points) -> Floats:
        x, kernel = points.coordinates(0, self.table_weight), Kernel(self.decay)
        found = np.empty((len(x), self.weights.shape[1]))
        for rows in blocks(len(x), len(self.basis) // 4):
            found[rows] = kernel(x[rows], self.basis) @ self.weights
        return found

    def to_fields(self) -> dict[str, Any]:
        return {**vars(self)}

    @classmethod
    def from_fields(cls, fields: Fields) -> "Smoother":
        basis, sizes = fields.floats("basis", None, None), ("table_weight", "decay")
        weights = fields.floats("weights", len(basis), None)
        table_weight, decay = (fields.number(name, 0) for name in sizes)
        return cls(table_weight, decay, basis, weights)


@dataclass(frozen=True, eq=False)
class Residuals:
    """The posterior from the answers at the positions `used`, whose variance about it is `noise`.

    The function's own variance is 1.
    """

    posterior: Posterior
    used: Ints
    table_weight: float
    noise: float

    @classmethod
    def of(
        cls,
        points: Points,
        residuals: Callable[[int, Ints], Floats],
        answers: Callable[[int], list[Any]],
        cache: Cache,
    ) -> "Residuals":
        """`residuals(count, positions)` are those answers', under a fit to the first `count`.

        `answers(count)` are the arrays that such a fit depends on.
        """
        weight = constants.TABLE_WEIGHT if points.own.shape[1] else 1.0
        count, kernels = last_milestone(len(points), GROWTH), [*constants.RESIDUAL_KERNELS]

        def fitted(some: Ints, y: Floats, noise: float, decay: float) -> Posterior:
            x = rounded(points.take(some).coordinates(0, weight))
            return posterior(
                Kernel(decay), Answers(x, y.astype("f4"), np.full(len(x), noise, "f4"))
            )

        def tuned() -> list[Ints]:
            y = residuals(count, early)
            errors = np.array(
                [np.sum((y - fitted(early, y, *own).left_out) ** 2) for own in kernels]
            )
            scores = [*constants.RESIDUAL_KERNELS.values()] - len(y) / 2 * np.log(errors + 1e-12)
            return [np.array(scores.argmax())]

        best, early = 0, _spread(count, constants.MOST_TUNED)
        if count >= LEAST_TUNED:
            inputs = [*points.take(early).arrays(), *answers(count)]
            best = int(cache.recall("residuals", count, inputs, tuned)[0])
        used = _spread(len(points), constants.MOST_RESIDUALS)
        found = fitted(used, residuals(len(points), used), *kernels[best])
        return cls(found, used, weight, kernels[best][0])

    @property
    def smoother(self) -> Smoother:
        found = self.posterior
        return Smoother(self.table_weight, found.kernel.decay, found.basis, found.weights)

    def smoothed(self, points: Points) -> Floats:
        """The smoothed residuals of these rows, each without the answer that it holds out."""
        found, held = self.smoother(points), np.flatnonzero(np.isin(points.held_out, self.used))
        found[held] = self.posterior.left_out[np.searchsorted(self.used, points.held_out[held])]
        return found

    def covariance(self, points: Points) -> tuple[Floats, Callable[[Any, Any], Floats]]:
        """The function's variance at each row, and its covariance between some rows and others."""
        x, found = points.coordinates(0, self.table_weight), self.posterior
        whitened = found.whitened(found.kernel(x, found.basis))

        def between(rows: Any, columns: Any) -> Floats:
            return found.kernel(x[rows], x[columns]) - whitened[rows] @ whitened[columns].T

        return found.variances(whitened), between


def _spread(count: int, most: int) -> Ints:
    """Up to `most` positions, evenly spread below `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
