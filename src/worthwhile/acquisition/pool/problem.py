"""The choice among a pool's rows, as the planner sees it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from worthwhile.acquisition.constants import UNFORESEEN_SHARE
from worthwhile.acquisition.pool.estimator import Estimator
from worthwhile.acquisition.pool.policies import load_policy
from worthwhile.acquisition.pool.screening import Screening, best_and_varied
from worthwhile.acquisition.pool.state import PoolState, Queries
from worthwhile.arrays import Floats, Ints
from worthwhile.core.policy import limited_returns
from worthwhile.core.problem import Horizons, Options, PlannedQuery, Problem
from worthwhile.core.stop import Plan

LOOK_AHEAD_TARGETS = 512
DISTANT_COUNTS = np.array([32, 64, 128, 256, 512])
MAX_SHORTLIST = 1500
MAX_SIMULATED_PENDING = 500


class PoolProblem(Problem):
    """The `policy` ranks all the queries, and rollouts choose among a shortlist of the best."""

    def __init__(self, state: PoolState, policy: str, seed: tuple[int, ...]) -> None:
        self.budget, self._policy, self._seed = state.budget, policy, seed
        self.candidates = len(state.queries)
        # Ties, as when every value is zero, fall to the cheaper row and then to chance.
        chance = self._rng(0).random(len(state.queries))
        shuffled = state.among(np.lexsort((chance, state.queries.costs)))
        self._state = replace(shuffled, pending=state.pending[-MAX_SIMULATED_PENDING:])
        self._screening = Screening(self._state, self._rng(1))
        self._effort = self._screening.effort

    @property
    def is_open(self) -> bool:
        return len(self._state.queries) > 0

    @property
    def horizons(self) -> Horizons:
        longest = self._effort.forecast_factor * self._effort.shortlist
        is_whole = longest >= len(self._state.queries)
        return Horizons(self._effort.horizon, forecast=np.inf if is_whole else longest)

    def batch(self, size: int) -> "PoolRollout":
        effort, rng, pending = self._effort, self._rng(3), len(self._state.pending)
        unanswered = size - 1 + pending
        count = max(size, min(effort.shortlist + 4 * unanswered, MAX_SHORTLIST))
        if not unanswered or self._policy != "evsi":
            count = size
        # Long batches trade runs, and then targets, for time.
        pairs = 4 * effort.pairs * min(1, 32 / size) / (count + pending)
        runs = int(np.clip(pairs // 1024, 2, 2 * effort.runs)) if unanswered else 1
        short = self._shortlist(count, max(256, int(pairs // runs)), rng)
        return PoolRollout(short, self._screening.estimator(short, runs, rng), 1, self._policy)

    def rollout(self, horizon: float) -> "PoolRollout":
        """A forecast has more runs than the stop, among more queries."""
        effort, is_forecast = self._effort, horizon > self._effort.horizon
        rng, runs = self._rng(4 if is_forecast else 2), effort.runs * (2 if is_forecast else 1)
        short = self._shortlist(
            effort.shortlist * (effort.forecast_factor if is_forecast else 1),
            LOOK_AHEAD_TARGETS,
            rng,
        )
        return PoolRollout(short, self._screening.estimator(short, runs, rng), runs, self._policy)

    def closed_form_plans(self) -> Iterator[Plan]:
        """With lopsided payoffs it can take dozens of answers before any decision changes."""
        rng, bills = self._rng(2), self._affordable_bills
        short = self._shortlist(self._effort.shortlist, LOOK_AHEAD_TARGETS, rng)
        counts = np.unique(np.minimum(DISTANT_COUNTS, len(bills)))
        counts = counts[counts > self._effort.horizon]
        gains = self._screening.estimator(short, 1, rng).distant_gains(counts * _mean_share(short))
        for count, gain in zip(counts, gains, strict=True):
            yield Plan(int(count), float(gain), float(bills[count - 1]))
        if (unforeseen := self.unforeseen_plan()).steps:
            yield unforeseen

    def unforeseen_plan(self) -> Plan:
        if not (early := min(self._state.early_answers, len(self._affordable_bills))):
            return super().unforeseen_plan()
        short = self._shortlist(self._effort.shortlist, LOOK_AHEAD_TARGETS, self._rng(2))
        gain = early * _mean_share(short) * UNFORESEEN_SHARE * self._screening.total_evpi()
        return Plan(early, gain, float(self._affordable_bills[early - 1]))

    def gain_limits(self) -> tuple[float, float]:
        evpi = self._screening.state.evpi
        return self._screening.total_evpi() if evpi is None else evpi, np.inf

    def valued_alone(self) -> Queries:
        """The queries that would gain anything if each were the only one, best first.

        Each one's value is its bonus, so that no more has to be simulated.
        """
        queries, values = self._state.queries, self._screening.values
        order = np.argsort(-self._scores, kind="stable")
        valued = replace(queries, shares=0 * queries.shares, bonuses=values)
        return valued.take(order[values[order] > 0])

    @cached_property
    def _scores(self) -> Floats:
        return load_policy(self._policy)(self._screening)

    @cached_property
    def _affordable_bills(self) -> Floats:
        """The running total of the best queries' costs, as far as the budget covers it."""
        most = int(min(DISTANT_COUNTS[-1], self.budget.queries))
        bills = self._state.queries.costs[np.argsort(-self._scores, kind="stable")[:most]].cumsum()
        return bills[bills <= self.budget.money]

    def _shortlist(self, size: int, targets: int, rng: np.random.Generator) -> PoolState:
        positions = shortlist(self._scores, size, self._policy, rng)
        return self._screening.thinned(targets, rng).among(positions)

    def _rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([*self._seed, stream])


def _mean_share(state: PoolState) -> float:
    """Return the share of an exact answer's information that a query gives on average."""
    return max(state.queries.shares.mean(), 1e-3)


class PoolRollout:
    """Runs among a shortlist of queries, each asked once. One run averages the estimator's."""

    def __init__(self, state: PoolState, estimator: Estimator, runs: int, policy: str) -> None:
        self.runs, self._state, self._estimator, self._policy = runs, state, estimator, policy
        self._costs = np.tile(state.queries.costs, (runs, 1))

    def options(self, money: Floats) -> Options:
        queries, values = self._state.queries, self._estimator.values()
        self._simulated = len(values)
        self._values = queries.values(values.reshape(self.runs, -1, len(queries)).mean(axis=1))
        if self._policy == "evsi":
            scores = limited_returns(self._values, queries.costs, self._state.budget.queries)
        else:  # a baseline's shortlist is in the order of its ranking
            scores = -np.arange(len(queries), dtype=float)
        return Options(self._values, self._costs, scores)

    def answer(self, picks: Ints) -> None:
        self._costs[np.arange(self.runs), picks] = np.inf
        self._estimator.answer(np.broadcast_to(picks, self._simulated))

    def query(self, position: int) -> PlannedQuery:
        return self._state.queries.planned(position, self._values[0, position])


def shortlist(scores: Floats, size: int, policy: str, rng: np.random.Generator) -> Ints:
    """The positions of the queries that a policy with these `scores` would choose among."""
    if policy == "evsi":
        return best_and_varied(scores, size, rng)
    return np.argsort(-scores, kind="stable")[:size]
