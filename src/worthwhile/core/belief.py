"""What a belief is told, what it predicts, and the optional abilities that it may declare."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints, blocks, one_hot
from worthwhile.errors import InputError, listed
from worthwhile.io.columns import Kind
from worthwhile.io.spaces import Space
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.fields import Fields


@dataclass(frozen=True, eq=False)
class Observations:
    """Answers in the order they came: rows `x`, and `y`, positions in the belief's `outcomes` or,
    if it has none, numbers.

    `chosen` marks the rows that were picked for what earlier answers had shown. None means that
    no row was. `time` is when each was given, for a belief that drifts. `sources` names who gave
    each, with None for an answer that was known or that combines several sources' answers.

    Where sources can be wrong about a class, `likelihoods`, (rows, outcomes), is the chance of what
    they said under each outcome, up to a factor for each row, and `y` is the outcome that it
    favours. Where they can be wrong about a number, `noise` is each error's standard deviation.

    In an optimize study a source is named only if it is not right, and an outcome that was not
    measured is NaN. `censored` is −1 where the true result is below `y`, and 1 where it is above.
    """

    x: Any
    y: Any
    chosen: Flags | None = None
    time: Floats | None = None
    likelihoods: Floats | None = None
    noise: Floats | None = None
    sources: Sequence[str | None] | None = None
    censored: Ints | None = None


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


@dataclass(frozen=True, eq=False)
class Sketch:
    """Forecasts in a form whose size does not grow with rows × classes.

    Row r has the class `top[r]` with `chances[r]`, and else one drawn from `others[top[r]]`, which
    is (classes + 1, classes). A `top` past the last class is none, and has the chance 0.
    """

    top: Ints
    chances: Floats
    others: Floats

    def doubts(self) -> Floats:
        """The chance that each row does not have its likeliest class."""
        return 1 - np.maximum(self.chances, (1 - self.chances) * self.others.max(axis=1)[self.top])

    def shares(self) -> Floats:
        """Each class's expected share of the rows."""
        size = len(self.others)
        right, wrong = (
            np.bincount(self.top, own, size) for own in (self.chances, 1 - self.chances)
        )
        return (right[:-1] + wrong @ self.others) / len(self.top)

    def means(self, table: Floats, groups: Ints) -> Floats:
        """Each row's mean of `table[its group]`, where the table is (groups, classes)."""
        pairs, places = np.unique(groups * len(self.others) + self.top, return_inverse=True)
        group, top = np.divmod(pairs, len(self.others))
        if len(table) * len(self.others) < 50 * len(pairs):  # one product of matrices is quicker
            rest = (table @ self.others.T)[group, top]
        else:
            parts = blocks(len(pairs), table.shape[1])
            rest = np.concatenate([(table[group[p]] * self.others[top[p]]).sum(1) for p in parts])
        own = table[groups, self.top % table.shape[1]]
        return self.chances * own + (1 - self.chances) * rest[places]


@dataclass(frozen=True)
class Diagnostics:
    """What a belief knows about its own limits.

    Without `has_scale` it does not know how far a number varies, so nothing can be valued in money.
    Until `is_checked`, its assumptions have met too few answers. If not `is_stationary`, the
    function changes with every answer. `class_probabilities` are those of the declared function
    classes, where it averages over several. If it `shares_covariance`, all its classes' scores have
    one covariance. If it `knows_names`, it recognises outcomes by their names, without an answer.
    While its answers number one of `early_answers`, more may teach it what no preview shows.
    """

    has_scale: bool = True
    is_checked: bool = True
    is_stationary: bool = True
    warnings: Sequence[str] = ()
    class_probabilities: dict[str, float] = field(default_factory=dict)
    shares_covariance: bool = False
    knows_names: bool = False
    early_answers: range = range(0)


@runtime_checkable
class Belief(Protocol):
    """A prior or a posterior over functions from rows to `outcomes`, or to numbers if that is ().

    It never sees a payoff. Rows `x` are a DataFrame of inputs, unless it is also `Encoding`.
    """

    @property
    def outcomes(self) -> tuple[str, ...]: ...

    def update(self, observations: Observations) -> "Belief":
        """The belief after these further answers. This one is left as it was."""
        ...

    def predict(self, x: Any) -> Any:
        """The distribution of a right answer at each row: a `Categorical` or a `Normal`."""
        ...


@runtime_checkable
class Encoding(Protocol):
    """A belief that works on its own form of the rows, which can hold a prior mean for each."""

    def encode(self, frame: Any) -> Any:
        """A study calls this once, and passes on what `.take(positions)` picks from the result."""
        ...


@runtime_checkable
class Stackable(Protocol):
    """Encoded rows that can be joined, so that a large pool can be encoded a part at a time."""

    def plus(self, more: Self) -> Self: ...


@runtime_checkable
class Drifting(Protocol):
    """A belief about a function that changes with time, unless its `half_life` is None."""

    @property
    def half_life(self) -> float | None: ...

    def at(self, time: float) -> Belief:
        """The belief about the function at this time."""
        ...


@runtime_checkable
class LeaveOneOut(Protocol):
    """A belief that can forecast each of its answers from the others, without being refitted."""

    def leave_one_out(self) -> Floats | None:
        """Forecasts in the order told, or None if it has not kept every answer."""
        ...


@runtime_checkable
class HoldingOut(Protocol):
    """A belief that all but reproduces its answers, so that it is too sure of their rows.

    Where a pool stands for rows to come, a study judges an answered row without its answer.
    """

    def held_out(self, x: Any, answers: Ints) -> Any:
        """The encoded rows, each to be forecast without the answer at its position in `answers`.

        Positions count from the first answer told, and −1 is none.
        """
        ...


@runtime_checkable
class Sketching(Protocol):
    """A belief about classes that can roughly forecast all of a large pool at little cost."""

    def outline(self, frame: Any) -> Any:
        """The little that it needs of the rows for that. A study calls this once."""
        ...

    def sketch(self, outline: Any) -> Sketch: ...


@runtime_checkable
class Diagnosing(Protocol):
    """A belief that can say when it should not be trusted."""

    def diagnostics(self) -> Diagnostics: ...


@runtime_checkable
class Reweighting(Protocol):
    """A belief that is a set of functions, so that an answer only changes their weights."""

    def hypotheses(self, x: Any) -> Floats:
        """The answer's distribution under each function: (functions, rows, outcomes)."""
        ...


@runtime_checkable
class Weighted(Protocol):
    """A `Reweighting` belief whose functions are not equally likely."""

    @property
    def weights(self) -> Floats: ...


class Predictor(Protocol):
    """All that a belief needs to forecast, and nothing that it needs only to learn.

    It never changes, so threads can share it. Its `tag` names it in a model's file. What a tag's
    fields mean is a stored format: a change to it takes a new tag, and the old one stays readable.
    """

    tag: ClassVar[str]

    @property
    def kinds(self) -> Mapping[str, Kind]:
        """The columns that it reads, each with the kind that it needs."""
        ...

    def __call__(self, rows: TypedRows) -> Floats:
        """Forecasts for one row or more: (rows, outcomes), or (rows, 2) for a mean and its sd."""
        ...

    def to_fields(self) -> dict[str, Any]:
        """Its JSON values and arrays, by name. See storage/fields.py."""
        ...

    @classmethod
    def from_fields(cls, fields: Fields, outcomes: tuple[str, ...]) -> Self: ...


@runtime_checkable
class Exporting(Protocol):
    """A belief whose forecasts can be saved in a model."""

    def predictor(self) -> Predictor: ...


class FunctionBelief(Diagnosing, Protocol):
    """The belief of an optimize study: about the outcomes at every setting of a `space`.

    Its observations' `x` are settings, and their `y` is (answers, outcomes).
    """

    @property
    def space(self) -> Space: ...

    def update(self, observations: Observations) -> Self: ...

    def plausible(self, settings: Floats, rng: np.random.Generator) -> Floats:
        """Outcomes that could well be seen at these settings: (outcomes, cases, settings)."""
        ...


def diagnostics_of(belief: object) -> Diagnostics:
    return belief.diagnostics() if isinstance(belief, Diagnosing) else Diagnostics()


def likelihoods_of(observations: Observations, rows: int, classes: int) -> Floats:
    """Each answer's likelihood under each class, scaled to add up to 1: (rows, classes)."""
    y, given = np.asarray(observations.y), observations.likelihoods
    if y.shape != (rows,) or not np.isin(y, range(classes)).all():
        raise InputError("Give one answer for each row, as its position in `outcomes`.")
    found = one_hot(y.astype(int), classes) if given is None else np.asarray(given, dtype=float)
    usable = found.shape == (rows, classes) and np.isfinite(found).all() and (found >= 0).all()
    if not (usable and found.any(axis=1).all()):
        raise InputError("Give each row a likelihood of 0 or more for each outcome, and some more.")
    return found / found.sum(axis=1, keepdims=True)


def censoring_after(y: Floats, censored: Ints | None, observations: Observations) -> Ints:
    """How the results `y`, (outcomes, answers), and then these further ones, are censored."""
    new = np.zeros(observations.y.shape) if observations.censored is None else observations.censored
    return np.hstack([np.zeros(y.shape) if censored is None else censored, new.T]).astype(int)


def forecasts(belief: Belief, x: Any) -> Floats:
    """Predictions as an array: (rows, outcomes), or (rows, 2) for a number's mean and its sd."""
    if not len(x):
        return np.empty((0, len(belief.outcomes) or 2))
    found, name = belief.predict(x), f"{type(belief).__name__}.predict"
    try:
        if belief.outcomes:
            array, outcomes = np.array(found.probabilities, dtype=float), tuple(found.outcomes)
        else:
            array, outcomes = np.column_stack(np.broadcast_arrays(found.mean, found.sd)) * 1.0, ()
    except (AttributeError, TypeError, ValueError):
        form = "Categorical" if belief.outcomes else "Normal"
        raise InputError(f"{name} must return a `{form}` from worthwhile.beliefs.") from None
    if outcomes != tuple(belief.outcomes):
        raise InputError(
            f"{name} must list the outcomes as the belief does: {listed(belief.outcomes)}."
        )
    if array.shape != (shape := (len(x), len(outcomes) or 2)):
        raise InputError(f"{name} must give a forecast for each row: {shape}, not {array.shape}.")
    if outcomes and not (array.min() >= -1e-9 and np.abs(array.sum(axis=1) - 1).max() < 1e-3):
        raise InputError(f"{name} must give probabilities of 0 or more that add up to 1.")
    if not outcomes and not (np.isfinite(array).all() and array[:, 1].min() >= 0):
        raise InputError(f"{name} must give a finite mean, and a finite sd of 0 or more.")
    return array


def updated(belief: Belief, observations: Observations) -> Belief:
    """The result of `belief.update`, which a user's own belief may have forgotten to return."""
    if (found := belief.update(observations)) is None:
        raise InputError(f"{type(belief).__name__}.update must return the new belief.")
    return found
