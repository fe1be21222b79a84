"""The probit link, from Gaussian latents to classes.

Two classes share one latent. More have one each, "this class or not", and their probabilities are
normalised. A latent says yes with probability Φ(f).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr

from worthwhile.arrays import Floats, Ints

FLOOR = 1e-6  # no class is ever ruled out
_LOG_ROOT_TAU = 0.5 * np.log(2 * np.pi)


def signs(y: Ints, classes: int) -> Floats:
    """What each answer tells each latent, +1 or −1: (latents, answers)."""
    owners = np.arange(classes) if classes > 2 else np.array([1])
    return np.where(owners[:, None] == y, 1.0, -1.0)


def moves(mean: Floats, variance: Floats, sign: Floats | float) -> tuple[Floats, Floats]:
    """The `step` and `shrink` that match the posterior's moments after a latent is told `sign`."""
    spread = np.sqrt(1 + variance)
    z = sign * mean / spread
    ratio = np.exp(-0.5 * z * z - _LOG_ROOT_TAU - log_ndtr(z))
    return sign * ratio / spread, ratio * (z + ratio) / (1 + variance)


def class_probabilities(scores: Floats) -> Floats:
    """From standard scores (..., latents, rows) to probabilities (..., rows, classes)."""
    if scores.shape[-2] == 1:
        scores = np.concatenate([-scores, scores], axis=-2)
    weights = ndtr(scores) + FLOOR
    return np.swapaxes(weights / weights.sum(axis=-2, keepdims=True), -1, -2)


@dataclass(frozen=True)
class ProbitLink:
    """Forecasts as if the latents' standard deviations were `sharpness` times smaller.

    A latent that is well known is left as it is. `doubt` is the standard deviation of the logarithm
    of `sharpness`.
    """

    classes: int
    sharpness: float = 1.0
    doubt: float = 0.0

    def probabilities(self, mean: Floats, variance: Floats) -> Floats:
        """From latents (..., latents, rows) to probabilities (..., rows, classes)."""
        return class_probabilities(mean / np.sqrt(1 + variance / self.sharpness**2))
