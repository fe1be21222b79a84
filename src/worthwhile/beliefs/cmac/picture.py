"""A slice of a numeric Bayesian CMAC along one or two inputs, for plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.beliefs.cmac.belief import BCMAC
from worthwhile.beliefs.cmac.coordinates import NumericInput
from worthwhile.beliefs.cmac.options import position
from worthwhile.beliefs.cmac.tiles import Layout
from worthwhile.errors import InputError

POINTS = {1: 400, 2: 70}


@dataclass(frozen=True, eq=False)
class TilePicture:
    """The function's `mean` and `sd` on the `grid` of one or two inputs, with the others typical.

    The answers are `y` at `x`, (names, answers). `weights` are those of the tiles over these inputs
    alone, at their `centres`, (names, tiles). `parts` is how far each group moves the function.
    """

    names: list[str]
    grid: list[Floats]
    mean: Floats
    sd: Floats
    noise: float
    x: Floats
    y: Floats
    centres: Floats
    weights: Floats
    parts: dict[str, float]


def picture(belief: BCMAC, first: Sequence[str]) -> TilePicture:
    """Slice the belief along the inputs named `first`, and then the numbers that matter most."""
    seen, kinds = belief._x, belief._columns.kinds
    numbers = [name for name, kind in kinds.items() if kind == "number"]
    if not numbers or not len(seen):
        raise InputError("A plot needs some answers, and an input that is a number.")
    model = belief._model
    layout, weights = model.fits[0].layout, model.scale * model.fits[0].posterior.mean
    inputs: list[Any] = layout.coordinates.inputs
    names, design = [column.name for column in inputs], layout.design(seen)
    sizes = [np.std(design @ (weights * (layout.groups == n))) for n in range(len(layout.sizes))]
    slopes = [column.name for column in inputs if layout.trend and isinstance(column, NumericInput)]
    parts = {f"{_title(name)} (slope)": abs(weights[1 + n]) for n, name in enumerate(slopes)}
    strength = {name: parts.get(f"{_title(name)} (slope)", 0) ** 2 for name in names}
    for tiling, size in zip(layout.tilings, sizes[layout.trend_groups :], strict=True):
        own = [names[n] for n in tiling.positions]
        parts[f"{' × '.join(map(_title, own))} ({tiling.tiles} tiles)"] = size
        strength |= {name: strength[name] + size**2 for name in own}
    asked = [numbers[position(name, numbers)] for name in first]
    ranked = [*dict.fromkeys([*asked, *sorted(numbers, key=lambda name: -strength[name])])]
    shown = ranked[:2] if asked else sorted(ranked[:2], key=numbers.index)
    at = [names.index(name) for name in shown]
    grid = [np.linspace(inputs[n].knots[0], inputs[n].knots[-1], POINTS[len(at)]) for n in at]
    mesh = np.meshgrid(*grid)
    typical = {
        name: cells.median() if kinds[name] in ("number", "date") else cells.mode().get(0)
        for name, cells in belief._examples.items()
    }
    rows = pd.DataFrame(typical, index=range(mesh[0].size))
    found: Any = belief.predict(rows.assign(**dict(zip(shown, map(np.ravel, mesh), strict=True))))
    sd = np.sqrt(np.maximum(found.sd**2 - belief._noise**2, 0))
    return TilePicture(
        [*map(_title, shown)],
        grid,
        found.mean.reshape(mesh[0].shape),
        sd.reshape(mesh[0].shape),
        belief._noise,
        seen.values[:, at].T,
        belief._y + seen.offsets,
        *_tiles(layout, weights, at, sizes),
        parts,
    )


def _title(name: str) -> str:
    return f"column {name}" if name.isdecimal() else name


def _tiles(
    layout: Layout, weights: Floats, at: list[int], sizes: Sequence[float]
) -> tuple[Floats, Floats]:
    """The centres and weights of the strongest tiling over those inputs, or else over the first."""
    inputs: list[Any] = layout.coordinates.inputs
    groups = list(enumerate(layout.tilings, start=layout.trend_groups))
    for over in (at, at[:1]):
        if own := [(sizes[n], n, t) for n, t in groups if sorted(t.positions) == sorted(over)]:
            _, group, tiling = max(own)
            real = (slice(None), *[slice(tiling.tiles)] * len(over))  # without those for blanks
            values = weights[layout.groups == group].reshape(tiling.shape(inputs))[real]
            layer, *index = np.indices(values.shape)
            centres = {
                n: np.interp(
                    (tile + 0.5 - shifts[layer]) / (tiling.tiles - 1),
                    inputs[n].unit_knots,
                    inputs[n].knots,
                ).ravel()
                for n, tile, shifts in zip(tiling.positions, index, tiling.shifts(), strict=False)
            }
            return np.array([centres[n] for n in over]), values.ravel()
    return np.empty((1, 0)), np.empty(0)
