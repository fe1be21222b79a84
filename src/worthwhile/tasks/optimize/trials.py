"""An optimize study's trials, read from its ledger, and past results added to it."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.experiments.state import Trials
from worthwhile.arrays import Floats
from worthwhile.errors import InputError, listed, quoted
from worthwhile.io.cells import key, text
from worthwhile.io.tables import Table
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.base import FAILED
from worthwhile.tasks.matching.exports import check_numbered_export, is_export
from worthwhile.tasks.optimize.readings import Readings
from worthwhile.tasks.optimize.table import CandidateTable
from worthwhile.tasks.pool import read_costs

MAX_ANSWERS = 2000


class TrialReader:
    """Reads the ledger, and the results in a table of candidates, as trials."""

    def __init__(self, readings: Readings, table: CandidateTable | None) -> None:
        self._readings, self._space, self._table = readings, readings.space, table
        self.known: tuple[Floats, Floats] = (
            np.empty((0, self._space.width)),
            np.empty((len(readings.outcomes), 0)),
        )
        """The settings and outcomes of the results in the table."""
        if table is not None and table.known:
            y = table.results(table.known)
            self.known = table.space.rows[~np.isnan(y[0])], y[:, ~np.isnan(y[0])]
            check_answer_count(len(self.known[0]), table.pool.table.name)

    def read(self, history: History) -> Trials:
        records = history.having("answered", "failed", "pending", "undone")
        settings, states = self.settings(records), np.array([r.state for r in records], dtype=str)
        # As for labels, a result written into the table stands in for the ledger's of that row.
        told = (states == "answered") & ~self._is_known(settings)
        answered = [*itertools.compress(records, told)]
        y = [self._readings.stored(record.answer, record.id) for record in answered]
        asked = [n for n, record in enumerate(records) if record.opening.kind == "asked"]
        return Trials(
            np.vstack([self.known[0], settings[told]]),
            np.hstack([self.known[1], np.reshape(y, (-1, len(self.known[1]))).T]),
            settings[states == "failed"],
            settings[states == "pending"],
            self.settings([record for record in history.having("cancelled") if record.is_skipped]),
            settings[asked[-1]] if asked else None,
            len(asked),
            (*[None] * len(self.known[0]), *(r.opening.source for r in answered)),
        )

    def listing(self, history: History) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each query's state and money, and its inputs and outcomes. Known results are first."""
        records, outcomes = list(history.records.values()), self._readings.outcomes
        settings = np.vstack([self.known[0], self.settings(records)])
        accounts: list[tuple[Any, ...]] = [(None, "answered", None, np.nan, 0.0)] * len(
            self.known[0]
        )
        y = self.known[1].T.tolist()
        for record in records:
            asked, is_answered = record.opening, record.state == "answered"
            cost = asked.cost if record.state == "pending" else record.charged
            value = (asked.forecast or {}).get("value", np.nan)
            accounts.append((record.id, record.state, asked.source, value, cost))
            blank = [np.nan] * len(outcomes)
            y.append(self._readings.stored(record.answer, record.id) if is_answered else blank)
        inputs = self.frame(settings)
        return (
            pd.DataFrame(accounts, columns=["id", "state", "source", "value", "cost"]),
            inputs.join(pd.DataFrame(y, columns=outcomes, dtype=float)),
        )

    def frame(self, settings: Floats) -> pd.DataFrame:
        """The settings' inputs and, in a table, their items."""
        frame = pd.DataFrame([*map(self._space.cells, settings)], columns=self._space.names)
        return frame.assign(item=[*map(self._space.item, settings)]) if self._table else frame

    def settings(self, records: Sequence[Record]) -> Floats:
        """Where each was really run."""
        cells = [{**(r.opening.inputs or {}), **(r.moved or {})} for r in records]
        settings = self._space.settings(cells, [record.id for record in records])
        if self._table is None:
            return settings
        return self._table.placed(settings, [record.opening.item for record in records])

    def settings_in(self, table: Table) -> Floats:
        """The settings in a table that has every input, each with its row among any candidates."""
        settings = self._readings.settings(table)
        return self._table.placed(settings, [None] * len(settings)) if self._table else settings

    def additions(
        self, history: History, table: Table, cost: float | None, now: float
    ) -> Iterator[Event]:
        """The events for each row with a result. A row that was added before keeps its query."""
        space, readings = self._space, self._readings
        check_answer_count(len(table) // 50, table.name)
        inputs = {
            name: found for name in space.names if (found := _column(table, name, space.names))
        }
        ids = self._id_column(table)
        if self._table and not self._table.pool.id:
            check_numbered_export(table)
        if (missing := [name for name in space.names if name not in inputs]) and not ids:
            raise InputError(
                f"{table.name}: there is no column for {listed(missing)}. "
                f"It has {listed(table.cells)}."
            )
        is_price_list = any(key(name) == "cost" for name in (*space.readable, *readings.outcomes))
        priced = None if is_price_list or cost is not None else table.find("cost")
        costs = read_costs(table, priced, readings.conventions) if priced else [cost] * len(table)
        entries = readings.entries(
            table, self._answer_columns(table, {*inputs.values(), ids}), inputs
        )
        _refuse_asked(history, table)
        standing = self._standing(history)
        number, seen, count = history.next_query, Counter[str](), len(self.read(history).answered)
        for row, entry in enumerate(entries):
            if entry is None:
                continue
            place, failed = table.place(row), entry.answer is FAILED
            item = text(table.cells[ids].iat[row]) if ids else ""
            cells, item = self._subject(readings.inputs(entry.at or {}, place), item, place)
            answer = None if failed else readings.answer(entry.answer, place)
            digest = _digest(cells, answer, seen)
            if digest in standing:
                yield standing[digest].opening
                continue
            check_answer_count(count := count + 1, table.name)
            yield Event(
                "added",
                number,
                now,
                item or None,
                None,
                costs[row] or 0.0,
                cells,
                answer,
                fingerprint=digest,
            )
            if failed:
                yield Event("failed", number, now)
            number += 1

    def _standing(self, history: History) -> dict[str, Record]:
        """The results in the ledger by their digests, since a log may list told ones too."""
        records, seen = history.having("answered", "failed"), Counter[str]()
        told = {
            _digest({**(r.opening.inputs or {}), **(r.moved or {})}, r.answer, seen): r
            for r in records
            if r.opening.kind == "asked"
        }
        added, seen = [r for r in records if r.opening.kind == "added"], Counter[str]()
        # If inputs or outcomes have been renamed since, the digests in the ledger no longer fit.
        is_whole = not any(r.opening.kind == "added" for r in history.having("undone"))
        renamed = {_digest(r.opening.inputs or {}, r.answer, seen): r for r in added if is_whole}
        return renamed | told | {r.opening.fingerprint or "": r for r in records}

    def _is_known(self, settings: Floats) -> np.ndarray:
        return np.isin(settings[:, -1], self.known[0][:, -1])

    def _id_column(self, table: Table) -> str | None:
        if self._table is None:
            return None
        own = None if is_export(table) else self._table.pool.id  # an export's `id` is the query's
        return (own and table.find(own)) or (
            None if "item" in map(key, self._space.readable) else table.find("item")
        )

    def _answer_columns(self, table: Table, taken: set[str | None]) -> list[str]:
        outcomes = self._readings.outcomes
        known = self._table.known if self._table else []
        spare = [name for name in table.cells if name not in taken]
        for names in (outcomes, known, ["answer"]):
            found = [next((c for c in spare if key(c) == key(name)), "") for name in names]
            if len(found) == len(outcomes) and all(found):
                return found
        spare = [name for name in spare if key(name) not in ("cost", "id", "item", "source")]
        if len(spare) == len(outcomes) == 1:
            return spare
        raise InputError(
            f"{table.name}: the results must be in {listed(self._readings.columns)}. "
            f"It has {listed(table.cells)}."
        )

    def _subject(self, cells: dict[str, Any], item: str, place: str) -> tuple[dict[str, Any], str]:
        """All of a row's inputs, filled in from the candidate that it names."""
        row = self._table.pool.matcher.by_id(item, cells, place) if self._table and item else None
        if self._table and row is not None:
            item = self._table.pool.items[row]
            cells = {**self._space.cells(self._table.space.rows[row]), **cells}
        if missing := [name for name in self._space.names if name not in cells]:
            start = f"the pool has no row {quoted(item)}, and " if item else ""
            raise InputError(
                f"{place}: {start}the inputs {listed(missing)} are blank. Fill them in."
            )
        return cells, "" if row is None else item


def check_answer_count(count: int, place: str) -> None:
    if count > MAX_ANSWERS:
        raise InputError(f"{place}: an optimize study takes at most {MAX_ANSWERS:,} results.")


def _column(table: Table, name: str, names: Sequence[str]) -> str | None:
    """An input's column, which is not that of another input spelt in another letter case."""
    found = table.find(f"{name} (input)") or table.find(name)
    return None if found != name and found in names else found


def _refuse_asked(history: History, table: Table) -> None:
    pending = {record.id for record in history.having("pending")}
    ids = table.find("id")
    if ids and table.find("source") and (open_ := pending & {*map(key, table.cells[ids])}):
        raise InputError(
            f"{table.name}: this is a sheet of the open queries {listed(sorted(open_))}. Use "
            "`tell --file`, or `tell_sheet` in Python."
        )


def _digest(cells: dict[str, Any], answer: Any, seen: Counter[str]) -> str:
    """Replicates can agree exactly, so a row is known by how many like it have been `seen`."""
    spelled = ascii([_rounded(cells), _rounded(answer)])
    seen[spelled] += 1
    return hashlib.sha256(f"{spelled}{seen[spelled]}".encode()).hexdigest()[:16]


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return sorted((name, _rounded(cell)) for name, cell in value.items())
    return f"{value:.12g}" if isinstance(value, int | float) else value
