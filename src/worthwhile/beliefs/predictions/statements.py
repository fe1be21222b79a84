"""What a user's model states about each row, read from the columns that hold it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.errors import InputError, listed, quoted, suggestion
from worthwhile.io.cells import MISSING, key
from worthwhile.io.columns import Kind
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.fields import Fields

Place = Callable[[int, str], str]


@dataclass(frozen=True, eq=False)
class Statements:
    """Each row's `prediction` and its `confidence`, or NaN, and any `probabilities` of the classes.

    A predicted class is its position among the outcomes. Where there is none, it is their number.
    """

    prediction: Any
    confidence: Floats
    probabilities: Floats

    def __len__(self) -> int:
        return len(self.prediction)

    def take(self, rows: Any) -> "Statements":
        return Statements(*(part[rows] for part in vars(self).values()))

    def plus(self, more: "Statements") -> "Statements":
        pairs = zip(vars(self).values(), vars(more).values(), strict=True)
        return Statements(*map(np.concatenate, pairs))


@dataclass(frozen=True, eq=False)
class ModelColumns:
    """The columns of a model's `prediction`, its `confidence`, and each outcome's probability.

    One of two outcomes may have None for its column. `certainty` is how a class that is certain is
    written: 1, or 100. `renamed` has the outcome that a former name, as its `key`, stands for.
    """

    outcomes: tuple[str, ...]
    prediction: str | None = None
    confidence: str | None = None
    probabilities: tuple[str | None, ...] = ()
    certainty: float = 1.0
    renamed: Mapping[str, str] = field(default_factory=dict)

    @property
    def kinds(self) -> dict[str, Kind]:
        numeric = filter(None, (self.confidence, *self.probabilities))
        found: dict[str, Kind] = dict.fromkeys(numeric, "number")
        if self.prediction:
            found[self.prediction] = "category" if self.outcomes else "number"
        return found

    def __call__(self, rows: TypedRows, place: Place | None = None) -> Statements:
        """`place` says where a row's cell in a column is, for messages."""
        place = place or (lambda row, column: f"Row {row + 1}, column {quoted(column)}")
        confidence, none = np.full(len(rows), np.nan), np.empty((len(rows), 0), np.float32)
        if not self.outcomes:
            stated = rows[self.confidence] if self.confidence else confidence
            return Statements(rows[self.prediction or ""], stated, none)
        if self.confidence:
            confidence = self._chances(rows, [self.confidence], place)[:, 0]
        if self.certainty > 1 and len(
            low := np.flatnonzero((confidence > 0) & (confidence < 0.01))
        ):
            raise InputError(
                f"{place(int(low[0]), self.confidence or '')}: the confidences are percentages, "
                f"and {100 * confidence[low[0]]:g} looks like a share. Write it from 1 to 100."
            )
        if not self.probabilities:
            return Statements(self._classes(rows, place), confidence, none)
        chances, is_given = self._probabilities(rows, place)
        top = np.where(is_given, chances.argmax(axis=1), len(self.outcomes))
        if self.prediction:
            top = np.where((named := self._classes(rows, place)) < len(self.outcomes), named, top)
        stated = chances[np.arange(len(top)), top % len(self.outcomes)]
        return Statements(top, np.where(is_given, stated, np.nan), chances.astype(np.float32))

    def to_fields(self) -> dict[str, Any]:
        return {
            "prediction": self.prediction,
            "confidence": self.confidence,
            "probabilities": [{"column": own} for own in self.probabilities],
            "certainty": self.certainty,
            "renamed": [{"old": old, "new": new} for old, new in self.renamed.items()],
        }

    @classmethod
    def from_fields(cls, fields: Fields, outcomes: tuple[str, ...]) -> "ModelColumns":
        def column(part: Fields, name: str) -> str | None:
            return part.text(name) if part.has(name) else None

        return cls(
            outcomes,
            column(fields, "prediction"),
            column(fields, "confidence"),
            tuple(column(own, "column") for own in fields.parts("probabilities")),
            fields.number("certainty", 1),
            {own.text("old"): own.text("new") for own in fields.parts("renamed")},
        )

    def _classes(self, rows: TypedRows, place: Place) -> Ints:
        name = self.prediction or ""
        codes, spellings = pd.factorize(rows[name])
        found = np.array([self._positions.get(key(own), -1) for own in spellings], int)[codes]
        if len(wrong := np.flatnonzero(found < 0)):
            cell, *others = pd.unique(rows[name][wrong])
            more = f" Nor is {listed(others, 5)}." if others else ""
            raise InputError(
                f"{place(int(wrong[0]), name)}: the prediction {quoted(cell)} is not an outcome."
                f"{more} {suggestion(cell, self.outcomes)} Correct such cells, leave them blank, "
                "or give their outcomes under `renamed` in [decision]."
            )
        return found

    def _probabilities(self, rows: TypedRows, place: Place) -> tuple[Floats, Flags]:
        """Each row's, scaled to add up to 1, and whether it has any. If not, they are all equal."""
        chances = self._chances(rows, [*filter(None, self.probabilities)], place)
        if None in self.probabilities:
            chances = np.insert(chances, self.probabilities.index(None), 1 - chances[:, 0], axis=1)
        is_given = (chances := np.nan_to_num(chances, copy=False)).sum(axis=1) > 0
        chances[~is_given] = 1
        return chances / chances.sum(axis=1, keepdims=True), is_given

    def _chances(self, rows: TypedRows, names: list[str], place: Place) -> Floats:
        found = rows.matrix(names) / self.certainty
        if len(wrong := np.argwhere((found < 0) | (found > 1 + 1e-6))):
            row, column = wrong[0]
            raise InputError(
                f"{place(int(row), names[column])}: {rows[names[column]][row]:g} is not a "
                f"probability from 0 to {self.certainty:g}. Correct it, or leave it blank."
            )
        return np.minimum(found, 1)

    @cached_property
    def _positions(self) -> dict[str, int]:
        found = {key(name): n for n, name in enumerate(self.outcomes)}
        found |= {old: found[key(new)] for old, new in self.renamed.items()}
        return dict.fromkeys(MISSING, len(self.outcomes)) | found


def knots_of(values: Floats, count: int) -> Floats:
    """Up to `count` distinct quantiles of the values that are not NaN, from least to greatest."""
    given = values[~np.isnan(values)]
    levels = np.linspace(0, 1, count)
    return np.unique(np.quantile(given, levels, method="nearest")) if len(given) else np.zeros(1)


def hats(values: Floats, knots: Floats) -> Floats:
    """The linear spline basis on the `knots`, and last whether a value is NaN: (values, knots + 1).

    Beyond the knots it is constant.
    """
    places = np.interp(values, knots, np.arange(len(knots)))
    places[np.isnan(values)] = len(knots)
    return np.maximum(1 - np.abs(places[:, None] - np.arange(len(knots) + 1)), 0)
