"""Where a label study stands: its open queries, its forecasts and its decisions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.pool.fallible import FallibleQueries
from worthwhile.acquisition.pool.problem import PoolProblem
from worthwhile.acquisition.pool.state import PoolState, Queries
from worthwhile.acquisition.ranked import RankedProblem
from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.annotators.items import Items
from worthwhile.core.belief import Belief, Diagnostics, diagnostics_of
from worthwhile.core.problem import Override, PlannedQuery, Problem
from worthwhile.decisions.numeric import Estimate
from worthwhile.storage.history import History, QueryState, Record
from worthwhile.tasks.base import NO_SCALE, Summary
from worthwhile.tasks.label import warnings
from worthwhile.tasks.label.deciding import decision_table, row_draws, row_index
from worthwhile.tasks.label.posterior import forecasts_at
from worthwhile.tasks.label.summary import summarise

if TYPE_CHECKING:
    from worthwhile.tasks.label.task import LabelTask

WARM_UP_LABELS = 10
DOUBTED_ROWS, DENSE_CELLS = 1000, 2**18  # a whole batch; and further rows × classes that are valued
SCALING = "The first few labels show how far the outcome varies. Until then none can be valued."
CHECKING = "The first few labels check that the classes follow the clusters of rows."


class LabelState:
    """See `TaskState` in tasks/base.py. Rows are positions in the task's `fitter.x`."""

    def __init__(self, task: "LabelTask", history: History, now: float, money: float) -> None:
        self.task, self.history, self.now = task, history, now
        self.labels, self.budget = task.labels(history, now), task.budget(history, money)
        self.size, self.seed = len(self.labels.inside), (task.settings.seed, history.length)
        self.first_target = task.fitter.rows - len(task.end_use.weights)

    @cached_property
    def belief(self) -> Belief:
        return self.task.fitter.belief(self.labels)

    @cached_property
    def x(self) -> Any:
        """The encoded rows, as the end use sees them."""
        fitter = self.task.fitter
        return fitter.x if self.task.end_use.answers_settle else fitter.as_future_rows(self.labels)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return diagnostics_of(self.belief) if self.task.has_belief else Diagnostics()

    @property
    def warm_up(self) -> Override | None:
        """The labels to buy before the belief's values are trusted. None once they are."""
        left = WARM_UP_LABELS - self.labels.count
        if left <= 0 or (self.diagnostics.has_scale and self.diagnostics.is_checked):
            return None
        reason = CHECKING if self.task.answers.outcomes else SCALING
        return Override(max(0, left - len(self.history.having("pending"))), reason)

    @property
    def no_forecast(self) -> str | None:
        """Why the rest of the study cannot be forecast, if it cannot."""
        return None if self.task.answers.outcomes or self.diagnostics.has_scale else NO_SCALE

    def problem(self, source: str | None) -> Problem:
        items = self.labels.items
        prices = self.open_prices(source, [row for row, _ in self.located("pending")])
        is_exhausted = not np.isfinite(prices).any()
        prices[prices > self.budget.money] = np.inf
        is_open = np.isfinite(prices.min(axis=0))
        is_unlabelled = is_open.copy()
        is_unlabelled[[*self.labels.of_row]] = False
        rows = self._candidates(is_unlabelled, prices.min(axis=0))
        queries = Queries.cheapest(rows, prices[:, rows])
        problem: Problem
        if items is not None and is_open.any():
            # Rows with votes may need a second opinion, and known ones can check a source.
            offered = np.union1d(rows, self.answered[is_open[self.answered]])
            problem = self._fallible_problem(items, queries, offered, prices[:, offered])
        elif len(queries):
            problem = self.pool_problem(self.pool_state(queries))
        else:
            problem = RankedProblem(queries, self.budget)
        problem.is_exhausted, problem.candidates = is_exhausted, int(is_open.sum())
        return problem

    def open_prices(self, source: str | None, pending: list[int]) -> Floats:
        """Each source's price for each row, (sources, rows), or infinity where it is closed."""
        sources, prices, items = self.task.sources, self.task.prices.copy(), self.labels.items
        prices[:, pending] = np.inf
        prices[np.ix_(sources.are_right, np.array([*self.labels.of_row], int))] = np.inf
        prices[[source not in (None, name) for name in sources]] = np.inf
        for row, record in self.located("failed"):
            if record.opening.source in sources:
                prices[sources.names.index(record.opening.source), row] = np.inf
        if items is not None:
            voters, rows = items.model.votes.source, items.rows[items.model.votes.item]
            is_closed = np.isin(voters, np.flatnonzero(~sources.repeats)) & (rows >= 0)
            prices[voters[is_closed], rows[is_closed]] = np.inf
        return prices

    def pool_state(self, queries: Queries) -> PoolState:
        """These queries, on the end use's rows or on a subsample that stands for them."""
        task, labels, subsample = self.task, self.labels, self.task.subsample
        weights = task.end_use.weights.copy()
        settles: Floats = np.zeros(task.fitter.rows)
        if task.end_use.answers_settle:
            weights[[*labels.of_row]] = 0
            settles = weights
        weights = weights[subsample.targets] * subsample.factors
        pending = dict.fromkeys(row for row, _ in self.located("pending"))
        seen, early = labels.count + len(pending), self.diagnostics.early_answers
        state = PoolState(
            belief=self.belief,
            decision=task.decision,
            x=self.x,
            queries=queries,
            targets=self.first_target + subsample.targets[weights > 0],
            weights=weights[weights > 0],
            pending=np.array([row for row in pending if row not in labels.of_row], dtype=int),
            settles=settles,
            budget=self.budget,
            focus=subsample.focus(labels.count),
            early_answers=early.stop - seen if seen in early else 0,
            asking=task.asking,
        )
        if self._doubts is None:
            return state
        rng, most = np.random.default_rng([*self.seed, 9]), self._dense_rows
        return state.thinned(self._doubts[state.targets], most, rng)

    def pool_problem(self, state: PoolState, fallible: FallibleQueries | None = None) -> Problem:
        """The choice among the state's right answers, or among `fallible` ones about its rows."""
        policy, warm_up, outcomes = self.task.policy, self.warm_up, self.task.answers.outcomes
        is_unscaled = warm_up is not None and not outcomes
        if is_unscaled:  # choose the rows that teach most for their cost, and promise no value
            weights, settles = np.ones(len(state.targets)), 0 * state.settles
            state = replace(state, decision=Estimate(squared=1), weights=weights, settles=settles)
        elif warm_up and self.labels.count >= len(outcomes):
            policy = "random"  # the first labels have named the clusters, and these check them
        if fallible:
            state = fallible.with_belief(state)
        if is_unscaled:  # all of the value is deferred, so that the queries report none
            deferred = np.full(len(state.queries), np.inf)
            state = replace(state, queries=replace(state.queries, deferred=deferred))
        problem = PoolProblem(state, policy, self.seed)
        problem.override = warm_up
        return problem

    def fallible(self, items: Items, rows: Ints, priors: Floats, prices: Floats) -> FallibleQueries:
        task, rng = self.task, np.random.default_rng([*self.seed, 7])
        return FallibleQueries(items, rows, priors, prices, task.sources.repeats, task.policy, rng)

    def describe(self, queries: Sequence[PlannedQuery]) -> list[dict[str, Any]]:
        rows, task = [query.x for query in queries], self.task
        return [
            {"forecast": task.answers.note(forecast), **task.reader.locator.describe(row)}
            for row, forecast in zip(rows, self.forecasts(np.array(rows), True), strict=True)
        ]

    def forecasts(self, rows: Ints, settled: bool) -> Floats:
        """The forecasts of these rows. If `settled`, they rest on the rows' own answers too."""
        if not settled:
            return self.of_new_rows(self.task.fitter.forecasts(self.labels, rows))
        priors, items = self._priors(rows), self.labels.items
        if items is None:
            return priors
        items, found = items.including(rows, priors)
        return items.posteriors[found]

    def end_use_forecasts(self, rows: Ints) -> Floats:
        """The forecasts by which the end use is judged, for these of its rows."""
        if self.task.end_use.answers_settle:
            return self.forecasts(rows, settled=True)
        return self.of_new_rows(forecasts_at(self.belief, self.x, rows))

    def of_new_rows(self, forecasts: Floats) -> Floats:
        """The belief's forecasts, widened by the errors or biases that the sources may share."""
        items = self.labels.items
        return forecasts if items is None else items.alone(forecasts).posteriors

    def summary(self) -> Summary:
        return summarise(self)

    def warnings(self) -> list[str]:
        task, found = self.task, [*self.diagnostics.warnings]
        if not (found or task.answers.outcomes):
            found = warnings.about_the_numbers(self.labels, self.history, task.reader)
        return task.reader.locator.warnings(self.history) + found

    def decide(self, frame: Any) -> pd.DataFrame:
        task, pool = self.task, self.task.pool
        if frame is None:
            table, settled = task.targets, task.end_use.inputs is None
            forecasts = self.forecasts(self.first_target + np.arange(len(table)), settled)
        else:
            table, settled = pool.conventions.read(frame, "the rows to decide"), False
            forecasts = self.of_new_rows(
                task.fitter.forecasts_of(self.labels, pool.inputs_of(table))
            )
        labelled = np.zeros(len(table), bool)
        if settled:
            labelled[self.answered] = True
        index = row_index(frame, table, pool.id, is_pool=table is pool.table)
        return decision_table(
            task.decision_on(table),
            forecasts,
            tuple(task.answers.columns(forecasts)),
            task.importance(table),
            row_draws(self.seed, index, table),
            labelled,
            index,
        )

    def located(self, state: QueryState) -> list[tuple[int, Record]]:
        """The pool's rows that have a query in this state. A stream's rows are not among them."""
        return self.task.reader.locator.split(self.history, self.history.having(state))[0]

    def _candidates(self, is_open: Flags, prices: Floats) -> Ints:
        """The subsample's rows and, where the belief can name them, the most doubtful of all."""
        task = self.task
        rows = task.subsample.candidates(is_open, self.labels.count)
        if (
            is_open.sum() <= max(DOUBTED_ROWS, min(len(rows), self._dense_rows))
            or self._doubts is None
        ):
            return rows
        open_ = np.flatnonzero(is_open)
        stakes = self._doubts[open_] / (prices[open_] + 1e-300)
        if task.end_use.answers_settle:
            stakes *= task.end_use.weights[open_]
        doubted = open_[np.argpartition(-stakes, DOUBTED_ROWS)[:DOUBTED_ROWS]]
        others = np.random.default_rng([*self.seed, 10]).permutation(rows)[: self._dense_rows]
        return np.union1d(doubted, others)

    @cached_property
    def _doubts(self) -> Floats | None:
        sketch = self.task.fitter.sketch(self.labels) if self.task.has_belief else None
        return None if sketch is None else sketch.doubts()

    @property
    def _dense_rows(self) -> int:
        return DENSE_CELLS // max(1, len(self.task.answers.outcomes))

    def _fallible_problem(
        self, items: Items, queries: Queries, rows: Ints, prices: Floats
    ) -> Problem:
        task, fallible = self.task, self.fallible(items, rows, self._priors(rows), prices)
        if task.has_belief:
            return self.pool_problem(self.pool_state(queries), fallible)
        weights = task.end_use.weights
        evpi = weights @ task.decision.evpi(self.forecasts(np.arange(len(weights)), True))
        ranked = fallible.without_belief(task.decision, weights, self.budget)
        return RankedProblem(ranked, self.budget, float(evpi))

    @cached_property
    def answered(self) -> Ints:
        """The pool's rows that have a label that stands, or fresh votes."""
        voted = self.labels.items.rows if self.labels.items else np.empty(0, int)
        return np.union1d(np.array([*self.labels.of_row], int), voted[voted >= 0])

    def _priors(self, rows: Ints) -> Floats:
        """The belief's forecasts, or NaN with no belief. A standing label makes one certain."""
        task, labels = self.task, self.labels
        if task.has_belief:
            priors = task.fitter.forecasts(labels, rows)
        else:
            priors = np.full((len(rows), len(task.answers.outcomes)), np.nan)
        known = np.flatnonzero(np.isin(rows, [*labels.of_row]))
        priors[known] = task.answers.certain([labels.of_row[row] for row in rows[known].tolist()])
        return priors
