"""Decisions about a number: actions whose payoffs are formulas in it, or an estimate of it.

Methods take `forecasts`, (rows, 2): the mean and the standard deviation of each row's outcome.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from worthwhile.arrays import Floats, Ints, blocks
from worthwhile.core.decision import Decision, Gains
from worthwhile.decisions.quadrature import (
    CELLS,
    CHANCES,
    LEVELS,
    SHARES,
    cell_means,
    density,
    joint_chances,
)
from worthwhile.decisions.table import margins
from worthwhile.errors import InputError
from worthwhile.io.expressions import Expression

LARGEST = 1e30  # gains are tabulated in single precision
FINE, ROUGH = 1e-8, 2e-3  # tolerances: for deciding, and for valuing answers


@dataclass(frozen=True, eq=False)
class Formulas(Decision):
    """Each action pays its formula of the outcome, by any of its `names`, and of the `cells`."""

    actions: tuple[str, ...]
    formulas: tuple[Expression, ...]
    names: tuple[str, ...] = ("y",)
    cells: Mapping[str, np.ndarray] = field(default_factory=dict)
    outcomes: tuple[str, ...] = ()

    def reads(self) -> Collection[str]:
        return sorted({name for own in self.formulas for name in own.names} - {*self.names})

    def expected(self, forecasts: Floats, tolerance: float = FINE) -> Floats:
        """Each action's expected payoff (Eq. 2.11): (rows, actions)."""
        means = self._by_cells(forecasts, tolerance, lambda cells: cells @ CHANCES)
        return means / CHANCES.sum()

    def decide(self, forecasts: Floats) -> Any:
        return np.take(self.actions, self.expected(forecasts).argmax(axis=1))

    def act(self, forecasts: Floats, draws: Floats) -> dict[str, Any]:
        expected = self.expected(forecasts)
        actions = np.take(self.actions, expected.argmax(axis=1))
        return {"action": actions, "expected_payoff": expected.max(axis=1)}

    def regret(self, before: Floats, after: Floats, weights: Floats) -> Floats:
        rows = np.arange(len(before))
        expected = self.take(np.tile(rows, len(after))).expected(after.reshape(-1, 2))
        expected = expected.reshape(len(after), len(rows), -1)
        return (
            expected.max(axis=2) - expected[:, rows, self.expected(before).argmax(axis=1)]
        ) @ weights

    def margin(self, forecasts: Floats) -> Floats:
        return margins(self.expected(forecasts))

    def payoff_range(self, truths: Floats) -> tuple[float, float]:
        payoffs = np.array([self.expected(case) for case in truths])
        return float(payoffs.min()), float(payoffs.max())

    def payoff(self, forecasts: Floats) -> Floats:
        return self.expected(forecasts).max(axis=1)

    def payoff_of(self, actions: Any, forecasts: Floats) -> Floats:
        """What these actions, one for each row, are expected to pay."""
        return self.expected(forecasts)[np.equal.outer(np.asarray(actions, str), self.actions)]

    def evpi(self, forecasts: Floats) -> Floats:
        """The expected gain from learning the outcome before acting."""

        def best(rows: Ints, y: Floats) -> Floats:
            return np.max([self._paid(formula, rows, y) for formula in self.formulas], axis=0)

        informed = np.empty(len(forecasts))
        for part in blocks(len(forecasts), 4 * CELLS * len(self.actions)):
            informed[part] = _cells(best, forecasts, part, ROUGH) @ CHANCES
        return np.maximum(informed - self.expected(forecasts, ROUGH).max(axis=1), 0)

    def gains(self, forecasts: Floats, today: Floats | None = None) -> Gains:
        """The regret of the action taken on the forecasts of `today`, by default the same ones. It
        is averaged over the reading, and tabulated for each row.
        """
        cells = self._by_cells(forecasts, ROUGH, lambda cells: cells)
        taken = (cells @ CHANCES if today is None else self.expected(today, ROUGH)).argmax(axis=1)
        parts = blocks(len(cells), cells.shape[1] * joint_chances().shape[1])
        tables = [_gain_table(cells[part], taken[part]) for part in parts]
        return partial(_interpolated, np.vstack([np.empty((0, LEVELS + 1)), *tables]))

    def _by_cells(
        self, forecasts: Floats, tolerance: float, reduce: Callable[[Floats], Floats]
    ) -> Floats:
        """`reduce` is given the mean payoffs in each cell, (some rows, actions, cells)."""
        found = []
        for part in [*blocks(len(forecasts), 16 * CELLS * len(self.actions))] or [slice(0, 0)]:
            cells = np.empty((part.stop - part.start, len(self.actions), CELLS))
            for n, formula in enumerate(self.formulas):
                if formula.names.isdisjoint(self.names):
                    rows = np.arange(part.start, part.stop)[:, None]
                    cells[:, n] = self._paid(formula, rows, forecasts[part, :1])
                else:
                    cells[:, n] = _cells(partial(self._paid, formula), forecasts, part, tolerance)
            found.append(reduce(cells))
        return np.concatenate(found)

    def _paid(self, formula: Expression, rows: Ints, y: Floats) -> Floats:
        cells = {name: self.cells[name][rows] for name in formula.names & self.cells.keys()}
        paid = formula({**dict.fromkeys(self.names, y), **cells}, y.shape)
        if not np.abs(paid).max(initial=0) <= LARGEST:
            at = np.unravel_index(np.argmin(np.abs(paid) <= LARGEST), y.shape)
            row = "".join(f" and {name} is {c[at[0], 0]}" for name, c in cells.items())
            raise InputError(
                f"{formula.place} is {paid[at]:g} where y is {y[at]:.4g}{row}. It must be a number "
                "within ±1e30 even for an unlikely y: bound y with clip() or maximum(), and look "
                "for blank cells."
            )
        return paid


@dataclass(frozen=True)
class Estimate(Decision):
    """The action is a number. Missing by e loses `squared` × e², or else `over` or `under` × |e|.

    The best is the mean in the first case, and in the second the quantile under / (over + under):
    the median if they are equal (§4.3.2).
    """

    squared: float = 0.0
    over: float = 0.0
    under: float = 0.0
    outcomes: tuple[str, ...] = ()

    def decide(self, forecasts: Floats) -> Any:
        return forecasts[:, 0] + self._quantile_score * forecasts[:, 1]

    def payoff_range(self, truths: Floats) -> tuple[float, float]:
        return -np.inf, 0.0

    def payoff(self, forecasts: Floats) -> Floats:
        return 0.0 - self.evpi(forecasts)

    def payoff_of(self, actions: Any, forecasts: Floats) -> Floats:
        miss, sd = np.asarray(actions, dtype=float) - forecasts[:, 0], forecasts[:, 1]
        if self.squared:
            return -self.squared * (miss**2 + sd**2)
        z = np.clip(miss, -40 * sd, 40 * sd) / np.where(sd > 0, sd, 1)
        excess = np.where(sd > 0, miss * ndtr(z) + sd * density(z), np.maximum(miss, 0))
        return self.under * miss - (self.over + self.under) * excess

    def evpi(self, forecasts: Floats) -> Floats:
        sd = forecasts[:, 1]
        return self.squared * sd**2 + (self.over + self.under) * density(self._quantile_score) * sd

    def gains(self, forecasts: Floats, today: Floats | None = None) -> Gains:
        """The loss goes with the variance or with its root, whatever the reading says."""
        loss = self.evpi(forecasts)
        stale = 0 if today is None else -loss - self.payoff_of(self.decide(today), forecasts)
        if self.squared:
            return lambda shares: stale + loss * shares
        return lambda shares: stale + loss * shares / (1 + np.sqrt(1 - shares))

    @property
    def _quantile_score(self) -> float:
        return 0.0 if self.squared else float(ndtri(self.under / (self.over + self.under)))


def _cells(
    paid: Callable[[Ints, Floats], Floats], forecasts: Floats, part: slice, tolerance: float
) -> Floats:
    mean, sd = forecasts[part].T
    return cell_means(
        lambda rows, z: paid(part.start + rows, mean[rows] + sd[rows] * z), len(mean), tolerance
    )


def _gain_table(cells: Floats, taken: Ints) -> Floats:
    """(rows, shares)."""
    rows, actions, _ = cells.shape
    gaps = cells - cells[np.arange(rows), taken, None]
    better = gaps.astype(np.float32).reshape(-1, CELLS) @ joint_chances()
    regrets = better.reshape(rows, actions, LEVELS, -1).max(axis=1).sum(axis=2)
    return np.column_stack([(gaps @ CHANCES).max(axis=1), regrets])


def _interpolated(table: Floats, shares: Floats) -> Floats:
    """Linearly in the share, as a sum over many rows would grow."""
    slopes = np.diff(table) / np.diff(SHARES)
    angles = np.arcsin(np.sqrt(np.sqrt(shares, dtype=np.float32)))
    level = np.minimum((2 * LEVELS / np.pi * angles).astype(int), LEVELS - 1)
    level += LEVELS * np.arange(len(table))
    return (table[:, :-1] - slopes * SHARES[:-1]).take(level) + slopes.take(level) * shares
