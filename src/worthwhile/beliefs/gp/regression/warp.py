"""The map between an outcome and the latent value that a Gaussian process models.

Outcomes are first scaled to run from 0 to 1. A `skew` of 0 leaves them so. A positive one takes a
shifted logarithm, for outcomes that are mostly low and now and then high, and a negative one is its
mirror image. Every skew keeps 0 and 1 in place.
"""

import numpy as np

from worthwhile.arrays import Flags, Floats

_LEAST = 1e-6


def to_latent(
    scaled: Floats, skew: float, is_censored: Flags | bool = False
) -> tuple[Floats, float]:
    """The latents of outcomes between 0 and 1, and the log of the map's Jacobian."""
    skew = skew if abs(skew) > _LEAST else _LEAST
    latents = np.log1p(np.expm1(skew) * scaled) / skew
    return latents, float(log_jacobians(scaled, skew, is_censored).sum())


def log_jacobians(scaled: Floats, skew: float, is_censored: Flags | bool = False) -> Floats:
    """Each outcome's term in the log of the Jacobian.

    One that `is_censored`, or is at 0 or 1, is a probability and not a density. It gains nothing
    from a steep slope, or a few zeros would call for a skew under which only zeros are likely. It
    does lose by a shallow one, or many zeros would squeeze all the latents together. The first at
    each end is spared that, since with no declared range the ends are the extreme results.
    """
    found = log_slopes(scaled, skew)
    for is_bound in (scaled == 0, scaled == 1):
        found[np.flatnonzero(is_bound)[:1]] = 0
    return np.where((scaled == 0) | (scaled == 1) | is_censored, np.minimum(found, 0), found)


def log_slopes(scaled: Floats, skew: float) -> Floats:
    """The log of the map's slope at each of these outcomes."""
    skew = skew if abs(skew) > _LEAST else _LEAST
    return np.log(np.expm1(skew) / skew) - np.log1p(np.expm1(skew) * scaled)


def to_outcome(latent: Floats, skew: Floats, beyond: Floats) -> Floats:
    """The inverse. Outside 0 to 1 it goes on straight, at `beyond` times its slope at that end."""
    skew = np.where(np.abs(skew) > _LEAST, skew, _LEAST)
    inside = np.clip(latent, 0, 1)
    found = (beyond * skew) * (latent - inside)  # in place from here, since it is done so often
    found += 1
    found *= np.exp(grown := skew * inside, out=grown)
    found -= 1
    found /= np.expm1(skew)
    return found
