"""How related sources, such as a simulator or an earlier campaign, follow the truth.

It is the intrinsic coregionalization model. Task 0 is the truth f, and each other task is

    g = offset + ratio × (correlation × f + √(1 − correlation²) × h)

where h is a function of its own, with the same kernel as f. Each has its own noise too. A source's
three parameters are atanh(correlation), log(ratio) and the log of its noise's standard deviation.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.gp.regression.constants import (
    CORRELATION,
    CORRELATION_SD,
    OFFSET_VARIANCE,
    RATIO_SD,
    RELATED_NOISE,
    RELATED_NOISE_SD,
    UNRELATED_OFFSET_VARIANCE,
)

CENTRE = np.array([CORRELATION, 0, np.log(RELATED_NOISE)])
SPREAD = np.array([CORRELATION_SD, RATIO_SD, RELATED_NOISE_SD])
LOW, HIGH = np.array([-6, -4, -7]), np.array([6, 4, 2])


@dataclass(frozen=True, eq=False)
class Relations:
    """The `parameters` of the related sources: (..., sources, 3). Results are by task.

    In a draw that `is_unrelated`, (...), they say nothing of the truth.
    """

    parameters: Floats
    is_unrelated: Flags | bool = False

    @cached_property
    def correlations(self) -> Floats:
        is_unrelated = np.asarray(self.is_unrelated)[..., None]
        return self._after(1, np.where(is_unrelated, 0, np.tanh(self.parameters[..., 0])))

    @cached_property
    def ratios(self) -> Floats:
        return self._after(1, np.exp(self.parameters[..., 1]))

    @cached_property
    def loadings(self) -> Floats:
        """The multiple of the truth that is in each task: (..., tasks)."""
        return self.ratios * self.correlations

    @cached_property
    def coupling(self) -> Floats:
        """What the kernel is multiplied by between two tasks: (..., tasks, tasks)."""
        loadings = self.loadings
        own = (self.ratios**2 - loadings**2)[..., None] * np.eye(loadings.shape[-1])
        return loadings[..., None] * loadings[..., None, :] + own

    def noises(self, of_truth: Floats) -> Floats:
        """Each task's noise variance, given the right sources': (..., tasks)."""
        return self._after(of_truth, np.exp(2 * self.parameters[..., 2]))

    def offset_covariance(self, a: Ints, b: Ints) -> Floats:
        """The covariance of the offsets of these tasks, whose shapes broadcast."""
        variance = np.where(self.is_unrelated, UNRELATED_OFFSET_VARIANCE, OFFSET_VARIANCE)
        return np.multiply.outer(variance, (a == b) & (a > 0))

    def derivatives(self) -> tuple[Floats, Floats]:
        """For one draw, the derivatives of the coupling and of the noises by each parameter:
        (parameters, tasks, tasks) and (parameters, tasks).
        """
        count = len(self.loadings)
        coupling, noises = np.zeros((count - 1, 3, count, count)), np.zeros((count - 1, 3, count))
        for task in range(1, count):
            by_correlation = self.ratios[task] * (1 - self.correlations[task] ** 2) * self.loadings
            by_correlation[task] = 0
            coupling[task - 1, :2, task] = by_correlation, self.coupling[task]
            noises[task - 1, 2, task] = 2 * np.exp(2 * self.parameters[task - 1, 2])
        coupling += coupling.swapaxes(2, 3)
        return coupling.reshape(-1, count, count), noises.reshape(-1, count)

    @staticmethod
    def _after(first: Floats | float, rest: Floats) -> Floats:
        return np.concatenate([np.broadcast_to(first, rest.shape[:-1])[..., None], rest], axis=-1)
