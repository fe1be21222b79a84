"""What a policy may look at when it ranks the candidates. Each part is computed on demand."""

from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from worthwhile.acquisition.pool.normal import NormalRuns
from worthwhile.acquisition.pool.probit import ShiftRuns
from worthwhile.acquisition.pool.refit import PlainRuns
from worthwhile.acquisition.pool.reweighting import ReweightedRuns
from worthwhile.acquisition.pool.rollout import Runs, preview
from worthwhile.acquisition.pool.state import Decision, Situation, thin_targets
from worthwhile.arrays import Floats, Ints, blocks
from worthwhile.beliefs.shift import Shifting
from worthwhile.core.belief import forecasts

ROUTES: tuple[type[Runs], ...] = (ShiftRuns, NormalRuns, ReweightedRuns, PlainRuns)
FEW_SLOTS = 8


class Survey:
    """The candidates of a situation, as things stand today."""

    def __init__(self, situation: Situation, rng: np.random.Generator) -> None:
        self.situation, self.rng = situation, rng
        self.route = route_for(situation)
        self.effort = self.route.effort(situation)

    @cached_property
    def forecasts(self) -> Floats:
        """For each candidate: its outcomes' probabilities, or its number's mean and sd."""
        return self._forecasts[np.searchsorted(self._rows, self.situation.candidates)]

    @property
    def decision(self) -> Decision:
        """For the candidates' forecasts."""
        return self.situation.decision_on(self.situation.candidates)

    @cached_property
    def values(self) -> Floats:
        """Each candidate's EVSI.

        Past the route's effort, a sweep over a sample of the targets finds the best candidates and
        a second sweep values those few on many more. Past its candidates, only the promising ones
        enter the first sweep, and the rest are NaN.
        """
        if self.route is ShiftRuns and len(self._rows) <= self.effort.candidates:
            # Each sweep, and then the planner, would preview nearly all of these rows.
            shift, _ = preview(self.situation, self._rows)
            self.situation = replace(self.situation, previewed=(self._rows, shift))
        situation, effort, focus = self.situation, self.effort, self.situation.focus
        most, pairs = int(effort.candidates * focus**2), int(effort.pairs * focus**2)
        screened: Ints = np.arange(len(situation.candidates))
        if len(screened) > most:
            stakes = self._stakes_of(situation.candidates)
            settled = situation.settles[situation.candidates]
            sizes = 1 + settled / (settled.mean() or 1)
            hopes = returns(situation.worth(stakes * sizes), situation.costs)
            screened = best_and_varied(hopes, most, self.rng)
        values = np.full(len(situation.candidates), np.nan)
        for sweep in range(2):
            thinned = self.thinned(pairs // (len(screened) << sweep), self.rng)
            some = thinned.among(screened)
            values[screened] = some.worth(self.route.sweep(some))
            if thinned is situation:
                break
            ranked = np.argsort(-returns(values, situation.costs))
            screened = ranked[: int(effort.shortlist * focus)]
        return values

    def thinned(self, most: int, rng: np.random.Generator) -> Situation:
        """The situation with at most `most` targets."""
        situation = self.situation
        if len(situation.targets) <= most:
            return situation
        return thin_targets(situation, self._stakes_of(situation.targets), most, rng)

    def _stakes_of(self, rows: Ints) -> Floats:
        return self._stakes[np.searchsorted(self._rows, rows)]

    @cached_property
    def _stakes(self) -> Floats:
        return self.situation.decision_on(self._rows).evpi(self._forecasts)

    @cached_property
    def _forecasts(self) -> Floats:
        belief, x = self.situation.belief, self.situation.x.take(self._rows)
        if self.route is not ShiftRuns or self.situation.focus == 1:
            return forecasts(belief, x)
        # A preview is rougher than a prediction, and on a large pool much quicker.
        parts = (x.take(np.arange(len(x))[part]) for part in blocks(len(x), 64))
        shifts = map(cast(Shifting, belief).gaussian_shift, parts)
        return np.vstack([own.link.probabilities(own.mean, own.variance) for own in shifts])

    @cached_property
    def _rows(self) -> Ints:
        return np.union1d(self.situation.candidates, self.situation.targets)


def route_for(situation: Situation) -> type[Runs]:
    return next(route for route in ROUTES if route.serves(situation))


def merits(values: Floats, costs: Floats, slots: float) -> Floats:
    """The `returns`, where each query also uses up one of the `slots`. When those are few, that
    costs as much as the best net value, and so the best net value comes first.
    """
    if slots == np.inf:
        return returns(values, costs)
    best = np.nanmax(values - costs, axis=-1, keepdims=True).clip(0)
    return returns(values, costs + best * min(1, FEW_SLOTS / max(slots, 1)))


def returns(values: Floats, costs: Floats) -> Floats:
    """Value ÷ cost, except that free queries of any value come first, in the order of value."""
    paid = values / np.where(costs > 0, costs, 1)
    free = (costs == 0) & (values > 0)
    if not free.any():
        return paid
    top = np.nanmax(np.where(free, 0, paid)) or 1.0
    return np.where(free, top * (2 + values / np.nanmax(values)), paid)


def best_and_varied(scores: Floats, count: int, rng: np.random.Generator) -> Ints:
    """The positions of the best `count` / 2 scores, and of as many more drawn in proportion to
    score. The best alone could all be copies of one row. NaN scores come last.
    """
    order = np.argsort(-scores, kind="stable")
    best, rest = order[: -(-count // 2)], order[-(-count // 2) :]
    waits = rng.exponential(size=len(rest)) / np.maximum(scores[rest], 1e-200)
    return np.append(best, rest[np.argsort(waits)[: count - len(best)]])
