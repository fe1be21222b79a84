"""Turn typed columns into the coordinates that tiles are laid over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from worthwhile.arrays import Floats
from worthwhile.beliefs.encoding import (
    Cells,
    Terms,
    as_floats,
    as_levels,
    level_codes,
    numbered,
    text_terms,
)
from worthwhile.errors import InputError, quoted
from worthwhile.io.columns import Typed
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.fields import Fields

KNOTS = 9
PERIODS = {"day": 1.0, "week": 7.0, "year": 365.25}
MOST_LEVELS = 200
MOST_TERMS = 1000
FARTHEST = 6  # standard deviations, beyond which a slope stops


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """Rows encoded for a CMAC.

    `values`, (rows, inputs), holds numbers and the codes of levels, `terms` the text's TF-IDF
    weights, and `offsets` the outcomes that an expert expects.
    """

    values: Floats
    terms: sparse.csr_array
    offsets: Floats

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Any) -> "EncodedRows":
        values = self.values[rows]
        terms = self.terms[rows] if self.terms.shape[1] else sparse.csr_array((len(values), 0))
        return EncodedRows(values, terms, self.offsets[rows])

    def plus(self, more: "EncodedRows") -> "EncodedRows":
        if not len(self):
            return more
        terms = sparse.vstack([self.terms, more.terms], format="csr")
        return EncodedRows(
            np.vstack([self.values, more.values]), terms, np.r_[self.offsets, more.offsets]
        )


@dataclass(frozen=True, eq=False)
class NumericInput:
    """A numeric input, mapped to [0, 1] by linear interpolation from `knots` to `unit_knots`.

    With a `period` in days, the input is the phase of the date in the column `dates`.
    """

    name: str
    knots: Floats
    unit_knots: Floats
    centre: float
    sd: float
    has_blanks: bool
    dates: str = ""
    period: float = 0.0

    def read(self, values: pd.DataFrame | TypedRows) -> Floats:
        if self.period:
            return _phases(values[self.dates], self.period)
        return as_floats(values[self.name])

    def unit(self, values: Floats) -> Floats:
        """Map values to [0, 1]. A blank stays NaN if blanks have tiles, or else is the mean."""
        filled = values if self.has_blanks else np.where(np.isnan(values), self.centre, values)
        return np.interp(filled, self.knots, self.unit_knots)

    def standardised(self, values: Floats) -> Floats:
        """The values as clipped standard scores. A blank is 0."""
        return np.nan_to_num(np.clip((values - self.centre) / self.sd, -FARTHEST, FARTHEST))

    def to_fields(self) -> dict[str, Any]:
        return {
            "tag": "number",
            "name": self.name,
            "knots": self.knots.astype(float),
            "unit_knots": self.unit_knots,
            "centre": self.centre,
            "sd": None if np.isinf(self.sd) else self.sd,
            "has_blanks": self.has_blanks,
            "dates": self.dates,
            "period": self.period,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> "NumericInput":
        knots = fields.floats("knots", None)
        unit_knots = fields.floats("unit_knots", len(knots))
        fields.require(np.abs(unit_knots - 0.5).max() < 0.5 + 1e-9, "unit_knots", "from 0 to 1")
        return cls(
            fields.text("name"),
            knots,
            unit_knots,
            fields.number("centre"),
            fields.number("sd", least=0) if fields.has("sd") else np.inf,
            fields.flag("has_blanks"),
            fields.text("dates"),
            fields.number("period", least=0),
        )


@dataclass(frozen=True, eq=False)
class Levels:
    """A categorical input. Rare and new levels share the code after the last."""

    name: str
    levels: pd.Index

    def read(self, values: pd.DataFrame | TypedRows) -> Floats:
        return level_codes(values[self.name], self._positions) % (len(self.levels) + 1.0)

    def unit(self, values: Floats) -> Floats:
        return values

    def to_fields(self) -> dict[str, Any]:
        return {"tag": "levels", "name": self.name, "levels": self.levels.tolist()}

    @classmethod
    def from_fields(cls, fields: Fields) -> "Levels":
        return cls(fields.text("name"), pd.Index(fields.texts("levels"), dtype=object))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return numbered(self.levels)


Input = NumericInput | Levels


class Coordinates:
    """Encodes typed columns as a CMAC's inputs. It is fitted on unlabelled rows.

    A number with `bounds` is tiled evenly between them. Any other is tiled half evenly and half by
    rank, so that a long tail does not take most of the tiles. With `cycles`, a date also gives its
    place in the day, the week and the year.
    """

    def __init__(
        self, rows: Typed, bounds: Mapping[str, Sequence[float]], cycles: bool = False
    ) -> None:
        for name in bounds:
            if rows.kinds[name] != "number":
                raise InputError(f"`bounds` are for numbers, and {quoted(name)} is not one.")
        self.inputs: list[Input] = [
            _levels(name, rows.values[name])
            if kind == "category"
            else _numeric_input(name, as_floats(rows.values[name]), bounds.get(name))
            for name, kind in rows.kinds.items()
            if kind != "text"
        ]
        self.inputs += [
            replace(
                _numeric_input(f"{name}'s place in the {word}", phases, None),
                dates=name,
                period=days,
            )
            for name, kind in rows.kinds.items()
            if kind == "date" and cycles
            for word, days in PERIODS.items()
            if pd.Series(as_floats(rows.values[name])).std() > days / 3
            and pd.Series(phases := _phases(rows.values[name], days)).nunique() > 1
        ]
        self._texts = [
            (name, terms)
            for name, kind in rows.kinds.items()
            if kind == "text"
            for terms in text_terms(rows.values[name], MOST_TERMS)
        ]

    def to_fields(self) -> dict[str, Any]:
        texts = [{"column": name, "tag": own.tag, **own.to_fields()} for name, own in self._texts]
        return {"inputs": [own.to_fields() for own in self.inputs], "texts": texts}

    @classmethod
    def from_fields(cls, fields: Fields) -> "Coordinates":
        by_tag: dict[str, type[Input]] = {"number": NumericInput, "levels": Levels}
        self = cls.__new__(cls)
        self.inputs = [own.choice("tag", by_tag).from_fields(own) for own in fields.parts("inputs")]
        self._texts = [
            (own.text("column"), own.choice("tag", {Terms.tag: Terms}).from_fields(own))
            for own in fields.parts("texts")
        ]
        return self

    @property
    def terms(self) -> int:
        """How many terms the texts have in all."""
        return sum(own.width for _, own in self._texts)

    def __call__(self, values: pd.DataFrame | TypedRows, offsets: Floats) -> EncodedRows:
        columns = [own.read(values) for own in self.inputs]
        terms = [terms(values[name]) for name, terms in self._texts if len(values)]
        return EncodedRows(
            np.reshape(columns, (len(columns), len(values))).T,
            sparse.hstack(terms, "csr", float) if terms else sparse.csr_array((len(values), 0)),
            offsets,
        )

    def units(self, spots: EncodedRows) -> Floats:
        """Each number mapped to [0, 1], and each category's code: (inputs, rows)."""
        units = [own.unit(v) for own, v in zip(self.inputs, spots.values.T, strict=True)]
        return np.reshape(units, spots.values.T.shape)

    def standardised(self, spots: EncodedRows) -> Floats:
        """The numeric inputs as standard scores: (rows, numbers)."""
        pairs = zip(self.inputs, spots.values.T, strict=True)
        columns = [
            own.standardised(values) for own, values in pairs if isinstance(own, NumericInput)
        ]
        return np.reshape(columns, (len(columns), len(spots))).T


def _phases(dates: Cells, period: float) -> Floats:
    offset = 3 if period == 7 else 0  # a week starts on Monday
    return (as_floats(dates) + offset) % period


def _numeric_input(name: str, values: Floats, bounds: Sequence[float] | None) -> NumericInput:
    known, has_blanks = values[~np.isnan(values)], bool(np.isnan(values).any())
    if bounds is not None:
        low, high = bounds
        sd = (high - low) / 12**0.5
        return NumericInput(name, np.array(bounds), np.r_[0.0, 1], (low + high) / 2, sd, has_blanks)
    if not len(known) or not np.ptp(known):
        return NumericInput(name, np.zeros(1), np.full(1, 0.5), 0, np.inf, has_blanks)
    known = np.sort(known)
    knots = np.unique(np.quantile(known, np.linspace(0, 1, KNOTS)))
    ranks = np.searchsorted(known, knots) + np.searchsorted(known, knots, "right")
    unit_knots = sum((a - a[0]) / np.ptp(a) for a in (knots, ranks)) / 2
    return NumericInput(name, knots, np.asarray(unit_knots), known.mean(), known.std(), has_blanks)


def _levels(name: str, cells: pd.Series) -> Levels:
    counts = pd.Series(as_levels(cells)).value_counts().sort_index()
    counts = counts[(counts > 1) | (len(counts) <= 20)].nlargest(MOST_LEVELS)
    return Levels(name, counts.index)
