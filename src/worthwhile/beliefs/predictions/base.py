"""What the beliefs about a model's classes and about its numbers share: their rows and answers."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.columns import Columns, kinds_from_fields, kinds_to_fields
from worthwhile.beliefs.gp.least_squares.features import Features, Points
from worthwhile.beliefs.gp.least_squares.rows import PointReader
from worthwhile.beliefs.predictions.residuals import Residuals, Smoother
from worthwhile.beliefs.predictions.statements import ModelColumns, Statements
from worthwhile.core.belief import Observations
from worthwhile.core.embedding import Embedder
from worthwhile.io.columns import Kind
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.cache import Cache
from worthwhile.storage.fields import Fields


@dataclass(frozen=True, eq=False)
class PredictedRows:
    """What the model has `stated` about some rows, and their other columns as `points`."""

    stated: Statements
    points: Points

    def __len__(self) -> int:
        return len(self.stated)

    def take(self, rows: Any) -> "PredictedRows":
        return PredictedRows(self.stated.take(rows), self.points.take(rows))

    def plus(self, more: "PredictedRows") -> "PredictedRows":
        return PredictedRows(self.stated.plus(more.stated), self.points.plus(more.points))


@dataclass(frozen=True, eq=False)
class SavedReader:
    """How a saved model reads the `model`'s columns and, if there are `features`, the others."""

    kinds: Mapping[str, Kind]
    model: ModelColumns
    features: Features | None
    smoother: Smoother | None

    def __call__(self, rows: TypedRows) -> tuple[Statements, Floats | None]:
        """What the model has stated, and any smoothed residuals."""
        if self.features is None or self.smoother is None:
            return self.model(rows), None
        return self.model(rows), self.smoother(self.features(rows))

    def to_fields(self) -> dict[str, Any]:
        return {
            "columns": kinds_to_fields(self.kinds),
            "model": self.model.to_fields(),
            "features": self.features and self.features.to_fields(),
            "smoother": self.smoother and self.smoother.to_fields(),
        }

    @classmethod
    def from_fields(cls, fields: Fields, outcomes: tuple[str, ...]) -> "SavedReader":
        has_features = fields.has("features")
        return cls(
            kinds_from_fields(fields),
            ModelColumns.from_fields(fields.part("model"), outcomes),
            Features.from_fields(fields.part("features")) if has_features else None,
            Smoother.from_fields(fields.part("smoother")) if has_features else None,
        )


class Recalibration(ABC):
    """A belief that starts from the `model` whose statements some columns of the `rows` hold.

    The other columns may explain its errors. They are read as by `LeastSquaresProcess`.
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        model: ModelColumns,
        *,
        kinds: Mapping[str, Kind] | None = None,
        encoders: Mapping[str, Embedder] | None = None,
        vectors: Sequence[Sequence[str]] = (),
        cache: Cache | None = None,
    ) -> None:
        self.outcomes, self.encoders = model.outcomes, dict(encoders or {})
        self._model, self._cache, self._read = model, cache or Cache(), None
        if len((others := rows.drop(columns=[*model.kinds])).columns):
            self._read = PointReader(others, 0, kinds or {}, self.encoders, vectors, self._cache)
            features = self._read.features  # no neighbours are used
            self._read.features = replace(features, anchors=features.anchors[:0])
        self._pool, self._x = self.outline(rows), self.encode(rows[:1]).take(slice(0))
        self._y, self._unsure = np.empty(0, int if self.outcomes else float), dict[int, Any]()
        self._prior = self._before_answers()

    def outline(self, frame: pd.DataFrame) -> Statements:
        """What the model has stated about these rows, which is quick to read."""
        kinds = self._model.kinds
        return self._model(TypedRows.of(Columns(kinds)(frame), kinds))

    def encode(self, frame: Any) -> Any:
        """Rows in the form that the other methods work on. They also take the frame itself."""
        if isinstance(frame, PredictedRows):
            return frame
        none = np.empty((len(frame), 0), np.float32)
        points = (
            self._read(frame) if self._read else Points(none, none, none, np.full(len(none), -1))
        )
        return PredictedRows(self.outline(frame), replace(points, neighbours=none))

    def update(self, observations: Observations) -> Self:
        """The belief after these further answers. The fit waits until it is needed."""
        x, changed = self.encode(observations.x), copy.copy(self)
        y, unsure = self._answers(observations, len(x))
        changed._x = self._x.plus(self.held_out(x, np.full(len(x), -1)))
        changed._y = np.append(self._y, y)
        changed._unsure = self._unsure | {len(self._y) + n: own for n, own in unsure.items()}
        vars(changed).pop("_fit", None)
        return changed

    def held_out(self, x: PredictedRows, answers: Ints) -> PredictedRows:
        """The same rows, whose other columns are judged without one answer. See `HoldingOut`."""
        return replace(x, points=replace(x.points, held_out=answers))

    @abstractmethod
    def _before_answers(self) -> Any:
        """What every fit starts from, given what the model has stated about the pool."""

    @abstractmethod
    def _answers(self, observations: Observations, count: int) -> tuple[Any, dict[int, Any]]:
        """The answers, and by position the likelihoods or the noise of those that may be wrong."""

    def _first_answers(self, count: int) -> list[Any]:
        """All that a fit to so many answers depends on."""
        unsure = {n: own for n, own in self._unsure.items() if n < count}
        stated = vars(self._x.stated.take(slice(count))).values()
        prior = vars(self._prior).values()
        return [*stated, self._y[:count], [*unsure], [*unsure.values()], *prior]

    def _reader(self, residuals: Residuals | None) -> SavedReader:
        if self._read is None or residuals is None:
            return SavedReader(self._model.kinds, self._model, None, None)
        kinds = {**self._read.columns.kinds, **self._model.kinds}
        return SavedReader(kinds, self._model, self._read.features, residuals.smoother)
