"""Formulas of a row and its answer, worked out on a label study's pool."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints
from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.io.cells import key
from worthwhile.io.expressions import Expression, expression
from worthwhile.io.numbers import is_finite
from worthwhile.tasks.pool import Pool

MOST_CELLS, LARGEST = 5 * 10**7, 1e30  # in one formula's table of rows and outcomes; of a term


class Term:
    """A formula, or a function, that the user has `declared` at `place`.

    About classes, its values are a `table`, (groups, outcomes), and each row is in one of the
    `groups`: of the rows that have the same cells in the columns that it reads.
    """

    def __init__(self, declared: Any, pool: Pool, outcomes: Sequence[str], place: str) -> None:
        if not (isinstance(declared, str) or callable(declared) or is_finite(declared)):
            raise InputError(f'{place} must be a formula in quotation marks, such as "y == model".')
        own = [name for name in ("y", "outcome", pool.known) if name and name not in pool.kinds]
        columns = [name for name in pool.table.cells if name not in own]
        self._formula = formula = expression(declared, columns, place, own)
        self._pool, self._own, self._outcomes = pool, own, outcomes
        self.reads_answer = not formula.names.isdisjoint(own)
        self._cells = pool.cells_of(pool.table, sorted(formula.names - {*own}))
        self.groups: Ints = np.zeros(len(pool), int)
        if not outcomes:
            return
        _check_outcomes(formula, own, outcomes)
        for cells in self._cells.values():
            codes, levels = pd.factorize(cells, use_na_sentinel=False)
            self.groups = pd.factorize(self.groups * len(levels) + codes)[0]
        firsts = np.unique(self.groups, return_index=True)[1]
        if len(firsts) * len(outcomes) > MOST_CELLS:
            raise InputError(
                f"{place} reads columns that tell {len(firsts):,} rows apart. With "
                f"{len(outcomes):,} outcomes, the limit is {MOST_CELLS // len(outcomes):,}."
            )
        self.table = self._evaluated(firsts, np.array(outcomes, dtype=object)[None])

    def __call__(self, rows: Ints, answers: Any) -> Floats:
        """Its values for these rows' possible `answers`, (rows or 1, cases): (rows, cases)."""
        if self._outcomes:
            return self.table[self.groups[rows, None], answers]
        return self._evaluated(rows, answers)

    @property
    def compared_text(self) -> str | None:
        """Any text, or column that is not of numbers, which it reads beside the answer alone."""
        texts = [quoted(text) for name, text in self._formula.comparisons if name in self._own]
        if self.reads_answer and not self._formula.comparisons:
            texts += [
                f"the column {quoted(n)}" for n, own in self._cells.items() if own.dtype == object
            ]
        is_equality = "==" in self._formula.source or "!=" in self._formula.source
        return texts[0] if texts and is_equality else None

    def _evaluated(self, rows: Ints, answers: np.ndarray) -> Floats:
        arrays = {name: cells[rows, None] for name, cells in self._cells.items()}
        found = self._formula(
            arrays | dict.fromkeys(self._own, answers), (len(rows), answers.shape[1])
        )
        if not (is_usable := np.abs(found) <= LARGEST).all():
            row, case = np.argwhere(~is_usable)[0]
            answer = np.broadcast_to(answers, found.shape)[row, case]
            raise InputError(
                f"{self._formula.place} is not a finite number for "
                f"{self._pool.table.place(rows[row])}, if the answer is {quoted(answer)}. Look for "
                "blank cells, or guard the formula with where() or clip()."
            )
        return found


def _check_outcomes(formula: Expression, own: Sequence[str], outcomes: Sequence[str]) -> None:
    for name, text in formula.comparisons:
        if name in own and key(text) not in map(key, outcomes):
            hint = suggestion(text, outcomes)
            raise InputError(f"{formula.place}: {quoted(text)} is not an outcome. {hint}")
