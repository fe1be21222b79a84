"""A payoff averaged over a normal outcome, cell by cell, with its jumps and kinks searched out.

Outcomes are in standard deviations from their mean. Cells cover ±7.2 of those.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import ndtr

from worthwhile.arrays import Floats, Ints

CELLS, WIDTH = 48, 0.3
EDGES = WIDTH * (np.arange(CELLS + 1) - CELLS / 2)
CHANCES = np.diff(ndtr(EDGES))
MOST_HALVINGS = 30
LEVELS = 18
SHARES = np.sin(np.linspace(0, np.pi / 2, LEVELS + 1)) ** 4
"""The shares of an outcome's variance at which the gain from a reading is tabulated."""

_POINTS = np.linspace(0, 1, 5)
_BOOLE = np.array([7, 32, 12, 32, 7]) / 90
_ROUGHNESS = np.array([1.0, -4, 6, -4, 1])  # 0 for any cubic
_READINGS, _WITHIN = 32, 16


def cell_means(payoff: Callable[[Ints, Floats], Floats], rows: int, tolerance: float) -> Floats:
    """The mean of `payoff(row, z)` in each cell: (rows, cells).

    A cell is halved for as long as its error could be `tolerance` of the payoff's mean deviation.
    """
    z = EDGES[:-1, None] + WIDTH * _POINTS
    line = payoff(np.arange(rows)[:, None], np.append(z[:, :-1], EDGES[-1])[None])
    values = np.lib.stride_tricks.sliding_window_view(line, 5, axis=1)[:, ::4]
    rule = _BOOLE * density(z)
    means = np.einsum("rcp,cp->rc", values, rule / rule.sum(axis=1, keepdims=True))
    centre = means @ CHANCES
    deviation = np.abs(means - centre[:, None]) @ CHANCES
    allowed = tolerance * deviation + 1e-13 * np.abs(centre)
    row, cell = np.nonzero(np.abs(values @ _ROUGHNESS) * CHANCES > allowed[:, None])
    # Each rough cell gets a correction: the integral of what its first mean missed.
    owner, starts, width = np.arange(len(row)), EDGES[cell], WIDTH
    first, missed = means[row, cell], np.zeros(len(row))
    for left in range(MOST_HALVINGS, -1, -1):
        if not len(owner):
            break
        width /= 2
        owner, starts = np.tile(owner, 2), np.append(starts, starts + width)
        z = starts[:, None] + width * _POINTS
        gaps, mass = payoff(row[owner, None], z) - first[owner, None], width * density(z)
        rough = np.abs(gaps @ _ROUGHNESS) * mass[:, 2] > allowed[row[owner]]
        rough &= left > 0 and rough.sum() <= rows * CELLS  # a payoff can be rough everywhere
        missed += np.bincount(owner, ~rough * ((gaps * mass) @ _BOOLE), len(row))
        owner, starts = owner[rough], starts[rough]
    means[row, cell] += missed / CHANCES[cell]
    return means


@cache
def joint_chances() -> Floats:
    """Of each cell together with each band of a normal reading that explains each of the `SHARES`
    but the first: (cells, shares × bands).
    """
    count = _READINGS * _WITHIN
    reading = WIDTH / _WITHIN * (np.arange(count) + 0.5 - count / 2)
    share = SHARES[1:, None]
    below = ndtr((EDGES[:, None, None] - np.sqrt(share) * reading) / np.sqrt(1 - share + 1e-12))
    joint = np.diff(below, axis=0) * density(reading) / density(reading).sum()
    chances = joint.reshape(CELLS, -1, _WITHIN).sum(axis=2).astype(np.float32)
    chances[chances < 1e-30] = 0  # subnormal numbers make a product several times slower
    return chances


def density(z: Floats | float) -> Floats:
    """Of the standard normal."""
    return np.exp(-np.square(z) / 2) / np.sqrt(2 * np.pi)
