"""Sample complexity (Definition 11.3.6.1): what simulated runs say that the rest of a study takes.

Runs know only the belief's own uncertainty. Real gains differ from promised ones by more than
that, so each run is repeated with its values scaled by a range of factors. The gain that really
follows is that plus luck in the decisions that change. These two constants were fitted to real
label studies (docs/method.md).
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from worthwhile.arrays import Floats, Ints
from worthwhile.core.stop import Plan

PATIENCE = 12  # steps past the best stop, after which a run is taken to be over
LEVELS = (0.1, 0.5, 0.9)
_SCORES = ndtri((np.arange(15) + 0.5) / 15)
SPREAD, LUCK = 0.5, 0.4
_FACTORS = np.exp(SPREAD * _SCORES)


@dataclass(frozen=True)
class Band:
    """The truth is expected to lie from `low` to `high` eight times in ten."""

    low: float
    median: float
    high: float

    @classmethod
    def of(cls, cases: Floats) -> "Band":
        return cls(*np.quantile(cases, LEVELS, method="inverted_cdf").tolist())


@dataclass(frozen=True)
class Forecast:
    """The further `queries` and their `cost`, and the `gain` that they will really bring.

    They are counted to the stop, or until today's `expected_payoff` is the `target`. `chance` is
    the share of the runs that got there within `horizon` queries; the others count as ending there.
    `curve` has the mean `cost` and the `gain` after each number of queries.
    """

    queries: Band
    cost: Band
    gain: Band
    expected_payoff: float
    target: float | None
    chance: float
    horizon: int
    unit: str
    noun: str
    curve: list[tuple[float, Band]] = field(repr=False, hash=False)


@dataclass(frozen=True, eq=False)
class Futures:
    """Each step's value and cost, (runs, steps), and the `plan` that the verdict rests on.

    If `is_cut`, the runs ended for want of time and not of queries. `evpi` is the value of perfect
    information, if that is known. No gain is forecast above that, or above the `ceiling`. The first
    `ordered` queries are bought whatever their value, and that count's logarithm may be off by
    `ordered_spread`.
    """

    gains: Floats
    costs: Floats
    plan: Plan = field(default_factory=lambda: Plan(0, 0, 0))
    is_cut: bool = False
    evpi: float = 0.0
    ceiling: float = np.inf
    ordered: float = 0
    ordered_spread: float = 0.0

    @classmethod
    def none(cls) -> "Futures":
        return cls(np.empty((1, 0)), np.empty((1, 0)))

    def forecast(self, today: float, target: float | None, unit: str, noun: str) -> Forecast:
        """Where the verdict's plan pays and the middle run does not, that plan is forecast instead.

        That happens when the plan is longer than the runs, or owes its gain to a few lucky ones.
        """
        found, plan = self._of_runs(today, target, unit, noun), self.plan
        if target is not None or not plan.pays or found.gain.median > found.cost.median:
            return found
        gains, costs = (
            np.full((1, plan.steps), own * plan.stretch / plan.steps)
            for own in (plan.gain, plan.cost)
        )
        planned = replace(self, gains=gains, costs=costs, is_cut=False, ordered=plan.steps)
        return planned._of_runs(today, target, unit, noun)

    def _of_runs(self, today: float, target: float | None, unit: str, noun: str) -> Forecast:
        gains, costs = _totals(self.gains, self.costs)
        last, cases = gains.shape[1] - 1, np.arange(len(gains))
        evpi = self.evpi or self.gains.sum(axis=1).max()
        ceiling = min(self.ceiling, self.evpi or np.inf)
        if target is not None:
            there = np.minimum(gains, evpi) >= target - today
            reached = there.any(axis=1)
            ends = np.where(reached, there.argmax(axis=1), last)
        else:
            least = min(self.plan.steps, last)
            ends = np.maximum((gains - costs).argmax(axis=1), least) * self.plan.pays
            factors = np.exp(self.ordered_spread * _SCORES).repeat(len(self.gains))
            ends = np.maximum(ends, np.minimum(self.ordered * factors, last).round().astype(int))
            reached = ends < last - PATIENCE // 2 if self.is_cut else np.ones(len(ends), bool)
        promised = np.tile(gains[: len(self.gains)] / _FACTORS[0], (len(_FACTORS), 1))

        def real(steps: Ints | int) -> Band:
            luck = LUCK * np.sqrt(promised[cases, steps].clip(0) * evpi)[:, None] * _SCORES
            return Band.of(np.minimum(gains[cases, steps, None] + luck, ceiling))

        bands = Band.of(ends), Band.of(costs[cases, ends]), real(ends)
        curve = [(float(own.mean()), real(step)) for step, own in enumerate(costs.T)]
        return Forecast(*bands, today, target, float(reached.mean()), last, unit, noun, curve)


def are_over(gains: Floats, costs: Floats, gain: float) -> bool:
    """Whether nine runs in ten are well past their best stop, and have made that `gain`."""
    gains, costs = _totals(gains, costs)
    is_past = (gains - costs).argmax(axis=1) < gains.shape[1] - PATIENCE
    return bool(np.mean(is_past & (gains[:, -1] >= gain)) > LEVELS[-1])


def _totals(gains: Floats, costs: Floats) -> tuple[Floats, Floats]:
    """Running totals from 0, for each run under each factor."""
    gains, costs = (np.pad(own, [(0, 0), (1, 0)]).cumsum(axis=1) for own in (gains, costs))
    return np.kron(_FACTORS[:, None], gains), np.tile(costs, (len(_FACTORS), 1))
