"""The model: a label study's forecasts and decision, which need no study, pool or ledger."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, blocks
from worthwhile.errors import InputError
from worthwhile.io.inputs import Inputs
from worthwhile.io.typed_rows import TypedRows
from worthwhile.models.contents import Contents
from worthwhile.models.decisions import is_random
from worthwhile.models.quick import QuickReader
from worthwhile.models.schema import ROWS
from worthwhile.study.parts import as_folder, decide_each, is_folder
from worthwhile.tasks.label.answers import Classes, Numbers
from worthwhile.tasks.label.deciding import decision_table, row_draws, row_index

LEAST_WIDTH = 256  # so that a block has at most 4,096 rows, however wide their encoding is


class Model:
    """Decides new rows as its study did when the model was taken. Later answers do not change it.

    Get one from `Study.model` or `Model.load`. Threads may share it, and it can be pickled.

    Rows are a DataFrame, a table's path, a dict or a Series for one row, a list of dicts, or an
    array whose columns are `feature_names_in_`.
    """

    def __init__(self, contents: Contents) -> None:
        self._contents, self._quick = contents, QuickReader(contents.schema)
        decision, schema = contents.decision, contents.schema
        outcomes = self._outcomes = tuple(decision.outcomes)
        answers = Classes(outcomes) if outcomes else Numbers(schema.conventions)
        self._names = tuple(answers.columns(np.empty((0, len(outcomes) or 2))))
        self._order = np.array(sorted(range(len(outcomes)), key=outcomes.__getitem__), int)
        self._classes = np.array(outcomes, dtype=object)[self._order]
        reads = {*decision.reads(), *contents.importance.names}
        self._needs_table = (
            is_random(decision)
            or contents.importance.declared is None
            or not reads <= schema.kinds.keys()
        )

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, encoder: Any = None, picture_encoder: Any = None
    ) -> Self:
        """The model in a file that `save` or `export` wrote. No code from the file is run.

        The encoders that the study used are loaded too. Name one only if it has moved, or was a
        function.
        """
        return cls(Contents.read(Path(path), {"text": encoder, "picture": picture_encoder}))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model whole or not at all. No file is replaced but an earlier model.

        A belief, a decision or a function of your own cannot be saved.
        """
        self._contents.write(Path(path))

    @property
    def classes_(self) -> np.ndarray:
        """The outcomes, sorted as scikit-learn sorts them. A model of a number has none."""
        if not self._outcomes:
            raise AttributeError("A model of a number has no `classes_`.")
        return self._classes.copy()

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The input columns, in the order in which an array must have them."""
        return np.array([*self._contents.schema.kinds], dtype=object)

    @property
    def unit(self) -> str:
        """What payoffs are counted in."""
        return self._contents.unit

    @property
    def observations(self) -> int:
        """How many answers the study had."""
        return self._contents.answers

    @property
    def warnings(self) -> tuple[str, ...]:
        """The reasons, if the belief knew of any, not to trust its forecasts."""
        return self._contents.warnings

    def decide(self, frame: Any, *, client: Any = None) -> pd.DataFrame:
        """An `action`, its `expected_payoff` and `p_<outcome>`, or `mean` and `sd`, for each row.

        `frame` can also be a folder of Parquet parts, decided by a Dask `client`.
        """
        if client is not None or is_folder(frame):
            return decide_each(self.decide, as_folder(frame), client)
        contents, schema = self._contents, self._contents.schema
        if self._needs_table or (rows := self._quick(frame)) is None:
            table = schema.conventions.read(frame := schema.framed(frame), ROWS)
            rows, x = schema.typed(table), schema.by_name(table)
            cells = schema.cells(table, names) if (names := [*contents.decision.reads()]) else {}
            index = row_index(frame, table, schema.id)
            draws = row_draws(contents.seed, index, table)
        else:
            x = Inputs(schema.kinds, rows.__getitem__, (len(rows),), _place)
            cells = {name: rows[name] for name in contents.decision.reads()}
            index = frame.index if isinstance(frame, pd.DataFrame) else pd.RangeIndex(len(rows))
            draws = np.zeros(len(rows))
        rule, fixed = contents.importance, contents.importance.declared
        importance = fixed if isinstance(fixed, float) else x.amounts(rule(x, x.shape), rule.place)
        return decision_table(
            contents.decision.bind(cells) if cells else contents.decision,
            self._forecasts(rows),
            self._names,
            importance,
            draws,
            np.zeros(len(rows), bool),
            index,
        )

    def predict(self, frame: Any) -> np.ndarray:
        """Each row's most probable class, or its number's mean: (rows,).

        That takes no account of the payoffs. For the action that pays most, use `decide`.
        """
        rows = self._typed(frame)
        found = np.empty(len(rows), object if self._outcomes else float)
        for part, forecasts in self._in_blocks(rows):
            if self._outcomes:
                found[part] = self._classes[forecasts.take(self._order, axis=1).argmax(axis=1)]
            else:
                found[part] = forecasts[:, 0]
        return found

    def predict_proba(self, frame: Any) -> Floats:
        """Each row's probabilities, in the order of `classes_`: (rows, classes)."""
        if not self._outcomes:
            raise InputError("This model is about a number. `decide` gives its `mean` and `sd`.")
        rows = self._typed(frame)
        found = np.empty((len(rows), len(self._names)))
        for part, forecasts in self._in_blocks(rows):
            found[part] = forecasts.take(self._order, axis=1)
        return found

    def __repr__(self) -> str:
        about = f"{len(self._outcomes):,} classes" if self._outcomes else "a number"
        return f"<Model of {about}, from {self.observations:,} answers>"

    def _typed(self, frame: Any) -> TypedRows:
        if (rows := self._quick(frame)) is not None:
            return rows
        schema = self._contents.schema
        return schema.typed(schema.conventions.read(schema.framed(frame), ROWS))

    def _forecasts(self, rows: TypedRows) -> Floats:
        found = np.empty((len(rows), len(self._names)))
        for part, forecasts in self._in_blocks(rows):
            found[part] = forecasts
        return found

    def _in_blocks(self, rows: TypedRows) -> Iterator[tuple[slice, Floats]]:
        for part in blocks(len(rows), max(LEAST_WIDTH, len(self._names))):
            yield part, self._contents.forecasts(rows.take(part))


def _place(row: int) -> str:
    return f"for {ROWS}, row {row + 1}"
