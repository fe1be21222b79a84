"""Choosing among rows that are not in the pool, which then only stands for the end use."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd

from worthwhile.acquisition.pool.problem import Planner
from worthwhile.acquisition.pool.screening import Survey, best_and_varied, returns
from worthwhile.acquisition.pool.state import Situation
from worthwhile.arrays import Floats, threads_for
from worthwhile.core.belief import forecasts
from worthwhile.errors import InputError
from worthwhile.io.tables import Table, as_table
from worthwhile.storage.history import Event, History
from worthwhile.tasks.base import Request
from worthwhile.tasks.label.outside import beside, later_rows
from worthwhile.tasks.label.stream import Arrival
from worthwhile.tasks.label.task import MAX_BATCH, LabelTask
from worthwhile.tasks.pool import item_ids

SHORTLIST = 200


class Scout:
    """`best_of` each table can be worked out anywhere, and gives the same."""

    def __init__(self, task: LabelTask, history: History, request: Request) -> None:
        is_exact = all(source.accuracy == 1 for source in task.settings.sources.values())
        if task.end_use.settles or not (task.pool.id and is_exact) or request.audit:
            raise InputError(
                "`among` needs `id` under [data], `uses` under [decision], sources that are always "
                "right, and no audit."
            )
        request.check_size(np.inf, MAX_BATCH, task.noun)
        self._task, self._history, self._request = task, history, request
        labels = task.book.read(history, request.now)
        self._belief, self._size = task.learner.belief(labels), SHORTLIST + 2 * request.count
        self._rows, weights, *_ = later_rows(task, self._belief)
        self._weights = weights * (task.settings.decision.uses or len(task.end_use.weights))
        live = history.having("pending", "answered", "failed")
        self._taken = {*map(task.book.locator.id_of, live)}
        self._taken |= {task.pool.items[row] for row in labels.of_row}

    def best_of(self, table: Table) -> tuple[pd.DataFrame, Floats]:
        """Some rows, and their returns."""
        ids = item_ids(table, table.column(self._task.pool.id or "", "the rows' ids"))
        situation = self._situation(table)
        is_open = ~pd.Index(ids).isin(self._taken) & (situation.costs <= self._request.room)
        if not is_open.any():
            return table.cells[:0], np.empty(0)
        rng = np.random.default_rng(
            [self._task.settings.seed, self._history.length, zlib.crc32(ids[0].encode())]
        )
        with threads_for(0):
            values = Survey(situation.among(np.flatnonzero(is_open)), rng).values
        scores = returns(np.nan_to_num(values), situation.costs[is_open])
        best = best_and_varied(scores, self._size, rng)
        return table.cells[is_open].iloc[best], scores[best]

    def choose(self, found: list[tuple[pd.DataFrame, Floats]]) -> list[Event]:
        task, request, seed = (
            self._task,
            self._request,
            (self._task.settings.seed, self._history.length),
        )
        cells, scores = (
            pd.concat([own for own, _ in found]),
            np.concatenate([own for _, own in found]),
        )
        if not (len(cells) and request.count):
            return []
        cells = cells.iloc[best_and_varied(scores, self._size, np.random.default_rng(seed))]
        table = as_table(cells, "the parts")
        table = as_table(
            table.cells.drop_duplicates(table.column(task.pool.id or "", "ids")), "the parts"
        )
        situation = self._situation(table)
        with threads_for(0):
            picks = Planner(situation, "evsi", seed).batch(request.count, request.force)
        events, prices = [], self._prices(table)
        for n, pick in enumerate(picks):
            row = pick.row - len(self._rows)
            note = task.answers.note(
                forecasts(self._belief, situation.x.take(np.array([pick.row])))[0]
            )
            source = task.sources[prices[:, row].argmin()]
            about = {"forecast": note, **Arrival(task, table.cells.iloc[[row]], 0).fields}
            events.append(request.query(self._history, n, source, pick.cost, pick.value, **about))
        return events

    def _situation(self, table: Table) -> Situation:
        task, inputs = self._task, self._task.pool.inputs_of(table)
        x = task.learner.encode(inputs)
        found = beside(task, self._belief, self._rows, self._weights, inputs, x, self._history)
        return replace(found, costs=self._prices(table).min(axis=0), room=self._request.room)

    def _prices(self, table: Table) -> Floats:
        prices = self._task.prices_of(table)
        prices[[self._request.source not in (None, name) for name in self._task.sources]] = np.inf
        return prices
