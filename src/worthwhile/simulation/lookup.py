"""An optimize study's table of candidates, taken as a look-up table of true results."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.experiments.estimator import paid
from worthwhile.core.source import Query
from worthwhile.errors import InputError, listed
from worthwhile.io.spaces import keys
from worthwhile.io.tables import Table
from worthwhile.study.study import Study
from worthwhile.tasks.optimize.settings import OptimizeSettings
from worthwhile.tasks.optimize.table import CandidateTable
from worthwhile.tasks.optimize.task import OptimizeTask
from worthwhile.tasks.settings import checked


@dataclass(frozen=True, eq=False)
class Payoffs:
    """What adopting each item truly pays, and what the `fallback` does."""

    items: pd.Series
    fallback: float

    @property
    def best(self) -> float:
        return max(self.fallback, float(self.items.max()))

    def loss(self, study: Study) -> float:
        """What the study's choice pays less than the best row."""
        choice = study.decide().iloc[0]
        return self.best - float(self.items[choice["item"]] if choice["adopt"] else self.fallback)


class LookUp:
    """Rows with no result are left out. Rows with the same inputs are repeats of one experiment:
    each answers for itself, and the truth is their mean. A source that is not right answers from
    the column of its own name.
    """

    def __init__(self, declared: Mapping[str, Any], origin: str, truth: str | None) -> None:
        self.settings = settings = checked(OptimizeSettings, declared, origin)
        if settings.decision.horizon:
            raise InputError(f"{origin}: an on-line study cannot be replayed. Use `run`.")
        if settings.data.pool is None:
            raise InputError(
                f"{origin}: a replay looks results up in a table. Put [data] with a pool in place "
                "of [space], or use `run` with a program that simulates the experiment."
            )
        table = settings.data.read_pool()
        columns = _truth_columns(table, truth, settings)
        related = _related_columns(table, settings)
        ignore = [*settings.data.ignore, *settings.data.known, *columns, *related.values()]
        hidden = {"known": [], "ignore": ignore}

        def with_pool(pool: Table) -> dict[str, Any]:
            return {**declared, "data": {**declared["data"], **hidden, "pool": pool}}

        whole = CandidateTable(checked(OptimizeSettings, with_pool(table), origin), origin)
        y = whole.results(columns)
        said = np.vstack([y[:1], *(whole.results([own]) for own in related.values())])
        rows = np.flatnonzero(~np.isnan(said).any(axis=0)).tolist()
        if len(rows) < 2:
            raise InputError(f"{table.name}: a replay needs results in {listed(columns)}.")
        cells = table.cells.iloc[rows].reset_index(drop=True)
        self._keys = with_pool(replace(table, cells=cells, lines=[table.lines[n] for n in rows]))
        cold = self._keys | {"belief": settings.belief.model_copy(update={"start_from": None})}
        task = OptimizeTask(checked(OptimizeSettings, cold, origin), origin)
        assert task.table is not None
        self._said = pd.DataFrame(said[1:, rows].T, task.table.pool.items, [*related])
        results = pd.DataFrame(y[:, rows].T, task.table.pool.items, task.outcomes)
        self._answers, space = results.to_dict("index"), task.table.space
        twins = np.unique(keys(space.rows[:, :-1]), return_inverse=True)[1]
        means = results.groupby(twins).transform("mean").iloc[space.open_rows[:, -1].astype(int)]
        true = means.to_numpy().T
        adoption, _ = task.adoption.grounded(
            space.columns(space.open_rows, task.adoption.payoff.names), true
        )
        payoffs = pd.Series(paid(space, adoption, space.open_rows, true), means.index)
        self.payoffs = Payoffs(payoffs, adoption.floor)

    def split(self, seed: int) -> tuple[dict[str, Any], dict[str, Any], Payoffs]:
        """The keys of a fresh study, the answer for each of its items, and its evaluator."""
        return {**self._keys, "seed": seed, "ledger": None}, self._answers, self.payoffs

    def answer(self, query: Query) -> Any:
        """What the query's source would say."""
        if query.source in self._said:
            return self._said.at[query.item, query.source]
        return self._answers[query.item]


def _related_columns(table: Table, settings: OptimizeSettings) -> dict[str, str]:
    names = [name for name, own in settings.sources.items() if own.accuracy != 1]
    if names and len(settings.belief.outcomes) > 1:
        raise InputError(f"A replay with {listed(names)} takes one outcome only.")
    return {name: table.column(name, "what that source would say") for name in names}


def _truth_columns(table: Table, truth: str | None, settings: OptimizeSettings) -> list[str]:
    outcomes = settings.belief.outcomes
    names = settings.data.known or outcomes
    if truth:
        names = [truth] if table.find(truth) else [name.strip() for name in truth.split(",")]
    if len(names) != max(1, len(outcomes)):
        raise InputError("Name the column of true results with --truth: one for each outcome.")
    return [table.column(name, "the true results") for name in names]
