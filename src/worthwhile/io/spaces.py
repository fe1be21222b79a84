"""The settings that an experiment may have. Settings are rows of floats: (..., width)."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import qmc

from worthwhile.arrays import Flags, Floats
from worthwhile.errors import InputError, quoted
from worthwhile.io.axes import Axis, Choice, Number
from worthwhile.io.expressions import Expression
from worthwhile.io.mixtures import Mixture

FEASIBLE_TRIALS, STOCK = 20_000, 1024
SPARSE_SHARE = 0.25  # of a sample, where a constraint also allows inputs to be left out
SMALLEST_MOVE, LARGEST_MOVE = 0.002, 0.4


class Space(ABC):
    """What the search needs of a box of inputs and of a table of candidates alike."""

    mixtures: Sequence[Mixture] = ()

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = tuple(axes)
        self.names = [axis.name for axis in axes]
        self.is_category = np.array([isinstance(axis, Choice) for axis in axes])
        self.width = len(axes)
        self.readable = list(self.names)
        """The columns that formulas may name."""
        self.defaults: dict[str, Any] = {}
        """What each input was in the results that were recorded without it."""

    def checked(self, formula: Expression) -> Expression:
        """Refuse a formula that compares a category with a value that it cannot have."""
        for axis in self.axes:
            for name, value in formula.comparisons if isinstance(axis, Choice) else ():
                if value and name in (axis.name, f"prev_{axis.name}"):
                    axis.read(value, formula.place)
        return formula

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """At most `count` allowed settings, all different, and at least one."""

    @abstractmethod
    def near(self, settings: Floats, rng: np.random.Generator) -> Floats:
        """Allowed neighbours, at every distance from a single step up. At most one for each."""

    @abstractmethod
    def blended(self, settings: Floats, other: Floats, rng: np.random.Generator) -> Floats:
        """Allowed settings that take some inputs from the one setting `other`."""

    @abstractmethod
    def allowed(self, settings: Floats) -> Floats:
        """Those of these settings, or of the nearest to them on the grid, that are allowed."""

    @abstractmethod
    def holding(self, positions: list[int], setting: Floats) -> "Space":
        """The part in which the inputs at `positions` are as in this allowed setting."""

    def opening_sample(self, count: int, rng: np.random.Generator) -> Floats:
        """The sample that a search starts from."""
        return self.sample(count, rng)

    def is_all(self, sample: Floats) -> bool:
        """Whether the sample is known to hold every allowed setting."""
        return False

    def unit(self, settings: Floats) -> Floats:
        """Numbers scaled to run from 0 to 1, and categories as codes: (rows, inputs)."""
        return np.column_stack([axis.unit(settings[:, n]) for n, axis in enumerate(self.axes)])

    def columns(self, settings: Floats, names: Collection[str]) -> dict[str, np.ndarray]:
        """Those of `names` that are columns here, as formulas see them."""
        return {
            axis.name: axis.column(settings[..., n])
            for n, axis in enumerate(self.axes)
            if axis.name in names
        }

    def cells(self, setting: Floats) -> dict[str, Any]:
        return {axis.name: axis.cell(setting[n]) for n, axis in enumerate(self.axes)}

    def described(self, setting: Floats) -> str:
        cells = ", ".join(f"{name}={cell}" for name, cell in self.cells(setting).items())
        return quoted(cells, most=200)

    def item(self, setting: Floats) -> str | None:
        """The id of the table's row, if the setting is one."""
        return None

    def settings(self, cells: Sequence[Mapping[str, Any]], places: Sequence[str]) -> Floats:
        """The settings with these inputs, as the ledger holds them."""
        found = np.full((len(cells), self.width), -1.0)
        for row, (given, place) in enumerate(zip(cells, places, strict=True)):
            for n, axis in enumerate(self.axes):
                cell = given[axis.name] if axis.name in given else self.defaults[axis.name]
                found[row, n] = axis.recall(cell, place)
        return found


class Box(Space):
    """Every combination of the axes' values that keeps to the mixtures and the constraints."""

    def __init__(
        self,
        axes: Sequence[Axis],
        mixtures: Sequence[Mixture] = (),
        constraints: Sequence[Expression] = (),
    ) -> None:
        super().__init__(axes)
        self.mixtures, self._constraints = mixtures, [*map(self.checked, constraints)]
        self._held: tuple[list[int], Floats] = [], np.empty(0)
        self._found: Floats = np.empty((0, self.width))
        self._sparse: Floats = self._found
        if constraints:
            self._sparse = self._first_sparse()
            self._found = self._first_allowed()

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        unit = qmc.LatinHypercube(self.width, seed=rng).random(count)
        settings = distinct(self._kept(self._at(unit, rng)))
        if len(self._sparse):
            sparse = rng.permutation(self._sparse)[: int(SPARSE_SHARE * count)]
            settings = rng.permutation(distinct(np.vstack([settings, sparse])))
        if len(self._found) and len(settings) < count:
            settings = distinct(np.vstack([settings, rng.permutation(self._found)]))
        return settings[:count]

    def near(self, settings: Floats, rng: np.random.Generator) -> Floats:
        count = len(settings)
        size = np.exp(rng.uniform(np.log(SMALLEST_MOVE), np.log(LARGEST_MOVE), (count, 1)))
        by = size * rng.normal(size=(count, self.width))
        # Some moves only add, or only take away: those are what a running experiment allows.
        way = rng.choice([-1, 0, 0, 0, 0, 1], (count, 1))
        by = np.where(way == 0, by, way * np.abs(by))
        surely = np.arange(self.width) == rng.integers(self.width, size=(count, 1))
        share = rng.choice([0, min(0.5, 3 / self.width), 1], (count, 1))
        by *= surely | (rng.random(by.shape) < share)
        moved = [
            a.moved(settings[:, n], by[:, n], surely[:, n], rng) for n, a in enumerate(self.axes)
        ]
        return self._kept(self._repaired(np.column_stack(moved)))

    def blended(self, settings: Floats, other: Floats, rng: np.random.Generator) -> Floats:
        taken = rng.random(settings.shape) < rng.random((len(settings), 1))
        return self.allowed(np.where(taken, other, settings))

    def allowed(self, settings: Floats) -> Floats:
        snapped = [axis.snapped(settings[:, n]) for n, axis in enumerate(self.axes)]
        return self._kept(self._repaired(np.column_stack(snapped)))

    def holding(self, positions: list[int], setting: Floats) -> "Box":
        part = copy.copy(self)
        part._held = positions, setting[positions]
        part._found = distinct(np.vstack([setting, part.allowed(self._found)]))
        part._sparse = distinct(part.allowed(self._sparse))
        return part

    def _at(self, unit: Floats, rng: np.random.Generator) -> Floats:
        settings = np.column_stack([axis.at(unit[:, n]) for n, axis in enumerate(self.axes)])
        for mixture in self.mixtures:
            settings[:, mixture.positions] = mixture.sample(len(settings), rng)
        settings[:, self._held[0]] = self._held[1]
        return settings

    def _repaired(self, settings: Floats) -> Floats:
        for mixture in self.mixtures:
            settings[:, mixture.positions] = mixture.repaired(settings[:, mixture.positions])
        settings[:, self._held[0]] = self._held[1]
        return settings

    def _kept(self, settings: Floats) -> Floats:
        return settings[meets(self._constraints, self, settings)]

    def _first_allowed(self) -> Floats:
        """A stock of allowed settings, for constraints that leave too little to hit by chance."""
        rng = np.random.default_rng(0)
        unit = rng.random((FEASIBLE_TRIALS, self.width))
        # Half are drawn toward a corner or the centre: ten inputs rarely sum to under 1 by chance.
        pull = np.exp(rng.uniform(-5, 0, (len(unit), 1))) * rng.random(unit.shape)
        toward = rng.choice([0, 0.5, 1], (len(unit), 1))
        unit[1::2] = (toward + pull * (unit - toward))[1::2]
        trials = self._at(unit, rng)
        found = distinct(np.vstack([self._kept(trials), self._sparse]))
        if not len(found):
            raise impossible(self._constraints, self, trials)
        found = found[:STOCK]
        for _ in range(30 if len(self._kept(trials[::2])) < STOCK else 0):
            walked = self.near(found[rng.integers(len(found), size=2 * STOCK)], rng)
            found = rng.permutation(distinct(np.vstack([walked, found])))[:STOCK]
        return found

    def _first_sparse(self) -> Floats:
        """A stock of settings that are allowed only because some inputs are exactly 0, or else
        at their lowest, as under "at most k of these". No even sample would hit one.
        """
        rng, named = np.random.default_rng(0), {n for own in self._constraints for n in own.names}
        trials = self._at(rng.random((FEASIBLE_TRIALS // 4, self.width)), rng)
        chances = np.exp(rng.uniform(np.log(0.5 / self.width), 0, (len(trials), 1)))
        is_left_out, nudges = rng.random(trials.shape) > chances, np.zeros(trials.shape)
        for n, axis in enumerate(self.axes):
            if isinstance(axis, Number) and axis.name in named:
                trials[is_left_out[:, n], n] = axis.snapped(np.zeros(1))[0]
                nudges[is_left_out[:, n], n] = 1e-7 * (axis.high - axis.low)
        for mixture in self.mixtures:
            parts = trials[:, mixture.positions]
            parts *= mixture.total / np.maximum(parts.sum(axis=1, keepdims=True), 1e-100)
            trials[:, mixture.positions] = mixture.repaired(parts)
        is_isolated = meets(self._constraints, self, trials)
        is_isolated &= ~meets(self._constraints, self, trials + nudges)
        return distinct(trials[is_isolated])[:STOCK]


def meets(constraints: Sequence[Expression], space: Space, settings: Floats) -> Flags:
    kept = np.ones(len(settings), bool)
    for constraint in constraints:
        result = constraint(space.columns(settings, constraint.names), kept.shape)
        if not np.isin(result, (0, 1)).all():
            raise InputError(
                f'{constraint.place}: a constraint must be true or false, as "a + b <= 10" is.'
            )
        kept &= result == 1
    return kept


def impossible(constraints: Sequence[Expression], space: Space, tried: Floats) -> InputError:
    """Names the constraint that nothing meets, if one alone is the cause."""
    alone = [c for c in constraints if not meets([c], space, tried).any()]
    what = quoted(alone[0].source, most=200) if alone else "all of the constraints at once"
    return InputError(
        f"{constraints[0].place}: none of the {len(tried):,} settings tried meets {what}. Loosen "
        "it or change the bounds. For inputs that add up to a total, declare a mixture."
    )


def keys(settings: Floats) -> np.ndarray:
    """One comparable value for each setting."""
    rows = np.ascontiguousarray(settings + 0.0)
    return rows.view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]


def distinct(settings: Floats) -> Floats:
    """Without repeats, in the same order."""
    return settings[np.sort(np.unique(keys(settings), return_index=True)[1])]
