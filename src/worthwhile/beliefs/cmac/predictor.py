"""The forecasts of a Bayesian CMAC, and what a saved model keeps of one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.beliefs.cmac.coordinates import Coordinates, EncodedRows
from worthwhile.beliefs.cmac.tiles import Gaussian, Layout, Tiling
from worthwhile.beliefs.columns import kinds_from_fields, kinds_to_fields
from worthwhile.beliefs.linear.predictor import LinearPredictor
from worthwhile.beliefs.probit import ProbitLink
from worthwhile.core.belief import Categorical, Normal
from worthwhile.errors import InputError
from worthwhile.io.columns import Kind
from worthwhile.io.expressions import Expression
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.expressions import (
    expression_from_fields,
    expression_to_fields,
    not_savable,
)
from worthwhile.storage.fields import Fields

Expert = Expression | Callable[[pd.DataFrame], Any] | None


@dataclass(frozen=True, eq=False)
class CMACPredictor:
    """One of the `functions` for a number or for two classes, and otherwise one for each class.

    A number is what the `expert` expects + `centre` + `scale` × the function. Its standard
    deviation is multiplied by `inflation`.
    """

    tag: ClassVar[str] = "cmac"
    kinds: Mapping[str, Kind]
    outcomes: tuple[str, ...]
    coordinates: Coordinates
    functions: tuple[tuple[Layout, LinearPredictor], ...]
    expert: Expert
    centre: float
    scale: float
    inflation: float

    def __call__(self, rows: TypedRows) -> Floats:
        found = self.predict(self.coordinates(rows, expert_offsets(self.expert, rows)))
        if isinstance(found, Categorical):
            return found.probabilities
        return np.column_stack([found.mean, found.sd])

    def predict(self, x: EncodedRows) -> Categorical | Normal:
        """The distribution of the answer at each encoded row."""
        mean, sd = np.empty((2, len(self.functions), len(x)))
        for n, (layout, weights) in enumerate(self.functions):
            for part, design in layout.designs(x):
                found = weights.predict(design, noisy=not self.outcomes)
                mean[n, part], sd[n, part] = found.mean, found.sd
        if self.outcomes:
            link = ProbitLink(len(self.outcomes))
            return Categorical(self.outcomes, link.probabilities(mean, sd**2))
        return Normal(
            x.offsets + self.centre + self.scale * mean[0], self.inflation * self.scale * sd[0]
        )

    def to_fields(self) -> dict[str, Any]:
        formula = _formula(self.expert)
        if self.expert and formula is None:
            raise not_savable("belief.expert is a Python function", "Write it as a formula")
        return {
            "columns": kinds_to_fields(self.kinds),
            "coordinates": self.coordinates.to_fields(),
            "functions": [
                _layout_to_fields(layout) | {"weights": weights.to_fields()}
                for layout, weights in self.functions
            ],
            "expert": formula and expression_to_fields(formula, "belief.expert"),
            "centre": self.centre,
            "scale": self.scale,
            "inflation": self.inflation,
        }

    @classmethod
    def from_fields(cls, fields: Fields, outcomes: tuple[str, ...]) -> Self:
        coordinates, functions = Coordinates.from_fields(fields.part("coordinates")), []
        for own in fields.parts("functions"):
            layout = _layout_from_fields(own, coordinates)
            weights = LinearPredictor.from_fields(own.part("weights"), sum(layout.sizes))
            functions.append((layout, weights))
        count = len(outcomes) if len(outcomes) > 2 else 1
        fields.require(len(functions) == count, "functions", f"a list of {count}")
        expert = None
        if fields.has("expert"):
            expert = expression_from_fields(fields.part("expert"), "belief.expert")
        return cls(
            kinds_from_fields(fields),
            outcomes,
            coordinates,
            tuple(functions),
            expert,
            fields.number("centre"),
            fields.number("scale", least=0),
            fields.number("inflation", least=0),
        )


def expert_offsets(expert: Expert, rows: pd.DataFrame | TypedRows) -> Floats:
    """The outcome that the `expert` expects at each row, or 0 if there is none."""
    try:
        expected: Any = 0
        if formula := _formula(expert):
            cells = {name: np.asarray(rows[name]) for name in formula.names}
            expected = formula(cells, (len(rows),))
        elif expert and not isinstance(expert, Expression):
            expected = expert(rows.frame() if isinstance(rows, TypedRows) else rows)
        offsets = np.broadcast_to(np.asarray(expected, dtype=float), len(rows))
    except (TypeError, ValueError) as error:
        raise InputError(f"`expert` must give a number for each row: {error}") from error
    return checked_offsets(offsets)


def checked_offsets(offsets: Floats) -> Floats:
    if not np.isfinite(offsets).all():
        raise InputError(
            "`expert` is not a finite number for every row. "
            "Look for blank cells, log(0) and division by 0."
        )
    return offsets


def _formula(expert: Expert) -> Expression | None:
    """The expert's formula, if it has one. A study binds its formula to a function of the rows."""
    found = expert.args[0] if isinstance(expert, partial) and expert.args else expert
    return found if isinstance(found, Expression) else None


def _layout_to_fields(layout: Layout) -> dict[str, Any]:
    if not isinstance(layout.kernel, Gaussian | None):
        raise not_savable("the CMAC's kernel is a Python function", 'Choose "tile" or "gaussian"')
    return {
        "trend": layout.trend,
        "gaussian_width": layout.kernel and layout.kernel.width,
        "tilings": [
            {"inputs": np.array(own.positions, int), "tiles": own.tiles, "layers": own.layers}
            for own in layout.tilings
        ],
    }


def _layout_from_fields(fields: Fields, coordinates: Coordinates) -> Layout:
    tilings = tuple(
        Tiling(
            tuple(own.positions("inputs", len(coordinates.inputs), None).tolist()),
            own.whole("tiles", least=1),
            own.whole("layers", 1, 256),
        )
        for own in fields.parts("tilings")
    )
    kernel = None
    if fields.has("gaussian_width"):
        kernel = Gaussian(fields.number("gaussian_width", least=1e-9))
    return Layout(coordinates, tilings, kernel, fields.flag("trend"), coordinates.terms)
