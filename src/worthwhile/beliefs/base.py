"""The seam between a belief and the rest: what it is told, what it predicts, what it previews."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from worthwhile.arrays import Flags, Floats
from worthwhile.errors import InputError


@dataclass(frozen=True, eq=False)
class Observations:
    """Answers in the order they came: rows `x`, and `y`, positions in the belief's `outcomes` or,
    if it has none, numbers.

    `chosen` marks the rows that were picked for what earlier answers had shown. None means that
    no row was. `time` is when each was given, for a belief that drifts.

    Where sources can be wrong, `likelihoods`, (rows, outcomes), is the chance of what they said
    under each outcome, up to a factor for each row, and `y` is the outcome that it favours.
    """

    x: Any
    y: Any
    chosen: Flags | None = None
    time: Floats | None = None
    likelihoods: Floats | None = None


@dataclass(frozen=True, eq=False)
class Categorical:
    """A distribution for each row: `probabilities` is (rows, outcomes)."""

    outcomes: tuple[str, ...]
    probabilities: Floats


@dataclass(frozen=True, eq=False)
class Normal:
    """A normal distribution for each row: `mean` and `sd` are (rows,)."""

    mean: Floats
    sd: Floats


@runtime_checkable
class Belief(Protocol):
    """A prior or a posterior over functions from rows to outcomes, or, with none, to numbers.

    Rows `x` are a DataFrame of inputs. A belief that works on some other form also has
    `encode(frame)`; a study calls that once, and passes on what `.take(positions)` picks from it.
    """

    @property
    def outcomes(self) -> tuple[str, ...]: ...

    def update(self, observations: Observations) -> "Belief":
        """The belief after these further answers. This one is left as it was."""
        ...

    def predict(self, x: Any) -> Any:
        """The distribution of the answer at each row: a `Categorical` or a `Normal`."""
        ...


@runtime_checkable
class Reweighting(Protocol):
    """A belief that previews answers by reweighting its hypotheses."""

    def hypotheses(self, x: Any) -> Floats:
        """The answer's distribution under each function: (functions, rows, outcomes).

        They are equally likely, unless the belief has their `weights`.
        """
        ...


def likelihoods_of(observations: Observations, rows: int, classes: int) -> Floats:
    """(rows, classes), each adding up to 1, whether the answers are sure or not."""
    y, given = np.asarray(observations.y), observations.likelihoods
    if y.shape != (rows,) or not np.isin(y, range(classes)).all():
        raise InputError("Give one answer for each row, as its position in `outcomes`.")
    found = np.eye(classes)[y.astype(int)] if given is None else np.asarray(given, dtype=float)
    usable = found.shape == (rows, classes) and np.isfinite(found).all() and (found >= 0).all()
    if not (usable and found.any(axis=1).all()):
        raise InputError("Give each row a likelihood of 0 or more for each outcome, and some more.")
    return found / found.sum(axis=1, keepdims=True)


def forecasts(belief: Belief, x: Any) -> Floats:
    """Predictions as an array: (rows, outcomes), or (rows, 2) for a number's mean and its sd."""
    if not len(x):
        return np.empty((0, len(belief.outcomes) or 2))
    found = belief.predict(x)
    if belief.outcomes:
        return np.array(found.probabilities, dtype=float)
    return np.column_stack([found.mean, found.sd]).astype(float)
