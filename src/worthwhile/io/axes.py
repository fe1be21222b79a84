"""The inputs of a space, one at a time. A setting holds each as a float: a number, or a code."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.errors import InputError, listed, quoted, suggestion
from worthwhile.io.cells import Cased, key, plain, text
from worthwhile.io.descriptors import Descriptors
from worthwhile.io.numbers import read_number

RESOLUTION = 1e-6  # of an input's width: without a step, values keep the digits that this needs


@dataclass(frozen=True, eq=False)
class Number:
    """From `low` to `high`: any value, one a whole number of steps above `low`, or one of the
    sorted `levels`.
    """

    name: str
    low: float
    high: float
    step: float | None = None
    log: bool = False
    levels: Floats | None = None

    @classmethod
    def among(cls, name: str, values: Floats) -> "Number":
        """Values such as 0.001, 0.01, 0.1 are taken on the log scale, where they are even."""
        levels = np.unique(values)
        low, high, middle = levels[0], levels[-1], np.median(levels)
        log = low > 0 and high >= 100 * low and middle < low + 0.1 * (high - low)
        return cls(name, float(low), float(high), log=bool(log), levels=levels)

    def unit(self, values: Floats) -> Floats:
        """0 at `low` and 1 at `high`."""
        if self.low == self.high:
            return np.zeros_like(values)
        if self.log:
            return np.log(np.maximum(values / self.low, 1e-3)) / np.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)

    def at(self, unit: Floats) -> Floats:
        """The allowed values at these shares of the way from `low` to `high`."""
        if self.levels is not None:
            count = len(self.levels)
            return self.levels[np.clip((unit * count).astype(int), 0, count - 1)]
        if self.log:
            return self.snapped(self.low * (self.high / self.low) ** unit)
        margin = (self.step or 0) / 2
        return self.snapped(self.low - margin + unit * (self.high - self.low + 2 * margin))

    def snapped(self, values: Floats) -> Floats:
        """The nearest allowed values, with no trace of binary rounding: 0.3, not 0.1 + 0.2."""
        if self.levels is not None:
            return self.levels[self._position(values)]
        if self.step:
            values = self.low + self.step * self._position(values)
        return np.clip(np.round(values, self.digits), self.low, self.high) + 0.0

    def moved(self, values: Floats, by: Floats, surely: Flags, rng: np.random.Generator) -> Floats:
        """Values moved `by` shares of the width and, where `surely`, by one step at least."""
        if self.log:
            result = self.snapped(values * (self.high / self.low) ** by)
        else:
            result = self.snapped(values + by * (self.high - self.low))
        if self.levels is not None:
            beside = self._position(values) + np.sign(by).astype(int)
            following = self.levels[np.clip(beside, 0, len(self.levels) - 1)]
        else:
            following = self.snapped(values + np.sign(by) * (self.step or 0))
        return np.where(surely & (result == values), following, result)

    def column(self, values: Floats) -> Floats:
        """As formulas see them."""
        return values

    def cell(self, value: float) -> Any:
        """As the user and the ledger see it. Only an input that is always whole gives ints."""
        return plain(value) if self._is_whole else float(value)

    def read(self, cell: Any, place: str) -> float:
        """The float for what a user gave, which need not be an allowed value."""
        value = read_number(cell, f"{place}: {quoted(self.name)}")
        if self.log and value < 0:
            raise InputError(f"{place}: {quoted(self.name)} is on a log scale, so not {value:g}.")
        return value

    recall = read

    @cached_property
    def digits(self) -> int:
        if self.step:
            return max(decimals(self.step), decimals(self.low))
        finest = RESOLUTION * (self.low if self.log else self.high - self.low)
        return int(np.ceil(-np.log10(finest)))

    @cached_property
    def _is_whole(self) -> bool:
        if self.levels is not None:
            return bool((self.levels == self.levels.round()).all())
        return bool(self.step) and self.digits == 0

    def _position(self, values: Floats) -> Ints:
        if self.levels is not None:
            return np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, values)
        last = np.floor((self.high - self.low) / (self.step or 1) + 1e-9)
        return np.clip(np.round((values - self.low) / (self.step or 1)), 0, last).astype(int)


class Choice:
    """One of `levels`, in no order, held as its position.

    A level that the ledger remembers and the study no longer lists gets a code past the last.
    Letter case counts only between levels that differ in nothing else. `descriptors` say which
    levels are alike.
    """

    def __init__(
        self, name: str, levels: Sequence[Any], descriptors: Descriptors | None = None
    ) -> None:
        self.name, self.levels, self.descriptors = name, tuple(levels), descriptors
        self._cells = list(levels)
        self._codes = defaultdict[str, list[int]](list)
        for code, level in enumerate(levels):
            self._codes[key(level)].append(code)
        self._cased = {code for own in self._codes.values() if len(own) > 1 for code in own}

    def unit(self, values: Floats) -> Floats:
        return values

    def at(self, unit: Floats) -> Floats:
        return np.clip(np.floor(unit * len(self.levels)), 0, len(self.levels) - 1)

    def snapped(self, values: Floats) -> Floats:
        return np.minimum(values, len(self.levels) - 1)

    def moved(self, values: Floats, by: Floats, surely: Flags, rng: np.random.Generator) -> Floats:
        """Another level where `surely`, and elsewhere with a chance that grows with `by`."""
        other = (values + rng.integers(1, max(2, len(self.levels)), len(values))) % len(self.levels)
        changes = surely | (rng.random(len(values)) < 2 * np.abs(by))
        return np.where(changes, other, self.snapped(values))

    def column(self, values: Floats) -> np.ndarray:
        is_flag = all(isinstance(cell, bool) for cell in self._cells)
        cells = [Cased(own) if n in self._cased else own for n, own in enumerate(self._cells)]
        return np.array(cells, dtype=bool if is_flag else object)[values.astype(int)]

    def cell(self, value: float) -> Any:
        return self._cells[int(value)]

    def read(self, cell: Any, place: str) -> float:
        code = self._code(cell)
        if code is None or code >= len(self.levels):
            alike = [
                self._cells[own] for own in self._codes.get(key(cell), ()) if own in self._cased
            ]
            hint = (
                f"Choose from {listed(alike)}."
                if alike
                else suggestion(cell, map(str, self.levels))
            )
            raise InputError(f"{place}: {quoted(self.name)} cannot be {quoted(cell)}. {hint}")
        return float(code)

    def recall(self, cell: Any, place: str) -> float:
        """Like `read`, for a level in the ledger."""
        if (code := self._code(cell)) is None:
            self._codes[key(cell)].append(code := len(self._cells))
            self._cells.append(cell)
        return float(code)

    def spelled(self, cell: Any) -> Any:
        """The level that a cell stands for, or the cell itself if there is none."""
        return cell if (code := self._code(cell)) is None else self._cells[code]

    @property
    def cased(self) -> list[Any]:
        """The levels that differ from another only in letter case."""
        return [self.levels[code] for code in sorted(self._cased)]

    def _code(self, cell: Any) -> int | None:
        codes = self._codes.get(key(cell), [])
        if len(codes) > 1:
            codes = [code for code in codes if text(self._cells[code]) == text(cell)]
        return codes[0] if codes else None


Axis = Number | Choice


def decimals(number: float) -> int:
    """How many digits follow the decimal point when `number` is written shortest."""
    return max(0, -int(Decimal(repr(float(number))).normalize().as_tuple().exponent))
