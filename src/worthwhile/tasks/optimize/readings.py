"""Settings and sheets as users give them, and stored events under today's names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, listed, warn
from worthwhile.io.axes import Choice
from worthwhile.io.cells import key, text
from worthwhile.io.columns import Conventions, as_shown, type_columns
from worthwhile.io.spaces import Space
from worthwhile.io.tables import Table
from worthwhile.storage.history import Event
from worthwhile.tasks.base import FAILED, Entry
from worthwhile.tasks.matching.exports import is_export
from worthwhile.tasks.optimize.answers import Answers, bounded, is_word, matching, split_bound

ALL_OUTCOMES = ""  # stands for the outcomes, where one column holds them all by name


@dataclass(frozen=True)
class Readings:
    """Reads the settings of a `space`, with their `answers`, from tables and from the ledger."""

    space: Space
    answers: Answers
    conventions: Conventions

    @property
    def outcomes(self) -> list[str]:
        return self.answers.outcomes.names

    def current(self, event: Event) -> Event:
        """The event, with its inputs and its outcomes under today's names."""
        note, answer = event.forecast or {}, event.answer
        if answer is not None and len(self.outcomes) > 1:
            answer = self.answers.by_name(answer)
        moments: dict[str, Any] = {
            name: self._outcomes(note[name]) for name in ("mean", "sd") if name in note
        }
        return replace(
            event,
            inputs=event.inputs and self._inputs(event.inputs),
            answer=self._outcomes(answer),
            forecast=event.forecast and {**note, **moments},
        )

    def _inputs(self, given: dict[str, Any]) -> dict[str, Any]:
        cells = _rekeyed(given, self.space.names, {})
        choices = (own for own in self.space.axes if isinstance(own, Choice) and own.name in cells)
        return cells | {axis.name: axis.spelled(cells[axis.name]) for axis in choices}

    def _outcomes(self, given: Any) -> Any:
        renamed = self.answers.renamed
        return _rekeyed(given, self.outcomes, renamed) if isinstance(given, dict) else given

    @property
    def columns(self) -> list[str]:
        """A sheet's answer columns."""
        return list(self.outcomes) if self.answers.outcomes.is_named else ["answer"]

    def result_columns(
        self, table: Table, taken: set[str | None], known: Sequence[str] = ()
    ) -> dict[str, str]:
        """The column of each outcome that the table has one for, among those not `taken`.

        `known` are the outcomes' columns in a table of candidates.
        """
        outcomes, renamed = self.outcomes, self.answers.renamed
        spare = [name for name in table.cells if name not in taken]
        today = {key(renamed.get(key(column), column)): column for column in reversed(spare)}
        today |= {key(column): column for column in reversed(spare)}
        if is_export(table) and len(outcomes) > 1:
            return {ALL_OUTCOMES: table.column("answer", "the results")}
        for names in (outcomes, known, ["answer"]):
            found = {
                o: today[key(n)] for o, n in zip(outcomes, names, strict=False) if key(n) in today
            }
            if found and len(found) < len(outcomes):
                lacking = listed(name for name in outcomes if name not in found)
                warn(f"{table.name}: there is no column for {lacking}, so that was not measured.")
            if found:
                return found
        spare = [
            name for name in spare if key(name) not in ("cost", "id", "item", "source", "well")
        ]
        if len(spare) == len(outcomes) == 1:
            return {outcomes[0]: spare[0]}
        raise InputError(
            f"{table.name}: the results must be in {listed(self.columns)}. "
            f"It has {listed(table.cells)}."
        )

    def input_name(self, typed: Any, place: str) -> str:
        return matching(typed, self.space.names, "input", place)

    def inputs(self, given: Mapping[str, Any], place: str) -> dict[str, Any]:
        """Some of a setting's inputs, as the ledger holds them."""
        cells = {}
        for name, cell in given.items():
            axis = self.space.axes[self.space.names.index(self.input_name(name, place))]
            cells[axis.name] = axis.cell(axis.read(cell, place))
        return cells

    def entries(
        self, table: Table, answers: Mapping[str, str], inputs: Mapping[str, str]
    ) -> list[Entry | None]:
        """Each row's entry, or None if it has no answer.

        `answers` and `inputs` map the outcomes and the inputs to their columns.
        """
        if ALL_OUTCOMES in answers:
            table, answers = self._spread(table, answers[ALL_OUTCOMES])
        shown = as_shown(table, [*answers.values()]).cells
        cells = shown[[*answers.values()]].astype(object).set_axis([*answers], axis=1)
        filled = np.flatnonzero((cells.map(text) != "").any(axis=1))
        results = cells.iloc[filled].to_dict("records")
        failed = [*map(self.answers.is_failure, results)]
        numbers = {
            column: [
                None if is_failed or is_word(own[name]) else split_bound(own[name])[1]
                for own, is_failed in zip(results, failed, strict=True)
            ]
            for name, column in answers.items()
        }
        rows = table.cells.iloc[filled].astype(object).reset_index(drop=True)
        rows = rows.assign(**{n: np.array(own, dtype=object) for n, own in numbers.items()})
        lines = [table.lines[n] for n in filled.tolist()]
        numeric = [
            column
            for name, column in inputs.items()
            if not self.space.is_category[self.space.names.index(name)]
        ]
        typed = type_columns(
            replace(table, cells=rows, lines=lines),
            dict.fromkeys([*numbers, *numeric], "number"),
            self.conventions,
        ).values.to_dict("records")
        entries: list[Entry | None] = [None] * len(table)
        for n, spelled in enumerate(rows.to_dict("records")):
            read = {c: own for c, own in typed[n].items() if not np.isnan(own)}
            y = {
                name: bounded(split_bound(cell)[0], read[answers[name]])
                if answers[name] in read
                else text(cell)
                for name, cell in results[n].items()
            }
            at = {name: read.get(c, spelled[c]) for name, c in inputs.items() if text(spelled[c])}
            entries[filled[n]] = Entry(FAILED if failed[n] else y, at)
        return entries

    def _spread(self, table: Table, column: str) -> tuple[Table, dict[str, str]]:
        """An export, with a column for each outcome beside its one text for them all."""
        answers = [
            self.answers.results(self.answers.read(cell, table.place(row)), table.place(row))
            for row, cell in enumerate(table.cells[column])
        ]
        columns = {name: f"{column}: {name}" for name in self.outcomes}
        cells = pd.DataFrame(answers, columns=[*columns.values()], dtype=object)
        return replace(table, cells=table.cells.join(cells)), columns

    def settings(self, table: Table) -> Floats:
        """The settings in a table that has every input. None is yet a row of the candidates."""
        columns = [table.column(name, "an input of the study") for name in self.space.names]
        numeric = [
            c
            for c, is_category in zip(columns, self.space.is_category, strict=True)
            if not is_category
        ]
        typed = type_columns(table, dict.fromkeys(numeric, "number"), self.conventions).values
        rows = table.cells[columns].assign(**typed).set_axis(self.space.names, axis=1)
        places = [table.place(row) for row in range(len(table))]
        cells = [
            self.inputs(row, place)
            for row, place in zip(rows.to_dict("records"), places, strict=True)
        ]
        return self.space.settings(cells, places)


def _rekeyed(
    given: dict[str, Any], names: Sequence[str], renamed: Mapping[str, str]
) -> dict[str, Any]:
    """The same values under the `names` that their keys stand for, in any letter case."""
    lacking = {key(name): name for name in names if name not in given}
    if not lacking:
        return given
    today = lacking | {old: new for old, new in renamed.items() if new not in given}
    return {
        name if name in names else today.get(key(name), name): own for name, own in given.items()
    }
