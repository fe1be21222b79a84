"""From a [data] section to a table of candidates, and the results that it already holds."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, listed, quoted, warn
from worthwhile.io.axes import Choice
from worthwhile.io.candidates import Candidates
from worthwhile.io.columns import as_shown, type_columns
from worthwhile.io.spellings import spelling
from worthwhile.tasks.matching import Matcher, Reference, RowIndex
from worthwhile.tasks.optimize.box import check_input_count, constraints
from worthwhile.tasks.optimize.settings import OptimizeSettings
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.settings import Data

SETTING_DIGITS = 10  # in which two rows' inputs must agree to be one setting


class CandidateTable:
    """Every column is an input, but for the id, the results, `cost` and those ignored."""

    def __init__(self, settings: OptimizeSettings, origin: str) -> None:
        data = settings.data
        if inputs := [name for name in settings.space if name != "constraints"]:
            raise InputError(
                f"{origin}: with data.pool the table's columns are the inputs, so [space] cannot "
                f"declare {listed(inputs)}. Keep one of the two. To load past results, use `add`."
            )
        table = data.read_pool()
        self.known = [table.column(name, "named by data.known") for name in data.known]
        if self.known and len(self.known) != max(1, len(settings.belief.outcomes)):
            raise InputError(
                f"{origin}: data.known must name one column for each outcome, in order."
            )
        results = [*self.known, *filter(None, map(table.find, settings.belief.outcomes))]
        ignore = [*data.ignore, *results, *filter(None, [table.find("cost")])]
        self.pool = pool = Pool(
            Data(
                pool=table,
                id=data.id,
                ignore=ignore,
                categories=data.categories,
                decimal=data.decimal,
                encoding=data.encoding,
            )
        )
        check_input_count(len(pool.kinds), table.name)
        if "item" in pool.kinds:
            raise InputError(f"{table.name}: name the column 'item' under `id`, or rename it.")
        blanks = np.argwhere(pool.inputs.isna().to_numpy())
        if len(blanks):
            raise InputError(
                f"{table.place(blanks[0, 0], pool.inputs.columns[blanks[0, 1]])}: an input is "
                "blank. Fill it in, or name the column under `known` if it holds results, or "
                "under `ignore`."
            )
        others = [
            name for name in dict.fromkeys([*pool.ignored, pool.id]) if name and name not in results
        ]
        self.space = Candidates(pool.inputs, pool.items, others, functools.cache(self._column))
        self.space.constrain(constraints(settings.space, self.space.readable, origin))
        self.notes = (*pool.notes, *self._about_case())
        warn(*self.notes[len(pool.notes) :])
        columns = dict(zip(self.space.names, self.space.rows.T, strict=False))
        same = functools.partial(spelling, digits=SETTING_DIGITS)
        index = RowIndex(table.name, pool.items, [*columns], columns.__getitem__, spelling=same)
        self._matcher = Matcher(index)

    def placed(self, settings: Floats, items: Sequence[str | None]) -> Floats:
        """The settings, each with its row: its item's if that still has its inputs, else another
        that has them, else −1. So the table may be sorted, extended or cut between commands.
        """
        references = [
            Reference(
                f"item {item}",
                dict(zip(self.space.names, setting, strict=False)),
                item,
                row=self.pool.row_of(item),
                may_leave=True,
            )
            for setting, item in zip(settings.tolist(), items, strict=True)
        ]
        rows = [-1 if row is None else row for row in self._matcher.rows(references)]
        return np.column_stack([settings[:, :-1], rows])

    def results(self, columns: list[str]) -> Floats:
        """The numbers in these columns, with NaN for a row that has none: (columns, rows)."""
        table = as_shown(self.pool.table, columns)
        typed = type_columns(table, dict.fromkeys(columns, "number"), self.pool.conventions)
        y = typed.values[columns].to_numpy(dtype=float).T
        partial = np.flatnonzero(np.isnan(y).any(axis=0) & ~np.isnan(y).all(axis=0))
        if len(partial):
            raise InputError(f"{table.place(partial[0])}: give all of {listed(columns)}, or none.")
        return y

    def _about_case(self) -> Iterator[str]:
        for axis in self.space.axes:
            if isinstance(axis, Choice) and axis.cased:
                yield (
                    f"{self.pool.table.name}: in {quoted(axis.name)}, {listed(axis.cased, 6)} "
                    "differ only in letter case, and are taken as different. If they are the same, "
                    "spell them alike."
                )

    def _column(self, name: str) -> np.ndarray:
        typed = type_columns(self.pool.table, {name: None}, self.pool.conventions)
        return typed.values[name].to_numpy(dtype=float if typed.kinds[name] == "number" else object)
