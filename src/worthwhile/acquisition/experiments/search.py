"""Search a space without gradients, which payoffs and costs given as formulas need not have."""

from collections.abc import Callable

import numpy as np

from worthwhile.arrays import Floats, blocks
from worthwhile.io.spaces import Space, distinct, keys

Scores = Callable[[Floats], Floats]
"""From settings to what is to be highest: (aims, settings)."""


def climb(
    space: Space,
    scores: Scores,
    starts: Floats,
    rounds: int,
    count: int,
    rng: np.random.Generator,
    elite: int = 1,
) -> tuple[Floats, Floats]:
    """Every setting tried, and its scores. Each round tries `count` neighbours of the `elite` best
    settings for each aim, and a quarter of them for the first aim's very best.
    """
    settings = distinct(starts)
    found = np.hstack([scores(settings[part]) for part in blocks(len(settings), 1024)])
    for _ in range(rounds):
        leaders = (
            np.argsort(-found, axis=1, kind="stable")[:, :elite]
            if elite > 1
            else found.argmax(axis=1)
        )
        parents = rng.choice(leaders.ravel(), count)
        parents[::4] = leaders.flat[0]
        children = distinct(space.near(settings[parents], rng))
        children = children[~np.isin(keys(children), keys(settings))]
        if len(children):
            settings, found = np.vstack([settings, children]), np.hstack([found, scores(children)])
    return settings, found


def apart(space: Space, settings: Floats, scores: Floats, count: int) -> Floats:
    """The best `count` settings, but with each one's close neighbours marked down.

    A search ends with hundreds of near-copies of its best point, which would fill any shortlist.
    """
    order = np.argsort(-scores, kind="stable")[: 40 * count]
    order = order[scores[order] > -np.inf]
    unit, left = space.unit(settings[order]), 1 / (10 + np.arange(len(order)))
    crowding, chosen = np.ones(len(order)), []
    for _ in range(min(count, len(order))):
        chosen.append(int((left * crowding).argmax()))
        left[chosen[-1]] = -1
        crowding = np.minimum(crowding, 1e-3 + 5 * distances(space, unit[chosen[-1:]], unit)[0])
    return settings[order[chosen]]


def distances(space: Space, a: Floats, b: Floats) -> Floats:
    """Distances between unit rows, with unequal levels 1 apart: (rows of a, rows of b)."""
    gaps = np.abs(a[:, None] - b)
    if space.is_category.any():
        gaps = np.where(space.is_category, gaps > 0, gaps)
    return np.sqrt(np.einsum("abi,abi->ab", gaps, gaps))
