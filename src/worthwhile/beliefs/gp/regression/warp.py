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
    """The latents of outcomes between 0 and 1, and the log of the map's Jacobian.

    An outcome that `is_censored` has no part in the Jacobian, and one at 0 or 1 counts as such.
    Otherwise a few zeros would call for a skew under which nothing but zeros is likely.
    """
    skew = skew if abs(skew) > _LEAST else _LEAST
    growth = np.expm1(skew)
    logs = np.log1p(growth * scaled)
    is_inside = (scaled > 0) & (scaled < 1) & np.logical_not(is_censored)
    return logs / skew, float((np.log(growth / skew) - logs) @ is_inside)


def log_slopes(scaled: Floats, skew: float) -> Floats:
    """The log of the map's slope at each of these outcomes."""
    skew = skew if abs(skew) > _LEAST else _LEAST
    return np.log(np.expm1(skew) / skew) - np.log1p(np.expm1(skew) * scaled)


def to_outcome(latent: Floats, skew: Floats, beyond: Floats) -> Floats:
    """The inverse. Outside 0 to 1 it goes on straight, at `beyond` times its slope at that end."""
    skew = np.where(np.abs(skew) > _LEAST, skew, _LEAST)
    inside = np.clip(latent, 0, 1)
    grown = np.exp(skew * inside)
    return (grown * (1 + (beyond * skew) * (latent - inside)) - 1) / np.expm1(skew)
