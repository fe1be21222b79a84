"""Formulas of a row and its answer, worked out on a label study's pool."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints
from worthwhile.errors import InputError, listed, quoted, suggestion
from worthwhile.io.cells import key, text
from worthwhile.io.expressions import expression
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
        self.notes: list[str] = []
        self._check_comparisons()
        if not outcomes:
            return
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

    def _check_comparisons(self) -> None:
        """Refuse, or note, text that the answer or a column is compared with and never equals."""
        formula, own, outcomes = self._formula, self._own, {*map(key, self._outcomes)}
        columns = [name for first, name in formula.equated if first in own and name in self._cells]
        texts = [word for name, word in formula.comparisons if name in own]
        words = [name for name in columns if self._cells[name].dtype == object]
        if not outcomes and (texts or words):
            raise InputError(
                f"{formula.place} compares y with {quoted([*texts, *words][0])}, but with no "
                "`outcomes` the answer is a number. List the possible answers under [decision]."
            )
        for word in (word for word in texts if key(word) not in outcomes):
            hint = suggestion(word, self._outcomes)
            raise InputError(f"{formula.place}: {quoted(word)} is not an outcome. {hint}")
        for name in columns if outcomes else ():
            levels = self._levels(name)
            if outcomes.isdisjoint(levels):
                raise InputError(
                    f"{formula.place}: no cell of the column {quoted(name)} is an outcome. It has "
                    f"{listed(levels.values(), 4) or 'only blanks'}."
                )
            if stray := [cell for known, cell in levels.items() if known not in outcomes]:
                self.notes.append(
                    f"{formula.place}: the column {quoted(name)} has {listed(stray, 4)}, which is "
                    "no outcome, and so never equals the answer."
                )
        for name, word in formula.comparisons:
            if name in self._cells and word and key(word) not in (levels := self._levels(name)):
                self.notes.append(
                    f"{formula.place}: no cell of the column {quoted(name)} is {quoted(word)}. "
                    f"{suggestion(word, [*levels.values()])}"
                )

    def _levels(self, name: str) -> dict[str, str]:
        """A column's distinct cells that are not blank, by their keys."""
        return {key(cell): text(cell) for cell in pd.unique(self._cells[name]) if text(cell)}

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
