"""A table of candidate settings, for a search space that is not a box.

Conditional parameters, and those that `enqueue_trial` has fixed, leave only some of the box open.
The table is drawn afresh for each trial, and the study chooses among its rows.
"""

from typing import Any

import numpy as np

from worthwhile.arrays import Flags, Floats
from worthwhile.optuna.conditions import Conditions
from worthwhile.optuna.search_space import Categorical, SearchSpace

RANDOM, NEIGHBOURS = 512, 512
BEST = 3  # half of the neighbours are those of so many best trials
SMALLEST_MOVE, LARGEST_MOVE = 0.01, 0.5


def candidate_sections(
    conditions: Conditions, tried: Floats, fixed: Floats, rng: np.random.Generator
) -> dict[str, Any]:
    """The [data] and [space] sections that offer the `tried` settings, which are best first, their
    neighbours and a random sample. `fixed` is a setting with NaN for each parameter that is free.
    """
    space = conditions.space
    rows = [_at(space, rng.random((RANDOM, len(space.names))))]
    if len(tried):
        rows += [_allowed(space, tried), _neighbours(space, tried, rng)]
    settings = np.where(np.isnan(fixed), np.vstack(rows), fixed)
    settings = np.unique(conditions.imputed(settings), axis=0)
    # A table's inputs take their bounds and levels from its rows, so closed rows supply them all.
    most = max(len(own.levels) if isinstance(own, Categorical) else 2 for own in space.parameters)
    extremes = _at(space, np.tile(np.linspace(0, 1, 2 * most)[:, None], len(space.names)))
    table = space.frame(np.vstack([settings, extremes]))
    table["offered"] = (np.arange(len(table)) < len(settings)).astype(float)
    return {
        "data": {"pool": table, "ignore": ["offered"], "repeats": True},
        "space": {"constraints": ["offered == 1"]},
    }


def _at(space: SearchSpace, quantiles: Floats) -> Floats:
    columns = zip(space.parameters, quantiles.T, strict=True)
    return np.column_stack([own.at(column) for own, column in columns])


def _allowed(space: SearchSpace, settings: Floats) -> Floats:
    """The nearest settings within today's bounds and on today's steps."""
    return np.where(_is_category(space), settings, _at(space, settings))


def _neighbours(space: SearchSpace, tried: Floats, rng: np.random.Generator) -> Floats:
    """Numbers move by a log-uniform distance, and now and then a parameter is drawn afresh."""
    among = np.where(np.arange(NEIGHBOURS) % 2, len(tried), min(BEST, len(tried)))
    parents = tried[rng.integers(among)]
    size = np.exp(rng.uniform(np.log(SMALLEST_MOVE), np.log(LARGEST_MOVE), (NEIGHBOURS, 1)))
    moves = size * rng.normal(size=parents.shape) * ~_is_category(space)
    is_redrawn = rng.random(parents.shape) < 0.5 / len(space.names)
    redrawn = _at(space, rng.random(parents.shape))
    return np.where(is_redrawn, redrawn, _allowed(space, parents + moves))


def _is_category(space: SearchSpace) -> Flags:
    return np.array([isinstance(own, Categorical) for own in space.parameters])
