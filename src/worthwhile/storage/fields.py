"""The named values in which a part of a model is saved, and the checks on reading them back.

A part's `to_fields` returns a dict of JSON values, NumPy arrays, and lists and dicts of those. Its
`from_fields` gets the same as `Fields`, and says what type and shape it expects of each.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from worthwhile.arrays import Floats, Ints
from worthwhile.errors import quoted

Option = TypeVar("Option")


class FieldError(Exception):
    """A saved value is missing, or is not of the type or the shape that its part needs."""


class UnknownTagError(FieldError):
    """A part is of a kind that this release does not know."""


@dataclass(frozen=True)
class Fields:
    """The saved `values` of one part, which messages call `place`.

    In an expected shape, None stands for any length.
    """

    values: Mapping[str, Any]
    place: str = ""

    def has(self, name: str) -> bool:
        return self.values.get(name) is not None

    def require(self, is_met: Any, name: str, expected: str) -> None:
        """Refuse the field `name`, which should be as `expected`, unless the condition `is_met`."""
        if not is_met:
            raise FieldError(f"{self.place}{name} should be {expected}")

    def text(self, name: str) -> str:
        return self._typed(name, "text", str)

    def texts(self, name: str) -> tuple[str, ...]:
        """A list of texts that all differ."""
        found = self._typed(name, "a list", list)
        is_text = all(isinstance(own, str) for own in found)
        self.require(is_text and len({*found}) == len(found), name, "texts that all differ")
        return tuple(found)

    def flag(self, name: str) -> bool:
        return self._typed(name, "true or false", bool)

    def number(self, name: str, least: float = -math.inf) -> float:
        found = self._typed(name, "a number", int, float)
        self.require(abs(found) < 1e308 and found >= least, name, f"finite, and {least:g} or more")
        return float(found)

    def whole(self, name: str, least: int = 0, most: int = 2**63) -> int:
        found = self._typed(name, "a whole number", int)
        self.require(least <= found <= most, name, f"from {least} to {most}")
        return found

    def choice(self, name: str, options: Mapping[str, Option]) -> Option:
        """The one of the `options` whose tag the field holds."""
        if (tag := self.text(name)) not in options:
            raise UnknownTagError(f"{self.place}{name} is {quoted(tag)}")
        return options[tag]

    def floats(self, name: str, *shape: int | None) -> Floats:
        """An array of finite numbers, in the precision in which it was saved."""
        found = self._array(name, shape)
        is_usable = found.dtype.kind == "f" and found.itemsize in (4, 8)
        self.require(is_usable and np.isfinite(found).all(), name, "finite numbers")
        return found

    def positions(self, name: str, count: int, *shape: int | None) -> Ints:
        """An array of positions among `count` things."""
        found = self._array(name, shape)
        is_usable = found.dtype.kind == "i" and ((found >= 0) & (found < count)).all()
        self.require(is_usable, name, f"whole numbers from 0 to {count - 1}")
        return found

    def sparse(self, name: str, rows: int | None, columns: int | None) -> sparse.csr_array:
        """A matrix that `sparse_fields` gave."""
        part = self.part(name)
        data, width = part.floats("data", None), part.whole("columns", most=2**31 - 1)
        part.require(columns in (None, width), "columns", str(columns))
        indices = part.positions("indices", width, len(data))
        ends = part.positions("indptr", len(data) + 1, None if rows is None else rows + 1)
        is_rising = len(ends) and ends[0] == 0 and (np.diff(ends) >= 0).all()
        part.require(is_rising and ends[-1] == len(data), "indptr", f"rising from 0 to {len(data)}")
        return sparse.csr_array((data, indices, ends), shape=(len(ends) - 1, width))

    def part(self, name: str) -> "Fields":
        return Fields(self._typed(name, "an object", dict), f"{self.place}{name}.")

    def parts(self, name: str) -> list["Fields"]:
        found = self._typed(name, "a list", list)
        self.require(all(isinstance(own, dict) for own in found), name, "a list of objects")
        return [Fields(own, f"{self.place}{name}.{n}.") for n, own in enumerate(found)]

    def _typed(self, name: str, expected: str, *types: type) -> Any:
        self.require(type(self.values.get(name)) in types, name, expected)
        return self.values[name]

    def _array(self, name: str, shape: tuple[int | None, ...]) -> np.ndarray:
        found = self._typed(name, "an array", np.ndarray)
        sides = zip(shape, found.shape, strict=False)
        fits = found.ndim == len(shape) and all(wanted in (None, own) for wanted, own in sides)
        spelled = ", ".join("any" if side is None else str(side) for side in shape)
        self.require(fits, name, f"of the shape ({spelled}), not {found.shape}")
        return found


def sparse_fields(matrix: sparse.csr_array) -> dict[str, Any]:
    """A matrix in compressed sparse row form."""
    arrays = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
    return {"columns": int(matrix.shape[1]), **arrays}
