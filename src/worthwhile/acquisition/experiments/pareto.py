"""The Pareto front: the settings that no other beats on every objective at once."""

from collections.abc import Callable

import numpy as np

from worthwhile.acquisition.experiments.search import climb
from worthwhile.acquisition.experiments.state import ExperimentState
from worthwhile.arrays import Flags, Floats, Ints, blocks
from worthwhile.io.spaces import distinct, keys

SAMPLED, DIRECTIONS, ROUNDS, NEIGHBOURS = 1024, 32, 12, 192
MOST_UNTRIED = 40


def front(
    state: ExperimentState, objectives: Callable[[Floats], Floats], rng: np.random.Generator
) -> Floats:
    """Adoptable settings on the front of the `objectives`, (objectives, settings), to be maximised.

    The search climbs weighted Chebyshev distances, which reach a concave front too. The result has
    all the tried settings on the front, and an even spread of the others.
    """
    space, tried = state.space, state.space.allowed(state.trials.answered)
    settings = distinct(np.vstack([tried, space.opening_sample(SAMPLED, rng)]))
    first = objectives(settings)
    low, span = first.min(axis=1, keepdims=True), np.ptp(first, axis=1, keepdims=True) + 1e-300
    weights = np.vstack([np.eye(len(low)), rng.dirichlet(np.ones(len(low)), DIRECTIONS)])[..., None]

    def scores(some: Floats) -> Floats:
        """The objectives, scaled to about 0 to 1, and then a score for each direction."""
        scaled = (objectives(some) - low) / span
        directed = (weights * (scaled - 1.5)).min(axis=1) + 0.01 * scaled.sum(axis=0)
        return np.where(state.is_adoptable(some), np.vstack([scaled, directed]), -np.inf)

    rounds = 0 if space.is_all(settings) else ROUNDS
    settings, found = climb(space, scores, settings, rounds, NEIGHBOURS, rng)
    kept = np.flatnonzero(np.isfinite(found[0]))
    kept = kept[is_undominated(found[: len(low), kept].T)]
    is_tried, points = np.isin(keys(settings[kept]), keys(tried)), found[: len(low), kept].T
    return settings[kept[np.union1d(np.flatnonzero(is_tried), _spread(points, MOST_UNTRIED))]]


def is_undominated(points: Floats) -> Flags:
    """Whether each of the `points`, (points, objectives), is beaten by no other on them all."""
    found = np.zeros(len(points), bool)
    best = points[:0]
    order = np.lexsort(-points.T)  # whatever dominates a point comes before it
    for part in blocks(len(points), 4096):
        own = points[order[part]]
        rivals = np.vstack([best, own])[:, None]
        is_beaten = ((rivals >= own).all(axis=2) & (rivals > own).any(axis=2)).any(axis=0)
        found[order[part]], best = ~is_beaten, np.vstack([best, own[~is_beaten]])
    return found


def _spread(points: Floats, count: int) -> Ints:
    """Each objective's best, and then each point in turn that is farthest from those taken."""
    if len(points) <= count:
        return np.arange(len(points))
    taken = [*points.argmax(axis=0)]
    gaps = np.linalg.norm(points[:, None] - points[taken], axis=2).min(axis=1)
    while len(taken) < count:
        taken.append(gaps.argmax())
        gaps = np.minimum(gaps, np.linalg.norm(points - points[taken[-1]], axis=1))
    return np.array(taken)
