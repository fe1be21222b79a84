"""The two forms of a label, a class and a number: how each is read, stored and forecast."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from worthwhile.arrays import Floats, one_hot
from worthwhile.errors import InputError, WorthwhileError, quoted, suggestion
from worthwhile.io.cells import MISSING, is_number, key, text
from worthwhile.io.columns import Conventions, as_shown, type_columns
from worthwhile.io.numbers import LARGEST, read_number
from worthwhile.io.sheets import restored
from worthwhile.io.tables import Table
from worthwhile.storage.history import Event, Record

MOST_WHOLE, MOST_NOTED = 100, 16  # outcomes whose forecast is stored whole; and else the likeliest


@dataclass(frozen=True)
class Classes:
    """A label is a position in `outcomes`, and a forecast is their probabilities.

    `renamed` has the outcome that each former name, as its `key`, now stands for.
    """

    outcomes: tuple[str, ...]
    renamed: Mapping[str, str] = field(default_factory=dict)

    def current(self, event: Event) -> Event:
        """The event, with its answer and its forecast under today's names."""
        if not self.renamed:
            return event
        if isinstance(event.answer, str):
            event = replace(event, answer=self.renamed.get(key(event.answer), event.answer))
        if not (note := event.forecast) or "probabilities" not in note:
            return event
        chances = defaultdict[str, float](float)
        for name, chance in note["probabilities"].items():
            chances[self.renamed.get(key(name), name)] += chance
        return replace(event, forecast={**note, "probabilities": dict(chances)})

    def read(self, typed: Any, place: str) -> int:
        """Which outcome an answer names, in any letter case or spacing."""
        found = self._positions.get(key(typed), self._positions.get(key(restored(text(typed)))))
        if found is None:
            raise InputError(
                f"{place}: {quoted(text(typed))} is not an outcome in the payoff table. "
                f"{suggestion(text(typed), self.outcomes)}"
            )
        return found

    def column(self, table: Table, name: str) -> dict[int, Any]:
        """The label of each row whose cell in the column `name` is not blank."""
        return {
            row: self._positions[k]
            if k in self._positions
            else self.read(cell, table.place(row, name))
            for row, cell in enumerate(table.cells[name].tolist())
            if (k := key(cell)) in self._positions or k not in MISSING
        }

    def replies(self, table: Table, name: str) -> dict[int, Any]:
        """What is written in each filled cell of a sheet's column, to be read one by one."""
        return {row: cell for row, cell in enumerate(table.cells[name].tolist()) if text(cell)}

    def spelled(self, label: Any) -> str:
        """As the ledger holds it."""
        return self.outcomes[label]

    def stored(self, record: Record) -> int:
        found = self._spellings.get(record.answer) if isinstance(record.answer, str) else None
        found = self._positions.get(key(record.answer)) if found is None else found
        if found is None:
            raise WorthwhileError(
                f"Query {record.id} was answered {quoted(record.answer)}, which is no longer an "
                "outcome in the payoff table. Put the outcome back, `undo` that answer, or say "
                'what it is now under [decision], as in renamed = { old = "new" }.'
            )
        return found

    def certain(self, labels: Sequence[Any]) -> Floats:
        """Forecasts that are sure of these labels."""
        return one_hot(np.array(labels, int), len(self.outcomes))

    def columns(self, forecasts: Floats) -> dict[str, Floats]:
        return {f"p_{name}": p for name, p in zip(self.outcomes, forecasts.T, strict=True)}

    def note(self, forecast: Floats) -> dict[str, Any]:
        """A forecast as the ledger holds it. Of very many outcomes, it has only the likeliest."""
        kept = np.arange(len(forecast))
        if len(forecast) > MOST_WHOLE:
            kept = np.sort(np.argpartition(-forecast, MOST_NOTED)[:MOST_NOTED])
        return {"probabilities": {self.outcomes[n]: float(forecast[n]) for n in kept}}

    def recall(self, note: Mapping[str, Any]) -> list[float] | None:
        """None if it was made when labels had the other form."""
        chances = {key(name): p for name, p in note.get("probabilities", {}).items()}
        rest = 0.0
        if len(chances) == MOST_NOTED and len(self.outcomes) > MOST_WHOLE:
            rest = max(0, 1 - sum(chances.values())) / (len(self.outcomes) - MOST_NOTED)
        return [chances.get(name, rest) for name in self._keys] if chances else None

    @cached_property
    def _spellings(self) -> dict[str, int]:
        return {name: n for n, name in enumerate(self.outcomes)}

    @cached_property
    def _keys(self) -> list[str]:
        return [*map(key, self.outcomes)]

    @cached_property
    def _positions(self) -> dict[str, int]:
        found = {name: n for n, name in enumerate(self._keys)}
        return found | {old: found[key(new)] for old, new in self.renamed.items()}


@dataclass(frozen=True)
class Numbers:
    """A label is a number, and a forecast is its mean and standard deviation. See `Classes`."""

    conventions: Conventions
    outcomes: tuple[str, ...] = ()

    def current(self, event: Event) -> Event:
        return event

    def read(self, typed: Any, place: str) -> float:
        if isinstance(typed, str) and key(typed) in (*MISSING, "failed"):
            raise InputError(f"{place}: the answer must be a number. If there is none, use `fail`.")
        return read_number(typed, f"{place}: the answer")

    def column(self, table: Table, name: str) -> dict[int, Any]:
        values = type_columns(as_shown(table, [name]), {name: "number"}, self.conventions).values
        numbers = values[name].dropna().to_dict()
        return {
            row: y if abs(y) <= LARGEST else read_number(y, table.place(row, name))
            for row, y in numbers.items()
        }

    def replies(self, table: Table, name: str) -> dict[int, Any]:
        return self.column(table, name)

    def spelled(self, label: Any) -> float:
        return float(label)

    def stored(self, record: Record) -> float:
        if isinstance(record.answer, str) and not is_number(record.answer):
            raise WorthwhileError(
                f"Query {record.id} was answered {quoted(record.answer)}, and the payoffs are now "
                "about a number. Put the payoff table back, or `undo` that answer."
            )
        return self.read(record.answer, record.id)

    def certain(self, labels: Sequence[Any]) -> Floats:
        return np.column_stack([labels, np.zeros(len(labels))])

    def columns(self, forecasts: Floats) -> dict[str, Floats]:
        return {"mean": forecasts[:, 0], "sd": forecasts[:, 1]}

    def note(self, forecast: Floats) -> dict[str, Any]:
        return {"mean": float(forecast[0]), "sd": float(forecast[1])}

    def recall(self, note: Mapping[str, Any]) -> list[float] | None:
        return [note["mean"], note["sd"]] if "mean" in note else None


Answers = Classes | Numbers
