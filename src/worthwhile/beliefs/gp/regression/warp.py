"""The map between an outcome and the latent value that a Gaussian process models.

Outcomes are first scaled to run from 0 to 1. A `skew` of 0 leaves them so. A positive one takes a
shifted logarithm, for outcomes that are mostly low and now and then high, and a negative one is its
mirror image. Every skew keeps 0 and 1 in place.
"""

import numpy as np

from worthwhile.arrays import Floats

_LEAST = 1e-6


def to_latent(scaled: Floats, skew: float) -> tuple[Floats, float]:
    """The latents of outcomes between 0 and 1, and the log of the map's Jacobian.

    An outcome at 0 or 1 counts as censored there, so it has no part in the Jacobian. Otherwise a
    few zeros would call for a skew under which nothing but zeros is likely.
    """
    skew = skew if abs(skew) > _LEAST else _LEAST
    growth = np.expm1(skew)
    logs, is_inside = np.log1p(growth * scaled), (scaled > 0) & (scaled < 1)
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
