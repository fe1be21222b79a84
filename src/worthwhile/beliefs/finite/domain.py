"""The named inputs and outcomes of a finite problem, and what users give for each of them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints
from worthwhile.errors import InputError, listed, quoted, suggestion
from worthwhile.io.cells import key, text

SUM_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Names:
    """The names of the inputs or of the outcomes, looked up in any letter case.

    `noun` is what error messages call one of them.
    """

    noun: str
    names: tuple[Any, ...]

    @classmethod
    def of(cls, noun: str, given: Iterable[Any] | None, count: int) -> "Names":
        """Check that `count` distinct names are `given`. By default they are numbered from 0."""
        names = cls(noun, tuple(range(count) if given is None else given))
        if not count or len(names) != count or len(names._positions) != count:
            raise InputError(f"Give {count or 'some'} {noun}s, each with a name of its own.")
        return names

    def __len__(self) -> int:
        return len(self.names)

    def position(self, name: Any) -> int:
        if key(name) not in self._positions:
            hint = suggestion(name, map(text, self.names))
            raise InputError(f"There is no {self.noun} {quoted(name)}. {hint}")
        return self._positions[key(name)]

    def positions(self, names: Iterable[Any]) -> Ints:
        return np.array([*map(self.position, names)], dtype=int)

    def counts(self, names: Iterable[Any] | None) -> Ints:
        """How often each name is in a list, or its count in a mapping. None means once each."""
        found = np.zeros(len(self), int)
        for name, count in Counter(self.names if names is None else names).items():
            found[self.position(name)] += count
        return found

    def chances(self, given: Any, what: str) -> Floats:
        """Read a probability for each name, from a list or a mapping. None means equal ones."""
        if isinstance(given, Mapping):
            found = dict(zip(self.positions(given).tolist(), given.values(), strict=True))
            given = [found.get(n, 0) for n in range(len(self))]
        even = np.full(len(self), 1 / len(self))
        return probabilities(even if given is None else given, (len(self),), what)

    def guess(self, said: Any) -> Floats:
        """Read a learner's guess, which is one name or probabilities, as probabilities."""
        if isinstance(said, Mapping) or np.ndim(said):
            return self.chances(said, "A learner's probabilities")
        return self.counts([said]).astype(float)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {key(name): n for n, name in enumerate(self.names)}


@dataclass(frozen=True, eq=False)
class EncodedInputs:
    """Rows encoded for a finite belief, as `positions` among its inputs."""

    positions: Ints

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, rows: Any) -> "EncodedInputs":
        return EncodedInputs(self.positions[rows])

    def plus(self, more: "EncodedInputs") -> "EncodedInputs":
        return EncodedInputs(np.append(self.positions, more.positions))


@dataclass(frozen=True)
class Domain:
    """The inputs and the outcomes of a finite problem."""

    inputs: Names
    outcomes: Names

    def encode(self, rows: Any, column: str | None) -> EncodedInputs:
        """Encode a list of inputs, or a table's `column` of them, by default its only one."""
        if isinstance(rows, pd.DataFrame):
            found = [name for name in rows if column is None or key(name) == key(column)]
            if len(found) != 1:
                raise InputError(f"Name the `column` of inputs. There are {listed(rows.columns)}.")
            rows = rows[found[0]].tolist()
        return (
            rows if isinstance(rows, EncodedInputs) else EncodedInputs(self.inputs.positions(rows))
        )

    def table(self, given: Any, what: str) -> Floats:
        """Read a number for each input and outcome: (inputs, outcomes).

        `given` is a number, a number for each input, such a table, or a function of the input and
        the outcome. Any level can be a mapping by name.
        """
        if callable(given):
            given = [[given(x, y) for y in self.outcomes.names] for x in self.inputs.names]
        try:
            rows = _listed(given, self.inputs)
            table = np.array([_listed(row, self.outcomes) for row in rows], dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{what} must be numbers: {error}") from None
        if table.ndim != 2 or not (np.abs(table) <= 1e15).all():
            raise InputError(f"{what} must be finite numbers within ±1e15.")
        return table


def probabilities(given: Any, shape: Sequence[int] | None, what: str) -> Floats:
    """Check that `given` has this `shape` and adds up to 1 along its last axis, and return it."""
    try:
        chances = np.array(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be probabilities, not {quoted(given)}.") from None
    if not chances.ndim or not chances.size or chances.shape != tuple(shape or chances.shape):
        raise InputError(f"{what} must be {' × '.join(map(str, shape or 'n'))} probabilities.")
    sums = chances.sum(axis=-1, keepdims=True)
    if not (chances >= 0).all() or np.abs(sums - 1).max() > SUM_TOLERANCE:
        worst = sums.flat[np.abs(sums - 1).argmax()]
        raise InputError(f"{what} must be 0 or more and add up to 1. They come to {worst:.7g}.")
    return chances / sums


def _listed(given: Any, names: Names) -> Sequence[Any]:
    if isinstance(given, Mapping):
        found = dict(zip(names.positions(given).tolist(), given.values(), strict=True))
        given = [found[n] for n in sorted(found)]
    elif not hasattr(given, "__len__"):
        return [given] * len(names)
    if len(given) != len(names):
        raise ValueError(f"give one for each {names.noun} ({listed(names.names)})")
    return given
