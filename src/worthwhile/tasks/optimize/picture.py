"""Cuts through the belief, for plots."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.io.axes import Axis
from worthwhile.io.candidates import Candidates
from worthwhile.io.spaces import Space, distinct

MOST_CUTS = 6
CUT_POINTS, MAP_POINTS, CLOUD_POINTS, RANKING_POINTS = 120, 48, 2000, 7


@dataclass(frozen=True, eq=False)
class Picture:
    """Frames have `decide`'s columns. `best` is the one row to adopt.

    `cuts` vary one of the `axes` each, and hold the others at the best. `map` varies the first
    two: on a grid through the best if `is_grid`, and otherwise over a sample of the whole space.
    `accounts` and `measured` list the experiments, as `TrialReader.listing` does.
    """

    axes: list[Axis]
    outcomes: list[str]
    best: pd.DataFrame
    cuts: list[pd.DataFrame]
    map: pd.DataFrame
    is_grid: bool
    accounts: pd.DataFrame
    measured: pd.DataFrame
    related: Sequence[str] = ()
    """The sources whose results are not the truth."""


def picture(
    space: Space,
    outcomes: list[str],
    best: Floats,
    judged: Callable[[Floats], pd.DataFrame],
    first: Sequence[str],
    accounts: pd.DataFrame,
    measured: pd.DataFrame,
) -> Picture:
    """After the inputs named `first` come those along which the outcome changes most."""

    def change(position: int) -> float:
        cut = judged(np.vstack([best, _cut(space, best, position, RANKING_POINTS)]))
        return float(np.ptp(cut[f"{outcomes[0]}_mean"]))

    free = [n for n, axis in enumerate(space.axes) if len(_values(axis, 2)) > 1] or [0]
    if len(free) > 2:
        free.sort(key=change, reverse=True)
    shown = list(dict.fromkeys([*map(space.names.index, first), *free]))[:MOST_CUTS]
    grid = _varied(space, best, shown[:2], MAP_POINTS)
    allowed = grid[:0] if isinstance(space, Candidates) else space.allowed(grid)
    is_grid = len(allowed) > 0 and len(distinct(np.vstack([grid, allowed]))) == len(grid)
    if not is_grid:
        allowed = space.sample(CLOUD_POINTS, np.random.default_rng(0))
    return Picture(
        [space.axes[n] for n in shown],
        outcomes,
        judged(best[None]),
        [judged(_cut(space, best, n, CUT_POINTS)) for n in shown],
        judged(allowed),
        is_grid,
        accounts,
        measured,
    )


def _cut(space: Space, through: Floats, position: int, count: int) -> Floats:
    """In a mixture, the other components give way. In a table, a setting need not be a row."""
    settings = np.vstack([through, _varied(space, through, [position], count)])
    settings = distinct(settings if isinstance(space, Candidates) else space.allowed(settings))
    return settings[np.argsort(settings[:, position], kind="stable")]


def _varied(space: Space, through: Floats, positions: list[int], count: int) -> Floats:
    values = list(itertools.product(*(_values(space.axes[n], count) for n in positions)))
    settings = np.tile(through, (len(values), 1))
    settings[:, positions] = values
    return settings


def _values(axis: Axis, count: int) -> Floats:
    return np.unique(axis.at(np.linspace(0, 1, count)))
