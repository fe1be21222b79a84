"""The probit link, from Gaussian latents to classes.

Two classes share one latent. More have one each, "this class or not", and their probabilities are
normalised. A latent says yes with probability Φ(f).
"""

from dataclasses import dataclass, field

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


@dataclass(frozen=True, eq=False)
class ProbitLink:
    """A weighted average of tempered probit links, its members.

    The latents are those of one or more fits, one fit after another. Member m reads the fit
    `fits[m]`, and forecasts Φ(mean / √(1 + variance / β²)) with β its `inverse_temperatures[m]`.
    """

    classes: int
    fits: Ints = field(default_factory=lambda: np.zeros(1, int))
    inverse_temperatures: Floats = field(default_factory=lambda: np.ones(1))
    weights: Floats = field(default_factory=lambda: np.ones(1))

    @property
    def latents(self) -> Ints:
        """The positions of each member's latents: (members, latents of one fit)."""
        each = 1 if self.classes == 2 else self.classes
        return self.fits[:, None] * each + np.arange(each)

    def signs(self, y: Floats | Ints) -> Floats:
        """What each answer tells the latents of every fit: (latents, answers)."""
        return np.tile(signs(y, self.classes), (self.fits.max() + 1, 1))

    def by_member(self, mean: Floats, variance: Floats) -> Floats:
        """From latents (..., latents, rows) to probabilities (..., members, rows, classes)."""
        tempered = variance[..., self.latents, :] / self.inverse_temperatures[:, None, None] ** 2
        return class_probabilities(mean[..., self.latents, :] / np.sqrt(1 + tempered))

    def probabilities(
        self, mean: Floats, variance: Floats, weights: Floats | None = None
    ) -> Floats:
        """The members' average, (..., rows, classes), by default under the link's own weights."""
        weights = self.weights if weights is None else weights
        return np.einsum("...m,...mrc->...rc", weights, self.by_member(mean, variance))
