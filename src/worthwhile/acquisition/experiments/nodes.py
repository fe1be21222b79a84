"""Rules for averaging over standard normal variables: nodes (variables, count) and weights."""

import functools

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from worthwhile.arrays import Floats

Rule = tuple[Floats, Floats]
REACH = 4.4
WIDENING = 1.4


@functools.cache
def even(size: int, count: int) -> Rule:
    """For functions with kinks, whose interest is in the tails.

    One variable gets `count` evenly spaced nodes. Several get about 4 × `count` quasi-random ones,
    drawn wide and weighted back. Means and covariances come out exactly.
    """
    if size == 1:
        nodes = np.linspace(-REACH, REACH, count)[None]
        weights = np.exp(-(nodes[0] ** 2) / 2)
    else:
        widening = WIDENING ** min(1, 2 / size)
        half = qmc.Sobol(size, seed=0).random_base2(round(np.log2(max(2 * count, 2 * size))))
        nodes = widening * ndtri(np.vstack([half, 1 - half])).T
        weights = np.exp(-(1 - widening**-2) * (nodes**2).sum(axis=0) / 2)
    weights /= weights.sum()
    return np.linalg.solve(np.linalg.cholesky(nodes * weights @ nodes.T), nodes), weights


@functools.cache
def ladder(size: int) -> list[Rule]:
    """Rules from the cheapest up. The first is the mean, which is exact for a linear payoff."""
    mean = np.zeros((size, 1)), np.ones(1)
    if size > 1:
        axes = np.sqrt(size) * np.hstack([np.eye(size), -np.eye(size)])
        return [mean, (axes, np.full(2 * size, 0.5 / size)), even(size, 8)]
    hermite = (np.polynomial.hermite_e.hermegauss(count) for count in (3, 7))
    return [mean, *((x[None], w / w.sum()) for x, w in hermite), even(1, 41)]


def stratified_normals(size: int, count: int, rng: np.random.Generator) -> Floats:
    """Random nodes, (size, count), with one from every `count`-th of the distribution."""
    ranks = rng.permuted(np.tile(np.arange(count), (size, 1)), axis=1)
    return ndtri((ranks + rng.uniform(1e-9, 1, ranks.shape)) / count)
