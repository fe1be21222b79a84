"""The settings that an experiment may have. Settings are rows of floats: (..., width)."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import qmc

from worthwhile.arrays import Flags, Floats
from worthwhile.errors import InputError, quoted
from worthwhile.io.axes import Axis, Choice
from worthwhile.io.expressions import Expression
from worthwhile.io.mixtures import Mixture

FEASIBLE_TRIALS = 20_000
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
                if axis.name not in given:
                    raise InputError(
                        f"{place} was recorded without the input {quoted(axis.name)}. Take that "
                        "input out again, or start a new study and `add` the old results to it "
                        "with the value that it had."
                    )
                found[row, n] = axis.recall(given[axis.name], place)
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
        self._found = self._first_allowed() if constraints else None

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        unit = qmc.LatinHypercube(self.width, seed=rng).random(count)
        settings = distinct(self._kept(self._at(unit, rng)))
        if self._found is not None and len(settings) < count:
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

    def _at(self, unit: Floats, rng: np.random.Generator) -> Floats:
        settings = np.column_stack([axis.at(unit[:, n]) for n, axis in enumerate(self.axes)])
        for mixture in self.mixtures:
            settings[:, mixture.positions] = mixture.sample(len(settings), rng)
        return settings

    def _repaired(self, settings: Floats) -> Floats:
        for mixture in self.mixtures:
            settings[:, mixture.positions] = mixture.repaired(settings[:, mixture.positions])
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
        found = distinct(self._kept(trials))
        if not len(found):
            raise impossible(self._constraints, self, trials)
        found = found[:1024]
        for _ in range(30 if len(self._kept(trials[::2])) < 1024 else 0):
            walked = self.near(found[rng.integers(len(found), size=2048)], rng)
            found = rng.permutation(distinct(np.vstack([walked, found])))[:1024]
        return found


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
