"""A label study's known answers, split into those to be bought and those that mark it."""

import glob
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.core.decision import Decision
from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import key
from worthwhile.io.tables import Table, as_table
from worthwhile.storage.cache import Cache
from worthwhile.study.study import Study
from worthwhile.tasks.label.task import LabelTask
from worthwhile.tasks.settings import LabelSettings, checked

MOST_HELD_OUT = 2000


@dataclass(frozen=True, eq=False)
class Evaluator:
    """Rows whose answers are known, each standing for `weights` decisions.

    With no `rows` they are the study's own pool. `truths` are forecasts sure of those answers.
    """

    decision: Decision
    rows: pd.DataFrame | None
    truths: Floats
    weights: Floats

    def loss(self, study: Study) -> float:
        """What the study's decisions earn less than decisions made knowing every answer."""
        actions = study.decide(self.rows)["action"]
        best = self.decision.payoff_of(self.decision.decide(self.truths), self.truths)
        return float(self.weights @ (best - self.decision.payoff_of(actions, self.truths)))


class HoldOut:
    """Splits a study's rows into a pool whose answers are hidden, and an evaluator."""

    def __init__(self, declared: Mapping[str, Any], origin: str, truth: str | None) -> None:
        self._declared = declared
        self.settings = settings = checked(LabelSettings, declared, origin)
        truth = truth or settings.data.known
        if truth is None:
            raise InputError("Name the column of true answers with --truth.")
        table = settings.data.read_pool()
        self._truth = table.column(truth, "named by --truth")
        hidden = {"pool": table, "ignore": [*settings.data.ignore, self._truth]}
        data = settings.data.model_copy(update=hidden)
        blind = settings.model_copy(update={"data": data, "belief": None})
        file = Path(origin)  # a study file's runs share the vectors in its cache
        cache = Cache(file.with_suffix(".cache") if os.path.isfile(file) else None)
        self._task = LabelTask(blind, origin, cache)
        self._task.require_rows("replay")
        self._answers = self._true_answers(table)

    def split(self, seed: int) -> tuple[dict[str, Any], dict[str, Any], Evaluator]:
        """The keys of a fresh study, the answer for each of its items, and its evaluator."""
        task, pool, use = self._task, self._task.pool, self._task.end_use
        cells = pool.table.cells.assign(**pool.inputs).drop(columns=self._truth)
        if pool.known == self._truth:  # formulas may call the outcome by that name
            cells[self._truth] = None
        rows = examined = self._answers.index.to_numpy()
        answers, evaluator_rows, targets = self._answers, None, None
        if use.locked is not None:
            answers = self._true_answers(use.locked)
            targets = use.locked.cells.assign(**pool.inputs_of(use.locked))
            examined, evaluator_rows = answers.index.to_numpy(), targets.loc[answers.index]
        elif not use.answers_settle:
            shuffled = np.random.default_rng(seed).permutation(rows)
            examined, rows = map(np.sort, np.split(shuffled, [min(len(rows) // 3, MOST_HELD_OUT)]))
            evaluator_rows = cells.loc[examined]
        share = 1 if use.answers_settle else len(use.weights) / len(examined)
        examined_rows = cells.loc[examined] if evaluator_rows is None else evaluator_rows
        decision = task.decision_on(as_table(examined_rows))
        truths = task.answers.certain(answers[examined].tolist())
        evaluator = Evaluator(decision, evaluator_rows, truths, share * use.weights[examined])
        data = {
            "pool": replace(as_table(cells.loc[rows], "the pool"), folder=pool.table.folder),
            "targets": targets,
            "id": pool.id,
            "known": pool.known,
            "ignore": [name for name in pool.ignored if name != self._truth],
            "categories": [name for name, kind in pool.kinds.items() if kind == "category"],
            "text": [name for name, kind in pool.kinds.items() if kind == "text"],
            "decimal": pool.conventions.decimal,
            "day_first": pool.conventions.day_first,
            "pictures": [name for name in pool.pictures if name in pool.kinds],
            "vectors": [
                f"{glob.escape(name)}.[0-9]*" if key(columns[0]) == key(f"{name}.0") else name
                for name, columns in pool.vectors.items()
            ],
        }
        for embedder in pool.encoders.values():
            data["encoder" if embedder.kind == "text" else "picture_encoder"] = embedder
        items = [pool.items[row] if pool.id else str(n) for n, row in enumerate(rows, start=1)]
        names = [*map(task.answers.spelled, self._answers[rows])]
        keys = {**self._declared, "data": data, "seed": seed, "ledger": None}
        return keys, dict(zip(items, names, strict=True)), evaluator

    def _true_answers(self, table: Table) -> pd.Series:
        answers = self._task.answers.column(table, table.column(self._truth, "named by --truth"))
        if len(answers) < 10:
            raise InputError(
                f"{table.name}: a replay needs at least 10 answers in {quoted(self._truth)}."
            )
        return pd.Series(answers)
