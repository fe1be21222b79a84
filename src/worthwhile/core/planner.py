"""The one planner: which queries to ask next, whether to stop, and what the rest will take.

All three come from `simulate`, a greedy rollout. The values met along a simulated run add up, on
average, to the gain of its plan.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from worthwhile.arrays import Floats, Ints
from worthwhile.core.forecast import Futures, are_over
from worthwhile.core.problem import Budget, Override, PlannedQuery, Problem, Rollout
from worthwhile.core.stop import Plan, StopCheck, best_near_plan

CHECKED_STEPS = 100  # of a forecast, after which its end is looked for less and less often


class Step(NamedTuple):
    """Each run's pick, with its value and its cost, which are 0 once the run has ended."""

    picks: Ints
    values: Floats
    costs: Floats


def simulate(rollout: Rollout, budget: Budget, start: int | None = None) -> Iterator[Step]:
    """Let each run take its best affordable query, and then the next, until none has one.

    The first query is the one at the position `start`, if that is given.
    """
    runs, money = np.arange(rollout.runs), np.full(rollout.runs, budget.money)
    is_going, taken = np.ones(rollout.runs, bool), 0
    while taken < budget.queries:
        options = rollout.options(money)
        is_open = np.isfinite(options.costs) & (options.costs <= money[:, None])
        is_going &= is_open.any(axis=1)
        if not is_going.any():
            return
        picks = np.where(is_open, options.scores, -np.inf).argmax(axis=1)
        if start is not None and not taken:
            picks[:] = start
        costs = np.where(is_going, options.costs[runs, picks], 0)
        yield Step(picks, options.values[runs, picks] * is_going, costs)
        money, taken = money - costs, taken + 1
        if taken < budget.queries:
            rollout.answer(picks)


class Planner:
    """Serves `ask` with `batch`, `status` with `check`, and `forecast` with `futures`."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._seen: list[Step] = []

    def batch(self, count: int, force: bool = False) -> list[PlannedQuery]:
        """Up to `count` queries, which share any batch cost evenly.

        Without `force` it ends where more would lower its net value.
        """
        queries = self._chosen(count, force)
        if not (queries and (share := self._problem.batch_cost / len(queries))):
            return queries
        return [replace(query, cost=query.cost + share, share=share) for query in queries]

    def rate(self, least_cost: float) -> float:
        """What `batch` would ask next returns this much for its cost, or 0 if it does not pay.

        Nothing counts as costing less than `least_cost`.
        """
        problem = self._problem
        if not self._can_ask:
            return 0.0
        if problem.override:
            return np.inf if problem.override.queries > 0 else 0.0
        if self._pays_alone:
            return self._first.value / max(self._first.cost, least_cost)
        return self._plan.pays * self._plan.gain / max(self._plan.cost, least_cost)

    @property
    def is_settled_at_once(self) -> bool:
        """Whether the `rate` is known without a look-ahead."""
        problem = self._problem
        is_decided = not self._can_ask or bool(problem.override)
        return is_decided or not problem.horizons.stop or self._pays_alone

    def _chosen(self, count: int, force: bool) -> list[PlannedQuery]:
        problem = self._problem
        if problem.override and not force:
            count, force = int(min(count, problem.override.queries)), True
        if not (count and self._can_ask):
            return []
        if force:
            return [*self._queries(count)]
        pays_alone = self._pays_alone
        if count == 1 and (pays_alone or self._pays_soon()):
            return [self._first]
        if not (pays_alone or self._plan.pays):
            return []
        queries: list[PlannedQuery] = []
        paying, net, best = 0, -problem.batch_cost, 0.0
        for query in self._queries(count, None if pays_alone else self._plan.start):
            queries.append(query)
            net += query.value - query.cost
            if net >= best and net > 0:
                paying, best = len(queries), net
            patience = problem.horizons.patience
            if patience < np.inf and len(queries) >= (
                paying + patience if paying else self._plan.steps
            ):
                break
        # The start of a plan that pays is no use if its batch cost would be charged again.
        return queries[: paying if paying or problem.batch_cost else self._plan.steps]

    def check(self) -> StopCheck:
        """Whether to go on. That is so while some plan of queries gains more than it costs."""
        problem = self._problem
        if problem.budget.queries < 1:
            return StopCheck(False, reason=problem.budget.limit)
        if not problem.is_open:
            return StopCheck(False, is_exhausted=problem.is_exhausted)
        if problem.override:
            return StopCheck(problem.override.queries > 0, reason=problem.override.reason)
        return StopCheck(self._plan.pays, self._plan)

    def futures(self, gain: float = 0.0) -> Futures:
        """Simulated runs, which go on until they no longer pay and have made this `gain`.

        As in the stop, the steps of the problem's unforeseen plan gain at least that plan's mean.
        """
        if not self._can_ask:
            return Futures.none()
        horizon, steps, check_at = self._problem.horizons.forecast, list[Step](), 1
        order = self._problem.override or Override(0, "")
        if order.spread:
            check_at += int(order.queries * np.exp(2 * order.spread))
        unforeseen = self._problem.unforeseen_plan()
        for step in self._look_ahead(horizon):
            if len(steps) < unforeseen.steps:
                least = unforeseen.gain / unforeseen.steps * (step.costs > 0)
                step = step._replace(values=np.maximum(step.values, least))
            steps.append(step)
            if len(steps) == check_at:
                if are_over(*_values_and_costs(steps), gain):
                    break
                check_at += 1 + max(0, check_at - CHECKED_STEPS) // 10
        is_cut = len(steps) == horizon
        ordered = order.queries, order.spread
        return Futures(*_values_and_costs(steps), self._plan, is_cut, *self._limits, *ordered)

    @property
    def _can_ask(self) -> bool:
        return self._problem.budget.queries >= 1 and self._problem.is_open

    @property
    def _pays_alone(self) -> bool:
        return self._problem.horizons.stop > 0 and self._first.value > self._first.cost

    @property
    def _batch_budget(self) -> Budget:
        """What is left for a batch's queries once its own cost is paid."""
        budget = self._problem.budget
        return replace(budget, money=budget.money - self._problem.batch_cost)

    @cached_property
    def _limits(self) -> tuple[float, float]:
        return self._problem.gain_limits()

    @property
    def _most_value(self) -> float:
        """No approximation may promise more than perfect information is worth, if that is known."""
        return self._limits[0] or np.inf

    @cached_property
    def _plan(self) -> Plan:
        plan = self._best_plan()
        return replace(plan, gain=min(plan.gain, self._most_value / plan.stretch))

    def _best_plan(self) -> Plan:
        """The plan that pays most or, if none pays, what the next few queries would do."""
        problem, horizons = self._problem, self._problem.horizons
        if not horizons.stop:
            return max(problem.closed_form_plans(), key=lambda plan: plan.net)
        values, costs = _values_and_costs([*self._near_steps()])
        if (near := best_near_plan(values, costs)).pays:
            return near
        steps = min(horizons.quoted, values.shape[1])
        gain, cost = (float(own[:, :steps].sum(axis=1).mean()) for own in (values, costs))
        paying = (plan for plan in problem.closed_form_plans() if plan.pays)
        return max(paying, key=lambda plan: plan.net, default=Plan(steps, gain, cost))

    def _pays_soon(self) -> bool:
        """Whether some plan within the stop's horizon pays. The look-ahead ends at the first."""
        steps: list[Step] = []
        for step in self._near_steps() if self._problem.horizons.stop else ():
            steps.append(step)
            plan = best_near_plan(*_values_and_costs(steps))
            if plan.pays and plan.cost * plan.stretch < self._most_value:
                return True
        return False

    def _near_steps(self) -> Iterator[Step]:
        """The stop's look-ahead, of which each step is simulated only once."""
        yield from self._seen
        for step in self._unseen:
            self._seen.append(step)
            yield step

    @cached_property
    def _unseen(self) -> Iterator[Step]:
        return self._look_ahead(self._problem.horizons.stop)

    def _look_ahead(self, horizon: float) -> Iterator[Step]:
        """The first step is the query that `ask` would give, which is valued more exactly."""
        steps = simulate(self._problem.rollout(horizon), self._problem.budget)
        first, cost = self._first, self._first.cost + self._problem.batch_cost
        for n, step in enumerate(islice(steps, None if horizon == np.inf else int(horizon))):
            ones = np.ones(len(step.picks))
            yield step if n else Step(step.picks, first.value * ones, cost * ones)

    @cached_property
    def _first(self) -> PlannedQuery:
        batch = self._problem.batch(1)
        query = batch.query(int(next(simulate(batch, self._batch_budget)).picks[0]))
        return replace(query, value=min(query.value, self._most_value))

    def _queries(self, count: int, start: int | None = None) -> Iterator[PlannedQuery]:
        count = int(min(count, self._problem.budget.queries))
        if count == 1 and start is None:
            yield self._first
            return
        batch, left = self._problem.batch(count), self._most_value
        for step in islice(simulate(batch, self._batch_budget, start), count):
            query = batch.query(int(step.picks[0]))
            yield replace(query, value=min(query.value, left))
            left = max(0.0, left - max(0.0, query.value - query.deferred))


def best_problem(makers: Sequence[Callable[[], Problem]], least_cost: float) -> Problem:
    """Of alternative ways to go on, the one that returns most for its cost. See `Planner.rate`.

    If none pays, it is the first that is open. A look-ahead uses up a problem's random numbers, so
    one that needed it is made afresh, and gives the same verdict again.
    """
    problems = [make() for make in makers]
    if len(problems) == 1:
        return problems[0]
    planners = [*map(Planner, problems)]
    at_once = [own for own in planners if own.is_settled_at_once]
    for group in (at_once, planners):
        rates = [own.rate(least_cost) if own in group else 0.0 for own in planners]
        if max(rates) > 0:
            best = int(np.argmax(rates))
            return problems[best] if group is at_once else makers[best]()
    return makers[next((n for n, own in enumerate(problems) if own.is_open), 0)]()


def _values_and_costs(steps: list[Step]) -> tuple[Floats, Floats]:
    """Each is (runs, steps)."""
    return np.transpose([s.values for s in steps]), np.transpose([s.costs for s in steps])
