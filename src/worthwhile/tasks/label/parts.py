"""The choice among rows in Parquet parts. The pool then only stands for the end use."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.pool.policies import load_policy
from worthwhile.acquisition.pool.problem import shortlist
from worthwhile.acquisition.pool.screening import Screening
from worthwhile.acquisition.pool.state import PoolState
from worthwhile.arrays import Floats, threads_for
from worthwhile.core.belief import forecasts
from worthwhile.core.problem import PlannedQuery, Problem
from worthwhile.errors import InputError
from worthwhile.io.tables import Table, as_table
from worthwhile.tasks.asking import Request
from worthwhile.tasks.label.outside import identify, outside_state, target_sample
from worthwhile.tasks.label.state import LabelState
from worthwhile.tasks.pool import item_ids

SHORTLIST = 200


class PartSelection:
    """A `Selection` in two stages: find the `best_of` each part anywhere, and `keep` those."""

    size = 0

    def __init__(self, state: LabelState, request: Request) -> None:
        task = state.task
        if task.end_use.answers_settle or not task.pool.id:
            raise InputError("`among` needs `id` under [data], and `uses` under [decision].")
        self._state, self._source, self._id = state, request.source, task.pool.id
        self._count = SHORTLIST + 2 * request.allowed(state.budget.queries)
        sample, uses = target_sample(state), task.settings.decision.uses
        self._targets, self._weights = (
            sample.rows,
            sample.weights * (uses or len(task.end_use.weights)),
        )
        live = state.history.having("pending", "answered", "failed")
        self._taken = {*map(task.reader.locator.id_of, live)}
        self._taken |= {task.pool.items[row] for row in state.labels.of_row}

    def best_of(self, table: Table) -> tuple[pd.DataFrame, Floats]:
        """The rows of one part that the policy favours, and their scores."""
        ids, policy = (
            item_ids(table, table.column(self._id, "the rows' ids")),
            self._state.task.policy,
        )
        state = self._pool_state(table)[0]
        is_open = ~pd.Index(ids).isin(self._taken) & (state.queries.costs <= state.budget.money)
        if not is_open.any():
            return table.cells[:0], np.empty(0)
        rng = np.random.default_rng([*self._state.seed, zlib.crc32(ids[0].encode())])
        with threads_for(0):
            screening = Screening(state.among(np.flatnonzero(is_open)), rng)
            scores = np.nan_to_num(load_policy(policy)(screening))
        best = shortlist(scores, self._count, policy, rng)
        return table.cells[is_open].iloc[best], scores[best]

    def keep(self, found: list[tuple[pd.DataFrame, Floats]]) -> bool:
        """Keep the best of all the parts' best, and say whether there are any."""
        cells, scores = pd.concat([own for own, _ in found]), np.concatenate([s for _, s in found])
        if len(cells):
            rng = np.random.default_rng(self._state.seed)
            cells = cells.iloc[shortlist(scores, self._count, self._state.task.policy, rng)]
            table = as_table(cells, "the parts")
            self._table = as_table(
                table.cells.drop_duplicates(table.column(self._id, "ids")), "the parts"
            )
        return len(cells) > 0

    def problem(self, source: str | None) -> Problem:
        (state, prices), items = self._pool_state(self._table), self._state.labels.items
        self._forecasts = forecasts(state.belief, state.x.take(state.queries.rows))
        if items is None:
            return self._state.pool_problem(state)
        prices[prices > state.budget.money] = np.inf
        none = items.alone(self._forecasts[:0])
        fallible = self._state.fallible(none, state.queries.rows, self._forecasts, prices)
        return self._state.pool_problem(state, fallible)

    def describe(self, queries: Sequence[PlannedQuery]) -> list[dict[str, Any]]:
        task, found = self._state.task, []
        for row in (query.x - len(self._targets) for query in queries):
            table = as_table(self._table.cells.iloc[[row]], "the parts")
            fields = identify(task, table, task.pool.inputs_of(table))[1]
            found.append({"forecast": task.answers.note(self._forecasts[row]), **fields})
        return found

    def _pool_state(self, table: Table) -> tuple[PoolState, Floats]:
        task = self._state.task
        inputs, prices = (
            task.pool.inputs_of(table),
            task.sources.quotes(task.pool.by_name(table), self._source),
        )
        cells = None if task.policy == "evsi" else task.decision_on(table).cells
        x = task.fitter.encode(inputs)
        return outside_state(
            self._state, self._targets, self._weights, inputs, x, prices, cells
        ), prices
