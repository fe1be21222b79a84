"""What a saved model keeps of a least-squares process."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from worthwhile.arrays import Floats, blocks
from worthwhile.beliefs.columns import kinds_from_fields, kinds_to_fields
from worthwhile.beliefs.gp.least_squares.features import Features, Points
from worthwhile.beliefs.gp.least_squares.link import PowerLink
from worthwhile.beliefs.gp.least_squares.posterior import Kernel, half_squares
from worthwhile.io.columns import Kind
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.fields import Fields


@dataclass(frozen=True, eq=False)
class NumberLink:
    """A number is `centre` + `scale` × (the latent + noise of the variance `noise`).

    The latent's variance needs the posterior's `whitener`.
    """

    centre: float
    scale: float
    noise: float
    whitener: Floats

    def __call__(self, means: Floats, variances: Floats) -> Floats:
        """Each row's mean and standard deviation: (rows, 2)."""
        sds = self.scale * np.sqrt(variances + self.noise, dtype=float)
        return np.column_stack([self.centre + self.scale * means[:, 0].astype(float), sds])


@dataclass(frozen=True, eq=False)
class LeastSquaresPredictor:
    """A row's scores are its kernel with the `basis` times the `weights`, (basis, outputs).

    `smoothing` and `table_weight` are those of `Points.coordinates`.
    """

    tag: ClassVar[str] = "least_squares"
    kinds: Mapping[str, Kind]
    features: Features
    smoothing: float
    table_weight: float
    kernel: Kernel
    basis: Floats
    weights: Floats
    link: PowerLink | NumberLink

    def __call__(self, rows: TypedRows) -> Floats:
        return self.forecasts(self.features(rows))

    def forecasts(self, x: Points) -> Floats:
        """Probabilities, (rows, classes), or a number's mean and sd, (rows, 2)."""
        parts = [*blocks(len(x), len(self.basis) // 4)]
        if len(parts) > 1:
            return np.vstack([self.forecasts(x.take(rows)) for rows in parts])
        between = self.between(self.coordinates(x))
        if isinstance(self.link, PowerLink):
            return self.link(between @ self.weights)
        left = 1 + self.kernel.constant - 2 * half_squares(between @ self.link.whitener.T)
        return self.link(between @ self.weights, np.maximum(left, 1e-6))

    def coordinates(self, x: Points) -> Floats:
        return x.coordinates(self.smoothing, self.table_weight).astype(self.basis.dtype, copy=False)

    def between(self, coordinates: Floats) -> Floats:
        """The kernel of these rows with the basis."""
        return self.kernel(coordinates, self.basis, self._halves)

    def lean(self) -> "LeastSquaresPredictor":
        """The same forecasts, without the anchors if those no longer count."""
        if self.smoothing:
            return self
        return replace(self, features=replace(self.features, anchors=self.features.anchors[:0]))

    def to_fields(self) -> dict[str, Any]:
        link = self.link
        is_classes = isinstance(link, PowerLink)
        names = ("exponent", "floors") if is_classes else ("centre", "scale", "noise", "whitener")
        return {
            "columns": kinds_to_fields(self.kinds),
            "features": self.features.to_fields(),
            "smoothing": self.smoothing,
            "table_weight": self.table_weight,
            **vars(self.kernel),
            "basis": self.basis,
            "weights": self.weights,
            "link": {name: vars(link)[name] for name in names},
        }

    @classmethod
    def from_fields(cls, fields: Fields, outcomes: tuple[str, ...]) -> Self:
        basis, saved = fields.floats("basis", None, None), fields.part("link")
        link: PowerLink | NumberLink
        if outcomes:
            link = PowerLink(saved.number("exponent", 0), saved.floats("floors", len(outcomes)))
        else:
            sizes = saved.number("scale", 0), saved.number("noise", 0)
            whitener = saved.floats("whitener", len(basis), len(basis))
            link = NumberLink(saved.number("centre"), *sizes, whitener)
        return cls(
            kinds_from_fields(fields),
            Features.from_fields(fields.part("features")),
            fields.number("smoothing", 0),
            fields.number("table_weight", 0),
            Kernel(fields.number("decay", 0), fields.number("constant", 0)),
            basis,
            fields.floats("weights", len(basis), len(outcomes) or 1),
            link,
        )

    @cached_property
    def _halves(self) -> Floats:
        return half_squares(self.basis)
