"""The seam between a belief and the rest: what it is told, what it predicts, what it previews."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from worthwhile.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Observations:
    """Answers in the order they came: rows `x`, and `y`, positions in the belief's `outcomes`.

    `chosen` marks the rows that were picked for what earlier answers had shown. None means that
    no row was.
    """

    x: Any
    y: Ints
    chosen: Flags | None = None


@dataclass(frozen=True, eq=False)
class Categorical:
    """A distribution for each row: `probabilities` is (rows, outcomes)."""

    outcomes: tuple[str, ...]
    probabilities: Floats


@runtime_checkable
class Belief(Protocol):
    """A prior or a posterior over functions from rows to outcomes.

    Rows `x` are a DataFrame of inputs. A belief that works on some other form also has
    `encode(frame)`; a study calls that once, and passes on what `.take(positions)` picks from it.
    """

    @property
    def outcomes(self) -> tuple[str, ...]: ...

    def update(self, observations: Observations) -> "Belief":
        """The belief after these further answers. This one is left as it was."""
        ...

    def predict(self, x: Any) -> Categorical:
        """The distribution of the answer at each row."""
        ...
