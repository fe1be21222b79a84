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


def signs(y: Floats | Ints, classes: int) -> Floats:
    """What each answer tells each latent, from −1 to +1: (latents, answers).

    `y` is classes, or likelihoods that add up to 1. The likelihood of a sign s is
    (1 − |s|) / 2 + |s| Φ(±f), so 0 says nothing.
    """
    own = (np.eye(classes)[y] if y.ndim == 1 else y).T  # type: ignore[index]
    if classes == 2:
        own = own[1:]  # the one latent is that of the second class
    others = (1 - own) / (classes - 1)
    return (own - others) / (own + others)


def moment_update(mean: Floats, variance: Floats, sign: Floats | float) -> tuple[Floats, Floats]:
    """The moment-matching update of a latent N(mean, variance) by a probit answer of this `sign`.

    Returns `step` and `shrink`: a latent whose covariance with this one is c gains c × step in mean
    and loses c² × shrink in variance. An uncertain answer that surprises would widen the posterior,
    so `shrink` is kept at 0 or more.
    """
    sd, side, confidence = np.sqrt(1 + variance), np.sign(sign), np.abs(sign)
    z = side * mean / sd
    chance = log_ndtr(z)
    if np.any(confidence < 1):
        chance = np.log(
            confidence * np.exp(chance) + (1 - confidence) / 2, out=chance, where=confidence < 1
        )
    ratio = confidence * np.exp(-0.5 * z * z - _LOG_ROOT_TAU - chance)
    return side * ratio / sd, np.maximum(ratio * (z + ratio), 0) / (1 + variance)


def class_probabilities(scores: Floats) -> Floats:
    """From standard scores (..., latents, rows) to probabilities (..., rows, classes)."""
    if scores.shape[-2] == 1:
        scores = np.concatenate([-scores, scores], axis=-2)
    weights = ndtr(scores) + FLOOR
    return np.swapaxes(weights / weights.sum(axis=-2, keepdims=True), -1, -2)


@dataclass(frozen=True)
class ProbitLink:
    """A tempered probit link, which forecasts Φ(mean / √(noise² + variance / β²)).

    β is the `inverse_temperature`, and `inverse_temperature_sd` is the standard deviation of its
    logarithm. Expectation propagation itself takes β and the noise to be 1.
    """

    classes: int
    inverse_temperature: float = 1.0
    inverse_temperature_sd: float = 0.0
    noise: float = 1.0

    def probabilities(self, mean: Floats, variance: Floats) -> Floats:
        """From latents (..., latents, rows) to probabilities (..., rows, classes)."""
        return class_probabilities(
            mean / np.sqrt(self.noise**2 + variance / self.inverse_temperature**2)
        )
