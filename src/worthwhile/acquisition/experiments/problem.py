"""The choice of experiments, as the planner sees it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from worthwhile.acquisition.experiments.design import Design
from worthwhile.acquisition.experiments.estimator import Estimator
from worthwhile.acquisition.experiments.evpi import evpi_bound
from worthwhile.acquisition.experiments.shortlist import Shortlist
from worthwhile.acquisition.experiments.state import ExperimentState
from worthwhile.arrays import Floats, Ints
from worthwhile.core.problem import Batch, Horizons, Options, PlannedQuery, Problem, Rollout
from worthwhile.core.stop import Plan

REPEATS = (4, 16, 64)
MOST_IN_TURN = 8  # experiments in a batch that are each searched for afresh


class ExperimentProblem(Problem):
    """A small batch searches the space afresh for each query, and a large one is designed at once.
    A look-ahead keeps the first shortlist.
    """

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
        """A price that depends on the experiment before it needs them chosen in turn."""
        first = self._first
        if size > MOST_IN_TURN and self._estimator.is_local and not first.reads_previous:
            return _DesignedBatch(first, self._estimator, self._policy, self._seed, size)
        return self.sequential_batch()

    def sequential_batch(self) -> Batch:
        return _ExperimentBatch(self._first, self._estimator, self._policy, self._seed)

    def rollout(self, horizon: float) -> Rollout:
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
        estimator, trials = self._state.estimator, self._state.trials
        rng = np.random.default_rng([*self._seed, 0])
        for source, own in ((None, trials), *trials.related.items()):
            if len(own.pending):
                estimator = estimator.measured_by(source).after(own.pending, rng)
        return estimator.measured_by(self._state.source)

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
        setting, cost = last.candidates[picks[0]], float(last.costs[picks[0]])
        state = last.state.having_asked(setting, cost).holding(setting)
        self._estimator = self._estimator.after(last.candidates[picks], rng)
        self._shortlist = Shortlist(state, self._estimator, self._policy, rng)

    def query(self, position: int) -> PlannedQuery:
        return self._shortlist.query(position)


class ListedBatch(Batch):
    """A batch whose queries have been chosen already."""

    def __init__(self, queries: list[PlannedQuery]) -> None:
        self._queries, self._taken = queries, 0

    def options(self, money: Floats) -> Options:
        pairs = [(own.value, own.cost) for own in self._queries[self._taken :][:1]]
        values, costs = np.reshape(pairs, (1, -1, 2)).transpose(2, 0, 1)
        return Options(values, costs, values)

    def answer(self, picks: Ints) -> None:
        self._taken += 1

    def query(self, position: int) -> PlannedQuery:
        return self._queries[self._taken]


class _DesignedBatch(_ExperimentBatch):
    """The first query is chosen as a single one would be, and the rest are designed around it."""

    def __init__(
        self, first: Shortlist, estimator: Estimator, policy: str, seed: tuple[int, ...], size: int
    ) -> None:
        super().__init__(first, estimator, policy, seed)
        self._size = size
        self._rest: ListedBatch | None = None

    def options(self, money: Floats) -> Options:
        return self._rest.options(money) if self._rest else super().options(money)

    def answer(self, picks: Ints) -> None:
        if self._rest:
            return self._rest.answer(picks)
        first, rng = self._shortlist, np.random.default_rng([*self._seed, 2])
        state = first.state.having_asked(first.candidates[picks[0]], float(first.costs[picks[0]]))
        estimator = self._estimator.after(first.candidates[picks], rng)
        design = Design(state, estimator, first, self._policy, self._size - 1, rng)
        self._rest = ListedBatch(first.queries(*design.batch(), state.trials.previous))

    def query(self, position: int) -> PlannedQuery:
        return self._rest.query(position) if self._rest else super().query(position)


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
