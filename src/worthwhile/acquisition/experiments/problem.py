"""The choice of experiments, as the planner sees it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from worthwhile.acquisition.experiments.estimator import Estimator
from worthwhile.acquisition.experiments.evpi import evpi_bound
from worthwhile.acquisition.experiments.shortlist import Shortlist
from worthwhile.acquisition.experiments.state import ExperimentState
from worthwhile.arrays import Floats, Ints
from worthwhile.core.problem import Batch, Horizons, Options, PlannedQuery, Problem
from worthwhile.core.stop import Plan

REPEATS = (4, 16, 64)


class ExperimentProblem(Problem):
    """A batch searches the space afresh for each query. A look-ahead keeps the first shortlist."""

    def __init__(self, state: ExperimentState, policy: str, seed: tuple[int, ...]) -> None:
        self.budget, self._state, self._policy, self._seed = state.budget, state, policy, seed

    @property
    def is_open(self) -> bool:
        return len(self._first.candidates) > 0

    @property
    def is_exhausted(self) -> bool:  # type: ignore[override]
        return not self._first.is_short_of_money

    @property
    def horizons(self) -> Horizons:
        """The Gittins index has a stop of its own."""
        return Horizons(0 if self._policy == "gittins" else 8, quoted=1, forecast=100, patience=3)

    @property
    def next_cost(self) -> float:
        """The cost of the experiment that the policy ranks first."""
        return float(self._first.costs[self._first.scores.argmax()])

    @property
    def pays_at_once(self) -> bool:
        """Whether the experiment that the policy ranks first is worth more than it costs."""
        return bool(self._first.values[self._first.scores.argmax()] > self.next_cost)

    def batch(self, size: int) -> Batch:
        return _ExperimentBatch(self._first, self._estimator, self._policy, self._seed)

    def rollout(self, horizon: float) -> "_LookAhead":
        return _LookAhead(self._first, self._policy)

    def closed_form_plans(self) -> Iterator[Plan]:
        """Under heavy noise one reading is worth nothing, and a dozen can be worth much."""
        first, budget = self._first, self.budget
        if self._policy == "gittins":
            yield Plan(1, float(first.improvement(first.candidates[:1])[0]), float(first.costs[0]))
        elif self._state.repeats:
            again = first.costs_after(first.candidates, first.candidates).diagonal()
            for times in dict.fromkeys(int(min(n, budget.queries)) for n in REPEATS):
                gains, costs = first.repeated(times), first.costs + (times - 1) * again
                best = int(np.where(costs <= budget.money, gains - costs, -np.inf).argmax())
                if costs[best] <= budget.money:
                    yield Plan(times, float(gains[best]), float(costs[best]), start=best)

    def gain_limits(self) -> tuple[float, float]:
        """No value or forecast may promise more than perfect information is worth."""
        evpi = evpi_bound(self._first, np.random.default_rng([*self._seed, 3]))
        return evpi, evpi

    @cached_property
    def _estimator(self) -> Estimator:
        """The estimator, with answers imagined for the pending experiments."""
        state = self._state
        if not len(state.trials.pending):
            return state.estimator
        return state.estimator.after(state.trials.pending, np.random.default_rng([*self._seed, 0]))

    @cached_property
    def _first(self) -> Shortlist:
        rng = np.random.default_rng([*self._seed, 1])
        return Shortlist(self._state, self._estimator, self._policy, rng)


class _ExperimentBatch(Batch):
    def __init__(
        self, first: Shortlist, estimator: Estimator, policy: str, seed: tuple[int, ...]
    ) -> None:
        self._shortlist, self._estimator, self._policy, self._seed = first, estimator, policy, seed
        self._taken = 0

    def options(self, money: Floats) -> Options:
        shortlist = self._shortlist
        if not len(shortlist.candidates):
            return Options(*np.empty((3, 1, 0)))
        return Options(shortlist.values[None], shortlist.costs[None], shortlist.scores[None])

    def answer(self, picks: Ints) -> None:
        self._taken += 1
        last, rng = self._shortlist, np.random.default_rng([*self._seed, 2, self._taken])
        state = last.state.having_asked(last.candidates[picks[0]], float(last.costs[picks[0]]))
        self._estimator = self._estimator.after(last.candidates[picks], rng)
        self._shortlist = Shortlist(state, self._estimator, self._policy, rng)

    def query(self, position: int) -> PlannedQuery:
        return self._shortlist.query(position)


class _LookAhead:
    """After its first query a run goes by return, unless the policy is to choose at random."""

    def __init__(self, first: Shortlist, policy: str) -> None:
        self._first, self._policy, self._fantasies = first, policy, first.fantasies(deep=True)
        self.runs = self._fantasies.count
        self._asked = np.zeros((self.runs, len(first.candidates)))
        self._previous: Floats | None = None

    def options(self, money: Floats) -> Options:
        first, tiles = self._first, (self.runs, 1)
        if self._previous is None:
            return Options(*(np.tile(a, tiles) for a in (first.values, first.costs, first.scores)))
        costs = first.costs_after(first.candidates, self._previous)
        values = first.values_in(self._fantasies)
        scores = first.merit(values, costs)
        if self._policy == "random":
            scores = first.scores - len(first.scores) * self._asked
        is_open = first.state.repeats | (self._asked == 0)
        return Options(values, np.where(is_open, costs, np.inf), scores)

    def answer(self, picks: Ints) -> None:
        self._fantasies.answer(picks)
        self._asked[np.arange(self.runs), picks] += 1
        self._previous = self._first.candidates[picks]
