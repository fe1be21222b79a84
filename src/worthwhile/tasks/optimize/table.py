"""From a [data] section to a table of candidates, and the results that it already holds."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, listed, quoted, warn
from worthwhile.io.axes import Choice
from worthwhile.io.candidates import Candidates
from worthwhile.io.cells import is_number, plain
from worthwhile.io.columns import as_shown, type_columns
from worthwhile.io.spellings import spelling
from worthwhile.tasks.matching import Matcher, Reference, RowIndex
from worthwhile.tasks.optimize.box import check_input_count, constraints, is_described
from worthwhile.tasks.optimize.levels import described, of_molecules
from worthwhile.tasks.optimize.settings import OptimizeSettings
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.settings import Data

SETTING_DIGITS = 10  # in which two rows' inputs must agree to be one setting


class CandidateTable:
    """Every column is an input, but for the id, the results, `cost` and those ignored."""

    def __init__(self, settings: OptimizeSettings, origin: str) -> None:
        data = settings.data
        tables = {name: entry for name, entry in settings.space.items() if is_described(entry)}
        if inputs := [name for name in settings.space if name not in ("constraints", *tables)]:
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
        molecules = [table.column(name, "named by data.smiles") for name in data.smiles]
        described_columns = {name: table.column(name, f"named by space.{name}") for name in tables}
        results = [*self.known, *filter(None, map(table.find, settings.belief.outcomes))]
        ignore = [*data.ignore, *results, *filter(None, [table.find("cost")])]
        self.pool = pool = Pool(
            Data(
                pool=table,
                id=data.id,
                ignore=ignore,
                categories=[*data.categories, *molecules, *described_columns.values()],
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
        for name, column in described_columns.items():
            axis = self._category(column, f"{origin}: space.{name}")
            found = described(name, tables[name], pool.conventions, origin, axis.levels)
            axis.descriptors = found.descriptors
        for column in molecules:
            axis = self._category(column, f"{origin}: data.smiles")
            axis.descriptors = of_molecules(axis.levels, functools.partial(self._place, axis))
        self._shown = self._shown_columns(data.show, others)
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

    def names(self, item: str | None) -> dict[str, Any]:
        """The cells that are shown beside the inputs of this row."""
        row = None if item is None else self.pool.row_of(item)
        cells = self.pool.table.cells
        return {} if row is None else {name: plain(cells[name].iat[row]) for name in self._shown}

    def _shown_columns(self, show: list[str] | None, others: list[str]) -> list[str]:
        """By default the ignored columns of words. Those of numbers may hold results or prices."""
        table = self.pool.table
        if show is not None:
            named = [table.column(name, "named by data.show") for name in show]
            return [name for name in named if name not in self.space.names]
        ignored = [name for name in others if name != self.pool.id]
        return [name for name in ignored if not table.cells[name].head(1000).map(is_number).any()]

    def _category(self, column: str, place: str) -> Choice:
        found = next((axis for axis in self.space.axes if axis.name == column), None)
        if not isinstance(found, Choice):
            raise InputError(
                f"{place}: {quoted(column)} must be an input, so not the `id` or under `ignore`."
            )
        return found

    def _place(self, axis: Choice, code: int) -> str:
        """Where a level first stands in the table."""
        codes = self.space.rows[:, self.space.axes.index(axis)]
        return self.pool.table.place(int((codes == code).argmax()), axis.name)

    def _about_case(self) -> Iterator[str]:
        for axis in self.space.axes:
            if isinstance(axis, Choice) and axis.cased and not axis.descriptors:
                yield (
                    f"{self.pool.table.name}: in {quoted(axis.name)}, {listed(axis.cased, 6)} "
                    "differ only in letter case, and are taken as different. If they are the same, "
                    "spell them alike."
                )

    def _column(self, name: str) -> np.ndarray:
        typed = type_columns(self.pool.table, {name: None}, self.pool.conventions)
        return typed.values[name].to_numpy(dtype=float if typed.kinds[name] == "number" else object)
