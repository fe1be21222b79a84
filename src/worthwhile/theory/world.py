"""Wolpert's formalism (§3.2): every function from some inputs to some classes, and a prior."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs import FunctionSet
from worthwhile.beliefs.finite.domain import Names
from worthwhile.errors import InputError

MAX_FUNCTIONS = 20_000
MAX_WORK = 3e7
MAX_CALLS = 300_000
TOLERANCE = 1e-9

Examples = tuple[tuple[int, int], ...]
Learner = Callable[[Examples, int], Any]
Searcher = Callable[[Examples], int]
Prior = Callable[[tuple[int, ...]], float] | None


@dataclass(frozen=True)
class Result:
    """Whether the theorem's claim `holds`, and the `values` that it is about, by name."""

    holds: bool
    values: dict[str, Any]

    def __bool__(self) -> bool:
        return self.holds

    @classmethod
    def of_equal(cls, values: Mapping[str, Any]) -> "Result":
        """The claim is that all the values are the same."""
        spread = np.ptp(np.array([*values.values()], dtype=float), axis=0)
        return cls(bool(np.max(spread) <= TOLERANCE), dict(values))


@dataclass(frozen=True, eq=False)
class Training:
    """One training set, its `chance`, and the functions' `posterior` and `predictive` after it.

    `tested` is each input's share of the test set.
    """

    examples: Examples
    chance: float
    posterior: Floats
    predictive: Floats
    tested: Floats


class World:
    """`size` examples are seen, each at another input."""

    def __init__(self, inputs: int, classes: int, size: int, prior: Prior) -> None:
        sizes = inputs, classes, size
        if not all(isinstance(n, Integral) for n in sizes) or classes < 2 or not 0 <= size < inputs:
            raise InputError("Give whole numbers: 2 or more classes, and more inputs than `size`.")
        if inputs * math.log(classes) > math.log(MAX_FUNCTIONS):
            raise InputError(
                f"{classes}^{inputs} functions is past the limit of {MAX_FUNCTIONS:,}."
            )
        self.inputs, self.classes, self.size = inputs, classes, size
        every = list(itertools.product(range(classes), repeat=inputs))
        self.functions, self.names = np.array(every), Names.of("class", None, classes)
        weights = np.array([1 if prior is None else prior(f) for f in every], dtype=float)
        if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
            raise InputError(
                "A prior must give each function a weight of 0 or more, and some more."
            )
        self.weights = weights / weights.sum()

    def belief(self) -> FunctionSet:
        return FunctionSet(self.functions, self.weights)

    def trainings(self, off_training_set: bool = True, work: int = 1) -> Iterator[Training]:
        """Each set of inputs is equally likely to be the one seen. `work` is that for each pair of
        a training set and a function.
        """
        choices = math.comb(self.inputs, self.size)
        count, certain = choices * self.classes**self.size, np.eye(self.classes)[self.functions]
        if count * len(certain) * work > MAX_WORK or count * self.inputs > MAX_CALLS:
            raise InputError(f"{count:,} training sets by {len(certain):,} functions is too many.")
        for seen in itertools.combinations(range(self.inputs), self.size):
            tested = ~(np.isin(np.arange(self.inputs), seen) & off_training_set)
            for answers in itertools.product(range(self.classes), repeat=self.size):
                joint = self.weights * (self.functions[:, list(seen)] == answers).all(axis=1)
                if mass := joint.sum():
                    examples, posterior = tuple(zip(seen, answers, strict=True)), joint / mass
                    predictive = np.tensordot(posterior, certain, 1)
                    yield Training(
                        examples, mass / choices, posterior, predictive, tested / tested.sum()
                    )

    def guesses(self, learner: Learner, examples: Examples) -> Floats:
        """The learner's hypothesis: (inputs, classes)."""
        return np.array([self.names.guess(learner(examples, x)) for x in range(self.inputs)])

    def payoffs(self, payoff: Any) -> Floats:
        """(guesses, classes). By default a right guess gains 1."""
        try:
            table = np.eye(self.classes) if payoff is None else np.array(payoff, dtype=float)
        except (TypeError, ValueError):
            table = np.empty(0)
        if table.shape != (self.classes,) * 2 or not np.isfinite(table).all():
            raise InputError(
                "`payoff` must have a row for each guess, and a column for each class."
            )
        return table


def named(given: Sequence[Any], others: Iterable[tuple[str, Any]] = ()) -> dict[str, Any]:
    """Functions by their names, made distinct, and then some `others` to compare them with."""
    found: dict[str, Any] = {}
    for name, function in [*((getattr(f, "__name__", "learner"), f) for f in given), *others]:
        if not callable(function):
            raise InputError("Give the learners or searchers first, and the sizes by keyword.")
        found[f"{name} {len(found) + 1}" if name in found else name] = function
    return found
