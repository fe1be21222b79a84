"""Results and settings as users give them: typed, in Python, or in a sheet."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, listed, quoted, suggestion
from worthwhile.io.axes import Choice
from worthwhile.io.cells import key, text
from worthwhile.io.columns import Conventions, as_shown, type_columns
from worthwhile.io.numbers import read_number
from worthwhile.io.spaces import Space
from worthwhile.io.tables import Table
from worthwhile.storage.history import Event
from worthwhile.tasks.base import FAILED, Entry

_PAIR = re.compile(r"\s*([^=]+?)\s*=\s*(\S+?)(?:\s*[,;]?\s+|[,;](?=[^\d=][^=]*=)|$)")


@dataclass(frozen=True)
class Readings:
    """The ledger holds a number if the outcome is unnamed, and otherwise a mapping."""

    space: Space
    outcomes: Sequence[str]
    is_named: bool
    conventions: Conventions
    renamed: Mapping[str, str]

    def current(self, event: Event) -> Event:
        """The event, with its inputs and its outcomes under today's names."""
        note = event.forecast or {}
        moments: dict[str, Any] = {
            name: self._outcomes(note[name]) for name in ("mean", "sd") if name in note
        }
        return replace(
            event,
            inputs=event.inputs and self._inputs(event.inputs),
            answer=self._outcomes(event.answer),
            forecast=event.forecast and {**note, **moments},
        )

    def _inputs(self, given: dict[str, Any]) -> dict[str, Any]:
        cells = _rekeyed(given, self.space.names, {})
        choices = (own for own in self.space.axes if isinstance(own, Choice) and own.name in cells)
        return cells | {axis.name: axis.spelled(cells[axis.name]) for axis in choices}

    def _outcomes(self, given: Any) -> Any:
        return _rekeyed(given, self.outcomes, self.renamed) if isinstance(given, dict) else given

    @property
    def columns(self) -> list[str]:
        """A sheet's answer columns."""
        return list(self.outcomes) if self.is_named else ["answer"]

    def answer(self, typed: Any, place: str) -> float | dict[str, float]:
        """From a number, a mapping, or text such as "yield=71 purity=0.9"."""
        if isinstance(typed, str) and {"=", "{"} & set(typed):
            typed = _pairs(typed, place)
        if isinstance(typed, str) and key(typed) == "failed":
            raise InputError(f"{place}: for an experiment that gave no result, use `fail`.")
        if not isinstance(typed, Mapping | pd.Series):
            if len(self.outcomes) > 1:
                example = " ".join(f"{name}=…" for name in self.outcomes)
                raise InputError(f"{place}: give each outcome by name: {example}")
            typed = {self.outcomes[0]: typed}
        given = {
            _match(self.renamed.get(key(name), name), self.outcomes, "outcome", place): cell
            for name, cell in typed.items()
        }
        if missing := [name for name in self.outcomes if name not in given]:
            raise InputError(f"{place}: the answer lacks {listed(missing)}.")
        try:
            y = {
                name: read_number(
                    given[name], f"{place}: {name if self.is_named else 'the result'}"
                )
                for name in self.outcomes
            }
        except InputError as error:
            raise InputError(
                f"{error} Every outcome is needed. If the experiment gave no result, use `fail`, "
                "or write failed in a sheet."
            ) from None
        return y if self.is_named else y[self.outcomes[0]]

    def stored(self, answer: Any, place: str) -> list[float]:
        """An answer in the ledger, under today's outcomes."""
        given = answer if isinstance(answer, dict) else {self.outcomes[0]: answer}
        if len(given) == len(self.outcomes) == 1:
            return list(given.values())
        by_key = {key(name): value for name, value in given.items()}
        if not isinstance(answer, dict) or not all(key(name) in by_key for name in self.outcomes):
            raise InputError(
                f"{place} has the answer {quoted(answer)}, which does not cover the outcomes "
                f"{listed(self.outcomes)}. Restore belief.outcomes, list a new name under "
                "decision.renamed, or `undo` it and tell it again."
            )
        return [by_key[key(name)] for name in self.outcomes]

    def input_name(self, typed: Any, place: str) -> str:
        return _match(typed, self.space.names, "input", place)

    def inputs(self, given: Mapping[str, Any], place: str) -> dict[str, Any]:
        """Some of a setting's inputs, as the ledger holds them."""
        cells = {}
        for name, cell in given.items():
            axis = self.space.axes[self.space.names.index(self.input_name(name, place))]
            cells[axis.name] = axis.cell(axis.read(cell, place))
        return cells

    def entries(
        self, table: Table, answers: Sequence[str], inputs: Mapping[str, str]
    ) -> list[Entry | None]:
        """Each row's entry, or None if it has no answer. `inputs` maps them to their columns."""
        cells = as_shown(table, answers).cells[list(answers)]
        failed = cells.map(key).isin(["failed", "fail"]).any(axis=1).to_numpy()
        filled = np.flatnonzero((cells.map(text) != "").any(axis=1))
        numeric = [
            column
            for name, column in inputs.items()
            if not self.space.is_category[self.space.names.index(name)]
        ]
        shown = table.cells.astype(object).assign(
            **{n: cells[n].astype(object).mask(failed, None) for n in answers}
        )
        rows = Table(
            shown.iloc[filled].reset_index(drop=True),
            table.name,
            [table.lines[n] for n in filled.tolist()],
            table.unit,
            table.separator,
        )
        kinds = dict.fromkeys([*answers, *numeric], "number")
        numbers = type_columns(rows, kinds, self.conventions).values.to_dict("records")  # type: ignore[arg-type]
        entries: list[Entry | None] = [None] * len(table)
        for row, typed, spelled in zip(filled, numbers, rows.cells.to_dict("records"), strict=True):
            read = {
                c: cell if np.isnan(typed.get(c, np.nan)) else typed[c]
                for c, cell in spelled.items()
            }
            y = {
                o: text(read[c]) if pd.isna(read[c]) else read[c]
                for o, c in zip(self.outcomes, answers, strict=True)
            }
            at = {name: read[column] for name, column in inputs.items() if text(read[column])}
            entries[row] = Entry(FAILED if failed[row] else y, at)
        return entries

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


def _match(name: Any, known: Sequence[str], noun: str, place: str) -> str:
    found = name if name in known else next((k for k in known if key(k) == key(name)), None)
    if found is None:
        raise InputError(f"{place}: there is no {noun} {quoted(name)}. {suggestion(name, known)}")
    return str(found)


def _pairs(typed: str, place: str) -> Mapping[str, Any]:
    typed = typed.strip()
    try:
        if len(typed) < 5000 and typed.startswith("{"):
            return dict(json.loads(typed))
    except (ValueError, RecursionError):
        pass
    if len(typed) < 1000 and not _PAIR.sub("", typed):
        return dict(_PAIR.findall(typed))
    raise InputError(f"{place}: cannot read {quoted(typed)}. Write it as in yield=71 purity=0.9")
