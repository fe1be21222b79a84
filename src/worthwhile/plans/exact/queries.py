"""Sampling situations: which inputs can be asked about at each step (§6.3.2, §6.4).

A situation's state is a row of counts, such as the items left in a pool. It is empty if there is
nothing to track.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.finite.domain import Names
from worthwhile.errors import InputError


class Queries:
    """The base sampling situation, in which the planner may ask about any input repeatedly."""

    _may_pass = False

    def _start(self, inputs: Names) -> Ints:
        """The state before the first step."""
        return np.empty(0, int)

    def _after(self, states: Ints, x: Ints) -> Ints:
        """Each state after its own input `x` has been asked about."""
        return states

    def _arrivals(self, inputs: Names, step: int) -> Floats | None:
        """The chance that each input is the one on offer, or None if the planner chooses."""
        return None

    def _open(self, inputs: Names, states: Ints, step: int) -> Flags:
        """Which inputs can be asked: anything that broadcasts to (states, inputs)."""
        chances = self._arrivals(inputs, step)
        return np.ones(len(inputs), bool) if chances is None else chances > 0

    def _repeats(self, inputs: Names, steps: int) -> Ints:
        """At most how often each input is asked in so many steps."""
        start = self._start(inputs)[None]
        each = [self._open(inputs, start, step).ravel() for step in range(steps)]
        return np.array(each, dtype=int).reshape(-1, len(inputs)).sum(axis=0)


@dataclass(frozen=True)
class Generative(Queries):
    """Any of the `inputs`, by default all, can be asked any number of times (§6.5.1)."""

    inputs: Sequence[Any] | None = None

    def _open(self, inputs: Names, states: Ints, step: int) -> Flags:
        return inputs.counts(self.inputs) > 0


@dataclass(frozen=True)
class Pool(Queries):
    """Each of the `items` can be asked once (§6.5.2). Items are inputs, and may repeat."""

    items: Iterable[Any] | None = None

    def _start(self, inputs: Names) -> Ints:
        return inputs.counts(self.items)

    def _after(self, states: Ints, x: Ints) -> Ints:
        return one_less(states, x)

    def _open(self, inputs: Names, states: Ints, step: int) -> Flags:
        return states > 0

    def _repeats(self, inputs: Names, steps: int) -> Ints:
        return np.minimum(self._start(inputs), steps)


@dataclass(frozen=True)
class Stream(Queries):
    """Selective sampling: inputs arrive, and each is asked about or passed over (§6.5.3).

    An answer comes in time to decide its own row. The `sequence` of inputs is known, or else each
    is drawn by its `chances`.
    """

    sequence: Sequence[Any] | None = None
    chances: Any = None
    _may_pass = True

    def _arrivals(self, inputs: Names, step: int) -> Floats:
        if self.sequence is None:
            return inputs.chances(self.chances, "The stream's chances")
        if (
            isinstance(self.sequence, Mapping)
            or self.chances is not None
            or step >= len(self.sequence)
        ):
            raise InputError("Give a stream `chances`, or a `sequence` as long as the horizon.")
        return inputs.counts([self.sequence[step]]).astype(float)


@dataclass(frozen=True)
class Passive(Queries):
    """Passive sampling: each input is drawn at random, and asked about (§6.4).

    Equal `chances`, the default, are weak passive sampling, and those of the end use are strong.
    """

    chances: Any = None

    def _arrivals(self, inputs: Names, step: int) -> Floats:
        return inputs.chances(self.chances, "The chances of passive sampling")


def one_less(states: Ints, x: Ints) -> Ints:
    """Each row of counts, with one taken from its own `x` if any is left."""
    return np.maximum(states - (np.arange(states.shape[1]) == x[:, None]), 0)
